"""The protocol's `Implementation` and `Prepared`, over any runner."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from operator import attrgetter
from typing import ClassVar

import numpy as np

from ...model.checks.audit import Audit, Audited
from ...model.data import size_of, standardised
from ...model.target import Target
from ...samplers.contract import Sampler
from .chains import KernelChains
from .comparison import Comparison
from .jobs import Runner, idle_job

# Below this much data a compiled step is so quick that storing its log density would add a third.
_SMALL_DATA_BYTES = 2**14
_POINTS_AT_ONCE = 2**14


def _log_densities(runner: Runner, target: Target, sampler: Sampler, points: np.ndarray) -> np.ndarray:
    blocks = np.array_split(points, -(-points.size // _POINTS_AT_ONCE) if len(points) > _POINTS_AT_ONCE else 1)
    jobs = (idle_job(runner, target, sampler, block) for block in blocks if len(block))
    return np.concatenate([KernelChains(runner, target, sampler, job, 1).log_densities for job in jobs])


@dataclass(frozen=True)
class KernelProgram:
    backend: Backend
    runner: Runner
    target: Target
    sampler: Sampler
    available_threads: int
    threads: int
    #: None where the user's functions run as they are.
    _audit: Audit | None
    #: Whether `lp` is better had by taking the steps again, if it is ever read, than by storing it.
    replays: bool
    tunable: ClassVar[bool] = True
    compiled = property(attrgetter("backend.compiled"))
    chains_together = property(attrgetter("backend.chains_together"))
    numpy_streams = property(attrgetter("backend.numpy_streams"))
    same_chains_as = property(attrgetter("backend.same_chains_as"))

    @property
    def statistics(self) -> Sequence[str]:
        return () if self.replays else self.sampler.statistics

    @property
    def notes(self) -> Sequence[str]:
        return self.runner.notes

    def log_densities(self, points: np.ndarray) -> np.ndarray:
        return _log_densities(self.runner, self.target, self.sampler, points)

    def audited(self, sampler: Sampler) -> Audited | None:
        check = Comparison(self.backend.name, self.runner, self.target, sampler)
        return None if self._audit is None else Audited(self._audit, check)

    def start(self, points: np.ndarray, rng: np.random.Generator) -> KernelChains:
        points = np.asarray(points, np.float64)
        if points.ndim != 2 or points.shape[1] != self.target.dim or not len(points):
            raise ValueError(f"points must have shape (chains, {self.target.dim}), not {points.shape}")
        bounds = self.target.transform
        if not ((points >= self.target.low) & (points <= self.target.high)).all():
            raise ValueError("every starting point must be a number within the bounds")
        streams, owner = self.runner.streams(rng.integers(2**64, size=(len(points), 4), dtype=np.uint64))
        job = idle_job(self.runner, self.target, self.sampler, np.clip(points, bounds.low, bounds.high), streams)
        chains = KernelChains(self.runner, self.target, self.sampler, job, self.available_threads, owner)
        chains.check(np.isfinite(chains.log_densities))
        return chains


@dataclass(frozen=True)
class Backend:
    name: str
    runner: Callable[[Target, Sampler, int, int], Runner]
    _: KW_ONLY
    #: Whether `auto` may choose it.
    is_automatic: bool = True
    #: Whether it runs the user's functions as they are, and so needs no audit.
    is_original: bool = False
    # The rest are explained in the protocol's `Prepared`.
    compiled: bool = False
    chains_together: bool = False
    numpy_streams: bool = True
    same_chains_as: tuple[str, ...] = ()

    def prepare(self, target: Target, sampler: Sampler, *, chains: int, threads: int) -> KernelProgram:
        sampler = sampler.resolved(target)
        sampler.check(target)
        examination = sampler.density(target).examine()
        runner = self.runner(target, sampler, chains, threads)
        audit = None
        if not self.is_original:
            copy_of = self.name, type(sampler), runner.identity
            audit = examination.audit_of(copy_of, Comparison(self.name, runner, target, sampler))
        replays = self.compiled and sampler.statistics == ("lp",) and size_of(target.data) <= _SMALL_DATA_BYTES
        if replays:
            target = copy.copy(target)
            target.data = copy.deepcopy(standardised(target.data))
        return KernelProgram(self, runner, target, sampler, threads, runner.threads(chains, threads), audit, replays)
