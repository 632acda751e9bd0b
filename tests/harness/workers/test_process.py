import site
import time

import pytest

from chainmark.cases.faults import Fault
from chainmark.cases.table import make_case
from chainmark.measure import tasks
from chainmark.workers.process import TaskFailed, Worker, WorkerLost
from chainmark.workers.remote import Task

SILENT = """
import ctypes
import numpy as np
from numba import njit
from chainmark.measure import tasks

pause = ctypes.CDLL(None).usleep
pause.argtypes = [ctypes.c_uint]

@njit
def sampler(log_density, start, draws, rng):
    for _ in range(2**62 if draws == 3 else min(draws, 50)):
        log_density(start)
        if draws == 1000:
            pause(50_000)
    return np.zeros((draws, 1))

def run(draws):
    return tasks.subject().sample(chains=1, tune=0, draws=draws).draws.size
"""


@pytest.mark.slow
def test_evaluations_under_the_gil_are_progress_but_not_for_ever(write):
    path = write("silent.py", SILENT)
    with Worker() as worker:
        worker.call(site.addsitedir, str(path.parent))
        worker.call(tasks.prepare, make_case("gaussian-mean", "own", "silent:sampler"))
        worker.call(Task("silent", "run"), 2)
        worker._patience, began = 1.0, time.monotonic()
        assert worker.call(Task("silent", "run"), 1000) == 1000
        assert time.monotonic() - began > 2
        with pytest.raises(WorkerLost, match="no progress"):
            worker.call(Task("silent", "run"), 3)


def test_a_failure_is_told_by_its_class_and_not_by_its_name(write):
    path = write(
        "raising.py",
        """
        from chainmark.cases.faults import Missing
        class Unsupported(ValueError): pass
        class Gone(Missing): pass
        def fail(name): raise globals()[name]("why")
        """,
    )
    with Worker() as worker:
        worker.call(site.addsitedir, str(path.parent))
        for name, fault in (("Unsupported", Fault.OTHER), ("Gone", Fault.MISSING)):
            with pytest.raises(TaskFailed, match="why") as raised:
                worker.call(Task("raising", "fail"), name=name)
            assert raised.value.fault is fault
