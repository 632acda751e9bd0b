"""The functions of `scipy.special` that densities use, on lanes."""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from .maths import exp, log, log1p, log_of_normal, polynomial, sin
from .vector import Vector, fma, implements, patch, select

# Bernoulli numbers B(2n) / (2n (2n - 1)): the correction terms of Stirling's series.
_STIRLING = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156, -3617 / 122400]
_STIRLING_FROM = 8
_LOG_ROOT_2PI = 0.5 * math.log(2 * math.pi)
# From here on, the three terms of a log beta would cancel to an error above 1e-13.
_CANCELS_FROM = 128.0


def _stirling_excess(x: Vector, plus: float = 0.0) -> Vector:
    inverse = 1.0 / x
    return fma(inverse, polynomial(inverse * inverse, _STIRLING), plus)


def _positive_gammaln(x: Vector) -> Vector:
    small = x < float(_STIRLING_FROM)
    rising = x
    for step in range(1, _STIRLING_FROM):
        rising = rising * (x + float(step))
    shifted = select(small, x + float(_STIRLING_FROM), x)
    stirling = fma(shifted - 0.5, log_of_normal(shifted) - 1.0, _stirling_excess(shifted, _LOG_ROOT_2PI - 0.5))
    return select((x == 1.0) | (x == 2.0), 0.0, stirling - log(select(small, rising, 1.0)))


@implements(special.gammaln)
def gammaln(x: Vector) -> Vector:
    """Within 2e-14 * max(1, |result|) of the true value."""
    size = abs(x)
    positive = _positive_gammaln(size)

    def reflected() -> Vector:
        fraction = size - np.floor(size)
        distance = np.minimum(fraction, 1.0 - fraction)
        return math.log(math.pi) - log(size) - log(sin(math.pi * distance)) - positive

    return select(np.isfinite(x), patch(x < 0.0, positive, reflected), x)


@implements(special.betaln)
def betaln(a: Vector, b: Vector) -> Vector:
    small, large = select(a < b, a, b), select(a < b, b, a)
    of_small = gammaln(small)

    def by_stirling() -> Vector:
        """With the terms that grow as `large * log(large)` cancelled on paper."""
        ratio = small / large
        growth = log1p(ratio)
        common = _stirling_excess(large) - _stirling_excess(large + small) - (large - 0.5) * growth
        log_sum = log(large) + growth
        one_large = of_small + small * (1.0 - log_sum)
        both_large = _stirling_excess(small, _LOG_ROOT_2PI) + (small - 0.5) * (log(ratio) - growth) - 0.5 * log_sum
        value = common + select(small < _CANCELS_FROM, one_large, both_large)
        return select(large < math.inf, value, select(small < math.inf, -small * math.inf, math.nan))

    cancels = (large >= _CANCELS_FROM) & (small > -0.5 * large)
    return patch(cancels, of_small + gammaln(large) - gammaln(a + b), by_stirling)


@implements(special.expit)
def expit(x: Vector) -> Vector:
    return 1.0 / (1.0 + exp(-x))


@implements(special.log_expit)
def log_expit(x: Vector) -> Vector:
    return select(x < 0.0, x, 0.0) - log1p(exp(-abs(x)))


@implements(special.logit)
def logit(p: Vector) -> Vector:
    return select(p < 0.25, log(p / (1.0 - p)), log1p((2.0 * p - 1.0) / (1.0 - p)))


@implements(special.xlogy)
def xlogy(x: Vector, y: Vector) -> Vector:
    return select((x == 0.0) & (y == y), 0.0, x * log(y))


@implements(special.xlog1py)
def xlog1py(x: Vector, y: Vector) -> Vector:
    return select((x == 0.0) & (y == y), 0.0, x * log1p(y))


FUNCTIONS = (
    special.gammaln,
    special.betaln,
    special.expit,
    special.log_expit,
    special.logit,
    special.xlogy,
    special.xlog1py,
)
