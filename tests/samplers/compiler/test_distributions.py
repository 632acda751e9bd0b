"""Every stand-in agrees with SciPy: inside and outside the support, and with invalid parameters."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from chainmark_samplers.compiler.distributions.families import FORMULAS, method_names, stand_ins
from chainmark_samplers.compiler.front_end.distributions import as_ufunc
from chainmark_samplers.compiler.user_code.copies import Rebinder
from lane_tools import in_scalar_code, on_lanes

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

POSITIVE = [-1.0, 0.0, 0.3, 1.0, 2.5, np.nan]
VALUES = {
    "x": [-30.0, -0.5, 0.0, 1e-9, 0.25, 1.0, 1.5, 2.5, 40.0, np.nan],
    "k": [-1.0, 0.0, 0.5, 1.0, 2.0, 7.0, 30.0, np.nan],
    "loc": [0.0, -1.0],
    "df": [*POSITIVE, 499.0, 501.0, 1e12, np.inf],
    "p": [-0.1, 0.0, 1e-12, 0.3, 1.0, 1.1, np.nan],
    "n": [-1.0, 0.0, 2.5, 7.0, 1000.0],
}
plain_formulas = stand_ins(lambda formula: formula)


def grid(name):
    code = FORMULAS[name].__code__
    return np.array(
        list(itertools.product(*(VALUES.get(each, POSITIVE) for each in code.co_varnames[: code.co_argcount])))
    )


def scipy_values(name, rows, which=0):
    return getattr(getattr(stats, name), method_names(FORMULAS[name])[which])(*rows.T)


def assert_agrees(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("name", FORMULAS)
def test_numpy_and_ufunc(name):
    rows, family = grid(name), plain_formulas(getattr(stats, name))
    expected = scipy_values(name, rows)
    assert_agrees(family.log_density(*rows.T), expected)
    assert_agrees([family.log_density(*row) for row in rows.tolist()], expected)
    assert_agrees(family.density(*rows.T), np.exp(expected))
    assert_agrees(as_ufunc(FORMULAS[name], rows.shape[1])(*rows.T), expected)


@pytest.mark.parametrize("name", FORMULAS)
def test_lanes(name):
    rows = grid(name)
    density = getattr(getattr(stats, name), method_names(FORMULAS[name])[0])
    calls = {
        3: lambda x: density(x[0], x[1], x[2]),
        4: lambda x: density(x[0], x[1], x[2], x[3]),
        5: lambda x: density(x[0], x[1], x[2], x[3], x[4]),
    }
    assert_agrees(on_lanes(calls[rows.shape[1]])(rows)[:, 0], scipy_values(name, rows))


@given(st.sampled_from(["norm", "halfnorm", "cauchy", "halfcauchy", "expon", "uniform"]), st.data())
def test_any_location_and_scale(name, data):
    x, loc = data.draw(st.floats(-1e6, 1e6)), data.draw(st.floats(-1e6, 1e6))
    rows = np.array([[x, loc, data.draw(st.floats(1e-6, 1e6))]])
    assert_agrees(plain_formulas(getattr(stats, name)).log_density(*rows.T), scipy_values(name, rows))


PRIOR = stats.gamma(2, scale=3)
BOUND = stats.norm(loc=1).logpdf


def spellings(x, y):
    frozen = stats.t(df=4, scale=2)
    return np.array(
        [
            stats.norm.logpdf(x[0]),
            stats.norm.pdf(x=x[0], scale=2),
            stats.norm().logpdf(x[0]),
            stats.norm(x[0], scale=3).pdf(y).prod(),
            frozen.logpdf(x[0]),
            stats.beta.logpdf(x[0], b=2, a=3),
            stats.binom(n=5, p=x[0]).pmf(2),
            stats.poisson.logpmf(k=3, mu=x[0]),
            PRIOR.logpdf(x[0]),
            BOUND(x[0]),
            np.sum(stats.laplace.logpdf(y, x[0])),
        ]
    )


@pytest.mark.parametrize(
    "run",
    [
        pytest.param(lambda x, y: Rebinder(plain_formulas).copy(spellings)(x, y), id="interpreted"),
        pytest.param(lambda x, y: in_scalar_code(spellings, x, y), id="scalar"),
        pytest.param(lambda x, y: on_lanes(spellings, outputs=11)([x], y)[0], id="lanes"),
    ],
)
def test_direct_and_frozen_spellings_with_keywords(run):
    x, y = np.array([0.3]), np.array([-1.0, 0.2, 2.0])
    assert_agrees(run(x, y), spellings(x, y))


def test_other_methods_are_left_to_scipy():
    family = plain_formulas(stats.norm)
    assert family.cdf(0.0) == family(3, 2).cdf(3.0) == 0.5
