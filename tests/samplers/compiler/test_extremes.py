"""Special functions and formulas at extreme arguments, against mpmath."""

import itertools
import platform
import subprocess
import sys
from pathlib import Path

import mpmath
import numpy as np
import pytest
from mpmath import log, log1p, loggamma, pi
from scipy import special, stats

from chainmark_samplers.compiler.distributions.families import FORMULAS, method_names
from lane_tools import on_lanes

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SIZES = [1e-300, 1e-17, 0.3, 1.0, 7.5, 127.0, 129.0, 1e4, 1e9, 1e17, 1e120, 1e300]
REALS = [-each for each in SIZES] + SIZES
SHARES = [1e-300, 1e-17, 0.3, 0.5, 1 - 1e-9, 1 - 2.0**-53]
COUNTS = [0.0, 1.0, 5.0, 200.0, 1e9, 1e15]
SCALES = [1e-8, 2.5, 1e200]


def log_beta(a, b):
    return loggamma(a) + loggamma(b) - loggamma(a + b)


# The arguments, and the terms of the true value. Terms that SciPy's own formula lets cancel are kept apart.
FUNCTIONS = {
    "gammaln": ([SIZES], lambda x: [loggamma(x)]),
    "betaln": ([SIZES, SIZES], lambda a, b: [log_beta(a, b)]),
    "expit": ([REALS], lambda x: [1 / (1 + mpmath.exp(-max(min(x, 1e4), -1e4)))]),
    "log_expit": ([REALS], lambda x: [min(x, 0) - log1p(mpmath.exp(-min(abs(x), 1e4)))]),
    "logit": ([SHARES], lambda p: [log(p / (1 - p))]),
    "xlogy": ([REALS, SIZES], lambda x, y: [x * log(y)]),
    "xlog1py": ([REALS, SIZES], lambda x, y: [x * log1p(y)]),
}
DENSITIES = {
    "norm": ([REALS, [0.0], SCALES], lambda x, _, s: [-((x / s) ** 2) / 2, -log(s), -log(2 * pi) / 2]),
    "halfnorm": ([SIZES, [0.0], SCALES], lambda x, _, s: [-((x / s) ** 2) / 2, -log(s), -log(pi / 2) / 2]),
    "cauchy": ([REALS, [0.0], SCALES], lambda x, _, s: [-log1p((x / s) ** 2), -log(pi * s)]),
    "halfcauchy": ([SIZES, [0.0], SCALES], lambda x, _, s: [-log1p((x / s) ** 2), -log(pi * s / 2)]),
    "laplace": ([REALS, [0.0], SCALES], lambda x, _, s: [-abs(x) / s, -log(2 * s)]),
    "expon": ([SIZES, [0.0], SCALES], lambda x, _, s: [-x / s, -log(s)]),
    "uniform": ([[0.0], [0.0], SIZES], lambda x, _, s: [-log(s)]),
    "t": (
        [REALS, [1e-15, 1e-5, 3.0, 499.0, 501.0, 1e9, 1e17]],
        lambda x, df: [-log_beta(df / 2, 0.5) - log(df) / 2, -(df + 1) / 2 * log1p(x**2 / df)],
    ),
    "lognorm": ([SIZES, SCALES], lambda x, s: [-((log(x) / s) ** 2) / 2, -log(x), -log(s), -log(2 * pi) / 2]),
    "gamma": ([SIZES, SIZES], lambda x, a: [(a - 1) * log(x), -x, -loggamma(a)]),
    "beta": ([SHARES, SIZES, SIZES], lambda x, a, b: [(a - 1) * log(x), (b - 1) * log1p(-x), -log_beta(a, b)]),
    "bernoulli": ([[0.0, 1.0], SHARES], lambda k, p: [log(p) if k else log1p(-p)]),
    "binom": (
        [COUNTS[:4], COUNTS[3:], SHARES],
        lambda k, n, p: [-log1p(n), -log_beta(k + 1, n - k + 1), k * log(p), (n - k) * log1p(-p)],
    ),
    "poisson": ([COUNTS, SIZES], lambda k, mu: [k * log(mu), -mu, -loggamma(k + 1)]),
}


def assert_accurate(function, values, terms):
    rows = np.array(list(itertools.product(*values)))
    calls = {1: lambda x: function(x[0]), 2: lambda x: function(x[0], x[1]), 3: lambda x: function(x[0], x[1], x[2])}
    for row, actual in zip(rows, on_lanes(calls[len(values)])(rows)[:, 0]):
        with mpmath.workdps(700):
            parts = terms(*map(mpmath.mpf, row))
            expected, size = float(sum(parts)), float(max(1, *map(abs, parts)))
        if abs(expected) > 1e307:
            assert not abs(actual) < 1e307, row
        else:
            assert abs(actual - expected) <= 1e-12 * size, row


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.slow
def test_special_function(name):
    assert_accurate(getattr(special, name), *FUNCTIONS[name])


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.slow
def test_formula(name):
    assert_accurate(getattr(getattr(stats, name), method_names(FORMULAS[name])[0]), *DENSITIES[name])


def test_betaln_at_the_edges_of_its_domain():
    rows = np.array([[-2.5, 1e9], [-0.5, 3.0], [np.inf, 2.0], [0.0, 1e5], [np.nan, 1e5], [1e5, np.nan]])
    actual = on_lanes(lambda x: special.betaln(x[0], x[1]))(rows)[:, 0]
    np.testing.assert_allclose(actual, special.betaln(*rows.T), rtol=1e-12)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 processor")
@pytest.mark.slow
def test_with_no_fma_hardware_none_is_emitted_and_the_maths_stays_accurate(monkeypatch):
    script = """if True:
        import numpy as np
        from chainmark_samplers.compiler.vectors import vector
        from lane_tools import on_lanes

        emit = vector.llvm_call
        vector.llvm_call = lambda name, *operands: exit("fma") if name == "fma" else emit(name, *operands)

        def functions(x):
            v = x[0]
            return np.array([np.exp(-v), np.expm1(v), np.log(v), np.log1p(v), np.sin(v), np.tanh(v), v**1.7])

        values = 10 ** np.random.default_rng(0).uniform(-20, 2.84, 20_000)
        expected = functions(values[None]).T
        print((np.abs(on_lanes(functions, 7, 2)(values) - expected) / np.spacing(np.abs(expected))).max())
    """
    monkeypatch.setenv("NUMBA_CPU_NAME", "nehalem")
    monkeypatch.setenv("NUMBA_CPU_FEATURES", "")
    assert float(subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[2])) <= 4
