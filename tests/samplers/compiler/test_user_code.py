"""Densities and proposals as people write them: they compile, fall back, and never go stale."""

import functools
import importlib
import math
import sys
from dataclasses import dataclass
from types import SimpleNamespace

import numba
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from numba.core import event
from scipy import stats
from scipy.stats import norm

from chainmark_samplers import (
    HMC,
    LogNormalProposal,
    Metropolis,
    MetropolisHastings,
    Target,
    Unsupported,
    prepare,
    sample,
)
from monte_carlo import assert_moments

pytestmark = pytest.mark.slow

Y = np.array([0.5, 1.5, 4.0])
SETTINGS = {"scale": 2.0, "label": "a"}


def log_density_at(target, point, implementation="simd"):
    """The copy's value, and the notes on how it runs."""
    _, prepared, notes = prepare(target, Metropolis(), implementation, chains=1, threads=1)
    return prepared.start([point], np.random.default_rng(0)).log_densities[0], notes


@numba.njit
def jitted(x):
    return -0.5 * (x[0] - 1) ** 2


def with_keywords(x, y, *, scale=1.0):
    return norm.logpdf(y, x[0], scale).sum()


@dataclass
class Model:
    y: np.ndarray
    prior: object

    def likelihood(self, x):
        return scipy.stats.norm.logpdf(self.y, x[0]).sum()

    def __call__(self, x):
        return self.prior.logpdf(x[0]) + self.likelihood(x)


FRAME = pd.DataFrame({"y": Y.astype(np.float32), "n": np.array([1, 2, 3], np.uint8), "who": list("abc")})
SPELLINGS = {
    "one-element array": (lambda x: stats.norm.logpdf(x), None),
    "already jitted": (jitted, None),
    "partial": (functools.partial(with_keywords, y=Y, scale=3), None),
    "callable object": (Model(Y, stats.cauchy(0, 2)), None),
    "global dict and default": (lambda x, y=Y: norm.logpdf(y, x[0], SETTINGS["scale"]).sum(), None),
    "data frame": (lambda x, d: norm.logpdf(d["y"].values - d["n"].to_numpy(), x[0]).sum(), FRAME),
    "dict of lists": (lambda x, d: norm.logpdf(d["my y"][: d["N"]], x[0]).sum(), {"my y": [1, 2, 3], "N": 2}),
    "tuple": (lambda x, d: norm.logpdf(d[0], x[0] * d[1]).sum(), (Y, Y)),
    "tuple, spread": (lambda x, y, t: norm.logpdf(y, x[0] * t).sum(), (Y, Y[::-1])),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_runs_on_true_lanes_and_in_numpy(spelling):
    function, data = SPELLINGS[spelling]
    target = Target(function, [1.0], data=data)
    expected = np.ravel(function(np.array([0.7]), *target.arguments()))[0]
    for implementation in ("simd", "numpy"):
        assert log_density_at(target, [0.7], implementation) == (pytest.approx(expected), [])


def test_the_numpy_copy_reaches_no_scipy_and_leaves_the_module_alone(monkeypatch):
    target = Target(Model(Y, stats.cauchy(0, 2)), [1.0])
    log_density_at(target, [0.7], "numpy")
    monkeypatch.setattr(stats.rv_continuous, "logpdf", lambda *_: pytest.fail("SciPy was called"))
    assert np.isfinite(log_density_at(target, [0.1], "numpy")[0])
    assert isinstance(norm, stats.rv_continuous)


def half_normal(x):
    if x[0] < 0:
        return np.inf * x[0]
    return -0.5 * x[0] ** 2


def half_normal_gradient(x):
    return [0.0 if x[0] < 0 else -x[0]]


@pytest.mark.parametrize("sampler", [Metropolis(1.0), HMC(0.2, 3)], ids=lambda each: each.name)
def test_a_branch_on_a_parameter_runs_lane_by_lane(sampler):
    target = Target(half_normal, [1.0], gradient=half_normal_gradient)
    result = sample(target, sampler, draws=5000, chains=30, rng=0)
    assert result.implementation == "simd"
    assert "lane by lane" in result.notes[0]
    assert "(if x[0] < 0:)" in result.notes[0]
    assert_moments(result.draws, stats.halfnorm.mean(), stats.halfnorm.std())


def _uncompilable_helper(x):
    return stats.skewnorm.logpdf(x[0], 0)


def test_what_numba_cannot_compile_runs_interpreted_and_names_the_line():
    target = Target(lambda x: 1 + _uncompilable_helper(x), [0.0])
    for implementation in ("njit", "parallel", "simd"):
        with pytest.raises(Unsupported, match=r"test_user_code.py:\d+ \(return stats.skewnorm"):
            sample(target, implementation=implementation)
    result = sample(target, draws=5, tune=0)
    assert result.implementation == "numpy"
    assert "skewnorm" in result.notes[0]


def test_a_copy_that_disagrees_is_an_error():
    # pandas divides by n - 1, and NumPy by n.
    target = Target(lambda x, d: norm.logpdf(x[0], 0, d["y"].std()), [0.0], data=FRAME)
    with pytest.raises(ValueError, match="its njit copy gives"):
        sample(target, implementation="njit")
    assert sample(target, draws=1).implementation == "numpy"
    noisy = np.random.default_rng(0)
    with pytest.raises(ValueError, match="must depend only on x"):
        sample(Target(lambda x: noisy.random() - x[0] ** 2, [0.0]))


def shifting(x):
    x -= 3
    return -0.5 * x[0] ** 2


@pytest.mark.parametrize("implementation", ["numpy", "njit", "simd"])
def test_a_density_may_overwrite_its_argument(implementation):
    assert_moments(
        sample(Target(shifting, [3.0]), implementation=implementation, chains=20, tune=50, rng=0).draws, 3, 1
    )


class OverwritingProposal:
    support = (None, None)

    def draw(self, x, rng):
        x += 2 * rng.standard_normal()
        return x

    def log_density(self, new, old):
        new -= old
        old *= 0.0
        return -(new[0] ** 2) / 8


@pytest.mark.parametrize(("implementation", "chains"), [("numpy", 4), ("njit", 4), ("simd", 1), ("simd", 20)])
def test_a_density_and_a_proposal_may_overwrite_their_arguments(implementation, chains):
    target, sampler = Target(shifting, [3.0]), MetropolisHastings(OverwritingProposal())
    result = sample(target, sampler, implementation=implementation, chains=chains, draws=20_000 // chains, rng=0)
    assert_moments(result.draws.reshape(20, -1, 1), 3, 1)


def test_changes_take_effect_on_the_next_call(write, monkeypatch):
    monkeypatch.syspath_prepend(write("stale_helpers.py", "SHIFT = 1.0\ndef centre(): return SHIFT").parent)
    helpers, table, options = (
        importlib.import_module("stale_helpers"),
        np.zeros(200_000),
        SimpleNamespace(offset=0),
    )
    monkeypatch.delitem(sys.modules, "stale_helpers")
    data = np.zeros(1)
    target = Target(lambda x, y: helpers.centre() + table[5] + options.offset + y[0] - x[0] ** 2, [0.0], data=data)
    changes = [
        (lambda: None, 1),
        (lambda: setattr(helpers, "SHIFT", 2.0), 2),
        (lambda: setattr(helpers, "centre", lambda: 3.0), 3),
        (lambda: table.fill(10), 13),
        (lambda: setattr(options, "offset", 100), 113),
        (lambda: data.fill(1000), 1113),
    ]
    for change, expected in changes:
        change()
        assert log_density_at(target, [0.0])[0] == expected


@pytest.mark.parametrize("implementation", ["njit", "simd"])
def test_new_data_and_settings_do_not_recompile(implementation):
    def run(size, scale):
        target = Target(
            lambda x, y: stats.poisson.logpmf(y, x[0]).sum(), [size], data=np.arange(size), bounds=[(0, None)]
        )
        return sample(target, MetropolisHastings(LogNormalProposal(scale)), implementation=implementation, rng=0)

    run(5, 0.5)
    with event.install_recorder("numba:compile") as compiles:
        result = run(101, 0.03)
    assert not compiles.buffer
    assert result.draws.mean() == pytest.approx(50, abs=0.3)


class Drifting:
    def __init__(self, drift):
        self._drift = drift

    def draw(self, x, rng):
        return rng.normal(x + self._drift, 1.5)

    def log_density(self, new, old):
        return stats.norm.logpdf(new, old + self._drift, 1.5)


class GammaSteps:
    """Undeclared support, and a distribution that lanes lack."""

    def draw(self, x, rng):
        return x[rng.integers(len(x))] * rng.gamma(4.0, 0.25)

    def log_density(self, new, old):
        return stats.gamma.logpdf(new[0], 4, scale=old[0] / 4)


@pytest.mark.parametrize("implementation", ["njit", "simd"])
@pytest.mark.parametrize("proposal", [Drifting(0.7), GammaSteps()], ids=["drifting", "gamma"])
def test_a_users_proposal(proposal, implementation):
    target = Target(lambda x: stats.gamma.logpdf(x[0], 3), [1.0])
    result = sample(target, MetropolisHastings(proposal), implementation=implementation, draws=8000, chains=30, rng=0)
    assert_moments(result.draws, 3, math.sqrt(3))
    assert bool(result.notes) == (implementation == "simd" and isinstance(proposal, GammaSteps))


@pytest.mark.parametrize("proposal", [LogNormalProposal(), GammaSteps()], ids=["declared", "undeclared"])
def test_a_proposal_that_cannot_reach_the_whole_target_is_unsupported(proposal):
    with pytest.raises(Unsupported, match=r"only reaches \(0.0, inf\)"):
        sample(Target(lambda x: -(x[0] ** 2), [1.0]), MetropolisHastings(proposal))


@pytest.mark.parametrize("implementation", ["scipy", "njit", "simd"])
def test_nan_proposals_are_rejected_and_counted(implementation):
    target = Target(lambda x: 2 * math.log(x[0]) - x[0], [1.0])
    draws = 200 if implementation == "scipy" else 5000
    result = sample(target, Metropolis(4.0), implementation=implementation, draws=draws, tune=20, chains=16, rng=0)
    assert result.draws.min() > 0
    # The chance of stepping below zero, averaged over the target.
    expected = stats.gamma(3).expect(lambda x: stats.norm.cdf(-x / 4))
    assert result.stats["nan_proposals"].sum() / result.draws.size == pytest.approx(
        expected, abs=2.5 / math.sqrt(16 * draws)
    )


def test_data_straight_from_an_npz_file(tmp_path):
    np.savez(tmp_path / "data.npz", y=Y)
    with np.load(tmp_path / "data.npz") as data:
        result = sample(Target(lambda x, d: norm.logpdf(d["y"], x[0]).sum(), [0.0], data=data), chains=32, rng=0)
    assert_moments(result.draws, Y.mean(), len(Y) ** -0.5)
    assert result.stats["lp"][0, 0] == pytest.approx(norm.logpdf(Y, result.draws[0, 0, 0]).sum())
