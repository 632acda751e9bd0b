"""What the report draws of a run, reduced to a few thousand numbers however many draws were taken."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.integrate import trapezoid

import chainmark_samplers as samplers
from chainmark_samplers import Result, Target

from ..measure.prepared_case import Subject
from ..results.run_records import Curve, Histogram, Paths, Picture
from ..verify.reference import reference_for
from ..verify.scores import PROBABILITIES

_QUANTITIES, _CHAINS, _BINS, _RANK_BINS, _LAGS = 3, 4, 50, 20, 60
_WARM_UP_POINTS, _TRACE_POINTS, _MOST_VALUES = 100, 250, 200_000
# In interquartile ranges beyond the quartiles. It takes in all of a normal, and 93% of a Cauchy.
_MOST_REACH = 4.0


def _rounded(values: Any) -> list[Any]:
    """Short in JSON, and still exact to a ten-thousandth of the spread."""
    array = np.asarray(values, np.float64)
    spread = np.subtract(*np.quantile(array, (0.75, 0.25))) if array.size else 0.0
    return np.round(array, 4 - int(np.log10(spread)) if 0 < spread < np.inf else 8).tolist()


def _some(values: np.ndarray) -> np.ndarray:
    """Of (chain, draw), evenly from every chain."""
    return values[:, :: max(1, values.size // _MOST_VALUES)]


def _window(values: np.ndarray) -> tuple[float, float]:
    least, low, high, most = np.quantile(values, (0.0005, 0.25, 0.75, 0.9995))
    reach = _MOST_REACH * (high - low) or np.inf
    first, last = max(least, low - reach), min(most, high + reach)
    return (first, last) if first < last else (first - 0.5, last + 0.5)


def _true_density(target: Target, index: int, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    reference, truth = reference_for(target), target.truth
    if reference.bins and target.dim == 1 and target.quantities is None:
        # The density itself, scaled to the 80% that lies between two of the truth's quantiles.
        low, high = np.interp((0.1, 0.9), PROBABILITIES, reference.bins[0].edges)
        central = np.linspace(low, high, 400)
        grid = np.linspace(edges[0], edges[-1], 300)
        inner, shown = (samplers.log_densities(target, each[:, None]) for each in (central, grid))
        return grid, 0.8 * np.nan_to_num(np.exp(shown - inner.max())) / trapezoid(np.exp(inner - inner.max()), central)
    if truth is not None and truth.quantile is not None:
        probabilities = (1 + np.sin(np.linspace(-1.55, 1.55, 150))) / 2
        quantiles = np.reshape(truth.quantile(probabilities), (len(probabilities), -1))[:, index]
        return (quantiles[1:] + quantiles[:-1]) / 2, np.diff(probabilities) / np.diff(quantiles)
    if reference.exact is not None:
        draws = samplers.reported(target, reference.exact(max(5000, 10**6 // target.dim), np.random.default_rng(0)))
    elif truth is not None and truth.reference is not None:
        draws = np.reshape(truth.reference, (-1, len(reference.bins)))
    else:
        return None
    coarse = edges[::2]
    return (coarse[1:] + coarse[:-1]) / 2, np.histogram(draws[:, index], coarse)[0] / (len(draws) * np.diff(coarse))


def _autocorrelation(values: np.ndarray) -> np.ndarray:
    """Of ranks, which heavy tails cannot swamp."""
    ranks = _ranks(values[:_CHAINS, : _MOST_VALUES // _CHAINS]) - 0.5
    power = np.abs(np.fft.rfft(ranks, 2 * ranks.shape[1])) ** 2
    covariance = np.fft.irfft(power.mean(axis=0))[: min(_LAGS + 1, ranks.shape[1])]
    return covariance / (covariance[0] or 1.0)


def _ranks(values: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
    ordered = np.sort(values if among is None else among, axis=None)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / (2 * len(ordered))


def _warm_up(subject: Subject, result: Result) -> tuple[np.ndarray, np.ndarray]:
    """Step numbers, and the first chains' reported values at them."""
    steps, positions = result.tuning.steps, result.tuning.positions
    if positions is not None and result.tuning.taken_at is not None:
        every = max(1, positions.shape[1] // _WARM_UP_POINTS)
        return result.tuning.taken_at[::every], samplers.reported(subject.target, positions[:, ::every])
    if not steps or subject.can.adaptive:
        return np.empty(0), result.draws[:_CHAINS, :0]
    # A fixed sampler retraces its steps from the same seed.
    thin = max(1, steps // _WARM_UP_POINTS)
    sizes = {"chains": min(_CHAINS, len(result.draws)), "tune": 0, "draws": steps // thin, "thin": thin}
    return thin * np.arange(1, steps // thin + 1), subject.sample(**sizes, rng=subject.case.seed).draws


def _pictures(subject: Subject, result: Result) -> Iterator[Picture]:
    (taken_at, warm_up), tune = _warm_up(subject, result), result.tuning.steps
    shown = min(result.draws.shape[1], max(3 * tune, _TRACE_POINTS))
    kept = np.arange(0, shown, -(-shown // _TRACE_POINTS))
    count = len(result.names)
    for index in np.unique(np.linspace(0, count - 1, min(count, _QUANTITIES)).astype(int)):
        values = result.draws[..., index]
        some = _some(values)
        if not (np.isfinite(some).all() and np.isfinite(warm_up[..., index]).all()):
            continue
        edges = np.linspace(*_window(some), _BINS + 1)
        counts, truth = np.histogram(some, edges)[0], _true_density(subject.target, index, edges)
        ranks = _ranks(_some(values[:_CHAINS]), some)
        yield Picture(
            name=result.names[index],
            warm_up=Paths(steps=np.asarray(taken_at).tolist(), chains=_rounded(warm_up[..., index])),
            trace=Paths(steps=(tune + 1 + kept).tolist(), chains=_rounded(values[:_CHAINS, kept])),
            histogram=Histogram(edges=_rounded(edges), density=_rounded(counts / (some.size * np.diff(edges)))),
            outside=float(1 - counts.sum() / some.size),
            truth=Curve(at=_rounded(truth[0]), density=_rounded(truth[1])) if truth else None,
            autocorrelation=np.round(_autocorrelation(values), 3).tolist(),
            ranks=[np.round(np.histogram(each, _RANK_BINS, (0, 1), density=True)[0], 3).tolist() for each in ranks],
        )


def pictures(subject: Subject, result: Result) -> list[Picture]:
    with np.errstate(all="ignore"):
        return list(_pictures(subject, result))
