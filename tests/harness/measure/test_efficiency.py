import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from chainmark import results
from chainmark.measure.efficiency import Excerpt, diagnose, one_answer
from chainmark.measure.step_timer import median_with_interval
from chainmark.results.agreement import location
from chainmark.results.ranking import best_of, compared
from chainmark.views.numbers import amount, duration
from chainmark_samplers import Finding, Trouble


@pytest.mark.parametrize("count", [8, 13, 40])
def test_the_interval_covers_the_median(count):
    samples = np.random.default_rng(0).lognormal(size=(2000, count))
    covered = np.mean([low < 1 < high for _, (low, high) in map(median_with_interval, samples)])
    assert 0.95 - 3 * np.sqrt(0.05 / 2000) < covered < 0.999


def test_a_large_run_is_diagnosed_from_an_excerpt_that_misses_no_chain():
    draws = lfilter([1], [1, -0.5], np.random.default_rng(0).normal(size=(64, 20_000, 1)), axis=1)
    found = diagnose(Excerpt.of(draws))
    assert found["converged"]
    assert found["ess_bulk"] == pytest.approx(draws.size / 3, rel=0.05)
    draws[-1] += 10
    assert not diagnose(Excerpt.of(draws))["converged"]


@pytest.mark.parametrize("frozen_from", [0, 12_000])
def test_a_frozen_chain_outside_the_excerpt_is_seen(frozen_from):
    draws = np.random.default_rng(0).normal(size=(64, 20_000, 2))
    draws[-1, frozen_from:, 1] = 0.67
    found = diagnose(Excerpt.of(draws))
    assert (found["converged"], np.isnan(found["ess_bulk"])) == (False, True)
    assert "1 of 64 chains stood still" in found["ess_reason"]


def test_a_case_has_one_r_hat_and_one_answer():
    quick = Finding(Trouble.R_HAT, "R-hat is about 1.03.", "Take more draws.")
    other = Finding(Trouble.FLOAT_LIMITS, "Only float64 holds x.", "Give it a prior.")
    assert one_answer([quick], converged=True) == {"converged": True, "warnings": []}
    assert one_answer([quick], converged=False)["warnings"] == ["Take more draws."]
    assert one_answer([other], converged=True) == {
        "converged": False,
        "warnings": ["Only float64 holds x. Give it a prior."],
    }


def record(implementation, ns, compile_seconds, verdict="pass", **others):
    timing = {"ns_per_step": ns, "ns_per_step_interval": [ns, ns], "compile_seconds": compile_seconds}
    named = {"target": "t", "sampler": "s", "implementation": implementation, "verdict": verdict}
    return named | timing | {"ess_per_second": 1e8 / ns, "converged": True} | others


def test_pay_back_and_rank():
    rows = compared(
        [
            record("numpy", 10_100, 0),
            record("njit", 100, 2),
            record("parallel", 50, 2, converged=False),
            record("simd", 2, 1, "wrong"),
        ]
    )
    assert [row["rank"] for row in rows] == [2, 1, None, None]
    assert [row["ess_per_second"] is None for row in rows] == [False, False, False, True]
    assert [row["payback_draws"] for row in rows[:2]] == [None, 200_000]


def located(name, seed, chains=4, shift=0.0, stretch=1.0, memory=0.5):
    noise = np.random.default_rng(seed).normal(size=(chains, 2000, 1))
    draws = shift + stretch * lfilter([1], [1, -memory], noise, axis=1)
    return record(name, 1, 0, "unverified", location=location(draws, ["a"], diagnose(Excerpt.of(draws))))


@pytest.mark.parametrize(
    ("change", "statistic"), [({"shift": 0.3}, "mean"), ({"stretch": 1.2}, "mean absolute deviation")]
)
def test_cases_that_disagree_are_neither_ranked_nor_recommended(change, statistic):
    rows = compared([located("numpy", 0), located("simd", 1, 64, **change)])
    assert [(row["verdict"], row["rank"], row["ess_per_second"]) for row in rows] == [("inconclusive", None, None)] * 2
    assert [(each["with"], each["statistic"]) for each in rows[0]["disagreements"]] == [("simd", statistic)]
    assert "disagrees with simd" in rows[0]["agreement"]
    assert (best_of(rows), results.exit_status("run", rows)) == (None, 3)


def test_chains_that_agree_or_have_not_mixed_raise_no_alarm():
    unmixed = located("scipy", 0, shift=500.0, memory=0.9995)
    rows = compared([unmixed, *(located(f"case {seed}", seed, 1 + seed % 4, memory=0.5) for seed in range(1, 20))])
    assert {row["verdict"] for row in rows} == {"unverified"}


@pytest.mark.parametrize(
    ("command", "verdicts", "status"),
    [
        ("run", "pass unverified unsupported", 0),
        ("verify", "pass unverified", 3),
        ("verify", "unverified stuck", 1),
        ("run", "wrong broken", 2),
        ("run", "unsupported", 2),
    ],
)
def test_exit_status(command, verdicts, status):
    assert results.exit_status(command, [{"verdict": each} for each in verdicts.split()]) == status


@given(st.floats(1e-9, 1e4))
def test_printed_numbers_keep_three_figures(value):
    number, unit = duration(value).replace(",", "").split()
    assert float(number) * {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1}[unit] == pytest.approx(value, rel=0.0051)
    text = amount(value * 1e6).replace(",", "")
    assert float(text.translate(str.maketrans({"k": "e3", "M": "e6", "G": "e9"}))) == pytest.approx(
        value * 1e6, rel=0.0051
    )
