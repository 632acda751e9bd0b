import numpy as np
import pytest
from scipy.signal import lfilter

from chainmark.measure.efficiency import Excerpt, diagnose, one_answer
from chainmark.measure.step_times import median_with_interval
from chainmark.results.run_records import Convergence
from chainmark_samplers import Finding, Trouble


@pytest.mark.parametrize("count", [8, 13, 40])
def test_the_interval_covers_the_median(count):
    samples = np.random.default_rng(0).lognormal(size=(2000, count))
    covered = np.mean([low < 1 < high for _, (low, high) in map(median_with_interval, samples)])
    assert 0.95 - 3 * np.sqrt(0.05 / 2000) < covered < 0.999


def test_a_large_run_is_diagnosed_from_an_excerpt_that_misses_no_chain():
    draws = lfilter([1], [1, -0.5], np.random.default_rng(0).normal(size=(64, 20_000, 1)), axis=1)
    found = diagnose(Excerpt.of(draws))
    assert found.converged
    assert found.ess_bulk == pytest.approx(draws.size / 3, rel=0.05)
    draws[-1] += 10
    assert not diagnose(Excerpt.of(draws)).converged


@pytest.mark.parametrize("frozen_from", [0, 12_000])
def test_a_frozen_chain_outside_the_excerpt_is_seen(frozen_from):
    draws = np.random.default_rng(0).normal(size=(64, 20_000, 2))
    draws[-1, frozen_from:, 1] = 0.67
    found = diagnose(Excerpt.of(draws))
    assert (found.converged, np.isnan(found.ess_bulk)) == (False, True)
    assert "1 of 64 chains stood still" in found.ess_reason


def test_a_case_has_one_r_hat_and_one_answer():
    quick = Finding(Trouble.R_HAT, "R-hat is about 1.03.", "Take more draws.")
    other = Finding(Trouble.FLOAT_LIMITS, "Only float64 holds x.", "Give it a prior.")
    assert one_answer([quick], converged=True) == Convergence(converged=True, warnings=[])
    assert one_answer([quick], converged=False).warnings == ["Take more draws."]
    assert one_answer([other], converged=True) == Convergence(
        warnings=["Only float64 holds x. Give it a prior."], chains_held=True
    )
