"""The audit catches a fast copy that differs from the user's function."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from chainmark_samplers import HMC, Metropolis, MetropolisHastings, Mismatch, Target, Unsupported, lending, sample
from monte_carlo import assert_moments

pytestmark = pytest.mark.slow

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


def test_round_off_in_large_terms_is_no_mismatch():
    counts = np.random.default_rng(0).poisson(1e7, 1000)
    target = Target(lambda x, y: stats.poisson.logpmf(y, np.exp(x[0])).sum(), [np.log(1e7)], data=counts)
    result = sample(target, implementation="simd", chains=16, rng=0)
    assert_moments(result.draws, np.log(counts.mean()), counts.sum() ** -0.5)
