"""A target's truth, in the forms that the checks use."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

import chainmark_samplers as samplers
from chainmark_samplers import Target, Truth

from .quadrature import Untrustworthy, by_quadrature
from .scores import PROBABILITIES, Bins

_EXACT_VALUES, _LEAST_EXACT_DRAWS = 2_000_000, 50_000
_EXACT_BATCHES, _REFERENCE_BATCHES = 200, 40
_MOST_PAIRS = 10

Exact = Callable[[int, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Combination:
    """`first + weight * second`, whose spread depends on how two quantities vary together."""

    first: int
    second: int
    weight: float
    bins: Bins

    def of(self, draws: np.ndarray) -> np.ndarray:
        return draws[..., self.first] + self.weight * draws[..., self.second]


@dataclass(frozen=True)
class Reference:
    """With neither `bins` nor `moments` there is no truth, and `origin` says why."""

    origin: str
    exact: Exact | None = None
    bins: Sequence[Bins] = ()
    moments: Truth | None = None
    #: For where the invariance test, which sees dependence through the log density, cannot run.
    combinations: Callable[[], Sequence[Combination]] = tuple

    @property
    def known(self) -> bool:
        return bool(self.bins or self.moments)

    def unreached(self, draws: np.ndarray) -> str | None:
        gaps = (bins.unreached(column) for bins, column in zip(self.bins, np.moveaxis(draws, -1, 0)))
        return next(filter(None, gaps), None)


def _inverse(cdf: Callable[[np.ndarray], Any], probabilities: np.ndarray) -> np.ndarray:
    """By bisection on an arcsinh scale, which finds any magnitude."""
    low, high = np.full(len(probabilities), -700.0), np.full(len(probabilities), 700.0)
    with np.errstate(all="ignore"):
        for _ in range(64):
            middle = (low + high) / 2
            is_above = np.asarray(cdf(np.sinh(middle))) >= probabilities
            low, high = np.where(is_above, low, middle), np.where(is_above, middle, high)
    return np.sinh(high)[:, None]


def _quantile_function(truth: Truth) -> Callable[[np.ndarray], Any] | None:
    cdf = truth.cdf
    return truth.quantile or (cdf and (lambda probabilities: _inverse(cdf, probabilities)))


def _exact(target: Target, truth: Truth) -> Exact | None:
    quantile: Any = _quantile_function(truth) if target.dim == 1 and target.quantities is None else None
    if truth.exact is None and quantile is None:
        return None

    def exact(count: int, rng: np.random.Generator) -> np.ndarray:
        points = np.asarray(truth.exact(count, rng) if truth.exact else quantile(rng.random(count)), np.float64)
        if points.size != count * target.dim or (points.ndim > 1 and len(points) != count):
            raise ValueError(
                f"the truth gave {count} draws of shape {points.shape}, but the target has {target.dim} dimensions"
            )
        points = points.reshape(count, target.dim)
        if ((points < target.low) | (points > target.high)).any():
            raise ValueError("the truth has mass outside the target's bounds")
        return points

    return exact


def _columns(values: Any, names: Sequence[str], what: str) -> np.ndarray:
    array = np.asarray(values, np.float64)
    array = array[:, None] if array.ndim == 1 and what != "moments" else array
    if array.shape[-1] != len(names):
        raise ValueError(
            f"the truth's {what} are for {array.shape[-1]} quantities, but the target reports {len(names)}"
        )
    return array.reshape(-1, len(names))


def _sample_bins(draws: np.ndarray, names: Sequence[str], batches: int) -> list[Bins]:
    if len(draws) < 10 * batches:
        raise ValueError(f"the truth has only {len(draws)} reference draws; it needs at least {10 * batches}")
    whole = draws[: len(draws) // batches * batches]
    return [Bins.from_sample(name, column.reshape(batches, -1)) for name, column in zip(names, whole.T)]


def _reference_batches(draws: np.ndarray) -> int:
    """Few and long, unless the draws are as good as independent."""
    signs = np.sign(draws - np.median(draws, axis=0))
    is_independent = (signs[1:] * signs[:-1]).mean(axis=0).max() < 0.1
    return min(_EXACT_BATCHES, max(_REFERENCE_BATCHES, len(draws) // 50)) if is_independent else _REFERENCE_BATCHES


def _combinations(draws: np.ndarray, names: Sequence[str], batches: int) -> list[Combination]:
    """The most strongly dependent pairs, each along the direction in which it is narrowest."""
    signs, spreads = (
        np.sign(draws - np.median(draws, axis=0)),
        np.diff(np.quantile(draws, (0.25, 0.75), axis=0), axis=0)[0],
    )
    concordance, varying = signs.T @ signs, np.flatnonzero(spreads).tolist()
    found = []
    for i, j in heapq.nlargest(
        _MOST_PAIRS, itertools.combinations(varying, 2), key=lambda pair: abs(concordance[pair])
    ):
        weight = -np.copysign(spreads[i] / spreads[j], concordance[i, j])
        combined = draws[:, [i]] + weight * draws[:, [j]]
        # What is left of two quantities that are one and the same is round-off.
        if combined.std() > 1e-6 * spreads[i]:
            found.append(
                Combination(i, j, weight, *_sample_bins(combined, [f"{names[i]} {weight:+.3g} × {names[j]}"], batches))
            )
    return found


@lru_cache(maxsize=4)
def reference_for(target: Target) -> Reference:
    truth, origin = target.truth, "the target's truth"
    if truth is None:
        if target.dim > 1:
            return Reference("the target has no truth, and quadrature serves only one dimension")
        try:
            truth, origin = by_quadrature(target), "quadrature"
        except Untrustworthy as reason:
            return Reference(f"the target has no truth, and quadrature cannot be trusted: {reason}")
    names, exact, quantile = samplers.reported_names(target), _exact(target, truth), _quantile_function(truth)
    if exact is None and truth.reference is not None and quantile is None:
        draws = _columns(truth.reference, names, "draws")
        batches = _reference_batches(draws)
        bins, combinations = _sample_bins(draws, names, batches), _combinations(draws, names, batches)
        return Reference("the reference draws", bins=bins, combinations=lambda: combinations)

    @cache
    def many_exact() -> np.ndarray:
        assert exact is not None
        count = max(_LEAST_EXACT_DRAWS, _EXACT_VALUES // target.dim)
        return samplers.reported(target, exact(count, np.random.default_rng(2**40)))

    @cache
    def from_exact() -> list[Combination]:
        return _combinations(many_exact(), names, _EXACT_BATCHES) if exact and len(names) > 1 else []

    if quantile is not None:
        edges = _columns(quantile(PROBABILITIES), names, "quantiles")
        return Reference(origin, exact, [Bins.from_quantiles(*each) for each in zip(names, edges.T)], None, from_exact)
    if exact is not None:
        return Reference(origin, exact, _sample_bins(many_exact(), names, _EXACT_BATCHES), None, from_exact)
    for moment in (truth.mean, truth.sd):
        _columns(np.atleast_1d(np.asarray(moment)), names, "moments")
    return Reference("the reference means and standard deviations", moments=truth)


def typical_values(target: Target) -> tuple[str, np.ndarray | None]:
    """Which statistic to show beside the truth, and its true value for each quantity."""
    truth = target.truth
    if truth is not None and truth.mean is not None:
        return "mean", np.atleast_1d(np.asarray(truth.mean, np.float64))
    if bins := reference_for(target).bins:
        return "median", np.array([each.median for each in bins])
    return "mean", None
