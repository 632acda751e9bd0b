"""The contract between `sample` and anything that runs chains: prepare, start, advance.

Steps are taken in blocks, so that a compiled loop never returns to Python for a single step. Progress,
Ctrl-C, timing and tuning all happen between blocks.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np

from .compiler.memory import large_empty

if TYPE_CHECKING:
    from .model.target import Target
    from .samplers.contract import Sampler


@dataclass
class Trace:
    """Where `advance` records every `thin`-th step."""

    draws: np.ndarray  #: (chain, draw, dim), on the user's scale
    stats: np.ndarray  #: (chain, draw, statistic)
    thin: int = 1
    steps: int = 0  #: Taken so far; `advance` adds to it. Only a `single_block` run starts below zero.
    #: Only for `Tunable` chains: record the scale that the kernel works on, with the carried vectors after each point.
    internal: bool = False

    @classmethod
    def empty(cls, chains: int, draws: int, dim: int, statistics: int, thin: int = 1) -> Trace:
        positions, stats = np.split(large_empty(chains * draws * (dim + statistics)), [chains * draws * dim])
        return cls(positions.reshape(chains, draws, dim), stats.reshape(chains, draws, statistics), thin)

    @property
    def recorded(self) -> int:
        return max(self.steps, 0) // self.thin

    @property
    def steps_to_next_draw(self) -> int:
        return self.thin - (self.steps % self.thin if self.steps > 0 else self.steps)

    def write(self, chains: int | slice, positions: np.ndarray) -> None:
        """Keep the due rows of a chain's (step, dim) block, or of several. Add to `steps` once all are written."""
        kept = positions[..., self.steps_to_next_draw - 1 :: self.thin, :]
        self.draws[chains, self.recorded : self.recorded + kept.shape[-2]] = kept


class Chains(Protocol):
    @property
    def positions(self) -> np.ndarray:
        """(chain, dim), on the user's scale."""

    @property
    def totals(self) -> Mapping[str, np.ndarray]:
        """Sums since the start, one a chain: any of `accepted`, `nans`, `divergences`, `evaluations`."""

    def advance(self, steps: int, sampler: Sampler, trace: Trace | None = None) -> None:
        """Take `steps` steps on each chain, with the settings in `sampler`."""


class Prepared(Protocol):
    """It may also declare any of these. One that is absent is false.

    single_block
        A run should be one call of `advance`, warm-up included.
    adaptive
        It tunes itself as it goes, so a few steps from the target's distribution need not stay in it.
    tunable
        It is `Tunable`.
    compiled
        No step returns to Python.
    chains_together
        It takes many chains at once, and a few would not show its speed.
    numpy_streams
        Its chains draw from NumPy's generators as the interpreted rungs' do, and so can stand witness for them.
    same_chains_as
        The names of faster implementations that should give the same chains for a seed, the best first.
    calls
        An array of one count, of the evaluations of the density, which another thread may watch.
    replays
        Its chains have a `checkpoint`, so `lp` need not be stored: the steps are taken again if it is read.
    audited
        Given a sampler, the audit of its copies of the user's functions, and the check that compares them.
    """

    @property
    def statistics(self) -> Sequence[str]:
        """The names along the last axis of `Trace.stats`."""

    @property
    def threads(self) -> int:
        """How many threads it really uses."""

    @property
    def notes(self) -> Sequence[str]:
        """Whatever makes it slower than its name suggests."""

    def start(self, points: np.ndarray, rng: np.random.Generator) -> Chains:
        """One chain at each row of `points`."""


class TunableChains(Chains, Protocol):
    def set_strides(self, strides: np.ndarray) -> None:
        """Multiply each chain's step size by its own number, from now on."""

    def relocate(self, chains: np.ndarray, sources: np.ndarray) -> None:
        """Put each of these chains where its source is. It keeps its own random stream."""

    def levels_at(self, free: np.ndarray) -> np.ndarray:
        """The log density that the kernel sees, at rows of points on its own scale."""


class Tunable(Prepared, Protocol):
    """What `sample` can tune. Any other `Prepared` gets the samplers' fixed defaults."""

    def log_densities(self, points: np.ndarray) -> np.ndarray: ...

    def start(self, points: np.ndarray, rng: np.random.Generator) -> TunableChains: ...


@runtime_checkable
class Implementation(Protocol):
    @property
    def name(self) -> str: ...

    def prepare(self, target: Target, sampler: Sampler, *, chains: int, threads: int) -> Prepared:
        """Compile, or raise `Unsupported`. `chains` is a hint: `start` may be given any number."""
