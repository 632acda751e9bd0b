import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from chainmark import results
from chainmark.efficiency import Excerpt, diagnose
from chainmark.present.numbers import amount, duration
from chainmark.ranking import compared
from chainmark.timing import median_with_interval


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
    assert [row["payback_draws"] for row in rows[:2]] == [None, 200_000]


def test_implementations_that_disagree_are_told_so():
    def located(name, mean):
        return record(name, 1, 0, "unverified", location={"names": ["a"], "mean": [mean], "error": [0.01]})

    assert "disagrees with simd" in compared([located("njit", 0.0), located("simd", 0.2)])[0]["agreement"]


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
