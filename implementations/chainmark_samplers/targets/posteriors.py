"""Six posteriors from posteriordb (github.com/stan-dev/posteriordb), each from a rough start.

Each passes over all its data in every evaluation, as the Stan programs do. None uses sufficient statistics.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special, stats

from ..model.target import Target
from .posteriordb_clone import find_clone, require_clone

_FREE, _POSITIVE, _SHARE = (None, None), (0.0, None), (0.0, 1.0)


def _numbered(name: str, count: int) -> list[str]:
    return [f"{name}[{i + 1}]" for i in range(count)]


def _cauchy_slope(x: Any, scale: float) -> Any:
    return -2 * x / (scale**2 + x**2)


def _scale_slope(residuals: Any, sigma: Any) -> Any:
    """Of a normal log likelihood, in its standard deviation."""
    return ((residuals @ residuals) / sigma**2 - len(residuals)) / sigma


def eight_schools(posteriordb: str | None = None) -> Target:
    """Coaching effects in eight schools (Rubin 1981), as a non-centred hierarchy."""
    data = {"y": [28.0, 8, -3, 7, -1, 1, 18, 12], "sigma": [15.0, 10, 16, 11, 9, 11, 10, 18]}

    def log_density(x: np.ndarray, data: Any) -> Any:
        z, mu, tau = x[:8], x[8], x[9]
        prior = stats.norm.logpdf(z).sum() + stats.norm.logpdf(mu, 0, 5) + stats.cauchy.logpdf(tau, 0, 5)
        return prior + stats.norm.logpdf(data["y"], mu + tau * z, data["sigma"]).sum()

    def gradient(x: np.ndarray, data: Any) -> Any:
        z, mu, tau = x[:8], x[8], x[9]
        pull = (data["y"] - mu - tau * z) / data["sigma"] ** 2
        return np.concatenate((tau * pull - z, np.array([pull.sum() - mu / 25, pull @ z + _cauchy_slope(tau, 5.0)])))

    def quantities(x: np.ndarray) -> Any:
        return np.concatenate((x[8] + x[9] * x[:8], x[8:]))

    names = [*_numbered("theta", 8), "mu", "tau"]
    clone = find_clone(posteriordb)
    return Target(
        log_density,
        [0.0] * 9 + [1.0],
        data=data,
        gradient=gradient,
        bounds=[_FREE] * 9 + [_POSITIVE],
        names=names,
        quantities=quantities,
        truth=clone and clone.reference("eight_schools-eight_schools_noncentered", names),
    )


def kidiq(posteriordb: str | None = None) -> Target:
    """434 children's test scores on their mothers' IQ; the two coefficients correlate at -0.99."""

    def log_density(x: np.ndarray, data: Any) -> Any:
        likelihood = stats.norm.logpdf(data["kid_score"], x[0] + x[1] * data["mom_iq"], x[2]).sum()
        return likelihood + stats.cauchy.logpdf(x[2], 0, 2.5)

    def gradient(x: np.ndarray, data: Any) -> Any:
        residuals = data["kid_score"] - (x[0] + x[1] * data["mom_iq"])
        by_sigma = _scale_slope(residuals, x[2]) + _cauchy_slope(x[2], 2.5)
        return np.array([residuals.sum() / x[2] ** 2, (residuals @ data["mom_iq"]) / x[2] ** 2, by_sigma])

    clone, names = require_clone("kidiq", posteriordb), [*_numbered("beta", 2), "sigma"]
    return Target(
        log_density,
        [0.0, 0.0, 1.0],
        data=clone.data("kidiq", "kid_score", "mom_iq"),
        gradient=gradient,
        bounds=[_FREE, _FREE, _POSITIVE],
        names=names,
        truth=clone.reference("kidiq-kidscore_momiq", names),
    )


def sblrc(posteriordb: str | None = None) -> Target:
    """A regression on five correlated predictors, whose mode is a thousand standard deviations from zero."""

    def log_density(x: np.ndarray, data: Any) -> Any:
        return stats.norm.logpdf(x, 0, 10).sum() + stats.norm.logpdf(data["y"], data["X"] @ x[:-1], x[-1]).sum()

    def gradient(x: np.ndarray, data: Any) -> Any:
        residuals = data["y"] - data["X"] @ x[:-1]
        return np.append((residuals @ data["X"]) / x[-1] ** 2, _scale_slope(residuals, x[-1])) - x / 100

    clone, names = require_clone("sblrc", posteriordb), [*_numbered("beta", 5), "sigma"]
    return Target(
        log_density,
        [0.0] * 5 + [1.0],
        data=clone.data("sblrc", "y", "X"),
        gradient=gradient,
        bounds=[_FREE] * 5 + [_POSITIVE],
        names=names,
        truth=clone.reference("sblrc-blr", names),
    )


def ark(posteriordb: str | None = None) -> Target:
    """An autoregression of order five, on 200 steps."""

    def log_density(x: np.ndarray, data: Any) -> Any:
        prior = stats.norm.logpdf(x[:-1], 0, 10).sum() + stats.cauchy.logpdf(x[-1], 0, 2.5)
        return prior + stats.norm.logpdf(data["y"], x[0] + data["lags"] @ x[1:-1], x[-1]).sum()

    def gradient(x: np.ndarray, data: Any) -> Any:
        residuals = data["y"] - (x[0] + data["lags"] @ x[1:-1])
        by_coefficients = np.append(residuals.sum(), residuals @ data["lags"]) / x[-1] ** 2 - x[:-1] / 100
        return np.append(by_coefficients, _scale_slope(residuals, x[-1]) + _cauchy_slope(x[-1], 2.5))

    clone, names = require_clone("ark", posteriordb), ["alpha", *_numbered("beta", 5), "sigma"]
    windows = np.lib.stride_tricks.sliding_window_view(clone.data("arK", "y")["y"], 6)
    return Target(
        log_density,
        [0.0] * 6 + [1.0],
        data={"y": windows[:, 5].copy(), "lags": windows[:, 4::-1].copy()},
        gradient=gradient,
        bounds=[_FREE] * 6 + [_POSITIVE],
        names=names,
        truth=clone.reference("arK-arK", names),
    )


def garch(posteriordb: str | None = None) -> Target:
    """GARCH(1, 1) on 200 steps: a recursion, and a constraint between two parameters."""

    def quantities(x: np.ndarray) -> Any:
        """The last coordinate is the share that beta1 takes of its room, 1 - alpha1."""
        return np.array([x[0], x[1], x[2], x[3] * (1 - x[2])])

    def log_density(x: np.ndarray, data: Any) -> Any:
        mu, alpha0, alpha1, beta1 = x[0], x[1], x[2], x[3] * (1 - x[2])
        variance, total = data["sigma1"] ** 2, np.log(1 - alpha1)
        for y in data["y"]:
            square = (y - mu) ** 2
            total -= 0.5 * (np.log(variance) + square / variance)
            variance = alpha0 + alpha1 * square + beta1 * variance
        return total

    def gradient(x: np.ndarray, data: Any) -> Any:
        mu, alpha0, alpha1, beta1 = x[0], x[1], x[2], x[3] * (1 - x[2])
        variance = data["sigma1"] ** 2
        # The slopes of the variance, and of the total, in each of the four.
        v_mu = v_alpha0 = v_alpha1 = v_beta1 = by_mu = by_alpha0 = by_alpha1 = by_beta1 = 0.0
        for y in data["y"]:
            error, precision = y - mu, 1 / variance
            by_variance = 0.5 * precision * (error**2 * precision - 1)
            by_mu += by_variance * v_mu + error * precision
            by_alpha0 += by_variance * v_alpha0
            by_alpha1 += by_variance * v_alpha1
            by_beta1 += by_variance * v_beta1
            v_mu, v_alpha0 = beta1 * v_mu - 2 * alpha1 * error, beta1 * v_alpha0 + 1
            v_alpha1, v_beta1 = beta1 * v_alpha1 + error**2, beta1 * v_beta1 + variance
            variance = alpha0 + alpha1 * error**2 + beta1 * variance
        return np.array([by_mu, by_alpha0, by_alpha1 - x[3] * by_beta1 - 1 / (1 - alpha1), (1 - alpha1) * by_beta1])

    clone, names = require_clone("garch", posteriordb), ["mu", "alpha0", "alpha1", "beta1"]
    return Target(
        log_density,
        [0.0, 1.0, 0.5, 0.5],
        data=clone.data("garch", "y", "sigma1"),
        gradient=gradient,
        bounds=[_FREE, _POSITIVE, _SHARE, _SHARE],
        names=names,
        quantities=quantities,
        truth=clone.reference("garch-garch11", names),
    )


def gauss_mix(posteriordb: str | None = None) -> Target:
    """A mixture of two normals on 1,000 points, which has local modes of negligible mass."""

    def quantities(x: np.ndarray) -> Any:
        """The second coordinate is the gap between the means, which keeps them in order."""
        return np.array([x[0], x[0] + x[1], x[2], x[3], x[4]])

    def components(x: np.ndarray, y: np.ndarray) -> Any:
        first = np.log(x[4]) + stats.norm.logpdf(y, x[0], x[2])
        return first, np.log1p(-x[4]) + stats.norm.logpdf(y, x[0] + x[1], x[3])

    def log_density(x: np.ndarray, y: np.ndarray) -> Any:
        means = stats.norm.logpdf(x[0], 0, 2) + stats.norm.logpdf(x[0] + x[1], 0, 2)
        prior = means + stats.norm.logpdf(x[2:4], 0, 2).sum() + stats.beta.logpdf(x[4], 5, 5)
        first, second = components(x, y)
        return prior + np.logaddexp(first, second).sum()

    def gradient(x: np.ndarray, y: np.ndarray) -> Any:
        first, second = components(x, y)
        share = special.expit(first - second)
        count, low, high = share.sum(), y - x[0], y - (x[0] + x[1])
        by_high = ((1 - share) @ high) / x[3] ** 2 - (x[0] + x[1]) / 4
        return np.array(
            [
                (share @ low) / x[2] ** 2 - x[0] / 4 + by_high,
                by_high,
                ((share @ low**2) / x[2] ** 2 - count) / x[2] - x[2] / 4,
                (((1 - share) @ high**2) / x[3] ** 2 - (len(y) - count)) / x[3] - x[3] / 4,
                (count + 4) / x[4] - (len(y) - count + 4) / (1 - x[4]),
            ]
        )

    clone = require_clone("gauss-mix", posteriordb)
    names = [*_numbered("mu", 2), *_numbered("sigma", 2), "theta"]
    return Target(
        log_density,
        [0.0, 1.0, 1.0, 1.0, 0.5],
        data=clone.data("low_dim_gauss_mix", "y")["y"],
        gradient=gradient,
        bounds=[_FREE, _POSITIVE, _POSITIVE, _POSITIVE, _SHARE],
        names=names,
        quantities=quantities,
        truth=clone.reference("low_dim_gauss_mix-low_dim_gauss_mix", names),
    )
