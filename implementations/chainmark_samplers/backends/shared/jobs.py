"""From a target and sampler to a kernel, and the jobs that a runner does with it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...compiler.memory import aligned_zeros
from ...model import kernel_forms
from ...model.density import Density
from ...model.target import Target
from ...samplers import chain_loop
from ...samplers.chain_state import STRIDE
from ...samplers.contract import Sampler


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
    schedule: chain_loop.Schedule
    settings: Any
    context: kernel_forms.Context


class Runner(Protocol):
    """A kernel and the user's functions, in one implementation's form."""

    @property
    def identity(self) -> Hashable:
        """Tells apart the runners that one version of the user's code may get."""

    width: int
    is_compiled: bool
    notes: Sequence[str]

    def data(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]: ...

    def owners(self, density: Density) -> tuple[Any, ...]:
        """The `self` of each of a proposal's methods."""

    def streams(self, seeds: np.ndarray) -> tuple[Any, Sequence[np.random.Generator]]:
        """The job's streams from four words a chain, and any NumPy generators that they point to."""

    def no_streams(self, chains: int) -> Any:
        """For a job of no steps."""

    def generator(self, seed: np.ndarray) -> Any:
        """For Python to call. It gives the numbers that a proposal gets on a chain with this seed."""

    def threads(self, chains: int, available: int) -> int: ...

    def run(self, job: Job, threads: int) -> None: ...


def run_chain(functions: kernel_forms.Functions, target: Target, sampler: Sampler) -> Callable[..., None]:
    model = kernel_forms.build(functions, transformed=sampler.is_transformed(target))
    return chain_loop.build(model, sampler.kernel(model), sampler.layout, one_dimensional=target.dim == 1)


def kernel_settings(runner: Runner, target: Target, sampler: Sampler) -> Any:
    return sampler.kernel_settings(target, runner.owners(sampler.density(target)))


def by_lane(rows: np.ndarray, width: int) -> np.ndarray:
    """(chain, n) as (group, n, lane). Spare lanes repeat the last chain."""
    groups = -(-len(rows) // width)
    padded = rows[np.minimum(np.arange(groups * width), len(rows) - 1)]
    return padded.reshape(groups, width, -1).transpose(0, 2, 1)


def idle_job(runner: Runner, target: Target, sampler: Sampler, points: np.ndarray, streams: Any = None) -> Job:
    """A job of no steps for chains at `points`."""
    free = target.unconstrained(points) if sampler.is_transformed(target) else points
    return job_at(runner, target, sampler, free, streams)


def job_at(runner: Runner, target: Target, sampler: Sampler, free: np.ndarray, streams: Any = None) -> Job:
    """Likewise, at points on the scale that the kernel works on."""
    positions = by_lane(free, runner.width)
    numbers = -(-sampler.layout.size(target.dim) // 16) * 16
    states = aligned_zeros((len(positions), numbers, runner.width))
    fields = sampler.layout.unpack(states.swapaxes(0, 1), target.dim)
    fields.position[:], fields.totals[STRIDE] = positions.swapaxes(0, 1), 1.0
    fields.ruled_out[0] = np.nan
    context = kernel_forms.Context(target.dim, runner.data(target.arguments()), target.transform)
    nowhere = np.empty((len(free), 0))
    settings = kernel_settings(runner, target, sampler)
    schedule = chain_loop.Schedule(0, 1, 1)
    streams = runner.no_streams(len(free)) if streams is None else streams
    return Job(states, streams, nowhere, nowhere, 0, target.dim, 0, schedule, settings, context)
