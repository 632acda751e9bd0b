"""Whole runs against the truth, which covers warm-up and what is recorded.

The chains are independent, so the spread of their means gives the Monte Carlo error with no model of
autocorrelation. A score counts only once the chains have mixed on it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from chainmark_samplers import Truth

from .reference import Reference
from .scores import Bins

# Effective draws a chain. From equilibrium they make its mean normal; from elsewhere they must also
# outweigh what is left of the start.
_MIXED, _MIXED_FROM_ELSEWHERE = 20, 100
_DRIFT = 4.0
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Comparison:
    #: The evidence, if the draws differ from the truth by more than chance allows.
    fault: str | None
    #: The size of that difference, in the score's own standard deviations.
    effect: float
    #: Infinite until the chains have mixed.
    resolution: float
    #: What it would be with endless chains, given the truth's own error.
    best_resolution: float
    #: The quantity with the coarsest resolution.
    limiting: str


@dataclass(frozen=True)
class _Scores:
    """The scores of one quantity, each with a true mean of zero."""

    #: (half of the run, chain, score)
    means: np.ndarray
    variances: np.ndarray
    truth_errors: np.ndarray
    #: The degrees of freedom of `truth_errors`.
    truth_freedom: float
    #: (shift or stretch, score)
    sensitivities: np.ndarray


def _halves(draws: np.ndarray) -> list[np.ndarray]:
    half = draws.shape[1] // 2
    return [draws[:, :half], draws[:, half : 2 * half]]


def _binned(bins: Bins, shares: np.ndarray) -> _Scores:
    weights = bins.run_scores
    errors, freedom = np.zeros(len(weights)), np.inf
    if bins.batches is not None:
        freedom = len(bins.batches) - 1
        errors = (bins.batches @ weights.T).std(axis=0, ddof=1) / np.sqrt(len(bins.batches))
    # As seen within chains: those that each sit in one bin may agree by chance, without having mixed.
    by_chain = shares.mean(axis=0)
    variances = (by_chain @ (weights**2).T - (by_chain @ weights.T) ** 2).mean(axis=0)
    return _Scores(shares @ weights.T, np.maximum(variances, 0.0), errors, freedom, bins.sensitivities(weights))


def _moments(truth: Truth, index: int, column: np.ndarray, count: int) -> _Scores:
    mean, sd, mean_error, sd_error = (
        np.broadcast_to(np.asarray(each, np.float64), count)[index]
        for each in (truth.mean, truth.sd, truth.mean_error, truth.sd_error)
    )
    z = (column - mean) / sd
    means = np.array([np.column_stack([half.mean(axis=1), (half**2).mean(axis=1) - 1]) for half in _halves(z)])
    errors = np.array([mean_error, 2 * sd_error]) / sd
    return _Scores(means, np.array([z.var(), (z**2).var()]), errors, np.inf, np.diag([1.0, 2.0]))


def _test(scores: _Scores, level: float, *, stationary: bool) -> tuple[float, float, float, float, float]:
    """The worst distance over its critical value, that distance, its effect, and the two resolutions."""
    by_chain, chains = scores.means.mean(axis=0), scores.means.shape[1]
    spread = by_chain.var(axis=0, ddof=1)
    mixed = scores.variances > _NEGLIGIBLE + spread * (_MIXED if stationary else _MIXED_FROM_ELSEWHERE)
    if not stationary:
        drift = scores.means[1] - scores.means[0]
        mixed &= np.abs(drift.mean(axis=0)) <= _DRIFT * drift.std(axis=0, ddof=1) / np.sqrt(chains)
    # A score can be constant, as is the square of a fair coin's.
    mixed |= (scores.variances < _NEGLIGIBLE) & (np.abs(by_chain).max(axis=0) < _NEGLIGIBLE) & mixed.any()
    errors = np.sqrt(spread / chains + scores.truth_errors**2 + _NEGLIGIBLE**2)
    # Welch and Satterthwaite's degrees of freedom, for a sum of two estimated variances.
    own = 1 - (scores.truth_errors / errors) ** 2
    freedom = 1 / (own**2 / (chains - 1) + (1 - own) ** 2 / scores.truth_freedom + 1e-6)
    critical = -stdtrit(freedom, level / (2 * len(errors)))
    with np.errstate(divide="ignore", invalid="ignore"):
        distances = np.where(mixed, np.abs(by_chain.mean(axis=0)) / errors, 0.0)
        resolution, best = (
            np.nan_to_num(critical * each / scores.sensitivities, nan=np.inf, posinf=np.inf).min(axis=1).max()
            for each in (np.where(mixed, errors, np.inf), scores.truth_errors)
        )
    worst = int((distances / critical).argmax())
    effect = distances[worst] * errors[worst] / np.sqrt(scores.variances[worst] + 1e-300)
    return distances[worst] / critical[worst], distances[worst], effect, resolution, best


def _escaped(bins: Bins, shares: np.ndarray, level: float) -> bool:
    """From equilibrium, Hoeffding's bound holds however slowly the chains mix, or if they run away."""
    excess = (shares.mean(axis=(0, 1)) - bins.masses) @ bins.outside_centre
    # A sixteenth of the chains start at extremes.
    return bool(abs(excess) > 1 / 16 + np.sqrt(np.log(2 / level) / (2 * shares.shape[1])))


def compare(
    draws: np.ndarray, names: Sequence[str], reference: Reference, level: float, *, stationary: bool
) -> Comparison:
    combinations = () if stationary else reference.combinations()
    level /= 2 * (len(names) + len(combinations))
    faults: list[tuple[float, float, str]] = []
    resolutions: list[tuple[float, float, str]] = []
    all_bins = [*reference.bins, *(each.bins for each in combinations)]
    for index, column in enumerate([*np.moveaxis(draws, -1, 0), *(each.of(draws) for each in combinations)]):
        name = all_bins[index].name if all_bins else names[index]
        if reference.moments is not None:
            truth = reference.moments
            scores = _moments(truth, index, column, len(names))
            mean, sd = (np.atleast_1d(np.asarray(each))[index] for each in (truth.mean, truth.sd))
            contrast = (
                f"{name} should have mean {mean:.4g} and sd {sd:.4g}, "
                f"but had {column.mean():.4g} and {column.std():.4g}"
            )
        else:
            bins = all_bins[index]
            if bins.edges[0] == bins.edges[-1] and (column == bins.edges[0]).all():
                continue
            shares = np.array([bins.shares(half) for half in _halves(column)])
            scores, contrast = _binned(bins, shares), bins.contrast(shares.mean(axis=(0, 1)))
            if reference.exact is not None and _escaped(bins, shares, level):
                faults.append((np.inf, 1.0, contrast))
        excess, distance, effect, resolution, best = _test(scores, level, stationary=stationary)
        if index < len(names):
            resolutions.append((resolution, best, name))
        if excess > 1:
            faults.append((excess, effect, f"{contrast} ({distance:.1f} standard errors)"))
    _, effect, fault = max(faults) if faults else (0.0, 0.0, None)
    resolution, _, limiting = max(resolutions, default=(np.inf, np.inf, names[0]))
    return Comparison(
        fault, effect, float(resolution), float(max((each[1] for each in resolutions), default=0.0)), limiting
    )
