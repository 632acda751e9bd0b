"""Compiled code gives Python's value or refuses."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import TypingError

from chainmark_samplers import Mismatch
from lane_tools import on_lanes, scalar_form

POINTS = np.array([[-2.0, 0.5], [0.5, 3.0], [3.0, 4.0]])
GAPPY = pd.DataFrame({"y": [1.0, np.nan, 3.0], "t": [1.0, 2.0, 4.0]})


def caught_root(x):
    try:
        value = math.sqrt(x[0]) + math.exp(300 * x[0]) * 0
    except Exception:
        value = -7.0
    return value


def caught_division(x):
    try:
        return 1 / float(x[0] - 0.5)
    except Exception:
        return 9.0


def _same(values):
    return values


def written_through(view):
    def function(x):
        values = 2 * x
        alias = view(values)
        alias += 1
        return values.sum()

    return function


def written_through_ravel(x):
    values = 2 * x
    values.ravel()[0] = 5.0
    return values.sum()


def _double(values):
    values *= 2


def plain_array_written_by_a_helper(x):
    weights = np.log(POINTS[2])
    terms = weights * x
    _double(weights)
    return terms.sum()


def argument_written_through_a_join(x):
    either = x if len(x) > 1 else -x
    either[0] = 8.0
    return x[0]


def _fresh(x):
    return np.array([x[1], x[0]])


def helpers_result_written(x):
    swapped = _fresh(x)
    swapped[0] += 1
    return swapped @ x


# Each with where it must still compile.
PROGRAMS = {
    "python bools": (lambda x: (math.fabs(x[0]) > 1) + (float(x[1]) > 1), "scalar"),
    "numpy bools": (lambda x: 1.0 * ((x[0] > 1) + (math.fabs(x[1]) > 1) + (x[1] > 2)), "scalar lanes"),
    "products of bools": (lambda x: 1.0 * ((x[0] > 1) * (x[1] > 1) + (x[1] > 2)), "scalar lanes"),
    "bools from a helper": (lambda x: 1.0 * (_same(x[0] > 1) + _same(x[1] > 1)), ""),
    "bools as floats": (
        lambda x: (np.asarray(x > 1, np.float64) + np.asarray(x > 2, np.float64)).sum(),
        "scalar lanes",
    ),
    "array of bools": (lambda x: 1.0 * (np.array([x[0] > 1]) + np.array([x[1] > 1]))[0], "scalar"),
    "narrow dtype": (lambda x: (x * 0.1).astype(np.float32)[0] * 0.3, ""),
    "negative power": (lambda x: x[0] * 10 ** -len(x), ""),
    "large power": (lambda x: x[0] * (10 * len(x)) ** 20, ""),
    "small power": (lambda x: x[0] * (-1) ** (len(x) + 99) * len(x) ** 5, "scalar lanes"),
    "handler": (caught_root, "scalar"),
    "handler of a division": (caught_division, ""),
    "ravel": (written_through_ravel, "scalar"),
    "asarray": (written_through(np.asarray), "scalar"),
    "helper that returns its argument": (written_through(_same), "scalar"),
    "helper that writes": (plain_array_written_by_a_helper, "scalar"),
    "join": (argument_written_through_a_join, "scalar"),
    "helper that returns a new array": (helpers_result_written, "scalar lanes"),
    "skipped gap": (lambda x: (GAPPY["y"] * x[0]).sum(), ""),
    "gap as an array": (lambda x: x[0] * np.nansum(GAPPY["y"].to_numpy()) + GAPPY["y"].values[0], "scalar lanes"),
    "column beside a gap": (lambda x: (GAPPY["t"] * x[0]).sum(), "scalar lanes"),
    "length of a frame": (lambda x: x[0] * len(GAPPY), ""),
    "mask": (lambda x, y=np.ma.array([1.0, 2.0], mask=[0, 1]): (y * x).sum(), ""),  # noqa: B008
}
FORMS = {
    "scalar": lambda function: list(map(scalar_form(function), POINTS.copy())),
    "lanes": lambda function: on_lanes(function)(POINTS)[:, 0],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", PROGRAMS)
def test_compiled_code_gives_pythons_value_or_refuses(name, form):
    function, compiles_as = PROGRAMS[name]
    if form in compiles_as:
        np.testing.assert_allclose(FORMS[form](function), [function(x.copy()) for x in POINTS], rtol=1e-13)
    else:
        with pytest.raises((Mismatch, TypingError)):
            FORMS[form](function)


WHOLE = st.integers(-(2**63) + 1, 2**63 - 1) | st.integers(-70, 70)


@pytest.mark.parametrize(
    "function",
    [lambda a, b: a + b, lambda a, b: a * b, lambda a, b: a // b, lambda a, b: a % b, lambda a, b: a ** (b % 90 - 5)],
)
def test_integer_arithmetic_is_pythons_or_raises(function):
    compiled = scalar_form(function)

    @given(WHOLE, WHOLE)
    def agrees(a, b):
        try:
            expected = function(a, b)
        except (ZeroDivisionError, OverflowError):
            expected = None
        if isinstance(expected, int) and -(2**63) <= expected < 2**63:
            assert compiled(a, b) == expected
        else:
            with pytest.raises(Mismatch):
                compiled(a, b)

    agrees()
