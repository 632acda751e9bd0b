"""Small targets whose answers are known exactly."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import stats

from ..model import validation
from ..model.target import Target
from ..model.truth import Truth


def gaussian_mean(n: int = 20, prior_mean: float = 0.0, prior_sd: float = 1.0) -> Target:
    """The mean of n unit-variance observations, under a normal prior."""
    validation.floats("prior_mean", prior_mean)
    validation.positive("prior_sd", prior_sd)
    observations = np.random.RandomState(123).randn(validation.whole_number("n", n))

    def log_density(x: np.ndarray, y: np.ndarray) -> Any:
        prior = stats.norm(prior_mean, prior_sd).logpdf(x[0])
        likelihood = stats.norm(x[0], 1).logpdf(y).sum()
        return prior + likelihood

    def gradient(x: np.ndarray, y: np.ndarray) -> Any:
        return np.array([(prior_mean - x[0]) / prior_sd**2 + (y - x[0]).sum()])

    precision = prior_sd**-2 + n
    posterior = stats.norm((prior_mean / prior_sd**2 + observations.sum()) / precision, precision**-0.5)
    return Target(log_density, [1.0], data=observations, gradient=gradient, names=["mu"], truth=posterior)


def cauchy() -> Target:
    """The standard Cauchy density, whose tails are too heavy for a mean."""

    def density(x: np.ndarray) -> Any:
        return 1 / (np.pi * (1 + x[0] ** 2))

    def gradient(x: np.ndarray) -> Any:
        return -2 * x / (1 + x**2)

    return Target.from_density(density, [0.5], gradient=gradient, names=["x"], truth=stats.cauchy())


def sine_cauchy() -> Target:
    """sin²(x) / (1 + x²): heavy tails, and a zero between every two modes."""
    normaliser = np.pi * np.sinh(1) / np.e

    def density(x: np.ndarray) -> Any:
        return np.sin(x[0]) ** 2 / (1 + x[0] ** 2) / normaliser

    def gradient(x: np.ndarray) -> Any:
        return 2 * np.cos(x) / np.sin(x) - 2 * x / (1 + x**2)

    def exact(count: int, rng: np.random.Generator) -> np.ndarray:
        # Rejection from the Cauchy, which keeps 43% of its draws.
        kept = np.empty(0)
        while len(kept) < count:
            candidates = rng.standard_cauchy(3 * count)
            kept = np.append(kept, candidates[rng.random(3 * count) < np.sin(candidates) ** 2])
        return kept[:count, None]

    return Target.from_density(density, [0.5], gradient=gradient, names=["x"], truth=Truth(exact=exact))


def gamma(shape: float = 3.0) -> Target:
    """A gamma density on the positive numbers, where a missing Hastings term shows."""
    validation.positive("shape", shape)

    def log_density(x: np.ndarray) -> Any:
        return stats.gamma(shape).logpdf(x[0])

    def gradient(x: np.ndarray) -> Any:
        return (shape - 1) / x - 1

    return Target(log_density, [1.0], gradient=gradient, bounds=[(0, None)], names=["x"], truth=stats.gamma(shape))


def gaussian(dim: int = 10, correlation: float = 0.5) -> Target:
    """A normal with unit variances, whose coordinates i and j correlate as correlation^|i - j|."""
    if not -1 < correlation < 1:
        raise ValueError(f"correlation must be between -1 and 1, not {correlation!r}")
    indices = np.arange(validation.whole_number("dim", dim))
    covariance = float(correlation) ** np.abs(indices[:, None] - indices)

    def log_density(x: np.ndarray, precision: np.ndarray) -> Any:
        return -0.5 * (x @ (precision @ x))

    def gradient(x: np.ndarray, precision: np.ndarray) -> Any:
        return -(precision @ x)

    truth = Truth(
        exact=lambda count, rng: rng.standard_normal((count, dim)) @ np.linalg.cholesky(covariance).T,
        quantile=lambda probabilities: np.tile(stats.norm.ppf(probabilities)[:, None], dim),
        mean=np.zeros(dim),
        sd=np.ones(dim),
    )
    return Target(log_density, np.full(dim, 0.5), data=np.linalg.inv(covariance), gradient=gradient, truth=truth)


def banana(curvature: float = 0.5) -> Target:
    """A two-dimensional normal, bent along a parabola."""
    validation.floats("curvature", curvature)

    def log_density(x: np.ndarray) -> Any:
        return stats.norm.logpdf(x[0]) + stats.norm.logpdf(x[1], loc=curvature * (x[0] ** 2 - 1))

    def gradient(x: np.ndarray) -> Any:
        residual = x[1] - curvature * (x[0] ** 2 - 1)
        return np.array([-x[0] + 2 * curvature * x[0] * residual, -residual])

    def exact(count: int, rng: np.random.Generator) -> np.ndarray:
        first, noise = rng.standard_normal((2, count))
        return np.column_stack([first, curvature * (first**2 - 1) + noise])

    truth = Truth(exact=exact, mean=[0.0, 0.0], sd=[1.0, (1 + 2 * curvature**2) ** 0.5])
    return Target(log_density, [0.5, 0.0], gradient=gradient, truth=truth)
