"""Generated targets that are large, badly scaled or badly shaped."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special, stats

from ..model import validation
from ..model.target import Target
from ..model.truth import Truth


def logistic(n: int = 1000, dim: int = 25) -> Target:
    """A logistic regression on generated data, with correlated predictors and normal priors."""
    rng = np.random.RandomState(123)
    noise = rng.randn(validation.whole_number("n", n), validation.whole_number("dim", dim))
    predictors = noise + 0.5 * rng.randn(n, 1)
    outcomes = 1.0 * (rng.rand(n) < special.expit(predictors @ rng.randn(dim) / np.sqrt(dim)))

    def log_density(x: np.ndarray, data: Any) -> Any:
        log_odds = data["X"] @ x
        return stats.norm.logpdf(x, 0, 2.5).sum() + (data["y"] * log_odds - np.logaddexp(0.0, log_odds)).sum()

    def gradient(x: np.ndarray, data: Any) -> Any:
        return (data["y"] - special.expit(data["X"] @ x)) @ data["X"] - x / 2.5**2

    return Target(log_density, np.zeros(dim), data={"X": predictors, "y": outcomes}, gradient=gradient)


def ill_conditioned(dim: int = 100, condition: float = 1e6) -> Target:
    """A normal whose variances, along random axes, span the condition number."""
    validation.positive("condition", condition)
    axes, _ = np.linalg.qr(np.random.RandomState(123).randn(validation.whole_number("dim", dim), dim))
    widths = np.geomspace(condition**-0.25, condition**0.25, dim)

    def log_density(x: np.ndarray, precision: np.ndarray) -> Any:
        return -0.5 * (x @ (precision @ x))

    def gradient(x: np.ndarray, precision: np.ndarray) -> Any:
        return -(precision @ x)

    sd = np.linalg.norm(axes * widths, axis=1)
    truth = Truth(
        exact=lambda count, rng: rng.standard_normal((count, dim)) @ (axes * widths).T,
        quantile=lambda probabilities: stats.norm.ppf(probabilities)[:, None] * sd,
        mean=np.zeros(dim),
        sd=sd,
    )
    return Target(log_density, np.ones(dim), data=(axes / widths**2) @ axes.T, gradient=gradient, truth=truth)


def funnel(dim: int = 10) -> Target:
    """Neal's funnel (2003), whose neck no one step size can enter: expect a warning."""
    validation.whole_number("dim", dim, 2)

    def log_density(x: np.ndarray) -> Any:
        return stats.norm.logpdf(x[0], 0, 3) + stats.norm.logpdf(x[1:], 0, np.exp(x[0] / 2)).sum()

    def gradient(x: np.ndarray) -> Any:
        precision = np.exp(-x[0])
        return np.append(0.5 * (precision * (x[1:] @ x[1:]) - (len(x) - 1)) - x[0] / 9, -precision * x[1:])

    def exact(count: int, rng: np.random.Generator) -> np.ndarray:
        log_variance = 3 * rng.standard_normal((count, 1))
        return np.hstack([log_variance, np.exp(log_variance / 2) * rng.standard_normal((count, dim - 1))])

    return Target(log_density, np.zeros(dim), gradient=gradient, truth=Truth(exact=exact))
