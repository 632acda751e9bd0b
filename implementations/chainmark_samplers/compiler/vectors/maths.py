"""Elementary functions on lanes: a range reduction in the bits, then a polynomial.

Each is within 4 ulp of NumPy and agrees with it on zeros, subnormals, infinities and NaN.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from .vector import Bits, Vector, float_bits, fma, has_fma, implements, llvm_call, patch, select

# Adding this rounds to an integer, and leaves that integer in the low bits.
_ROUNDER = 1.5 * 2.0**52
# Constants split over several floats, each holding the rounding error of those before it.
_LN2 = (0.6931471805599453, 2.3190468138462996e-17)
# Its first part has so few bits that a multiple of it is exact with no fused multiply-add.
_SHORT_LN2 = (0.6931471803691238, 1.9082149292705877e-10)
_HALF_PI = (1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33)
_TWO_THIRDS = (0.6666666666666666, 3.700743415417188e-17)
_SMALLEST_NORMAL = 2.0**-1022


def _series(term: Callable[[int], float], low: float, high: float, terms: int) -> Callable[[Vector], Vector]:
    """A Taylor series, shortened to `terms` by dropping its highest Chebyshev components."""

    @cache
    def coefficients() -> list[float]:
        taylor = Polynomial([term(n) for n in range(terms + 8)])
        tail = taylor.convert(kind=Chebyshev, domain=[low, high])
        tail.coef[:terms] = 0
        return (taylor - tail.convert(kind=Polynomial)).coef[:terms].tolist()

    return lambda x: polynomial(x, coefficients())


def polynomial(x: Vector, coefficients: list[float]) -> Vector:
    """Estrin's scheme, whose chain of dependent operations is far shorter than Horner's."""
    terms = [x.lift(each) for each in coefficients]
    while len(terms) > 1:
        terms = [fma(high, x, low) for low, high in zip(terms[::2], terms[1::2])] + terms[len(terms) // 2 * 2 :]
        x = x * x
    return terms[0]


_exp_tail = _series(lambda n: 1 / math.factorial(n + 2), -0.347, 0.347, 10)
_atanh_tail = _series(lambda n: 2 / (2 * n + 3), 0, 0.0295, 7)
_atanh_far_tail = _series(lambda n: 2 / (2 * n + 5), 0, 0.0295, 8)
_sin_tail = _series(lambda n: (-1) ** (n + 1) / math.factorial(2 * n + 3), 0, 0.617, 6)
_cos_tail = _series(lambda n: (-1) ** (n + 1) / math.factorial(2 * n + 2), 0, 0.617, 7)


def _clamp(x: Vector, low: float, high: float) -> Vector:
    capped = select(x > high, high, x)
    return select(capped < low, low, capped)


def _reduce(x: Vector, period: tuple[float, ...]) -> tuple[Bits, Vector]:
    """The nearest whole number of periods, in the low bits of a word, and the remainder."""
    rounded = fma(x, 1 / sum(period), _ROUNDER)
    count = rounded - _ROUNDER
    for part in period:
        x = fma(count, -part, x)
    return rounded.bits, x


def _in_doublings(x: Vector) -> tuple[Bits, Vector]:
    return _reduce(x, _LN2 if has_fma() else _SHORT_LN2)


def _power_of_two(exponent: Bits) -> Vector:
    return ((exponent + 1023) << 52).as_float


def _small_expm1(r: Vector) -> Vector:
    return fma(r * r, _exp_tail(r), r)


def _scaled_exp(exponent: Bits, r: Vector) -> Vector:
    # Two factors, because one cannot reach the subnormals or the last binade.
    half = exponent >> 1
    first = _power_of_two(half)
    return fma(_small_expm1(r), first, first) * _power_of_two(exponent - half)


@implements(np.exp)
def exp(x: Vector) -> Vector:
    return _scaled_exp(*_in_doublings(_clamp(x, -746.0, 710.0)))


@implements(np.expm1)
def expm1(x: Vector) -> Vector:
    exponent, r = _in_doublings(_clamp(x, -40.0, 710.0))
    half_scale = _power_of_two(exponent - 1)
    return select(abs(x) < 2.0**-54, x, 2.0 * fma(half_scale, _small_expm1(r), half_scale - 0.5))


def _split(x: Vector) -> tuple[Vector, Vector, Bits]:
    """A positive normal number as mantissa * 2**exponent, with the mantissa in [sqrt(1/2), sqrt(2))."""
    biased = (x.bits + (float_bits(1.0) - float_bits(math.sqrt(0.5)))) >> 52
    exponent = (biased | float_bits(_ROUNDER)).as_float - (_ROUNDER + 1023)
    shift = (biased - 1023) << 52
    return (x.bits - shift).as_float, exponent, shift


def _log_from_parts(fraction: Vector, exponent: Vector) -> Vector:
    s = fraction / (fraction + 2.0)
    square = s * s
    small = fma(s, fma(square, _atanh_tail(square), -fraction), fraction)
    return fma(exponent, _LN2[0], small)


def _log_edges(x: Vector, usual: Vector) -> Vector:
    outside = select(x == 0.0, -math.inf, math.nan)
    return select(x > 0.0, select(x < math.inf, usual, x), outside)


def log_of_normal(x: Vector) -> Vector:
    """The logarithm of a number known to be positive, finite and not subnormal."""
    mantissa, exponent, _ = _split(x)
    return _log_from_parts(mantissa - 1.0, exponent)


@implements(np.log)
def log(x: Vector) -> Vector:
    subnormal = x < _SMALLEST_NORMAL
    mantissa, exponent, _ = _split(select(subnormal, x * 2.0**54, x))
    return _log_edges(x, _log_from_parts(mantissa - 1.0, select(subnormal, exponent - 54.0, exponent)))


@implements(np.log1p)
def log1p(x: Vector) -> Vector:
    whole = x + 1.0
    mantissa, exponent, shift = _split(whole)
    scale = (float_bits(1.0) - shift).as_float
    # Built from x itself, the fraction keeps the digits that 1 + x rounds away.
    fraction = select(x < 2.0**60, fma(x, scale, scale - 1.0), mantissa - 1.0)
    return select(x == 0.0, x, _log_edges(whole, _log_from_parts(fraction, exponent)))


def _add_exactly(large: Vector, small: Vector) -> tuple[Vector, Vector]:
    total = large + small
    return total, small - (total - large)


def _multiply_exactly(left: Vector, right: Vector | float) -> tuple[Vector, Vector]:
    product = left * right
    return product, fma(left, right, -product)


def _wide_log(x: Vector) -> tuple[Vector, Vector]:
    """The logarithm as a sum of two floats: a power multiplies its error by up to 745."""
    mantissa, exponent, _ = _split(x)
    fraction = mantissa - 1.0
    denominator, denominator_error = _add_exactly(x.lift(2.0), fraction)
    s = fraction / denominator
    s_error = (fma(-s, denominator, fraction) - s * denominator_error) / denominator
    square, square_error = _multiply_exactly(s, s)
    cube, cube_error = _multiply_exactly(square, s)
    third, third_error = _multiply_exactly(cube, _TWO_THIRDS[0])
    third_error = third_error + cube * _TWO_THIRDS[1] + fma(square_error, s, cube_error) * _TWO_THIRDS[0]
    small, small_error = _add_exactly(2.0 * s, third)
    whole, whole_error = _multiply_exactly(exponent, _LN2[0])
    total, total_error = _add_exactly(whole, small)
    errors = total_error + small_error + fma(exponent, _LN2[1], whole_error) + third_error
    errors = fma(2.0 * s_error, 1.0 + square / (1.0 - square), errors)
    return _add_exactly(total, fma(cube * square, _atanh_far_tail(square), errors))


def _general_power(base: Vector, exponent: Vector) -> Vector:
    if not has_fma():
        return llvm_call("pow", base, exponent)
    high, low = _wide_log(base)
    product, error = _multiply_exactly(high, exponent)
    count, r = _reduce(product, _LN2)
    usual = _scaled_exp(count, r + fma(low, exponent, error))
    ordinary = (base >= _SMALLEST_NORMAL) & (base < math.inf) & (abs(product) < 708.0)
    return patch(~ordinary, usual, lambda: llvm_call("pow", base, exponent))


@implements(np.power)
def power(base: Vector, exponent: Vector) -> Vector:
    if exponent.width is not None:
        return _general_power(base, exponent)
    # With a constant exponent, LLVM keeps only the arm that applies.
    simple = select(exponent == 2.0, base * base, np.sqrt(base))
    return patch((exponent != 2.0) & (exponent != 0.5), simple, lambda: _general_power(base, exponent))


@cache
def whole_power(exponent: int) -> Callable[[Any], Any]:
    """`x ** exponent` by multiplying, where that stays within 4 ulp."""
    small: dict[int, Callable[[Any], Any]] = {
        -1: lambda x: 1.0 / x,
        1: np.positive,
        2: np.square,
        3: lambda x: np.square(x) * x,
        4: lambda x: np.square(np.square(x)),
    }
    return small.get(exponent, lambda x: np.power(x, float(exponent)))


def small_sin_cos(r: Vector) -> tuple[Vector, Vector]:
    """Both functions of an angle within pi/4 of zero."""
    square = r * r
    return fma(r * square, _sin_tail(square), r), fma(square, _cos_tail(square), 1.0)


def _quarter_turns(x: Vector, extra: int, libm: str) -> Vector:
    if not has_fma():
        return llvm_call(libm, x)
    count, r = _reduce(x, _HALF_PI)
    quadrant = count + extra
    sine, cosine = small_sin_cos(r)
    usual = (select(quadrant.odd, cosine, sine).bits ^ ((quadrant >> 1) << 63)).as_float
    return patch(abs(x) > 1e12, usual, lambda: llvm_call(libm, x))


@implements(np.sin)
def sin(x: Vector) -> Vector:
    return select(x == 0.0, x, _quarter_turns(x, 0, "sin"))


@implements(np.cos)
def cos(x: Vector) -> Vector:
    return _quarter_turns(x, 1, "cos")


@implements(np.tanh)
def tanh(x: Vector) -> Vector:
    grown = expm1(2.0 * _clamp(abs(x), 0.0, 20.0))
    return llvm_call("copysign", grown / (grown + 2.0), x)


@implements(np.logaddexp)
def logaddexp(left: Vector, right: Vector) -> Vector:
    # Equal infinities have no difference.
    gap = select(left == right, 0.0, abs(left - right))
    return select(left > right, left, right) + log1p(exp(-gap))


implements(np.sqrt)(partial(llvm_call, "sqrt"))
implements(np.absolute, np.fabs)(partial(llvm_call, "fabs"))
implements(np.floor)(partial(llvm_call, "floor"))
implements(np.ceil)(partial(llvm_call, "ceil"))
implements(np.positive)(lambda x: x * 1.0)
implements(np.square)(lambda x: x * x)
implements(np.reciprocal)(lambda x: 1.0 / x)
implements(np.minimum)(lambda a, b: select((a < b) | (a != a), a, b))
implements(np.maximum)(lambda a, b: select((a > b) | (a != a), a, b))
implements(np.clip)(lambda x, low, high: np.minimum(np.maximum(x, low), high))
implements(np.sign)(lambda x: select(x > 0.0, 1.0, select(x < 0.0, -1.0, abs(x))))
implements(np.isnan)(lambda x: x != x)
implements(np.isinf)(lambda x: abs(x) == math.inf)
implements(np.isfinite)(lambda x: abs(x) < math.inf)
