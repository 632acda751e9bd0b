"""How the data and the bounds reach the density."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from chainmark_samplers import HMC, Metropolis, Target, sample
from monte_carlo import assert_moments

Y, ERRORS = np.array([9.0, 10.0, 11.0, 12.0]), np.full(4, 0.5)


def squares(theta, y, errors=1.0):
    return -0.5 * np.sum(((y - theta[0]) / errors) ** 2)


@pytest.mark.parametrize(
    ("function", "data", "sd"),
    [
        (squares, (Y, ERRORS), 0.25),
        (lambda theta, y: squares(theta, y, len(y)), (Y,), 2.0),
        (lambda theta, *args: squares(theta, *args), (Y, ERRORS), 0.25),
        (lambda theta, data: squares(theta, data[0], data[1]), (Y, ERRORS), 0.25),
        (lambda theta, y, errors: squares(theta, y, errors), [Y, 0.5], 0.25),
        (squares, [9.5, 11.5], 0.5**0.5),
    ],
    ids=["default", "one part", "star", "whole", "list of arguments", "list of numbers"],
)
@pytest.mark.slow
def test_a_tuple_is_spread_if_the_function_can_take_its_parts(function, data, sd):
    result = sample(Target(function, [10.0], data=data), Metropolis(2 * sd), implementation="njit", chains=32, rng=0)
    assert_moments(result.draws, 10.5, sd)


def test_quantities_take_the_parts_too():
    target = Target(squares, [10.0], data=(Y, ERRORS), quantities=lambda theta, y, errors=1.0: (theta - y) / errors)
    result = sample(target, implementation="numpy", draws=3, tune=0, rng=0)
    np.testing.assert_allclose(result.draws, (result.positions - Y) / ERRORS)


def test_a_list_of_arrays_that_could_be_taken_either_way_is_refused():
    with pytest.raises(ValueError, match=r"tuple\(data\) for separate arguments"):
        Target(squares, [10.0], data=[Y, ERRORS])


def narrow(x):
    return stats.norm.logpdf(x[0], -3.3, 0.05)


@pytest.mark.parametrize("sampler", [Metropolis(), HMC()], ids=lambda each: each.name)
@pytest.mark.parametrize("bounds", [(-1e6, None), (-1e6, 1e6), (-1e20, 0), (None, 1e20), (-1e308, 1e308)], ids=str)
@pytest.mark.slow
def test_wide_bounds(bounds, sampler):
    result = sample(Target(narrow, [-3.1], bounds=[bounds]), sampler, implementation="njit", chains=32, rng=0)
    assert_moments(result.draws, -3.3, 0.05)


def test_bounds_too_far_to_measure_from_still_hold():
    target = Target(lambda x: 0.0 * x[0], [0.0], bounds=[(-1e12, 3e12)])
    result = sample(target, Metropolis(2e12), chains=32, rng=0)
    assert_moments(result.draws, 1e12, 4e12 / 12**0.5)


def test_a_jump_in_the_density_at_init():
    for init in range(10, 100, 10):
        target = Target(lambda x: np.floor(x[0]), [init], bounds=[(0, 100)])
        result = sample(target, implementation="njit", draws=3, tune=0, rng=0)
        np.testing.assert_allclose(result.stats["lp"], np.floor(result.draws[..., 0]), atol=1e-12)


@given(st.floats(-1e300, -1e-3) | st.none(), st.floats(1e-3, 1e300) | st.none(), st.floats(-1e-4, 1e-4))
def test_a_point_near_init_keeps_its_digits_through_any_bounds(low, high, point):
    target = Target(narrow, [0.0], bounds=[(low, high)])
    assert target.constrained(target.unconstrained(np.array([point])))[0] == pytest.approx(point, abs=1e-5)
