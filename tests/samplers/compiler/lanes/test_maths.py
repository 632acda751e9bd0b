from functools import cache

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from lane_tools import on_lanes

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

TINY, HUGE = np.finfo(float).tiny, np.finfo(float).max
EDGES = np.array(
    [0.0, 5e-324, 1e-310, TINY, 1e-20, 0.5, 1.0, 2.0, 3.0, 709.7, 709.79, 745.1, 746.0, 1e22, HUGE, np.inf]
)
EDGES = np.concatenate([EDGES, -EDGES, [np.nan]])
UNARY = [np.exp, np.expm1, np.log, np.log1p, np.sqrt, np.sin, np.cos, np.tanh, np.abs, np.floor, np.sign]
UNARY += [special.expit, special.log_expit, special.logit]


def spread(count=100_000):
    """Every magnitude, and more closely where the functions bend."""
    rng = np.random.default_rng(0)
    magnitudes = rng.choice([-1, 1], count) * 2 ** rng.uniform(-1074, 1023, count)
    near_one = 1 + rng.normal(size=count) * 10 ** rng.uniform(-16, 0, count)
    quarter_turns = np.pi / 2 * rng.integers(1, 10 ** rng.integers(1, 12, count))
    return np.concatenate(
        [
            EDGES,
            magnitudes,
            near_one,
            quarter_turns,
            *(rng.uniform(-limit, limit, count) for limit in (1, 40, 750)),
        ]
    )


@cache
def unary(function, width=8):
    run = on_lanes(lambda x: function(x[0]), width=width)
    return lambda values: run(values)[:, 0]


@cache
def binary(function):
    run = on_lanes(lambda x: function(x[0], x[1]))
    return lambda left, right: run(np.column_stack([left, right]))[:, 0]


def assert_within_ulp(actual, expected, limit=4, scale=None):
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    unit = np.spacing(np.minimum(np.abs(expected if scale is None else scale), HUGE / 2))
    errors = np.abs(actual - expected)[finite] / unit[finite]
    assert errors.max(initial=0) <= limit


@pytest.mark.parametrize("function", UNARY, ids=lambda function: function.__name__)
def test_within_four_ulp_at_every_magnitude(function):
    values = spread()
    assert_within_ulp(unary(function)(values), function(values))


@pytest.mark.parametrize("function", [np.expm1, np.log1p, np.sqrt, np.sin, np.tanh], ids=lambda f: f.__name__)
def test_zero_keeps_its_sign(function):
    assert np.signbit(unary(function)([0.0, -0.0])).tolist() == [False, True]


@given(st.sampled_from(UNARY), st.lists(st.floats(), min_size=1, max_size=20))
def test_any_floats_in_any_lanes(function, values):
    assert_within_ulp(unary(function)(values), function(np.array(values)))


@pytest.mark.parametrize("function", [np.log, np.sin, special.gammaln], ids=lambda function: function.__name__)
def test_bits_do_not_depend_on_width(function):
    values = spread(2000)
    np.testing.assert_array_equal(unary(function, 2)(values), unary(function, 32)(values))


@pytest.mark.parametrize("function", [np.power, np.minimum, np.maximum, np.divide], ids=lambda f: f.__name__)
def test_every_pair_of_edge_values(function):
    left, right = (each.ravel() for each in np.meshgrid(EDGES, EDGES))
    assert_within_ulp(binary(function)(left, right), function(left, right))


def test_powers_up_to_overflow():
    rng = np.random.default_rng(1)
    base = np.concatenate([2 ** rng.uniform(-1000, 1000, 100_000), rng.uniform(0.5, 2, 200_000)])
    exponent = rng.uniform(-750, 715, len(base)) / np.log(base)
    assert_within_ulp(binary(np.power)(base, exponent), np.power(base, exponent))


def test_constant_powers():
    def powers(x):
        v = x[0]
        return np.array([v**-2, v**-1, v**0, v**1, v**2, v**3, v**4, v**7, v**0.5, v**2.0, v**-1.5, 2**v])

    values = spread(3000)
    assert_within_ulp(on_lanes(powers, outputs=12)(values), powers(values[None]).T)


def test_logaddexp_is_within_four_ulp_of_its_largest_term():
    rng = np.random.default_rng(2)
    left, right = (
        np.concatenate([edges.ravel(), rng.normal(size=50_000) * 10 ** rng.uniform(-3, 3, 50_000)])
        for edges in np.meshgrid(EDGES, EDGES)
    )
    expected, larger = np.logaddexp(left, right), np.maximum(left, right)
    assert_within_ulp(binary(np.logaddexp)(left, right), expected, scale=np.maximum(abs(expected), abs(larger)))


def test_gammaln_meets_its_stated_bound():
    rng = np.random.default_rng(3)
    values = np.concatenate([10 ** rng.uniform(-320, 305, 1500), rng.uniform(-30, 30, 3000), [1.0, 2.0, 8.0]])
    with mpmath.workdps(40):
        expected = np.array([float(mpmath.re(mpmath.loggamma(value))) for value in values])
    errors = np.abs(unary(special.gammaln)(values) - expected) / np.maximum(1, np.abs(expected))
    assert errors.max() < 2e-14


def test_gammaln_at_poles_and_infinities():
    values = np.array([0.0, -0.0, -1.0, -2.0, -1e22, -(2.0**52) - 1, np.inf, -np.inf, np.nan, HUGE, 1.0, 2.0])
    np.testing.assert_array_equal(unary(special.gammaln)(values), special.gammaln(values))
