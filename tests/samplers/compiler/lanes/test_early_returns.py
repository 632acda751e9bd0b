"""An early return on lanes gives what Python gives, wherever the lanes part ways."""

import itertools
import math

import numpy as np
import pytest

from chainmark_samplers import Metropolis, Target, sample
from lane_tools import on_lanes

Y = np.array([0.5, 1.5, 2.5])
POINTS = np.array([*itertools.product([-2.0, 0.0, 0.3, 0.8, 2.0, np.nan], repeat=2)])
NOTHING = -np.inf


def either(x, y):
    if x[0] <= 0 or x[1] <= 0:
        return -np.inf
    return np.log(x[0]) - (y * x[1]).sum()


def chained(x, y):
    if not 0 < x[0] < 1:
        return float("-inf")
    if not (x[1] > -1 and x[1] != 0.3):
        return -math.inf
    return math.log(x[0]) + x[1]


def prior(x):
    if 0 < x[0] < 1 and x[1] > 0:
        return 0.0
    return NOTHING


def through_a_prior(x, y):
    value = prior(x)
    if not np.isfinite(value):
        return -np.inf
    return value - ((y - x[0]) ** 2).sum() / x[1]


def in_a_loop(x, y):
    total = 0.0
    for each in y:
        if each * x[0] > 1:
            return -1e300
        total += each * x[1]
    return total


def over_the_whole_vector(x, y):
    if np.any(x < 0):
        return -np.inf
    else:  # noqa: RET505
        return x.sum()


def position(y, index):
    if index >= len(y):
        return 0
    return index


def on_data_alone(x, y):
    if len(y) < 9:
        return x[0] * y[position(y, 7)] + y[position(y, 2)]
    return -np.inf


def guarding_an_index(x, y):
    if x[0] < 0:
        return -np.inf
    if len(y) < 9:
        return -np.inf
    return x[1] * y[8]


@pytest.mark.parametrize(
    "function", [either, chained, through_a_prior, in_a_loop, over_the_whole_vector, on_data_alone, guarding_an_index]
)
@pytest.mark.parametrize("width", [1, 8])
def test_each_lane_gets_its_own_answer(function, width):
    expected = [function(x, Y) for x in POINTS]
    np.testing.assert_allclose(on_lanes(function, width=width)(POINTS, Y)[:, 0], expected, rtol=1e-14)


def fills(out, value):
    if value < 0:
        return 0.0
    out[0] = value
    return 1.0


def with_an_effect(x):
    out = np.zeros(1)
    fills(out, x[0])
    return -0.5 * x[0] ** 2 - out[0]


def test_a_function_that_may_change_an_argument_is_left_to_run_lane_by_lane():
    result = sample(Target(with_an_effect, [1.0]), Metropolis(1.0), draws=50, chains=8, rng=0)
    assert "lane by lane" in result.notes[0]
    assert "branches on a parameter" in result.notes[0]
    np.testing.assert_allclose(result.stats["lp"][0], [with_an_effect(x) for x in result.draws[0]])
