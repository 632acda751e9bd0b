"""Every sampler on every implementation, from one unchanged density."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from chainmark_samplers import (
    HMC,
    IndependenceProposal,
    LogNormalProposal,
    Metropolis,
    MetropolisHastings,
    Target,
    Trace,
    prepare,
    sample,
    targets,
)
from chainmark_samplers.backends import LADDER
from monte_carlo import assert_moments

pytestmark = pytest.mark.slow

CASES = {
    "metropolis": ("gaussian-mean", Metropolis(0.5)),
    "log-normal": ("gamma", MetropolisHastings(LogNormalProposal(1.0))),
    "independence": ("gaussian-mean", MetropolisHastings(IndependenceProposal(0.5, 0.3))),
    "hmc": ("banana", HMC(0.2, 4)),
    "bounded-hmc": ("gamma", HMC(0.3, 3)),
}


@pytest.mark.parametrize("case", CASES)
def test_first_five_give_the_same_draws(case):
    name, sampler = CASES[case]
    first, *others = (
        sample(targets.get(name), sampler, implementation=each, draws=100, tune=0, chains=2, rng=5)
        for each in LADDER[:5]
    )
    assert np.ptp(first.draws) > 0
    for other in others:
        np.testing.assert_allclose(other.draws, first.draws, rtol=1e-8, atol=1e-10)
        np.testing.assert_allclose(other.stats["lp"], first.stats["lp"], rtol=1e-8)


@pytest.mark.parametrize("implementation", ["njit", "simd"])
@pytest.mark.parametrize("case", CASES)
def test_moments_match_the_closed_form(case, implementation):
    name, sampler = CASES[case]
    target = targets.get(name)
    result = sample(target, sampler, implementation=implementation, draws=10_000, chains=64, threads=2, rng=1)
    assert not result.notes
    assert_moments(result.draws, target.truth.mean, target.truth.sd)
    original = [target.log_density(x, *target.arguments()) for x in result.draws[3, :5]]
    np.testing.assert_allclose(result.stats["lp"][3, :5], original)


def test_the_built_in_posterior_is_the_published_one():
    truth = targets.get("gaussian-mean").truth
    assert (truth.mean[0], truth.sd[0]) == pytest.approx((0.108969, 0.218218), abs=1e-6)


@pytest.mark.parametrize("implementation", ["njit", "simd"])
def test_a_million_observations_do_not_underflow(implementation):
    target = targets.get("gaussian-mean", n=1_000_000)
    near = Target(target.log_density, target.truth.mean + 0.003, data=target.data)
    result = sample(near, Metropolis(0.002), implementation=implementation, draws=150, tune=30, chains=16, rng=2)
    assert_moments(result.draws, target.truth.mean, target.truth.sd)


def mixed_bounds(x):
    return stats.beta.logpdf(x[0], 0.5, 2, 1, 3) + stats.expon.logpdf(2 - x[1]) + stats.norm.logpdf(x[2])


@pytest.mark.parametrize("sampler", [Metropolis(1.0), HMC(0.3, 5), MetropolisHastings()], ids=lambda each: each.name)
def test_bounds_of_every_kind_without_a_gradient(sampler):
    target = Target(mixed_bounds, [1.0, 2.0, 0.0], bounds=[(1, 4), (None, 2), (None, None)])
    result = sample(target, sampler, draws=20_000, chains=64, threads=2, rng=3)
    assert not result.notes
    assert result.draws[..., 0].min() > 1
    assert result.draws[..., 1].max() < 2
    first = stats.beta(0.5, 2, 1, 3)
    assert_moments(result.draws, [first.mean(), 1, 0], [first.std(), 1, 1])


def test_two_sided_bounds_with_a_gradient_conserve_energy():
    target = Target(
        lambda x: stats.beta.logpdf(x[0], 2, 5, 0, 2),
        [1.0],
        gradient=lambda x: 1 / x - 4 / (2 - x),
        bounds=[(0, 2)],
    )
    result = sample(target, HMC(0.01, 100), implementation="numpy", draws=20, tune=0, chains=1, rng=0)
    assert result.stats["acceptance_rate"].min() > 0.999


@pytest.mark.parametrize("implementation", ["parallel", "simd"])
def test_draws_do_not_depend_on_threads_width_or_chain_count(implementation):
    def run(chains, threads):
        options = {"draws": 300, "tune": 7, "thin": 3, "chains": chains, "threads": threads, "rng": 9}
        return sample(targets.get("banana"), HMC(0.2, 4), implementation=implementation, **options).draws

    reference = run(37, 1)
    for chains, threads in ((37, 2), (37, 5), (3, 1)):
        np.testing.assert_array_equal(run(chains, threads), reference[:chains])
    assert len(np.unique(reference[:, -1, 0])) == 37


@pytest.mark.parametrize("implementation", ["numpy", "njit", "simd"])
def test_draws_do_not_depend_on_blocks_or_thinning(implementation):
    target, sampler = targets.get("gaussian-mean"), Metropolis(0.5)
    _, prepared, _ = prepare(target, sampler, implementation, chains=64, threads=2)

    def run(blocks, thin):
        chains = prepared.start(np.ones((11, 1)), np.random.default_rng(0))
        trace = Trace.empty(11, 300 // thin, 1, len(sampler.statistics), thin)
        for steps in blocks:
            chains.advance(steps, sampler, trace)
        np.testing.assert_array_equal(chains.positions, trace.draws[:, -1])
        return trace

    whole, cut = run([300], 1), run([1, 2, 130, 1, 166], 4)
    np.testing.assert_array_equal(cut.draws, whole.draws[:, 3::4])
    np.testing.assert_array_equal(cut.stats, whole.stats[:, 3::4])


@pytest.mark.parametrize(
    "processor",
    [{}, {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}],
    ids=["native", "avx2"],
)
def test_a_new_process_gives_the_same_draws(processor, monkeypatch):
    from chainmark_samplers.compiler.vectors.vector import register_width

    if processor and register_width() < 8:
        pytest.skip("nothing narrower to compare with")
    call = "sample(targets.get('gaussian-mean'), Metropolis(0.5), draws=50, chains=64, threads=2, rng=4).draws.tolist()"
    expected = eval(call)
    for name, value in processor.items():
        monkeypatch.setenv(name, value)
    script = f"from chainmark_samplers import *; print({call})"
    assert eval(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout) == expected


def test_global_random_state_is_untouched():
    before = np.random.get_state()[1].copy(), np.random.get_state()[2]  # noqa: NPY002
    for implementation in ("scipy", "numpy", "njit", "simd"):
        sample(targets.get("gaussian-mean"), implementation=implementation, draws=5, tune=0, chains=64, threads=2)
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


@pytest.mark.parametrize("implementation", ["numpy", "simd"])
def test_divergences_are_counted(implementation):
    result = sample(targets.get("banana"), HMC(3.0, 20), implementation=implementation, draws=50, tune=5, rng=0)
    assert result.stats["divergences"].tolist() == result.stats["diverging"].sum(axis=1).tolist()
    assert result.stats["divergences"].min() > 25
    assert np.isfinite(result.draws).all()
