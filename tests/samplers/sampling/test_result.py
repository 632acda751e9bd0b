import pickle

import numpy as np
import pytest

from chainmark_samplers import HMC, Metropolis, Target, diagnostics, sample, targets
from chainmark_samplers.sampling.blocks import Pacer


def test_to_arviz_has_the_usual_groups_and_statistics():
    result = sample(targets.get("banana"), HMC(0.2, 8), implementation="numpy", draws=400, tune=20, rng=0)
    tree = result.to_arviz()
    assert tree["posterior"]["x"].dims == ("chain", "draw", "x_dim_0")
    assert set(tree["sample_stats"]) == {"lp", "acceptance_rate", "energy", "diverging", "step_size", "n_steps"}
    assert tree["sample_stats"]["diverging"].dtype == bool
    np.testing.assert_allclose(tree["posterior"]["x"].mean(("chain", "draw")), result.summary()["mean"])


def test_log_densities_outlive_a_change_to_the_data_and_a_pickle():
    data = np.array([1.0, 2.0])
    result = sample(Target(lambda x, y: -((y - x[0]) ** 2).sum(), [0.0], data=data), Metropolis(), draws=5000, rng=0)
    expected = -((data - result.draws) ** 2).sum(axis=2)
    data[:] = 100
    np.testing.assert_allclose(pickle.loads(pickle.dumps(result)).stats["lp"], expected)


def autoregressive(coefficient, shape):
    from scipy.signal import lfilter

    return lfilter([1], [1, -coefficient], np.random.default_rng(0).normal(size=shape))


def test_effective_size_matches_the_closed_form():
    assert diagnostics.effective_size(autoregressive(0.8, (4, 20_000))).bulk == pytest.approx(80_000 / 9, rel=0.1)


@pytest.mark.parametrize(
    ("draws", "reason"),
    [
        (np.ones((4, 500)), "never moved"),
        (autoregressive(0, (4, 50)), "too few"),
        (autoregressive(0.999, (4, 500)), "slowly"),
    ],
)
def test_effective_size_that_cannot_be_estimated_is_blank(draws, reason):
    size = diagnostics.effective_size(draws)
    assert np.isnan(size.bulk)
    assert reason in size.reason


def test_r_hat_of_one_chain():
    assert diagnostics.r_hat(autoregressive(0, (1, 2001))) < 1.01 < diagnostics.r_hat(np.arange(2001.0)[None])


def test_a_long_run_shows_progress_on_a_terminal_only(monkeypatch, capsys):
    monkeypatch.setattr("chainmark_samplers.sampling.blocks._PROGRESS_AFTER_SECONDS", 0.0)
    for is_terminal in (False, True):
        monkeypatch.setattr("sys.stderr.isatty", lambda answer=is_terminal: answer)
        monkeypatch.setenv("TERM", "xterm")
        blocks = []
        # Steps said to be slow are taken on another thread, one at a time.
        with Pacer(10, 5.0, progress=True) as pacer:
            pacer.run(blocks.append, 10)
        assert (blocks[0], sum(blocks)) == (1, 10)
        assert ("Sampling" in capsys.readouterr().err) == is_terminal


@pytest.mark.parametrize(("implementation", "thin"), [("njit", 1), ("simd", 1), ("simd", 3)])
@pytest.mark.slow
def test_log_densities_outlive_a_change_to_the_draws(implementation, thin):
    target = Target(lambda x: -0.5 * (x @ x), [0.0, 0.0])
    result = sample(target, implementation=implementation, draws=70_000, thin=thin, rng=0)
    expected = -0.5 * (result.draws**2).sum(axis=2)
    result.draws[:] = 100
    np.testing.assert_allclose(result.stats["lp"], expected)


@pytest.mark.parametrize("single_block", [False, True])
def test_a_sampler_may_update_its_counts_in_place(single_block):
    class AcceptsHalf:
        name, statistics, threads, notes = "half", (), 1, ()

        def prepare(self, target, sampler, *, chains, threads):
            self.totals, self.single_block = {"accepted": np.zeros(chains)}, single_block
            return self

        def start(self, points, rng):
            return self

        def advance(self, steps, sampler, trace=None):
            self.totals["accepted"] += steps / 2
            if trace:
                trace.write(slice(None), np.zeros((4, steps, 1)))
                trace.steps += steps

    result = sample(targets.get("cauchy"), implementation=AcceptsHalf(), draws=10, tune=100)
    assert (result.stats["acceptance_rate"] == 0.5).all()
