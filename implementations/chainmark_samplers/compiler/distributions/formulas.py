"""Each formula once, with SciPy's parameters. The same source runs in NumPy, as a ufunc and on lanes.

As in SciPy, a point outside the support has log density -inf and an invalid parameter gives NaN.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.special import betaln, gammaln, xlog1py, xlogy

from ..primitives import where

_LOG_2PI = math.log(2 * math.pi)
_LOG_PI = math.log(math.pi)
_LOG_2 = math.log(2)


def _valid(condition: Any) -> Any:
    """A term that adds nothing where the parameters are valid, and NaN elsewhere."""
    return where(condition, 0.0, np.nan)


def _log_scale(scale: Any) -> Any:
    return np.log(where(scale > 0.0, scale, np.nan))


def _within(outside: Any, log_density: Any) -> Any:
    return where(outside, -np.inf, log_density)


def _log1p_square(z: Any) -> Any:
    """Also where the square would overflow."""
    size = np.abs(z)
    is_huge = size > 1e100
    return where(is_huge, 2.0, 1.0) * np.log1p(where(is_huge, size, size * size))


def norm(x: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    return -0.5 * np.square((x - loc) / scale) - (_log_scale(scale) + 0.5 * _LOG_2PI)


def halfnorm(x: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    z = (x - loc) / scale
    return _within(z < 0.0, -0.5 * np.square(z)) - (_log_scale(scale) + (0.5 * _LOG_2PI - _LOG_2))


def cauchy(x: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    return -_log1p_square((x - loc) / scale) - (_log_scale(scale) + _LOG_PI)


def halfcauchy(x: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    z = (x - loc) / scale
    return _within(z < 0.0, -_log1p_square(z)) - (_log_scale(scale) + (_LOG_PI - _LOG_2))


def t(x: Any, df: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    # Infinite degrees of freedom are allowed, and far out the two gamma terms cancel, so use their series.
    df = where(df > 1e100, 1e100, df)
    direct = gammaln(0.5 * (df + 1.0)) - gammaln(0.5 * df) - 0.5 * np.log(0.5 * df)
    excess = where(df > 500.0, (1.0 / (6.0 * df * df) - 1.0) / (4.0 * df), direct)
    constant = excess - 0.5 * _LOG_2PI - _log_scale(scale) + _valid(df > 0.0)
    return constant - 0.5 * (df + 1.0) * _log1p_square((x - loc) / (scale * np.sqrt(df)))


def expon(x: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    z = (x - loc) / scale
    return _within(z < 0.0, -z) - _log_scale(scale)


def gamma(x: Any, a: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    z = (x - loc) / scale
    return _within(z < 0.0, xlogy(a - 1.0, z) - z) - (gammaln(a) + _log_scale(scale) + _valid(a > 0.0))


def beta(x: Any, a: Any, b: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    z = (x - loc) / scale
    inside = _within((z < 0.0) | (z > 1.0), xlogy(a - 1.0, z) + xlog1py(b - 1.0, -z))
    return inside - (betaln(a, b) + _log_scale(scale) + _valid((a > 0.0) & (b > 0.0)))


def lognorm(x: Any, s: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    z = (x - loc) / scale
    log_z = np.log(z)
    inside = _within(z <= 0.0, -0.5 * np.square(log_z / s) - log_z)
    return inside - (_log_scale(s) + _log_scale(scale) + 0.5 * _LOG_2PI)


def laplace(x: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    return -(np.abs(x - loc) / scale) - (_log_scale(scale) + _LOG_2)


def uniform(x: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    z = (x - loc) / scale
    return _within((z < 0.0) | (z > 1.0), _valid(z == z)) - _log_scale(scale)


def bernoulli(k: Any, p: Any, loc: Any = 0.0) -> Any:
    count = k - loc
    chance = where(count == 1.0, p, 1.0 - p)
    # One logarithm serves both outcomes; the second term restores what 1 - p rounded away.
    inside = np.log(chance) + where(count == 1.0, 0.0, (1.0 - chance) - p)
    outside = (count < 0.0) | (count > 1.0) | (count > np.floor(count))
    return _within(outside, inside) + _valid((p >= 0.0) & (p <= 1.0) & (count == count))


def binom(k: Any, n: Any, p: Any, loc: Any = 0.0) -> Any:
    count = k - loc
    ways = -np.log1p(n) - betaln(count + 1.0, n - count + 1.0)
    outside = (count < 0.0) | (count > n) | (count > np.floor(count))
    inside = _within(outside, ways + xlogy(count, p) + xlog1py(n - count, -p))
    return inside + _valid((n >= 0.0) & (n == np.floor(n)) & (p >= 0.0) & (p <= 1.0))


def poisson(k: Any, mu: Any, loc: Any = 0.0) -> Any:
    count = k - loc
    outside = (count < 0.0) | (count > np.floor(count))
    return _within(outside, xlogy(count, mu) - gammaln(count + 1.0) - mu) + _valid(mu >= 0.0)


CONTINUOUS = (norm, halfnorm, cauchy, halfcauchy, t, expon, gamma, beta, lognorm, laplace, uniform)
DISCRETE = (bernoulli, binom, poisson)
