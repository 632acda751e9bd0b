"""Samplers that are not built in are timed whole, and watched while they are silent."""

from types import SimpleNamespace

import numpy as np
import pytest

from chainmark.cases.table import make_case
from chainmark.gate import tasks as side
from chainmark.measure import step_timer, tasks
from chainmark.measure.efficiency import rates
from chainmark.measure.prepared_case import prepare_subject
from chainmark.measure.sweeps import sweep_axis
from chainmark.results.run_records import Diagnosis
from chainmark.run.tasks import measure
from chainmark_samplers import FunctionSampler

SET_UP, EARLY, LATE = 0.05, 1e-6, 2e-5


def seconds_of(steps):
    return min(steps, 1000) * EARLY + max(steps - 1000, 0) * LATE


@pytest.fixture
def clock(monkeypatch):
    """It moves only when a sampler says so."""
    fake = SimpleNamespace(now=0.0, perf_counter=lambda: fake.now)
    for module in (step_timer, side):
        monkeypatch.setattr(module, "time", fake)
    return fake


class Stepwise:
    """A protocol sampler, which is advanced in blocks."""

    name, statistics, threads, notes = "stepwise", (), 1, ()

    def __init__(self, clock):
        self.clock, self.totals = clock, {}

    def prepare(self, *_, **__):
        return self

    def start(self, points, rng):
        self.positions, self.rng, self.taken = points, rng, 0
        self.clock.now += len(points) * SET_UP
        return self

    def advance(self, steps, sampler, trace=None):
        self.clock.now += len(self.positions) * (seconds_of(self.taken + steps) - seconds_of(self.taken))
        self.taken += steps
        if trace is not None:
            trace.write(slice(None), self.rng.normal(size=(len(self.positions), steps, 1)))
            trace.steps += steps


@pytest.fixture(params=["function", "protocol"])
def slows_down(request, clock, monkeypatch):
    def function(log_density, start, draws, rng):
        clock.now += SET_UP + seconds_of(draws)
        return rng.normal(size=(draws, 1))

    implementation = FunctionSampler(function) if request.param == "function" else Stepwise(clock)
    monkeypatch.setattr("chainmark.measure.prepared_case.load_implementation", lambda _: implementation)
    tasks.prepare(make_case("gaussian-mean", "own", "slows-down", draws=9500))
    return tasks.subject()


def test_a_run_is_timed_whole_with_its_set_up_apart(slows_down):
    record = measure(None).measurement
    assert record.set_up_seconds == pytest.approx(4 * SET_UP)
    assert record.ns_per_step == pytest.approx(1e9 * seconds_of(10_000) / 10_000)
    found = rates(record, Diagnosis(ess_bulk=500, ess_tail=600).ess)
    assert found.ess_per_second == pytest.approx(500 / (4 * (SET_UP + seconds_of(10_000))))


def test_a_sweep_and_the_gate_time_the_whole_run_too(slows_down):
    (point,) = sweep_axis(slows_down, "chains", [2], 500, 9500)
    assert point.ns_per_step == pytest.approx(1e9 * seconds_of(10_000) / 10_000)
    assert side.whole_run(1, 500, 9500, 0) == pytest.approx(SET_UP + seconds_of(10_000))
    assert side.set_up(1) == pytest.approx(SET_UP)


def test_the_budget_allows_for_steps_that_cost_more_later(slows_down):
    assert 4 * seconds_of(sum(step_timer.within_budget(slows_down, 0.5))) == pytest.approx(0.5, rel=0.3)


def test_the_seeded_draws_show_a_late_change(monkeypatch):
    def seeded(late):
        def function(log_density, start, draws, rng):
            return np.cumsum(rng.normal(size=(draws, 1)) + late * (np.arange(draws)[:, None] > 299_000), axis=0)

        subject = prepare_subject(make_case("gaussian-mean", "own", "f"), None, FunctionSampler(function))
        monkeypatch.setattr(tasks, "_subject", subject, raising=False)
        return side.seeded_draws(0, 300_000)

    same, again, changed = seeded(0), seeded(0), seeded(1)
    assert same.size <= 2**20
    assert (np.array_equal(same, again), np.array_equal(same, changed)) == (True, False)
