"""Compiled code gives Python's value or refuses, and the audit catches what slips through."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import TypingError
from scipy import interpolate, stats

from chainmark_samplers import HMC, Metropolis, MetropolisHastings, Mismatch, Target, Unsupported, lending, sample
from chainmark_samplers.rebinding.fingerprints import fingerprint
from lane_tools import on_lanes, scalar_form
from monte_carlo import assert_moments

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


# pandas' std divides by n - 1 and NumPy's by n, which nothing shows until x passes 5.
SPREAD = pd.Series([1.0, 3.0])


def differs_beyond_five(x):
    return -0.5 * (x[0] - 6) ** 2 - (np.maximum(x[0] - 5, 0.0) * (SPREAD.std() - 1)) ** 2


def undefined_beyond_five_when_compiled(x):
    """pandas' sum skips the NaN."""
    return -0.5 * (x[0] - 6) ** 2 + 0 * np.log(SPREAD + 4 - x[0]).sum()


def moments(density):
    grid = np.linspace(0, 12, 241)
    weights = np.exp([density([x]) for x in grid + 1e-9])
    mean = np.average(grid, weights=weights)
    return mean, np.average((grid - mean) ** 2, weights=weights) ** 0.5


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("density", [differs_beyond_five, undefined_beyond_five_when_compiled])
def test_a_copy_that_differs_only_where_the_chains_go(density):
    target, options = Target(density, [0.0]), {"chains": 16, "draws": 150, "tune": 30, "rng": 0}
    near_init = sample(target, Metropolis(1e-3), chains=16, draws=5, tune=0, rng=0)
    assert near_init.implementation == "simd"
    result = sample(target, Metropolis(2.0), **options)
    assert result.implementation == "numpy"
    assert "its simd copy gives" in result.notes[0]
    assert_moments(result.draws, *moments(density))
    np.testing.assert_array_equal(
        result.draws, sample(target, Metropolis(2.0), implementation="numpy", **options).draws
    )
    with pytest.raises(Unsupported, match="its njit copy gives"):
        sample(target, Metropolis(2.0), implementation="njit", **options)


def walk(log_density, start, draws, rng):
    chain, x, level = np.empty((draws, 1)), start, log_density(start)
    for draw in range(draws):
        new = x + 2 * rng.standard_normal(1)
        if (proposed := log_density(new)) - level > -rng.standard_exponential():
            x, level = new, proposed
        chain[draw] = x
    return chain


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_plain_sampler_runs_again_on_an_interpreted_density():
    target = Target(undefined_beyond_five_when_compiled, [0.0])
    result = sample(target, implementation=walk, chains=16, draws=100, tune=30, rng=0)
    assert "compiled log_density was passed over" in result.notes[0]
    assert_moments(result.draws, 6, 1)


def test_a_density_that_was_lent_is_audited():
    class Borrower:
        name, statistics, threads, notes, totals = "borrower", (), 1, (), {}

        def prepare(self, target, sampler, *, chains, threads):
            lending.compiled(target)
            return self

        def start(self, points, rng):
            return self

        def advance(self, steps, sampler, trace=None):
            if trace:
                trace.write(slice(None), np.full((4, steps, 1), 7.0))
                trace.steps += steps

    with pytest.raises(Mismatch, match=r"at x = \[7\]"):
        sample(Target(differs_beyond_five, [0.1]), implementation=Borrower(), draws=5)


def test_a_gradient_is_audited():
    def gradient(x):
        return 6 - x + np.maximum(x[0] - 5, 0.0) * (SPREAD.std() ** 2 - 2)

    target = Target(lambda x: -0.5 * (x[0] - 6) ** 2, [0.0], gradient=gradient)
    with pytest.raises(Mismatch, match="gradient gives"):
        sample(target, HMC(0.5, 3), implementation="njit", draws=50, tune=20, rng=0)


class Steps:
    support = (None, None)

    def draw(self, x, rng):
        return rng.normal(x, 2.0)

    def log_density(self, new, old):
        return -((new[0] - old[0]) ** 2) / 8


class WrongDraw(Steps):
    def draw(self, x, rng):
        return rng.normal(x, 2.0) + np.maximum(x[0] - 5, 0.0) * (SPREAD.std() ** 2 - 2)


class WrongDensity(Steps):
    def log_density(self, new, old):
        return np.maximum(old[0] - 12, 0.0) * (SPREAD.std() ** 2 - 2)


@pytest.mark.parametrize(
    ("proposal", "implementation", "message"),
    [(WrongDraw(), "simd", "draw gives"), (WrongDensity(), "njit", "Hastings")],
)
def test_a_proposal_is_audited(proposal, implementation, message):
    target = Target(lambda x: -0.5 * (x[0] - 14) ** 2, [-5.0])
    with pytest.raises(Mismatch, match=message):
        sample(target, MetropolisHastings(proposal), implementation=implementation, draws=50, rng=0)


def test_quantities_are_audited_at_their_extremes_however_small():
    def tiny(x):
        return 1e-30 * np.maximum(x[0] - 3.5, 0.0) * SPREAD.std()

    target = Target(lambda x: -0.5 * x[0] ** 2, [0.0], quantities=tiny)
    result = sample(target, Metropolis(2.0), draws=10_000, rng=0)
    assert 0 < (result.positions > 3.5).sum() < 40
    np.testing.assert_allclose(result.draws, 1e-30 * np.maximum(result.positions - 3.5, 0) * 2**0.5)


def _frame(**columns):
    return pd.DataFrame({"y": [1.0, 2.0], **columns})


@pytest.mark.parametrize(
    ("make", "first", "second"),
    [
        (lambda codes: _frame(g=pd.Categorical(codes)), [0, 1], [1, 0]),
        (lambda names: _frame(g=names), ["a", "b"], ["b", "a"]),
        (lambda index: _frame().set_axis(index), [0, 1], [1, 0]),
        (lambda knots: interpolate.CubicSpline([0, 1], knots), [0, 1], [0, 2]),
        (lambda mask: np.ma.array([1.0, 2.0], mask=mask), [0, 1], [1, 0]),
        (lambda mean: stats.multivariate_normal(mean), [0, 1], [1, 0]),
    ],
)
def test_the_cache_key_sees_the_whole_state(make, first, second):
    assert fingerprint(make(first)) == fingerprint(make(first)) != fingerprint(make(second))


def test_the_cache_key_sees_a_change_in_place_and_never_matches_what_it_cannot_read():
    chosen, unreadable = {1}, (each for each in range(3))
    before = fingerprint(chosen)
    chosen.add(2)
    assert fingerprint(chosen) != before
    assert fingerprint(unreadable) != fingerprint(unreadable)


def test_new_labels_take_effect():
    frame = pd.DataFrame({"y": [0.0, 10.0], "g": pd.Categorical([0, 1])})
    target = Target(lambda x: -0.5 * np.sum((frame["y"] - x[frame["g"]]) ** 2), [0.0, 0.0])
    assert_moments(sample(target, chains=16, rng=0).draws, [0, 10], [1, 1])
    frame["g"] = pd.Categorical([1, 0])
    assert_moments(sample(target, chains=16, rng=0).draws, [10, 0], [1, 1])
