"""Where a chain keeps its numbers: running totals, then a few vectors, in one flat array."""

from __future__ import annotations

from typing import Any, NamedTuple

from .primitives import each, merged, part, where

# The totals. The stride multiplies the chain's step size, and is 1 except early in warm-up.
LOG_DENSITY, USER_LOG_DENSITY, STRIDE, ACCEPTED, NANS, DIVERGENCES = range(6)
_TOTALS, _STATISTICS = 6, 3
_HEAD = _TOTALS + _STATISTICS


class Chain(NamedTuple):
    totals: Any
    #: Of the latest step.
    statistics: Any
    position: Any
    #: Next to the position, so that warm-up can record the two as one.
    gradient: Any
    proposal: Any
    #: On the user's scale, and a copy: the user's function may write to its argument.
    point: Any
    momentum: Any
    proposal_gradient: Any
    #: The latest proposal that had no chance, for the audit. One that was NaN is not displaced by one of zero density.
    ruled_out: Any


def state_size(dim: int) -> int:
    return _HEAD + (len(Chain._fields) - 2) * dim


@merged
def unpack(state: Any, dim: int) -> Chain:
    return Chain(
        part(state, 0, _TOTALS),
        part(state, _TOTALS, _STATISTICS),
        part(state, _HEAD, dim),
        part(state, _HEAD + dim, dim),
        part(state, _HEAD + 2 * dim, dim),
        part(state, _HEAD + 3 * dim, dim),
        part(state, _HEAD + 4 * dim, dim),
        part(state, _HEAD + 5 * dim, dim),
        part(state, _HEAD + 6 * dim, dim),
    )


@merged
def position_and_gradient(state: Any, count: int) -> Any:
    """Their first `count` numbers."""
    return part(state, _HEAD, count)


def assign(out: Any, source: Any) -> None:
    if len(source) != len(out):
        raise ValueError("a gradient or proposal has a different length from x")
    for i in each(out):
        out[i] = source[i]


def assign_where(condition: Any, out: Any, source: Any) -> None:
    for i in each(out):
        out[i] = where(condition, source[i], out[i])
