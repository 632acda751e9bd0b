"""Whether a sampler's steps depend on where its chain started, and not only on where it is.

A chain is run on from its midpoint twice: once as it goes, and once afresh with the midpoint as its start. If the
steps depend on the current point alone, the two halves are exchangeable whatever came before, right or wrong.
So their difference cannot correlate with how the start differs from the midpoint.
"""

from __future__ import annotations

import time

import numpy as np
from scipy.special import ndtr
from scipy.stats import rankdata

import chainmark_samplers as samplers
from chainmark_samplers import Trace

from ..measure.prepared_case import Subject
from .invariance import sequential_test
from .reference import Exact

# Long enough for the midpoint to be somewhere else than the start.
_HALF = 32
# A mistake only sends a faulty sampler on to the test of whole runs.
_LEVEL = 1e-4
_LEAST_CHAINS, _MOST_CHAINS, _MOST_VALUES = 128, 1024, 2**21


def _path(subject: Subject, starts: np.ndarray, steps: int, rng: np.random.Generator) -> np.ndarray:
    """(chain, step, dim), with the start as step zero."""
    trace = Trace.empty(len(starts), steps, subject.target.dim, len(subject.prepared.statistics))
    subject.advanced(starts, steps, rng, trace)
    return np.concatenate([starts[:, None], trace.draws], axis=1)


def _contrast(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of two (chain, feature) arrays, by rank among both, so that swapping a chain's two only changes its sign."""
    ranks = rankdata(np.nan_to_num(np.vstack([first, second])), axis=0)
    return ranks[: len(first)] - ranks[len(first) :]


def _distances(subject: Subject, starts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In standard errors, for each pair of a feature of the start and a feature of the steps."""
    centre = np.median(starts, axis=0)

    def of_place(points: np.ndarray) -> np.ndarray:
        densities = samplers.log_densities(subject.target, points)
        return np.column_stack([points, np.abs(points), np.abs(points - centre), densities])

    def of_steps(path: np.ndarray) -> np.ndarray:
        jumps = np.abs(np.diff(path, axis=1))
        return np.column_stack([jumps.max(axis=1), jumps.sum(axis=1), jumps.any(axis=2).sum(axis=1)])

    whole = _path(subject, starts, 2 * _HALF, rng)
    midpoints = whole[:, _HALF]
    # A faulty sampler may have gone where none can be started.
    usable = np.isfinite(samplers.log_densities(subject.target, midpoints))
    if usable.sum() < 2:
        return np.zeros(1)
    whole, midpoints = whole[usable], midpoints[usable]
    places = _contrast(of_place(whole[:, 0]), of_place(midpoints))
    steps = _contrast(of_steps(whole[:, _HALF:]), of_steps(_path(subject, midpoints, _HALF, rng)))
    return np.abs(places.T @ steps) / np.sqrt((places**2).T @ steps**2 + 1e-300)


def depends_on_start(subject: Subject, exact: Exact, rng: np.random.Generator, seconds: float) -> bool:
    """The first round takes about `seconds`."""

    def p_value(count: int) -> float:
        starts = exact(count, rng)
        distances = _distances(subject, starts[np.isfinite(samplers.log_densities(subject.target, starts))], rng)
        return float(2 * ndtr(-distances.max()) * distances.size)

    began = time.perf_counter()
    p_value(_LEAST_CHAINS // 8)
    affordable = seconds * (_LEAST_CHAINS // 8) / (time.perf_counter() - began)
    size = max(_LEAST_CHAINS, min(affordable, _MOST_CHAINS, _MOST_VALUES / (8 * _HALF * subject.target.dim)))
    return sequential_test(p_value, 2 ** int(np.log2(size)), _LEVEL)
