"""What the gate asks of a worker that has entered one side's tree."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from functools import cache

import numpy as np

import chainmark_samplers as samplers

from ..cases.table import Case
from ..measure import tasks
from ..measure.efficiency import Excerpt
from ..measure.prepared_case import Subject
from ..measure.step_timer import seconds_per_step, time_set_up
from ..results.run_records import Verification
from ..verify.judge import chains_match, judge_or_inherit, short_chains
from .import_paths import loaded_from
from .sides import PreparedSide
from .trees import Tree

_MOST_VALUES = 2**20
_running: tuple[samplers.Chains, samplers.Sampler, samplers.Trace, int]


def prepare(case: Case, tree: Tree) -> PreparedSide:
    tasks.warm_up(case.implementation)
    preparation, subject = tasks.prepare(case), tasks.subject()
    return PreparedSide(preparation, subject.is_built_in, subject.can.is_function, loaded_from(tree))


def cost() -> tuple[float, int]:
    """Seconds for one step of all the chains, and how many numbers it records."""
    subject = tasks.subject()
    chains = subject.case.chains
    return chains * seconds_per_step(subject, chains), chains * subject.target.dim


def pin(core: int) -> None:
    if tasks.subject().prepared.threads == 1:
        os.sched_setaffinity(0, {core})


def begin_blocks(steps: int, warm_up_blocks: int) -> None:
    global _running
    subject = tasks.subject()
    count, rng = subject.case.chains, np.random.default_rng(subject.case.seed)
    chains = subject.prepared.start(np.tile(subject.target.init, (count, 1)), rng)
    thin = -(-count * steps * subject.target.dim // _MOST_VALUES)
    trace = samplers.Trace.empty(count, steps // thin, subject.target.dim, len(subject.prepared.statistics), thin)
    # Never tuned, as the two sides could then take steps of different lengths.
    _running = chains, subject.sampler.resolved(subject.target), trace, steps
    for _ in range(warm_up_blocks):
        block()


def block() -> float:
    chains, sampler, trace, steps = _running
    trace.steps = 0
    began = time.perf_counter()
    chains.advance(steps, sampler, trace)
    return time.perf_counter() - began


def whole_run(chains: int, tune: int, draws: int, seed: int) -> float:
    """The seconds from starting the chains to their last draw."""
    subject = tasks.subject()
    thin = -(-chains * (tune + draws) * subject.target.dim // _MOST_VALUES)
    # Only a `single_block` run may be told which of its steps are warm-up.
    unrecorded = tune if subject.can.single_block else 0
    recorded = (tune + draws - unrecorded) // thin
    trace = samplers.Trace.empty(chains, recorded, subject.target.dim, len(subject.prepared.statistics), thin)
    trace.steps = -unrecorded
    starts, rng = np.tile(subject.target.init, (chains, 1)), np.random.default_rng(seed)
    began = time.perf_counter()
    subject.advanced(starts, tune + draws, rng, trace)
    return time.perf_counter() - began


def set_up(chains: int) -> float | None:
    if tasks.subject().is_tuning_peer:  # Its shortest run has the whole warm-up.
        return None
    return time_set_up(lambda steps: whole_run(chains, 0, steps, tasks.subject().case.seed))


def seeded_draws(tune: int, draws: int) -> np.ndarray:
    """Thinned if they are many, as a chain that has taken another step stays apart."""
    subject = tasks.subject()
    case = subject.case
    thin = min(-(-case.chains * draws * subject.target.dim // _MOST_VALUES), draws)
    return subject.sample(chains=case.chains, tune=tune, draws=-(-draws // thin), thin=thin, rng=case.seed).draws


def density_profile() -> np.ndarray:
    """The log density at fixed points, up to a constant, to tell whether the target itself has changed."""
    target = tasks.subject().target
    points = target.init + 0.1 * np.random.default_rng(0).standard_normal((20, target.dim))
    values = samplers.log_densities(target, np.vstack([target.init, points]))
    return values - values[0]


def correctness() -> Verification:
    return judge_or_inherit(tasks.subject())[0].record()


@cache
def _fastest_equivalent() -> Subject:
    """How well chains mix can be measured on any implementation that gives the same chains."""
    subject = tasks.subject()
    for name in subject.can.same_chains_as[:1]:
        with suppress(ValueError):
            faster = subject.run_by(name)
            if chains_match(short_chains(subject), short_chains(faster)):
                return faster
    return subject


def mixing_cost(chains: int) -> float:
    return chains * seconds_per_step(_fastest_equivalent(), chains)


def mixing_run(chains: int, tune: int, draws: int, seed: int) -> Excerpt:
    return Excerpt.of(_fastest_equivalent().sample(chains=chains, tune=tune, draws=draws, rng=seed).draws)
