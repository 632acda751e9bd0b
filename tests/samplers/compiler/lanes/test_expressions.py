"""Ordinary NumPy gives the same values on lanes, and in scalar compiled code, as in Python."""

import math

import numpy as np
import pytest
from numba.core.runtime import _nrt_python, rtsys
from scipy import special, stats

from lane_tools import in_scalar_code, on_lanes

RNG = np.random.default_rng(0)
DATA = {
    "y": RNG.normal(size=11),
    "t": RNG.uniform(1, 2, 11),
    "X": RNG.normal(size=(11, 4)),
    "counts": RNG.poisson(3, 11),
    "group": RNG.integers(0, 3, 11),
    "flags": RNG.random(11) < 0.5,
    "empty": np.empty(0),
    "N": 11,
}
POINTS = RNG.normal(size=(13, 4))
CASES = []


def case(function):
    CASES.append(pytest.param(function, id=function.__name__))
    return function


@case
def scalars(x, d):
    a, b, c, e = x
    return -a * b / (2 + c**2) + abs(e) + math.exp(a) - math.log(1 + b * b) + max(a, 0) - min(b, c) + float(e)


@case
def comparisons(x, d):
    inside = (x[0] > 0) & ~(x[1] >= 1) | (x[2] < -1)
    return np.where(inside, x[0], -np.inf) + (x[1] > 0) * 2.0 + (d["y"] > x[3]).sum() + np.where(np.all(x > -1), 1, 0)


@case
def slices(x, d):
    shifted = x * 2
    return x[-1] + x[1:].sum() + (x[::2] * x[::-2]).sum() + shifted[1:3].prod() + shifted[-2] + np.diff(x).max()


@case
def regression(x, d):
    return stats.norm.logpdf(d["y"], x[0] + x[1] * d["t"], np.exp(x[2])).sum()


@case
def reductions(x, d):
    r = (d["y"] - x[0]) / 3
    return np.sum(r**2) + (-r * 2 + x[1]).mean() + np.prod(r) + r.min() + (d["empty"] * x[0] + np.inf).sum()


@case
def matrices(x, d):
    X = d["X"]
    residual = d["y"] - special.expit(X @ x)
    return X.T @ residual + residual @ X - np.dot(X.T, X @ x) * (x @ x) + np.dot(X[0], x)


@case
def broadcasting_one_element(x, d):
    return stats.norm(x[:1], 1).logpdf(d["y"]).sum() + ((x[1:2] * 2 + 1) * d["t"]).sum()


@case
def loop_over_data(x, d):
    total, variance = 0, 1.0
    for i in range(1, d["N"]):
        variance = 0.1 + x[0] ** 2 * (d["y"][i - 1] - x[1]) ** 2 + 0.5 * variance
        if d["flags"][i]:
            total += stats.norm.logpdf(d["y"][i], x[1], np.sqrt(variance))
    for value, weight in zip(x, d["t"]):
        total -= value * weight
    return total


@case
def array_carried_round_a_loop(x, d):
    residual, mean = d["y"], np.zeros(len(d["y"]))
    for k in range(len(x)):
        residual = residual - x[k] * d["X"][:, k]
        mean += x[k] * d["t"]
    return (residual * mean).sum()


@case
def operand_that_starts_as_a_float(x, d):
    shift, total = 0.0, 0.0
    for k in range(x.size):
        total += ((d["y"] - shift) ** 2).sum()
        shift = shift + x[k]
    return total


@case
def item_assignment(x, d):
    gradient = np.empty(x.shape)
    gradient[0] = 1
    gradient[1:] = -(x[1:] ** 3)
    gradient[-1] += x[0]
    gradient[:2] *= 2
    return gradient


@case
def assignment_into_an_expression(x, d):
    gradient = -x
    alias = gradient
    alias[0] += 5
    return gradient


@case
def augmented_assignment_through_an_alias(x, d):
    total, doubled = np.zeros(4), 2 * x
    alias, view, other = total, total[:2], doubled
    alias += x
    view *= 3
    other -= 1
    return total + doubled


@case
def expression_is_not_changed_by_a_later_write(x, d):
    scratch, plain = np.zeros_like(x), np.log(d["t"][:4])
    scratch[:] = x
    doubled, shifted = scratch * 2, plain + x
    scratch[0] = plain[0] = 100.0
    return doubled + shifted + scratch


@case
def overlapping_assignment(x, d):
    values = x.copy()
    values[1:] = values[:-1]
    values[1:] += values[:-1]
    return values


@case
def joining(x, d):
    return np.concatenate([[x[0] * 2, 1], -x[1:], np.array([x[3], 0]), d["y"][:2], np.append(x[:1], x[2])])


@case
def comprehension(x, d):
    return np.array([x[i] * d["t"][i] for i in range(4)]) + np.cumsum(x)


@case
def groups(x, d):
    residual = d["y"] - x[1:][d["group"]]
    return np.bincount(d["group"], residual, minlength=4)


def _fill(out, x):
    out[0] = x[1]


def _pair(x):
    return x[0], np.exp(x[1:])


@case
def helpers(x, d):
    first, rest = _pair(x)
    out = np.zeros(2)
    _fill(out, rest)
    return out + first


@case
def counts_and_mixtures(x, d):
    first, second = stats.norm.logpdf(d["y"], x[0], 1), stats.t.logpdf(d["y"], df=3, loc=x[1])
    return (
        np.logaddexp(first, second).sum()
        + stats.poisson.logpmf(d["counts"], np.exp(x[2] * d["t"])).sum()
        + stats.bernoulli(special.expit(x[3])).logpmf(d["flags"]).sum()
        + special.gammaln(d["counts"] + np.abs(x[0])).sum()
        + special.logsumexp([x[0], x[1]])
    )


def expected_for(function):
    return np.array([np.ravel(function(point.copy(), DATA)) for point in POINTS])


@pytest.mark.parametrize("function", CASES)
def test_on_lanes_without_leaking(function):
    expected = expected_for(function)
    run = on_lanes(function, outputs=expected.shape[1])
    np.testing.assert_allclose(run(POINTS, DATA), expected, rtol=1e-12, atol=1e-13)
    _nrt_python.memsys_enable_stats()
    before = rtsys.get_allocation_stats()
    run(POINTS, DATA)
    after = rtsys.get_allocation_stats()
    assert after.mi_alloc - before.mi_alloc == after.mi_free - before.mi_free


@pytest.mark.parametrize("function", [regression, broadcasting_one_element, joining, counts_and_mixtures])
def test_in_scalar_code(function):
    np.testing.assert_allclose(np.ravel(in_scalar_code(function, POINTS[0], DATA)), expected_for(function)[0])


@pytest.mark.slow
def test_stand_ins_broadcast_in_two_dimensions_in_scalar_code():
    def function(x, d):
        return stats.norm.logpdf(d["X"], x, 2).sum() + special.expit(d["X"] * x).sum()

    assert in_scalar_code(function, POINTS[0], DATA) == pytest.approx(function(POINTS[0], DATA))


def powers_and_costly_products(x, d):
    powers, waves = np.exp(x[0] * d["t"]) ** (d["counts"] / 2), np.cos(d["X"] @ x)
    terms = np.where(d["flags"] & (waves > 0), np.log1p(powers), waves)
    return np.concatenate((powers, terms, np.array([np.exp(x[1] * d["t"]) @ np.sin(waves), np.exp(x[:0]).sum()])))


@pytest.mark.parametrize(
    "function", [regression, matrices, reductions, counts_and_mixtures, powers_and_costly_products]
)
@pytest.mark.slow
def test_bits_do_not_depend_on_width(function):
    outputs = expected_for(function).shape[1]
    one, two, wide = (on_lanes(function, outputs, width)(POINTS, DATA) for width in (1, 2, 32))
    np.testing.assert_array_equal(one, wide)
    np.testing.assert_array_equal(two, wide)


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda x, d: x[d["N"]], IndexError),
        (lambda x, d: x[d["counts"] + 4].sum(), IndexError),
        (lambda x, d: (x * d["y"]).sum(), ValueError),
        (lambda x, d: (d["X"] @ x[1:]).sum(), ValueError),
    ],
)
def test_reading_out_of_bounds_raises(function, error):
    with pytest.raises(error):
        on_lanes(function)(POINTS, DATA)


def test_a_large_offset_in_the_data_costs_no_digits():
    y = 1e9 + DATA["y"]
    run = on_lanes(lambda x, y: np.array([(y - x[0]).sum(), stats.norm.logpdf(y, x[0]).sum()]), outputs=2)
    np.testing.assert_allclose(run([1e9], y)[0], [(y - 1e9).sum(), stats.norm.logpdf(y, 1e9).sum()], rtol=1e-13)
