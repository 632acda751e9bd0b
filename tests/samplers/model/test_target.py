"""How the data and the bounds reach the density."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from chainmark_samplers import HMC, Metropolis, Target, reported, sample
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
        (squares, [9.5, 10.5, 11.5], 3**-0.5),
    ],
    ids=["default", "one part", "star", "whole", "list of arguments", "list of numbers"],
)
@pytest.mark.slow
def test_a_tuple_is_spread_if_the_function_can_take_its_parts(function, data, sd):
    result = sample(Target(function, [10.0], data=data), Metropolis(2 * sd), implementation="njit", chains=32, rng=0)
    assert_moments(result.draws, 10.5, sd)


@pytest.mark.parametrize(
    ("quantities", "expected"),
    [
        (lambda theta, y, errors=1.0: (theta - y) / errors, (10 - Y) / ERRORS),
        (lambda theta, *parts: (theta - parts[0]) / parts[1], (10 - Y) / ERRORS),
        (lambda theta, data: (theta - data[0]) / data[1], (10 - Y) / ERRORS),
        (lambda theta, errors: theta * errors, 10 * ERRORS),
        (lambda theta, y=0.0: theta - y, 10 - Y),
        (lambda theta, scale=100.0: theta * scale, [1000.0]),
        (lambda theta: -theta, [-10.0]),
    ],
    ids=["all", "star", "whole", "one by name", "optional by name", "a default of its own", "none"],
)
def test_quantities_take_the_data_that_they_ask_for(quantities, expected):
    target = Target(squares, [10.0], data=(Y, ERRORS), quantities=quantities)
    np.testing.assert_allclose(reported(target, target.init), expected)


@pytest.mark.parametrize("data", [[Y, ERRORS], [10.0, 0.5]])
def test_a_list_that_could_be_taken_either_way_is_refused(data):
    with pytest.raises(ValueError, match=r"tuple\(data\) for separate arguments"):
        Target(squares, [10.0], data=data)


@pytest.mark.parametrize("group", [np.ma.masked_values([1.0, -999.0], -999.0), pd.Series([1.0, np.nan])])
def test_a_list_is_not_stacked_at_the_cost_of_its_masks(group):
    with pytest.raises(ValueError, match=r"data\['groups'\] is a list of masked arrays or pandas objects"):
        Target(lambda x, data: 0.0, [0.0], data={"groups": [group, group]})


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
