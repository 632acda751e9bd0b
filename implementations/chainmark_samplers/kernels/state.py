"""Where a chain keeps its numbers: running totals, then a few vectors, in one flat array."""

from __future__ import annotations

from typing import Any, NamedTuple

from .primitives import each, where

# The totals.
LOG_DENSITY, USER_LOG_DENSITY, ACCEPTED, NANS, DIVERGENCES, FAILED = range(6)
TOTALS = 6


class Chain(NamedTuple):
    totals: Any
    position: Any
    proposal: Any
    #: On the user's scale, and a copy: the user's function may write to its argument.
    point: Any
    momentum: Any
    gradient: Any
    proposal_gradient: Any


def state_size(dim: int) -> int:
    return TOTALS + (len(Chain._fields) - 1) * dim


def unpack(state: Any, dim: int) -> Chain:
    vectors = state[TOTALS:]
    return Chain(
        state[:TOTALS],
        vectors[:dim],
        vectors[dim : 2 * dim],
        vectors[2 * dim : 3 * dim],
        vectors[3 * dim : 4 * dim],
        vectors[4 * dim : 5 * dim],
        vectors[5 * dim : 6 * dim],
    )


def assign(out: Any, source: Any) -> None:
    if len(source) != len(out):
        raise ValueError("a gradient or proposal has a different length from x")
    for i in each(out):
        out[i] = source[i]


def assign_where(condition: Any, out: Any, source: Any) -> None:
    for i in each(out):
        out[i] = where(condition, source[i], out[i])


def add_scaled(out: Any, factor: Any, direction: Any) -> None:
    for i in each(out):
        out[i] = out[i] + factor * direction[i]
