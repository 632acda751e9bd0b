"""The protocol's `Chains`, over any runner."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from ...compiler.user_code.messages import describe
from ...errors import Mismatch
from ...model import originals, validation
from ...model.checks.agreement import mismatch
from ...model.checks.density import check_start
from ...model.target import Target
from ...protocol import Trace
from ...samplers.chain_loop import Schedule
from ...samplers.chain_state import ACCEPTED, LOG_DENSITY, NANS, STRIDE, USER_LOG_DENSITY
from ...samplers.contract import Sampler
from .jobs import Job, Runner, by_lane, job_at, kernel_settings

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
        self._chain = sampler.layout.unpack(self._job.state.swapaxes(0, 1), self._target.dim)
        self._seconds_per_evaluation = 0.0
        self._run(self._job)

    def _by_chain(self, part: np.ndarray) -> np.ndarray:
        return part.reshape(len(part), -1).T[: self._count].copy()

    @property
    def positions(self) -> np.ndarray:
        return self._by_chain(self._chain.point)

    @property
    def log_densities(self) -> np.ndarray:
        return self._chain.totals[USER_LOG_DENSITY].flatten()[: self._count]

    def value(self, name: str) -> np.ndarray:
        """A vector of the state, or a number from the latest step, with one row a chain."""
        layout, chain = self._sampler.layout, self._chain
        if name in layout.latest:
            return self._by_chain(chain.latest)[:, layout.latest.index(name)]
        return self._by_chain(getattr(chain.own if name in layout.vectors._fields else chain, name))

    @property
    def ruled_out(self) -> np.ndarray:
        """Some proposals that were rejected as NaN or for zero density, on the user's scale. The latest come last."""
        if not self._ruled_out:
            return np.empty((0, self._target.dim))
        free = np.concatenate(self._ruled_out)
        return self._target.constrained(free) if self._sampler.is_transformed(self._target) else free

    @property
    def totals(self) -> dict[str, np.ndarray]:
        totals = self._by_chain(self._chain.totals)
        return {
            "accepted": totals[:, ACCEPTED],
            "nans": totals[:, NANS],
            **{
                name: each.ravel()[: self._count].copy()
                for name, each in zip(self._sampler.layout.counts, self._chain.counts)
            },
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
            self._run(self._job._replace(schedule=Schedule(steps, steps + 1, 1)))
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
        columns = self._target.dim * (1 + trace.internal * len(self._sampler.layout.carried))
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
            schedule=Schedule(steps, trace.steps_to_next_draw, trace.thin, trace.internal),
        )

    def set_strides(self, strides: np.ndarray) -> None:
        self._chain.totals[STRIDE] = by_lane(strides, self._runner.width)[:, 0]

    def relocate(self, chains: np.ndarray, sources: np.ndarray) -> None:
        width, fields = self._runner.width, self._chain
        for part in (fields.carried, fields.point, fields.totals[:STRIDE]):
            part[:, chains // width, chains % width] = part[:, sources // width, sources % width]

    def levels_at(self, free: np.ndarray) -> np.ndarray:
        job = job_at(self._runner, self._target, self._sampler, free)
        return KernelChains(self._runner, self._target, self._sampler, job, 1).value("totals")[:, LOG_DENSITY]

    def check(self, acceptable: np.ndarray) -> None:
        if not acceptable.all():
            first = int(np.argmin(acceptable))
            point, value = self.positions[first], self.log_densities[first]
            with np.errstate(all="ignore"):
                original = originals.density(self._target)(point)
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
        with np.errstate(all="ignore"):
            for point in self.positions:
                self._sampler.density(self._target).try_originals(point)
        if self._runner.is_compiled:
            raise Mismatch(f"compiled code raised {describe(error)}, where the original does not") from error
        raise ValueError(f"sampling stopped: {describe(error)}") from error
