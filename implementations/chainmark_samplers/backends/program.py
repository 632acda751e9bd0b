"""What the six implementations share: from a sampler to its kernel, and from a runner to the protocol."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from types import MethodType
from typing import Any, NamedTuple, Protocol

import numpy as np

from .. import validation
from ..checks.density import check_start, original_density
from ..checks.examination import examine
from ..checks.gradient import original_gradient
from ..errors import call_user, describe
from ..kernels import chain, hmc, metropolis, metropolis_hastings, model, state
from ..kernels.transforms import unconstrained
from ..memory import aligned_zeros
from ..protocol import Trace
from ..samplers import HMC, Metropolis, MetropolisHastings, Sampler
from ..target import Target


class Job(NamedTuple):
    """One block of steps for all chains."""

    state: np.ndarray  #: (group, number, lane); a group is one chain, except on lanes
    streams: Any
    draws: np.ndarray  #: (chain, flat)
    stats: np.ndarray
    recorded: int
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
    notes: Sequence[str]

    def data(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]: ...

    def proposal_settings(self, sampler: MetropolisHastings) -> metropolis_hastings.Settings: ...

    def streams(self, seeds: np.ndarray) -> tuple[Any, object]:
        """The job's streams from four words a chain, and whatever must be kept alive for them."""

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
    if isinstance(sampler, Metropolis):
        scale = np.array(sampler.scale, np.float64, ndmin=1)
        return metropolis.Settings(validation.one_each("scale", scale, target.dim))
    if isinstance(sampler, HMC):
        return hmc.Settings(np.asarray(sampler.step_size, np.float64).item(), int(sampler.steps or 0))
    return runner.proposal_settings(sampler)


def by_lane(rows: np.ndarray, width: int) -> np.ndarray:
    """(chain, n) as (group, n, lane). Spare lanes repeat the last chain."""
    groups = -(-len(rows) // width)
    padded = rows[np.minimum(np.arange(groups * width), len(rows) - 1)]
    return padded.reshape(groups, width, -1).transpose(0, 2, 1)


def idle_job(runner: Runner, target: Target, sampler: Sampler, points: np.ndarray, streams: Any) -> Job:
    """A job of no steps for chains at `points`."""
    free = unconstrained(points, target.transform) if is_transformed(target, sampler) else points
    positions = by_lane(free, runner.width)
    numbers = -(-state.state_size(target.dim) // 16) * 16
    states = aligned_zeros((len(positions), numbers, runner.width))
    state.unpack(states.swapaxes(0, 1), target.dim).position[:] = positions.swapaxes(0, 1)
    context = model.Context(target.dim, runner.data(target.arguments()), target.transform)
    nowhere = np.empty((len(points), 0))
    settings = kernel_settings(runner, target, sampler)
    schedule = chain.Schedule(0, 1, 1)
    return Job(states, streams, nowhere, nowhere, 0, len(sampler.statistics), schedule, settings, context)


class KernelChains:
    def __init__(self, prepared: KernelProgram, points: np.ndarray, rng: np.random.Generator) -> None:
        self._runner, self._target, self._sampler = prepared.runner, prepared.target, prepared.sampler
        self._count, self._evaluations = len(points), 0
        self._threads = self._runner.threads(self._count, prepared.available_threads)
        seeds = rng.integers(2**64, size=(self._count, 4), dtype=np.uint64)
        streams, self._kept_alive = self._runner.streams(seeds)
        self._job = idle_job(self._runner, self._target, self._sampler, points, streams)
        self._chain = state.unpack(self._job.state.swapaxes(0, 1), self._target.dim)
        self._run(self._job)

    def _by_chain(self, part: np.ndarray) -> np.ndarray:
        return part.reshape(len(part), -1).T[: self._count].copy()

    @property
    def positions(self) -> np.ndarray:
        return self._by_chain(self._chain.point)

    @property
    def log_densities(self) -> np.ndarray:
        return self._chain.totals[state.USER_LOG_DENSITY].flatten()[: self._count]

    @property
    def totals(self) -> dict[str, np.ndarray]:
        totals = self._by_chain(self._chain.totals)
        return {
            "accepted": totals[:, state.ACCEPTED],
            "nans": totals[:, state.NANS],
            "divergences": totals[:, state.DIVERGENCES],
            "evaluations": np.full(self._count, float(self._evaluations)),
        }

    def advance(self, steps: int, sampler: Sampler, trace: Trace | None = None) -> None:
        if validation.whole_number("steps", steps, 0) == 0:
            return
        if sampler is not self._sampler:
            if type(sampler) is not type(self._sampler):
                raise ValueError(f"these chains were prepared for {self._sampler.name}, not {sampler.name}")
            self._sampler = sampler.resolved(self._target)
            self._job = self._job._replace(settings=kernel_settings(self._runner, self._target, self._sampler))
        if trace is None:
            self._run(self._job._replace(schedule=chain.Schedule(steps, steps + 1, 1)))
        else:
            self._run(self._recording(steps, trace))
            trace.steps += steps
        self._evaluations += steps * self._sampler.evaluations(self._target)
        self.check(self.log_densities < np.inf)

    def _recording(self, steps: int, trace: Trace) -> Job:
        # Compiled code would write past the end without complaint.
        rows = (self._count, trace.draws.shape[1])
        fits = trace.draws.shape == (*rows, self._target.dim) and trace.stats.shape == (
            *rows,
            self._job.statistics,
        )
        if not fits or (trace.steps + steps) // trace.thin > rows[1]:
            raise ValueError(f"a trace of shape {trace.draws.shape} has no room for {steps} more steps")
        return self._job._replace(
            draws=trace.draws.reshape(self._count, -1, copy=False),
            stats=trace.stats.reshape(self._count, -1, copy=False),
            recorded=trace.recorded,
            schedule=chain.Schedule(steps, trace.steps_to_next_draw, trace.thin),
        )

    def check(self, acceptable: np.ndarray) -> None:
        if not acceptable.all():
            first = int(np.argmin(acceptable))
            check_start(self.positions[first], self.log_densities[first])

    def _run(self, job: Job) -> None:
        try:
            self._runner.run(job, self._threads)
        except Exception as error:
            self._blame(error)

    def _blame(self, error: Exception) -> None:
        """Compiled code raises with no line, so ask the original about the points that were being tried."""
        functions = user_functions(self._target, self._sampler)
        originals: list[Callable[[np.ndarray], Any]] = [original_density(self._target)]
        originals += [original_gradient(self._target)] if functions.gradient is not None else []
        if isinstance(self._sampler, MetropolisHastings) and (proposal := self._sampler.proposal):
            originals += [lambda x: call_user("the proposal", proposal.draw, x, np.random.default_rng(0))]
        with np.errstate(all="ignore"):
            for point in self.positions:
                for original in originals:
                    original(point)
        raise ValueError(f"sampling stopped: {describe(error)}") from error


@dataclass(frozen=True)
class KernelProgram:
    runner: Runner
    target: Target
    sampler: Sampler
    available_threads: int
    threads: int

    @property
    def statistics(self) -> Sequence[str]:
        return self.sampler.statistics

    @property
    def notes(self) -> Sequence[str]:
        return self.runner.notes

    def start(self, points: np.ndarray, rng: np.random.Generator) -> KernelChains:
        points = np.asarray(points, np.float64)
        if points.ndim != 2 or points.shape[1] != self.target.dim or not len(points):
            raise ValueError(f"points must have shape (chains, {self.target.dim}), not {points.shape}")
        bounds = self.target.transform
        if not ((points >= self.target.low) & (points <= self.target.high)).all():
            raise ValueError("every starting point must be a number within the bounds")
        chains = KernelChains(self, np.clip(points, bounds.low, bounds.high), rng)
        chains.check(np.isfinite(chains.log_densities))
        return chains


@dataclass(frozen=True)
class Backend:
    name: str
    runner: Callable[[Target, Sampler, int, int], Runner]

    def prepare(self, target: Target, sampler: Sampler, *, chains: int, threads: int) -> KernelProgram:
        sampler = sampler.resolved(target)
        if isinstance(sampler, Metropolis):
            validation.one_each("scale", np.atleast_1d(sampler.scale), target.dim)
        examination = examine(target, sampler)
        runner = self.runner(target, sampler, chains, threads)
        program = KernelProgram(runner, target, sampler, threads, runner.threads(chains, threads))
        identity = self.name, sampler.name, runner.identity
        if self.name != "scipy" and identity not in examination.agreeing:
            probes = KernelChains(program, examination.points, np.random.default_rng(0))
            examination.compare(self.name, probes.log_densities)
            examination.agreeing.add(identity)
        return program
