"""posteriordb's posteriors against its reference draws, and the peers on the same densities."""

import importlib.util
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from chainmark.cases.options import Options
from chainmark.cases.selection import select_cases
from chainmark.cases.table import PEERS, TARGETS, make_case
from chainmark.measure.prepared_case import prepare_subject
from chainmark.peers.threads import QuickestThreads
from chainmark.verify.judge import judge
from chainmark_samplers import Target, Unsupported, lending, targets
from monte_carlo import assert_moments

needs_posteriordb = pytest.mark.skipif(not os.environ.get("POSTERIORDB"), reason="POSTERIORDB is not set")
needs_peers = pytest.mark.skipif(not all(map(importlib.util.find_spec, PEERS)), reason="the peers are not installed")


@needs_posteriordb
@pytest.mark.parametrize("name", [name for name, row in TARGETS.items() if row.get("posteriordb")])
@pytest.mark.slow
def test_each_posterior_passes_on_true_lanes_with_no_settings(name):
    subject = prepare_subject(make_case(name, "hmc", "simd", threads=2))
    assert not subject.notes
    judgement = judge(subject, budget=15)
    assert judgement.verdict == "pass", judgement.evidence


@needs_posteriordb
@pytest.mark.slow
def test_a_small_bias_against_reference_draws_is_still_wrong():
    right = targets.get("kidiq")
    shifted = right.truth.reference + [0, 0, 0.15 * right.truth.reference[..., 2].std()]
    target = Target(right.log_density, right.init, data=right.data, bounds=right.bounds, truth=shifted)
    assert judge(prepare_subject(make_case("kidiq", "metropolis", "simd"), target), budget=15).verdict == "wrong"


@pytest.mark.parametrize(("folder", "message"), [(None, "--posteriordb DIR"), (".", "not a clone of posteriordb")])
def test_a_missing_clone_is_explained(folder, message, monkeypatch):
    monkeypatch.delenv("POSTERIORDB", raising=False)
    with pytest.raises(ValueError, match=message):
        targets.get("garch", posteriordb=folder)
    assert targets.get("eight-schools").truth is None


def bounded(x):
    return stats.beta(2, 5).logpdf(x[0]) + stats.gamma.logpdf(x[1], 3) + stats.norm.logpdf(x[2], 4, 0.1)


BOUNDED = Target(bounded, [0.5, 1.0, 0.0], bounds=[(0, 1), (0, None), (None, None)])


@needs_peers
@pytest.mark.slow
def test_jax_and_numba_get_the_same_density_and_gradient():
    import jax

    from chainmark.peers.jax_density import jax_density

    target = targets.get("eight-schools")
    compiled, slope = lending.compiled(target), np.empty(target.dim)
    for given in (False, True):
        with_gradient = jax.value_and_grad(jax_density(target, given_gradient=given))
        for z in np.random.default_rng(0).normal(size=(3, target.dim)):
            value, gradient = with_gradient(z)
            assert value.dtype == np.float64
            assert float(value) == pytest.approx(compiled(z, slope), rel=1e-12)
            np.testing.assert_allclose(gradient, slope, rtol=1e-10)
    with pytest.raises(Unsupported, match="JAX cannot trace"):
        jax_density(Target(lambda x: -x[0] if x[0] > 0 else -np.inf, [1.0]), given_gradient=False)


@needs_peers
@pytest.mark.parametrize(("peer", "sampler"), [(peer, sampler) for peer in PEERS for sampler in PEERS[peer]])
@pytest.mark.slow
def test_each_peer_matches_the_closed_form(peer, sampler):
    subject = prepare_subject(make_case("model.py:bounded", sampler, peer, chains=32, tune=300, threads=2), BOUNDED)
    draws = subject.sample(chains=32, tune=300, draws=600, thin=2, rng=1).draws
    assert_moments(draws, [2 / 7, 3, 4], [stats.beta(2, 5).std(), 3**0.5, 0.1])


@needs_peers
@pytest.mark.slow
def test_each_of_nutpies_chains_stays_in_the_mode_that_it_starts_in():
    target = Target(lambda x: np.logaddexp(-0.5 * (x[0] - 300) ** 2, -0.5 * (x[0] + 300) ** 2), [300.0])
    subject = prepare_subject(make_case("model.py:f", "nuts", "nutpie", chains=6, tune=100, threads=2), target)
    starts = 300.0 * np.array([[-1], [1], [1], [-1], [-1], [1]]) + 0.5
    for seed in range(3):
        draws = subject.sample(chains=6, tune=100, draws=200, starts=starts, rng=seed).draws
        np.testing.assert_allclose(draws.mean(axis=1), starts, atol=2)


def test_threads_are_given_up_while_they_stall_and_taken_again_afterwards():
    machine = SimpleNamespace(now=0.0, threads=None, stall=0.0)

    def work(points):
        machine.now += 1e-4 / machine.threads + machine.stall * (machine.threads > 1)
        return points

    call = QuickestThreads(work, 4, lambda count: setattr(machine, "threads", count), lambda: machine.now)
    for machine.stall, best in ((0.0, 0.25e-4), (4e-3, 1e-4), (0.0, 0.25e-4)):
        began = machine.now
        for _ in range(200_000):
            call([0.0])
        assert (machine.now - began) / 200_000 < 1.2 * best


@needs_peers
@pytest.mark.slow
def test_run_ranks_a_peer_beside_ours(chainmark, write):
    model = write("model.py", "def log_density(x):\n    return -0.5 * (x[0] / 3) ** 2 - 0.5 * (x[1] - x[0]) ** 2\n")
    options = "--init 0,0 --sampler hmc --implementation simd --implementation nutpie --draws 500"
    outcome = chainmark(f"run {model}:log_density {options}")
    assert outcome.status == 0
    ours, theirs = outcome.results["cases"]
    assert (ours["tuned"]["metric"], theirs["sampler"]) == ("dense", "nuts")
    assert {ours["rank"], theirs["rank"]} == {1, 2}
    steps = ours["chains"] * (ours["tune"] + ours["draws"])
    assert ours["run_seconds"] > 0.5e-9 * ours["ns_per_step"] * steps


def test_a_peer_runs_the_targets_sampler_and_its_own_first_choice():
    def labels(**names):
        return [case.label for case in select_cases(["cauchy"], Options(implementation=["simd", "blackjax"], **names))]

    assert labels() == ["cauchy / metropolis / simd", "cauchy / metropolis / blackjax", "cauchy / nuts / blackjax"]
    assert labels(sampler=["chees"]) == ["cauchy / chees / blackjax"]


@pytest.mark.slow
def test_no_peer_is_imported_unless_it_is_asked_for():
    script = f"import sys, chainmark.cli, chainmark.run.tasks; assert not sys.modules.keys() & {{'jax', *{[*PEERS]}}}"
    subprocess.run([sys.executable, "-c", script], check=True)
