"""Chains that start at exact draws must still be exact draws a few steps later.

The test and its sequential scheme are from Gandy and Scott, arXiv 2001.06465. The chains are independent
and start in equilibrium, so how well they mix has no bearing on false alarms.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtr

import chainmark_samplers as samplers

from ..measure.prepared_case import Subject
from ..results.verdict import Verdict
from ..workers.process import beat
from .judgement import LEVEL, Judgement
from .reference import Exact
from .scores import Bins

# One step would miss a stale current density, which starts out right.
STEPS = 8
_ROUNDS, _GROWTH = 7, 4
_LEAST_CHAINS, _MOST_CHAINS, _MOST_VALUES, _BATCH = 128, 16_384, 2**20, 2048
_BINNING_DRAWS = 1000


def sequential_test(p_value: Callable[[int], float], size: int, level: float = LEVEL) -> bool:
    """Whether to reject. A small p-value earns another, larger and independent, trial."""
    threshold = level / _ROUNDS
    margin = threshold ** (1 / _ROUNDS)
    for trial in range(_ROUNDS):
        p = p_value(size * _GROWTH if trial else size)
        if p <= threshold:
            return True
        if p > margin + threshold:
            return False
        threshold /= margin
    return False


class _Experiment:
    def __init__(self, subject: Subject, exact: Exact, names: Sequence[str], rng: np.random.Generator) -> None:
        self._subject, self._exact, self._names, self._rng = subject, exact, [*names, "the log density"], rng
        self._bins: list[Bins] = []
        self.evidence, self.chains = "", 0

    def _with_log_density(self, points: np.ndarray) -> np.ndarray:
        beat()
        return np.column_stack([points, samplers.log_densities(self._subject.target, points)])

    def pairs(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        starts = self._with_log_density(self._exact(count, self._rng))
        # A truth that is only as exact as floats allow may give the odd point of zero density.
        possible = np.isfinite(starts[:, -1])
        if possible.mean() < 0.99:
            raise ValueError(f"the truth does not fit log_density, which is not finite at {starts[~possible][0, :-1]}")
        ends = self._subject.advanced(starts[possible, :-1], STEPS, self._rng)
        return starts[possible], self._with_log_density(ends)

    def p_value(self, count: int) -> float:
        if not self._bins:
            columns = self._with_log_density(self._exact(min(count, _BINNING_DRAWS), self._rng)).T
            self._bins = [Bins.from_sample(name, np.nan_to_num(each)[None]) for name, each in zip(self._names, columns)]
        batches = [self.pairs(min(_BATCH, count - done)) for done in range(0, count, _BATCH)]
        starts, ends = (np.vstack(each) for each in zip(*batches))
        self.chains += len(starts)
        distances = np.array([_distances(*each) for each in zip(self._bins, starts.T, ends.T)])
        worst = int(distances.max(axis=1).argmax())
        bins = self._bins[worst]
        contrast = bins.contrast(bins.shares(ends[None, :, worst])[0], bins.shares(starts[None, :, worst])[0])
        self.evidence = (
            f"{STEPS} steps on from {len(starts):,} exact draws, {contrast} ({distances.max():.1f} standard errors)."
        )
        return float(2 * ndtr(-distances.max()) * distances.size)


def _distances(bins: Bins, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Each score's mean change in standard errors. Pairing cancels the luck of the starts."""
    changes = bins.all_scores[:, bins.indices(ends)] - bins.all_scores[:, bins.indices(starts)]
    return np.abs(changes.sum(axis=1)) / np.sqrt((changes**2).sum(axis=1) + 1e-300)


def check_invariance(
    subject: Subject, exact: Exact, names: Sequence[str], rng: np.random.Generator, seconds: float
) -> tuple[Judgement | None, int]:
    """The fault if there is one, and how many chains were tried. The first round takes about `seconds`."""
    experiment = _Experiment(subject, exact, names, rng)
    began = time.perf_counter()
    experiment.pairs(_LEAST_CHAINS // 4)
    affordable = seconds * (_LEAST_CHAINS // 4) / (time.perf_counter() - began)
    # A power of two, so that a seed usually repeats the whole test.
    size = 2 ** int(np.log2(max(_LEAST_CHAINS, min(affordable, _MOST_CHAINS, _MOST_VALUES / subject.target.dim))))
    rejected = sequential_test(experiment.p_value, size)
    return Judgement(Verdict.WRONG, experiment.evidence) if rejected else None, experiment.chains
