"""Today's cases, on whatever samplers are installed."""

import importlib
import importlib.util
import sys
from functools import partial
from pathlib import Path

_spec = importlib.util.spec_from_file_location("todays_cases", Path(__file__).parents[1] / "chainmark/cases/table.py")
cases = sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(cases)

LADDERS = [f"{target}/{cases.TARGETS[target]['sampler']}" for target in cases.ladder_targets()]


def sampling(ladder, implementation, parameters=None, **options):
    """`sample` with its arguments filled in. If this commit lacks something, asv is told to skip."""
    case = cases.make_case(*ladder.split("/"), implementation)
    try:
        samplers = importlib.import_module("chainmark_samplers")
        is_there = case.target in samplers.targets.NAMES and implementation in samplers.backends.LADDER
        sample, sampler = samplers.sample, case.build_sampler()
    except AttributeError as error:
        raise NotImplementedError from error
    except ModuleNotFoundError as error:
        if error.name != "chainmark_samplers":
            raise
        raise NotImplementedError from error
    if not is_there:
        raise NotImplementedError
    sizes = {"draws": cases.LADDER[implementation].timed_steps, "tune": 0, "chains": case.chains, "threads": 1}
    target = samplers.targets.get(case.target, **parameters or {})
    return partial(sample, target, sampler, implementation=implementation, rng=1, progress=False, **sizes | options)


def warmed(*arguments, **options):
    call = sampling(*arguments, **options)
    call(draws=1)
    return call
