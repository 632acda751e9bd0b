"""Warm-up from rough starts, against closed forms, and the warnings of a run that went badly."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from chainmark_samplers import HMC, ConvergenceWarning, Metric, Metropolis, MetropolisHastings, Target, sample, targets
from chainmark_samplers.samplers.tuning import geometry
from chainmark_samplers.samplers.tuning.windows import Window
from chainmark_samplers.sampling.float_limits import held_by_floats
from monte_carlo import assert_moments

pytestmark = pytest.mark.slow

MEAN, SD = np.array([0.3, -20.0, 5e3]), np.array([1e-3, 1.0, 1e3])
COVARIANCE = (0.99 + 0.01 * np.eye(3)) * np.outer(SD, SD)
AWKWARD = Target(
    lambda x, precision: -0.5 * ((x - MEAN) @ (precision @ (x - MEAN))),
    np.zeros(3),
    data=np.linalg.inv(COVARIANCE),
    gradient=lambda x, precision: -(precision @ (x - MEAN)),
)
SAMPLERS = pytest.mark.parametrize("sampler", [HMC(), Metropolis()], ids=lambda each: each.name)


def quietly_converging(*arguments, **options):
    with warnings.catch_warnings(action="error", category=ConvergenceWarning):
        return sample(*arguments, **options)


def batches(draws):
    """Stretches long enough to stand in for independent chains."""
    return draws.reshape(64, -1, draws.shape[-1])


@SAMPLERS
@pytest.mark.parametrize("chains", [1, 4, 64])
def test_a_badly_scaled_and_correlated_normal_needs_no_settings(sampler, chains):
    result = quietly_converging(AWKWARD, sampler, implementation="njit", chains=chains, draws=128_000 // chains, rng=1)
    assert_moments(batches(result.draws), MEAN, SD)
    whitened = np.linalg.eigvals(np.linalg.solve(result.sampler.metric.covariance, COVARIANCE)).real
    assert whitened.max() < 3 * whitened.min()


def test_a_trajectory_is_lengthened_for_a_coordinate_that_it_leaves_correlated():
    def length(name):
        found = [sample(targets.get(name), HMC(), chains=64, draws=1, rng=seed).sampler for seed in range(5)]
        return np.median([each.steps * each.step_size for each in found]) / (np.pi / 2)

    assert length("gaussian") == pytest.approx(1, abs=0.1)
    assert 1.2 < length("eight-schools") < 1.8


def test_without_a_gradient_the_differences_follow_the_metric():
    target = Target(AWKWARD.log_density, AWKWARD.init, data=AWKWARD.data)
    result = quietly_converging(target, HMC(), chains=64, threads=2, rng=2)
    assert_moments(result.draws, MEAN, SD)
    assert result.sampler.steps <= 4


@SAMPLERS
def test_interpreted_and_compiled_chains_are_tuned_alike(sampler):
    first, second = (
        sample(targets.get("gaussian", dim=3), sampler, implementation=each, tune=60, draws=5, rng=3)
        for each in ("numpy", "njit")
    )
    np.testing.assert_allclose(first.draws, second.draws, rtol=1e-6, atol=1e-8)
    assert first.sampler.metric is not None


def test_tuning_does_not_depend_on_threads():
    first, second = (sample(AWKWARD, HMC(), chains=64, threads=each, draws=20, rng=4).draws for each in (2, 1))
    np.testing.assert_array_equal(first, second)


def test_the_default_proposal_gets_a_scale_for_each_dimension():
    sd = np.array([0.01, 30.0])
    target = Target(lambda x: -0.5 * (((x - 5) / sd) ** 2).sum(), [0.0, 0.0])
    result = quietly_converging(target, MetropolisHastings(), implementation="njit", chains=64, draws=3000, rng=5)
    assert_moments(result.draws, [5, 5], sd)


@SAMPLERS
@pytest.mark.parametrize("tune", [1, 2, 7, 45, 1000])
def test_a_given_tune_is_taken_exactly(sampler, tune):
    taken = []
    result = sample(AWKWARD, sampler, implementation="njit", tune=tune, draws=3, rng=0, progress=taken.append)
    assert (result.tuning.steps, taken[-1]) == (tune, tune + 3)


def test_given_settings_stay_fixed_and_tuned_ones_can_be_given_again():
    assert sample(AWKWARD, HMC(1e-5), implementation="njit", draws=2).sampler == HMC(1e-5, 16)
    tuned = sample(AWKWARD, HMC(), implementation="njit", chains=64, draws=2, rng=6)
    options = {"implementation": "njit", "chains": 64, "tune": 0, "starts": tuned.positions[:, -1], "rng": 7}
    again = quietly_converging(AWKWARD, tuned.sampler, **options)
    assert again.sampler is tuned.sampler
    assert_moments(again.draws, MEAN, SD)


def test_a_given_metric_conserves_energy_as_a_unit_one_would():
    sampler = HMC(0.01, 100, metric=Metric.from_covariance(COVARIANCE))
    result = sample(AWKWARD, sampler, implementation="numpy", starts=[MEAN], chains=1, tune=0, draws=10, rng=0)
    assert result.stats["acceptance_rate"].min() > 0.999
    assert (result.draws.std(axis=1) > 0.2 * SD).all()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Metric.from_covariance([[1, 2], [2, 1]]), "positive definite"),
        (lambda: Metric.from_covariance([[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: HMC(metric=np.eye(2)), "Metric.from_covariance"),
        (lambda: HMC(target_accept=1.0), "target_accept"),
        (lambda: HMC(jitter=2), "jitter"),
        (lambda: sample(AWKWARD, Metropolis(metric=Metric.unit(2)), implementation="numpy"), "for 2 dimensions"),
    ],
)
def test_bad_settings_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@given(st.integers(2, 8), st.integers(0, 1000))
def test_gradients_give_a_normals_covariance_from_points_anywhere(dim, seed):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(dim, dim)) + 3 * np.eye(dim) * np.sqrt(dim)
    positions = 50 + rng.uniform(size=(4, 30, dim))
    window = Window(30, positions, np.zeros((4, 30)), np.full(4, 30), -positions @ np.linalg.inv(root @ root.T))
    found = geometry.estimate(window, Metric.dense(np.eye(dim)), 1e12, is_calm=True)
    np.testing.assert_allclose(found.metric.covariance, root @ root.T, rtol=1e-6, atol=1e-6)


def mixture(x, data):
    first = data["log_odds"] + stats.norm.logpdf(x, -data["apart"], data["first"]).sum()
    return np.logaddexp(first, stats.norm.logpdf(x, data["apart"], data["second"]).sum())


def two_modes(apart, first, second, log_odds):
    return Target(mixture, [0.0, 0.0], data={"apart": apart, "first": first, "second": second, "log_odds": log_odds})


@SAMPLERS
@pytest.mark.parametrize("shape", [(6.0, 0.5, 0.5, 0.0), (1.0, 0.1, 0.03, 0.0), (50.0, 0.1, 0.1, 3.0)])
def test_chains_in_two_modes_stay_there_and_the_run_says_so(sampler, shape):
    for seed in range(5):
        with pytest.warns(ConvergenceWarning, match="has not converged"):
            result = sample(two_modes(*shape), sampler, implementation="njit", chains=32, rng=seed)
        assert len(np.unique(np.sign(result.draws[:, -1, 0]))) == 2
        assert result.warnings[0] in repr(result)


@SAMPLERS
def test_chains_in_a_mode_of_negligible_mass_are_rescued(sampler):
    result = quietly_converging(two_modes(6.0, 0.5, 0.5, 60.0), sampler, implementation="njit", chains=32, rng=0)
    assert result.tuning.rescued > 0
    assert_moments(result.draws, [-6, -6], [0.5, 0.5])


@pytest.mark.parametrize("sampler", [Metropolis(), HMC()], ids=lambda each: each.name)
def test_the_narrow_mode_that_init_is_in_keeps_a_chain(sampler):
    def spike_and_slab(x):
        return np.logaddexp(stats.norm.logpdf(x, 0, 0.05).sum() + np.log(9), stats.norm.logpdf(x, 5, 1).sum())

    with pytest.warns(ConvergenceWarning):
        result = sample(Target(spike_and_slab, np.zeros(3)), sampler, rng=1)
    assert (np.abs(result.draws) < 0.3).all(axis=(1, 2)).any()


def test_the_funnel_is_flagged():
    with pytest.warns(ConvergenceWarning, match="trajectories diverged.*target_accept"):
        sample(targets.get("funnel"), HMC(), chains=64, threads=2, rng=0)


@pytest.mark.parametrize(
    ("sampler", "tune", "message"),
    [(Metropolis(1e6), 0, "never moved"), (Metropolis(1e-6), 0, "no settings"), (HMC(), 10, "larger tune")],
)
def test_a_run_that_has_not_converged_says_what_to_try(sampler, tune, message):
    with pytest.warns(ConvergenceWarning, match=message):
        sample(AWKWARD, sampler, implementation="njit", tune=tune, rng=0)


def test_an_improper_density_ends_with_a_warning():
    with pytest.warns(ConvergenceWarning):
        result = sample(Target(lambda x: -0.5 * (x[0] - x[1]) ** 2, [0.0, 0.0]), implementation="njit", rng=0)
    assert np.isfinite(result.draws).all()


def test_a_low_mode_that_is_wide_keeps_its_chains():
    """Its density is e^67 times lower, and it holds 90% of the mass."""
    data = {"apart": 3.0, "first": 1e-3, "second": 1.0, "log_odds": np.log(1 / 9)}
    starts = np.full((64, 10), 3.0)
    starts[:8] = -3
    for sampler in (HMC(), Metropolis(), MetropolisHastings()):
        with pytest.warns(ConvergenceWarning, match="has not converged"):
            result = sample(
                Target(mixture, np.zeros(10), data=data),
                sampler,
                implementation="njit",
                chains=64,
                draws=100,
                starts=starts,
                rng=0,
            )
        assert (result.tuning.rescued, (result.draws.mean(axis=2) > 0).mean()) == (0, 0.875)


def clipped(x):
    chance = np.clip(x[0], 0, 1)
    return 0 * np.log(chance) + 10 * np.log(1 - chance)


def separated(x):
    chance = 1 / (1 + np.exp(-x[0] * np.array([-1.0, 1.0])))
    return np.sum(np.array([0, 1]) * np.log(chance) + np.array([1, 0]) * np.log(1 - chance))


@pytest.mark.parametrize(
    ("density", "bounds"),
    [
        (lambda x: -np.log(x[0]) - x[0], (0, None)),
        (lambda x: -np.log1p(x[0]), (0, None)),
        (lambda x: stats.beta.logpdf(x[0], 1, 0.02), (0, 1)),
        (lambda x: np.log(np.exp(x[0]) / (1 + np.exp(x[0]))), (None, None)),
        (separated, (None, None)),
        (lambda x: stats.norm.logpdf(1.0, 0, np.exp(x[0])) + x[0], (None, None)),
    ],
    ids=["at zero", "at infinity", "at one", "overflow", "rounding", "beyond a harmless edge"],
)
def test_chains_held_only_by_float64_have_not_converged(density, bounds):
    with pytest.warns(ConvergenceWarning, match="only the limits of float64"):
        sample(Target(density, [0.5], bounds=[bounds]), implementation="njit", draws=5000, rng=0)


@pytest.mark.parametrize(
    "density",
    [
        lambda x: np.log(stats.uniform.pdf(x[0])),
        lambda x: 0 * np.sqrt(x[0]) - x[0],
        lambda x: -np.exp(-x[0]) - x[0],
        clipped,
    ],
    ids=["log of zero", "undefined", "gumbel", "clipped"],
)
def test_a_wall_that_is_meant_is_not_taken_for_float64s(density):
    assert not sample(Target(density, [0.5]), implementation="numpy", draws=1500, rng=0).warnings


@pytest.mark.parametrize("distance", [1e3, 1e8, 1e200])
def test_an_overflow_far_beyond_the_mass_holds_no_chain(distance):
    target, draws = Target(lambda x: x[0] - np.exp(x[0]), [0.0]), np.linspace(-3, 1, 100).reshape(1, -1, 1)
    assert held_by_floats(target, draws, np.array([[distance]])) is None


@pytest.mark.parametrize("implementation", ["numpy", "simd"])
def test_the_density_never_sees_the_nan_of_a_diverged_trajectory(implementation):
    def exponential(x):
        return -np.linalg.solve(np.eye(1), np.asarray_chkfinite(x))[0] if x[0] > 0 else -np.inf

    def refuses_nan(x):
        return exponential(x + 0.0) if x[0] == x[0] else [0.0][len(x)]

    result = sample(
        Target(refuses_nan, [1.0]), HMC(0.3, 4), implementation=implementation, chains=16, draws=300, tune=20, rng=0
    )
    assert result.stats["divergences"].sum() > 100
    assert_moments(result.draws, 1, 1)
