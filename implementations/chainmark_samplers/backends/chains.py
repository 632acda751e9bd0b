"""The protocol's `Chains`, over any runner."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import validation
from ..checks.agreement import mismatch
from ..checks.density import check_start, original_density
from ..checks.gradient import original_gradient
from ..errors import Mismatch, call_user, describe
from ..kernels import chain, state
from ..protocol import Trace
from ..samplers import HMC, MetropolisHastings, Sampler
from ..target import Target
from .jobs import Job, Runner, by_lane, is_transformed, job_at, kernel_settings, user_functions

_WORTH_WAKING_THREADS = 3e-4
_REMEMBERED_BLOCKS, _REMEMBERED_CHAINS = 32, 64


class KernelChains:
    def __init__(
        self,
        runner: Runner,
        target: Target,
        sampler: Sampler,
        job: Job,
        threads: int,
        generators: Sequence[np.random.Generator] = (),
    ) -> None:
        self._runner, self._target, self._sampler, self._job = runner, target, sampler, job
        self._count, self._evaluations, self._generators = len(job.draws), 0, generators
        self._ruled_out: deque[np.ndarray] = deque(maxlen=_REMEMBERED_BLOCKS)
        self._threads = runner.threads(self._count, threads)
        self._chain = state.unpack(self._job.state.swapaxes(0, 1), self._target.dim)
        self._seconds_per_evaluation = 0.0
        self._run(self._job)

    def _by_chain(self, part: np.ndarray) -> np.ndarray:
        return part.reshape(len(part), -1).T[: self._count].copy()

    @property
    def positions(self) -> np.ndarray:
        return self._by_chain(self._chain.point)

    @property
    def log_densities(self) -> np.ndarray:
        return self._chain.totals[state.USER_LOG_DENSITY].flatten()[: self._count]

    def fields(self, *names: str) -> list[np.ndarray]:
        """Parts of the state, each with one row a chain."""
        return [self._by_chain(getattr(self._chain, name)) for name in names]

    @property
    def ruled_out(self) -> np.ndarray:
        """Some proposals that were rejected as NaN or for zero density, on the user's scale. The latest come last."""
        if not self._ruled_out:
            return np.empty((0, self._target.dim))
        free = np.concatenate(self._ruled_out)
        return self._target.constrained(free) if is_transformed(self._target, self._sampler) else free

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
        if not (is_clear := np.isnan(self._chain.ruled_out[0])).all():
            self._ruled_out.append(
                self._by_chain(self._chain.ruled_out)[~is_clear.ravel()[: self._count]][:_REMEMBERED_CHAINS]
            )
            self._chain.ruled_out[0] = np.nan

    def checkpoint(self) -> Callable[[], None]:
        """A function that puts compiled chains back as they are now, to take the same steps again."""
        arrays = [(each, each.copy()) for each in (self._job.state, self._job.streams)]
        states = [each.bit_generator.state for each in self._generators]

        def rewind() -> None:
            for array, saved in arrays:
                array[:] = saved
            for generator, saved in zip(self._generators, states):
                generator.bit_generator.state = saved

        return rewind

    def _recording(self, steps: int, trace: Trace) -> Job:
        # Compiled code would write past the end without complaint.
        rows, statistics = (self._count, trace.draws.shape[1]), trace.stats.shape[-1]
        columns = self._target.dim * (2 if trace.internal and isinstance(self._sampler, HMC) else 1)
        fits = trace.draws.shape == (*rows, columns) and trace.stats.shape[:2] == rows
        if (
            not fits
            or statistics not in (0, len(self._sampler.statistics))
            or (trace.steps + steps) // trace.thin > rows[1]
        ):
            raise ValueError(f"a trace of shape {trace.draws.shape} has no room for {steps} more steps")
        return self._job._replace(
            draws=trace.draws.reshape(self._count, -1, copy=False),
            stats=trace.stats.reshape(self._count, rows[1] * statistics, copy=False),
            columns=columns,
            statistics=statistics,
            recorded=trace.recorded,
            schedule=chain.Schedule(steps, trace.steps_to_next_draw, trace.thin, columns * trace.internal),
        )

    def set_strides(self, strides: np.ndarray) -> None:
        self._chain.totals[state.STRIDE] = by_lane(strides, self._runner.width)[:, 0]

    def relocate(self, chains: np.ndarray, sources: np.ndarray) -> None:
        width, fields = self._runner.width, self._chain
        for part in (fields.position, fields.gradient, fields.point, fields.totals[: state.STRIDE]):
            part[:, chains // width, chains % width] = part[:, sources // width, sources % width]

    def levels_at(self, free: np.ndarray) -> np.ndarray:
        job = job_at(self._runner, self._target, self._sampler, free)
        (totals,) = KernelChains(self._runner, self._target, self._sampler, job, 1).fields("totals")
        return totals[:, state.LOG_DENSITY]

    def check(self, acceptable: np.ndarray) -> None:
        if not acceptable.all():
            first = int(np.argmin(acceptable))
            point, value = self.positions[first], self.log_densities[first]
            with np.errstate(all="ignore"):
                original = original_density(self._target)(point)
            if np.isfinite(original):
                raise mismatch(
                    "log_density", "compiled" if self._runner.is_compiled else "faster", point, original, value
                )
            check_start(point, value)

    def _run(self, job: Job) -> None:
        evaluations = max(1, job.schedule.steps * self._sampler.evaluations(self._target))
        # The draws do not depend on this choice.
        threads = self._threads if evaluations * self._seconds_per_evaluation > _WORTH_WAKING_THREADS else 1
        began = time.perf_counter()
        try:
            self._runner.run(job, threads)
        except Exception as error:
            self._blame(error)
        measured = (time.perf_counter() - began) * threads / evaluations
        # The least, since a short job's time is mostly overhead.
        self._seconds_per_evaluation = min(self._seconds_per_evaluation or measured, measured)

    def _blame(self, error: Exception) -> None:
        """Compiled code raises with no line, so ask the original about the points that were being tried."""
        if isinstance(error, Mismatch):
            raise error
        functions = user_functions(self._target, self._sampler)
        originals: list[Callable[[np.ndarray], Any]] = [original_density(self._target)]
        originals += [original_gradient(self._target)] if functions.gradient is not None else []
        if isinstance(self._sampler, MetropolisHastings) and (proposal := self._sampler.proposal):
            originals += [lambda x: call_user("the proposal", proposal.draw, x, np.random.default_rng(0))]
        with np.errstate(all="ignore"):
            for point in self.positions:
                for original in originals:
                    original(point)
        if self._runner.is_compiled:
            raise Mismatch(f"compiled code raised {describe(error)}, where the original does not") from error
        raise ValueError(f"sampling stopped: {describe(error)}") from error
