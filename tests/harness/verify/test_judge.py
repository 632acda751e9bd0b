import inspect
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numba import njit
from scipy import stats

from chainmark.cases.table import every_case, make_case
from chainmark.measure.prepared_case import Subject, prepare_subject
from chainmark.measure.step_timer import pilot
from chainmark.verify.invariance import sequential_test
from chainmark.verify.judge import judge, judge_or_inherit
from chainmark.verify.quadrature import Untrustworthy, by_quadrature
from chainmark.verify.reference import reference_for
from chainmark.verify.scores import PROBABILITIES, Bins
from chainmark.verify.start_dependence import depends_on_start
from chainmark_samplers import DroppedDraws, FunctionSampler, Target, Truth, targets
from sampler_catalogue import CORRECT, FAULTY, density_to_the_power_095, random_walk, subject_of, tiny_steps, walk

# Far more than is needed, so that a busy machine changes no verdict.
AMPLE = 30.0
# On the steady machine, two million steps.
STEP_SECONDS, BUDGET = 1e-6, 2.0
#: Correct samplers that mix too slowly for so few steps to show it.
TOO_SLOW = {"tiny_steps-gaussian-mean", "tiny_steps-cauchy", "huge_steps-gaussian-mean"}


@pytest.mark.parametrize("name", [name for name in FAULTY if name != "rejected_steps_are_left_out"])
@pytest.mark.slow
def test_a_faulty_sampler_is_caught(name):
    assert judge(subject_of(name), budget=AMPLE).verdict == FAULTY[name][2]


@pytest.mark.slow
def test_a_sampler_that_leaves_rejections_out_is_told_so():
    with pytest.raises(DroppedDraws, match="rejected step must record"):
        subject_of("rejected_steps_are_left_out")


@pytest.fixture
def steady_machine(monkeypatch):
    """The judge's clock moves by a fixed time for each step that is taken, so its budget is a number of steps."""
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    sample, advanced = Subject.sample, Subject.advanced

    def timed_sample(subject, *, chains, draws, tune, thin=1, **options):
        clock.now += STEP_SECONDS * chains * (tune + draws * thin)
        return sample(subject, chains=chains, draws=draws, tune=tune, thin=thin, **options)

    def timed_advanced(subject, starts, steps, *others):
        clock.now += STEP_SECONDS * len(starts) * steps
        return advanced(subject, starts, steps, *others)

    monkeypatch.setattr(Subject, "sample", timed_sample)
    monkeypatch.setattr(Subject, "advanced", timed_advanced)
    for module in (inspect.getmodule(each) for each in (judge, pilot, sequential_test, depends_on_start)):
        if "time" in vars(module):
            monkeypatch.setattr(module, "time", clock)


@pytest.mark.parametrize("name", CORRECT)
@pytest.mark.slow
def test_a_correct_sampler_passes_if_it_mixes(name, steady_machine):
    share = 0.25 if name in TOO_SLOW else 2 if name == "random_walk-cauchy" else 1
    judgement = judge(subject_of(name), budget=share * BUDGET)
    assert judgement.verdict == ("unverified" if name in TOO_SLOW else "pass"), judgement.evidence


@njit
def too_eager_after_many_steps(log_density, start, draws, rng):
    early = walk(log_density, start, min(draws, 100_000), rng)
    return np.vstack((early, walk(log_density, early[-1], draws - len(early), rng, power=0.5)))


def test_a_fault_that_begins_late_in_the_run_that_was_asked_for_is_caught():
    case = replace(make_case("gaussian-mean", "own", "late"), draws=300_000)
    judgement = judge(prepare_subject(case, None, FunctionSampler(too_eager_after_many_steps)), budget=AMPLE)
    assert judgement.verdict == "wrong"
    assert "16 runs of 300,000 steps" in judgement.evidence


@pytest.mark.parametrize(
    ("name", "depends"),
    [("step_sized_from_the_start-gamma", True), ("stale_current_density", True), ("hastings_term_missing", False)],
)
@pytest.mark.slow
def test_dependence_on_the_start_is_told_from_other_faults(name, depends):
    subject = subject_of(name)
    assert depends_on_start(subject, reference_for(subject.target).exact, np.random.default_rng(0), 0.1) == depends


@pytest.mark.slow
def test_a_step_sized_from_the_start_passes_on_whole_runs():
    judgement = judge(subject_of("step_sized_from_the_start-gamma"), budget=AMPLE)
    assert (judgement.verdict, "depend on where a chain started" in judgement.evidence) == ("pass", True)


@pytest.mark.parametrize("case", every_case(["simd"]), ids=lambda case: case.label)
@pytest.mark.slow
def test_every_built_in_target_passes_on_true_lanes(case):
    subject = prepare_subject(case)
    judgement = judge(subject, budget=AMPLE)
    assert (judgement.verdict, subject.notes) == ("pass", []), judgement.evidence
    assert judgement.resolution <= 0.05


def judged(target, function, budget=AMPLE):
    return judge(prepare_subject(make_case("t.py:t", "own", "f"), target, FunctionSampler(function)), budget=budget)


def standard_normal(x):
    return -0.5 * (x @ x)


def too_wide(*arguments):
    return walk(*arguments, 1.5, 0.75, 0.0, "")


@pytest.mark.parametrize(
    "truth",
    [
        pytest.param(np.random.default_rng(0).normal(size=(4, 50_000, 2)), id="reference draws"),
        pytest.param(Truth(mean=[0, 0], sd=[1, 1], mean_error=0.002, sd_error=0.002), id="moments"),
        pytest.param(stats.multivariate_normal([0, 0]), id="multivariate"),
        pytest.param(stats.norm([0, 0]), id="marginals"),
    ],
)
@pytest.mark.slow
def test_each_kind_of_truth_tells_right_from_wrong(truth):
    target = Target(standard_normal, [3.0, -3.0], truth=truth)
    assert (judged(target, random_walk).verdict, judged(target, too_wide).verdict) == ("pass", "wrong")


@pytest.mark.parametrize("truth", [None, Truth(cdf=stats.logistic.cdf)], ids=["quadrature", "cdf"])
@pytest.mark.slow
def test_one_dimension_needs_nothing_but_the_density(truth):
    target = Target(lambda x: -x[0] - 2 * np.logaddexp(0, -x[0]), [0.0], truth=truth)
    assert (judged(target, random_walk).verdict, judged(target, density_to_the_power_095).verdict) == ("pass", "wrong")


@pytest.mark.slow
def test_reference_draws_check_dependence_too():
    target = Target(standard_normal, [0.0, 0.0], truth=np.random.default_rng(0).normal(size=(25_000, 2)))
    assert judged(target, random_walk).verdict == "pass"
    correlated = judged(
        target, lambda _, start, draws, rng: rng.multivariate_normal([0, 0], [[1, 0.3], [0.3, 1]], draws)
    )
    assert correlated.verdict == "wrong"
    assert "× x[1]" in correlated.evidence


@pytest.mark.parametrize("truth", [Truth(mean=[0, 0.5], sd=[1, 0.5]), None], ids=["moments", "quadrature"])
@pytest.mark.slow
def test_a_quantity_may_be_an_indicator(truth):
    target = Target(standard_normal, [0.0], quantities=lambda x: np.array([x[0], 1.0 * (x[0] > 0)]), truth=truth)
    assert judged(target, random_walk).verdict == "pass"


@pytest.mark.slow
def test_a_slow_start_is_not_a_bias(steady_machine):
    target = Target(standard_normal, [30.0, 30.0], truth=Truth(mean=[0, 0], sd=[1, 1]))
    assert judged(target, tiny_steps, BUDGET).verdict == "unverified"


@pytest.mark.slow
def test_a_rough_truth_cannot_give_a_pass():
    judgement = judged(
        Target(standard_normal, [0.0, 0.0], truth=np.random.default_rng(0).normal(size=(1000, 2))), random_walk
    )
    assert judgement.verdict == "unverified"
    assert "own error is too large" in judgement.evidence


@pytest.mark.slow
def test_no_truth_is_never_a_pass():
    judgement = judged(Target(standard_normal, [0.0, 0.0]), random_walk)
    assert judgement.verdict == "unverified"
    assert "draws converged (R-hat 1.00" in judgement.evidence


@pytest.mark.slow
def test_a_flat_density_is_not_stuck():
    assert judged(Target(lambda x: 0.0, [0.5], bounds=[(0, 1)]), random_walk).verdict == "pass"


@pytest.mark.slow
def test_a_verdict_is_inherited_only_by_matching_chains():
    case = make_case("gaussian-mean", "metropolis", "numpy")
    judgement, witness = judge_or_inherit(prepare_subject(case))
    assert (witness.implementation, judgement.verdict) == ("njit", "pass")
    assert "match njit" in judgement.evidence
    never_moves = prepare_subject(replace(case, settings={"scale": 1e-300}))
    assert judge_or_inherit(never_moves, witness)[0].verdict == "stuck"


@pytest.mark.slow
def test_a_borrowed_verdict_names_its_lender_and_a_measured_case_shows_no_second_r_hat():
    subject = prepare_subject(make_case("t.py:t", "metropolis", "numpy"), Target(standard_normal, [0.0, 0.0]))
    judgement, _ = judge_or_inherit(subject)
    assert (judgement.verdict_from, judgement.location.run_by) == ("njit", "njit")
    assert judgement.evidence.startswith("Its chains match njit's, whose verdict it takes. Of njit:")
    assert "R-hat" in judgement.record().evidence
    assert "R-hat" not in judgement.record(with_diagnosis=False).evidence


def two_distant_modes(x):
    return np.logaddexp(stats.norm.logpdf(x[0]), stats.norm.logpdf(x[0], 50, 0.01))


@pytest.mark.parametrize(
    ("target", "cdf"),
    [
        (Target(lambda x: stats.cauchy.logpdf(x[0]), [3.0]), stats.cauchy.cdf),
        (Target(lambda x: stats.norm.logpdf(x[0], 1e4, 1e-3), [0.0]), stats.norm(1e4, 1e-3).cdf),
        (Target(lambda x: stats.expon.logpdf(x[0], 2), [3.0]), stats.expon(2).cdf),
        (Target(lambda x: stats.beta.logpdf(x[0], 0.5, 0.7), [0.5], bounds=[(0, 1)]), stats.beta(0.5, 0.7).cdf),
        (
            Target(lambda x: stats.gamma.logpdf(-x[0], 0.3), [-1.0], bounds=[(None, 0)]),
            lambda x: stats.gamma.sf(-x, 0.3),
        ),
        (Target(two_distant_modes, [0.0]), lambda x: (stats.norm.cdf(x) + stats.norm.cdf(x, 50, 0.01)) / 2),
    ],
    ids=["heavy", "narrow and far", "jump", "two bounds", "upper bound", "two modes"],
)
def test_quadrature_matches_the_closed_form(target, cdf):
    np.testing.assert_allclose(cdf(by_quadrature(target).quantile(PROBABILITIES)[:, 0]), PROBABILITIES, atol=1e-4)


def test_quadrature_agrees_with_rejection_sampling_on_oscillating_tails():
    target = targets.get("sine-cauchy")
    draws = target.truth.exact(10**6, np.random.default_rng(0))
    below = (draws < by_quadrature(target).quantile(PROBABILITIES)[:, 0]).mean(axis=0)
    np.testing.assert_allclose(below, PROBABILITIES, atol=4 * 0.5 / 1000)


@pytest.mark.parametrize(
    "target",
    [Target(lambda x: -np.log1p(abs(x[0])), [0.0]), Target(lambda x: -np.log(x[0]) - x[0], [1.0], bounds=[(0, None)])],
    ids=["tails", "bound"],
)
def test_quadrature_refuses_an_infinite_integral(target):
    with pytest.raises(Untrustworthy, match="may be infinite"):
        by_quadrature(target)


def test_the_sequential_test_keeps_its_level():
    rng, level, trials = np.random.default_rng(0), 0.01, 100_000
    rejections = sum(sequential_test(lambda _: rng.random(), 1, level) for _ in range(trials))
    assert 0 < rejections < level * trials + 4 * np.sqrt(level * trials)


def test_the_stated_sensitivity_is_the_real_one():
    bins = Bins.from_quantiles("x", stats.norm.ppf(PROBABILITIES))
    moved = [np.diff(each.cdf(bins.edges), prepend=0, append=1) for each in (stats.norm(0.01), stats.norm(0, 1.01))]
    real = np.abs(np.array(moved) @ bins.run_scores.T) / 0.01
    np.testing.assert_allclose(bins.sensitivities(bins.run_scores), real, atol=0.06)
