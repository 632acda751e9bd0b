"""`parallel`: as `njit`, with the chains spread over threads."""

from __future__ import annotations

from . import njit
from .shared.compiled import cached
from .shared.program import Backend


class _Runner(njit.Runner):
    def threads(self, chains: int, available: int) -> int:
        return min(chains, available)


IMPLEMENTATION = Backend(
    "parallel",
    lambda target, sampler, *_: cached(_Runner, target, sampler),
    compiled=True,
    chains_together=True,
    is_automatic=False,
)
