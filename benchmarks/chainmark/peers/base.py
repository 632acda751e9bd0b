"""What the peers share: their starts, and the way from their draws into a trace."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from chainmark_samplers import Sampler, Target, Trace

from ..cases.table import Case
from ..workers.process import beat

# As PyMC and nutpie spread theirs. It strands fewer chains than Stan's 2.
_START_RADIUS = 1.0


class BasePeer(ABC):
    """It is its own prepared form. One that tunes itself always takes its case's whole warm-up."""

    default_variant: str
    statistics: Sequence[str] = ()
    notes: Sequence[str] = ()
    single_block = adaptive = chains_together = True
    #: How many chains one call of `blocks` takes, and how many such calls run at once.
    group_size: int | None = None
    groups_at_once = 1

    def __init__(self, case: Case) -> None:
        self.case, self.name, self.tune = case, case.implementation, case.tune or 0
        self.variant = case.settings.get("variant", self.default_variant)

    def prepare(self, target: Target, sampler: Sampler, *, chains: int, threads: int) -> BasePeer:
        self.target, self.threads = target, min(threads, chains)
        self.compile(sampler, chains)
        return self

    @abstractmethod
    def compile(self, sampler: Sampler, chains: int) -> None: ...

    @abstractmethod
    def blocks(self, starts: np.ndarray, steps: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Tune, if it does, then give so many steps in (chain, step, dim) blocks, all on the unconstrained scale."""

    def start(self, points: np.ndarray, rng: np.random.Generator) -> _Chains:
        return _Chains(self, points, rng)


class _Chains:
    def __init__(self, peer: BasePeer, points: np.ndarray, rng: np.random.Generator) -> None:
        self._peer, self._rng, self.positions = peer, rng, np.array(points, np.float64)
        self.totals: dict[str, np.ndarray] = {}

    def advance(self, steps: int, sampler: Sampler, trace: Trace | None = None) -> None:
        peer, starts = self._peer, self._peer.target.unconstrained(self.positions)
        if peer.adaptive and (starts == starts[0]).all():
            starts += self._rng.uniform(-_START_RADIUS, _START_RADIUS, starts.shape)
        tuning = min(peer.tune, max(-trace.steps, 0)) if peer.adaptive and trace else 0
        size = peer.group_size or len(starts)
        groups = [slice(first, first + size) for first in range(0, len(starts), size)]

        def run(group: slice, rng: np.random.Generator) -> None:
            own = trace and Trace(trace.draws[group], trace.stats[group], trace.thin, trace.steps + tuning)
            for block in peer.blocks(starts[group], steps - tuning, rng):
                points = peer.target.constrained(block)
                self.positions[group] = points[:, -1]
                if own:
                    own.write(slice(None), points)
                    own.steps += block.shape[1]
                beat()

        with ThreadPoolExecutor(peer.groups_at_once) as pool:
            list(pool.map(run, groups, self._rng.spawn(len(groups))))
        if trace:
            trace.steps += steps
