"""Where a chain keeps its numbers: what every sampler has, then the sampler's own, in one flat array."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ..compiler.primitives import merged, part

# The totals. The stride multiplies the chain's step size, and is 1 except early in warm-up.
LOG_DENSITY, USER_LOG_DENSITY, STRIDE, ACCEPTED, NANS = range(_TOTALS := 5)
_COMMON_VECTORS = 4


class Chain(NamedTuple):
    totals: Any
    #: The sampler's own running totals, and its numbers from the latest step, each in its layout's order.
    counts: Any
    latest: Any
    proposal: Any
    #: On the user's scale, and a copy: the user's function may write to its argument.
    point: Any
    #: The latest proposal that had no chance, for the audit. One that was NaN is not displaced by one of zero density.
    ruled_out: Any
    position: Any
    #: The position, and after it the sampler's carried vectors, so that they can be recorded or moved as one.
    carried: Any
    #: The sampler's named tuple of vectors.
    own: Any


@merged
def _no_vectors(state: Any, start: int, dim: int) -> Any:
    return ()


def _one_more(others: Callable[..., Any]) -> Callable[..., Any]:
    @merged
    def vectors(state: Any, start: int, dim: int) -> Any:
        return (part(state, start, dim),) + others(state, start + dim, dim)

    return vectors


@dataclass(frozen=True)
class Layout:
    """A sampler's own state."""

    #: A named tuple, each of whose fields has one number for each dimension.
    vectors: Any
    #: Its first fields, if they describe the current position, as a gradient does.
    carried: tuple[str, ...] = ()
    #: Of the latest step: those that are recorded with each draw, and those that only the audit reads.
    statistics: tuple[str, ...] = ()
    unrecorded: tuple[str, ...] = ()
    #: Sums over all the steps.
    counts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        assert self.vectors._fields[: len(self.carried)] == self.carried

    @property
    def latest(self) -> tuple[str, ...]:
        return self.statistics + self.unrecorded

    def size(self, dim: int) -> int:
        return _TOTALS + len(self.counts) + len(self.latest) + (_COMMON_VECTORS + len(self.vectors._fields)) * dim

    @cached_property
    def unpack(self) -> Callable[[Any, int], Chain]:
        """From the flat state and the dimension. It can be compiled."""
        own, counts, latest, carried = self.vectors, len(self.counts), len(self.latest), len(self.carried)
        first, vectors = _TOTALS + counts + latest, _no_vectors
        for _ in own._fields:
            vectors = _one_more(vectors)

        @merged
        def unpack(state: Any, dim: int) -> Chain:
            return Chain(
                part(state, 0, _TOTALS),
                part(state, _TOTALS, counts),
                part(state, _TOTALS + counts, latest),
                part(state, first, dim),
                part(state, first + dim, dim),
                part(state, first + 2 * dim, dim),
                part(state, first + 3 * dim, dim),
                part(state, first + 3 * dim, (1 + carried) * dim),
                own(*vectors(state, first + _COMMON_VECTORS * dim, dim)),
            )

        return unpack
