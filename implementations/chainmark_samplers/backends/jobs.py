"""From a target and sampler to a kernel, and the jobs that a runner does with it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from types import MethodType
from typing import Any, NamedTuple, Protocol

import numpy as np

from .. import validation
from ..kernels import chain, hmc, metropolis, metropolis_hastings, model, state
from ..memory import aligned_zeros
from ..metrics import Metric
from ..samplers import HMC, Metropolis, MetropolisHastings, Sampler
from ..target import Target


class Job(NamedTuple):
    """One block of steps for all chains."""

    state: np.ndarray  #: (group, number, lane); a group is one chain, except on lanes
    streams: Any
    draws: np.ndarray  #: (chain, flat)
    stats: np.ndarray
    recorded: int
    #: How many numbers a record has in `draws`, and in `stats`.
    columns: int
    statistics: int
    schedule: chain.Schedule
    settings: Any
    context: model.Context


class Runner(Protocol):
    """A kernel and the user's functions, in one implementation's form."""

    @property
    def identity(self) -> Hashable:
        """Tells apart the runners that one version of the user's code may get."""

    width: int
    is_compiled: bool
    notes: Sequence[str]

    def data(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]: ...

    def proposal_settings(self, sampler: MetropolisHastings) -> metropolis_hastings.Settings: ...

    def streams(self, seeds: np.ndarray) -> tuple[Any, Sequence[np.random.Generator]]:
        """The job's streams from four words a chain, and any NumPy generators that they point to."""

    def no_streams(self, chains: int) -> Any:
        """For a job of no steps."""

    def generator(self, seed: np.ndarray) -> Any:
        """For Python to call. It gives the numbers that a proposal gets on a chain with this seed."""

    def threads(self, chains: int, available: int) -> int: ...

    def run(self, job: Job, threads: int) -> None: ...


def proposal_methods(sampler: MetropolisHastings) -> list[tuple[Any, Any]]:
    """`draw` and `log_density`, each as a function and the `self` that it takes first."""

    def unbound(method: Any) -> tuple[Any, Any]:
        if isinstance(method, MethodType):
            return method.__func__, method.__self__
        return (lambda _, first, second: method(first, second)), None

    assert sampler.proposal is not None
    return [unbound(sampler.proposal.draw), unbound(sampler.proposal.log_density)]


def user_functions(target: Target, sampler: Sampler) -> model.Functions:
    if isinstance(sampler, MetropolisHastings):
        return model.Functions(target.log_density, None, *(function for function, _ in proposal_methods(sampler)))
    return model.Functions(target.log_density, target.gradient if isinstance(sampler, HMC) else None)


def is_transformed(target: Target, sampler: Sampler) -> bool:
    return target.transform.any and not isinstance(sampler, MetropolisHastings)


def chain_loop(functions: model.Functions, target: Target, sampler: Sampler) -> Callable[..., None]:
    kernels = {Metropolis.name: metropolis, MetropolisHastings.name: metropolis_hastings, HMC.name: hmc}
    built = model.build(functions, transformed=is_transformed(target, sampler))
    return chain.build(built, kernels[sampler.name].build(built), one_dimensional=target.dim == 1)


def kernel_settings(runner: Runner, target: Target, sampler: Sampler) -> Any:
    if isinstance(sampler, MetropolisHastings):
        return runner.proposal_settings(sampler)
    metric = sampler.metric or Metric.unit(target.dim)
    if len(metric.scale) != target.dim:
        raise ValueError(f"metric is for {len(metric.scale)} dimensions, but the target has {target.dim}")
    if isinstance(sampler, Metropolis):
        scale = validation.one_each("scale", np.array(sampler.scale, np.float64, ndmin=1), target.dim)
        return metropolis.Settings(scale * metric.scale, scale[: len(metric.factor), None] * metric.factor)
    step_size, steps = np.asarray(sampler.step_size, np.float64).item(), int(sampler.steps or 0)
    reach = step_size * metric.conditional_scale
    return hmc.Settings(step_size, steps, float(sampler.jitter), metric.scale, metric.factor, reach)


def by_lane(rows: np.ndarray, width: int) -> np.ndarray:
    """(chain, n) as (group, n, lane). Spare lanes repeat the last chain."""
    groups = -(-len(rows) // width)
    padded = rows[np.minimum(np.arange(groups * width), len(rows) - 1)]
    return padded.reshape(groups, width, -1).transpose(0, 2, 1)


def idle_job(runner: Runner, target: Target, sampler: Sampler, points: np.ndarray, streams: Any = None) -> Job:
    """A job of no steps for chains at `points`."""
    free = target.unconstrained(points) if is_transformed(target, sampler) else points
    return job_at(runner, target, sampler, free, streams)


def job_at(runner: Runner, target: Target, sampler: Sampler, free: np.ndarray, streams: Any = None) -> Job:
    """Likewise, at points on the scale that the kernel works on."""
    positions = by_lane(free, runner.width)
    numbers = -(-state.state_size(target.dim) // 16) * 16
    states = aligned_zeros((len(positions), numbers, runner.width))
    fields = state.unpack(states.swapaxes(0, 1), target.dim)
    fields.position[:], fields.totals[state.STRIDE] = positions.swapaxes(0, 1), 1.0
    fields.ruled_out[0] = np.nan
    context = model.Context(target.dim, runner.data(target.arguments()), target.transform)
    nowhere = np.empty((len(free), 0))
    settings = kernel_settings(runner, target, sampler)
    schedule = chain.Schedule(0, 1, 1)
    streams = runner.no_streams(len(free)) if streams is None else streams
    return Job(states, streams, nowhere, nowhere, 0, target.dim, 0, schedule, settings, context)
