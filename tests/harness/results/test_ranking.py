import numpy as np
import pytest
from scipy.signal import lfilter

from chainmark.measure.efficiency import Excerpt, diagnose
from chainmark.results.agreement import location
from chainmark.results.file_records import Command, exit_status
from chainmark.results.ranking import best_of, compared
from chainmark.results.run_records import RunCase
from chainmark.results.verdict import Verdict


def record(implementation, ns, compile_seconds, verdict="pass", **others):
    timing = {"ns_per_step": ns, "ns_per_step_interval": [ns, ns], "compile_seconds": compile_seconds}
    named = {"target": "t", "sampler": "s", "implementation": implementation, "verdict": Verdict(verdict)}
    worth = {"ess_bulk": 1e3, "ess_per_second": 1e8 / ns, "converged": True}
    return RunCase(chains=4, draws=1000, evidence="", **named | timing | worth | others)


def test_pay_back_and_rank():
    rows = compared(
        [
            record("numpy", 10_100, 0),
            record("njit", 100, 2),
            record("parallel", 50, 2, converged=False),
            record("simd", 2, 1, "wrong"),
        ]
    )
    assert [row.rank for row in rows] == [2, 1, None, None]
    assert [row.ess_per_second is None for row in rows] == [False, False, False, True]
    assert [row.payback_draws for row in rows[:2]] == [None, 200_000]


def located(name, seed, chains=4, shift=0.0, stretch=1.0, memory=0.5):
    noise = np.random.default_rng(seed).normal(size=(chains, 2000, 1))
    draws = shift + stretch * lfilter([1], [1, -memory], noise, axis=1)
    return record(name, 1, 0, "unverified", location=location(draws, ["a"], diagnose(Excerpt.of(draws))))


@pytest.mark.parametrize(
    ("change", "statistic"), [({"shift": 0.3}, "mean"), ({"stretch": 1.2}, "mean absolute deviation")]
)
def test_cases_that_disagree_are_neither_ranked_nor_recommended(change, statistic):
    rows = compared([located("numpy", 0), located("simd", 1, 64, **change)])
    assert [(row.verdict, row.rank, row.ess_per_second) for row in rows] == [("inconclusive", None, None)] * 2
    assert [(each.with_, each.statistic) for each in rows[0].disagreements] == [("simd", statistic)]
    assert "disagrees with simd" in rows[0].agreement
    assert (best_of(rows), exit_status(Command.RUN, [row.verdict for row in rows])) == (None, 3)


def test_chains_that_agree_or_have_not_mixed_raise_no_alarm():
    unmixed = located("scipy", 0, shift=500.0, memory=0.9995)
    rows = compared([unmixed, *(located(f"case {seed}", seed, 1 + seed % 4, memory=0.5) for seed in range(1, 20))])
    assert {row.verdict for row in rows} == {"unverified"}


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
    assert exit_status(Command(command), [Verdict(each) for each in verdicts.split()]) == status
