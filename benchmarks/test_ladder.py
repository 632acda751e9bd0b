"""`pytest --benchmark`: each group is one ladder, and each time is for one step of one chain."""

import time

import numpy as np
import pytest

from chainmark.cases.table import LADDER, ladder_cases
from chainmark.measure.prepared_case import prepare_subject
from chainmark.verify.judge import judge_or_inherit


def per_step(case):
    """Implementations take different numbers of steps, so the clock is scaled to make the rows comparable."""
    steps = case.chains * LADDER[case.implementation].timed_steps

    def seconds_per_step():
        return time.perf_counter() / steps

    mark = pytest.mark.benchmark(group=f"{case.target} / {case.sampler}", timer=seconds_per_step)
    return pytest.param(case, marks=mark, id=f"{case.target}-{case.implementation}")


@pytest.fixture(scope="module")
def witnesses():
    return {}


@pytest.mark.parametrize("case", [per_step(case) for case in ladder_cases()])
def test_step(benchmark, case, witnesses, request):
    subject = prepare_subject(case)
    sizes = {"draws": LADDER[case.implementation].timed_steps, "tune": 0, "chains": case.chains, "rng": case.seed}
    rounds = request.config.getoption("benchmark_min_rounds")
    result = benchmark.pedantic(subject.sample, kwargs=sizes, rounds=rounds, warmup_rounds=1)
    benchmark.extra_info.update(compile_seconds=subject.compile_seconds, threads=result.threads)
    assert np.ptp(result.draws, axis=1).all()
    judgement, witnesses[case.target] = judge_or_inherit(subject, witnesses.get(case.target))
    assert judgement.verdict == "pass", judgement.evidence
