"""Run the kernel in Python, one chain after another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...compiler.user_code.copies import Rebinder
from ...compiler.user_code.references import mentioned_by
from ...model.density import Density
from ...model.target import Target
from ...samplers.contract import Sampler
from .jobs import Job, run_chain


class InterpretedRunner:
    identity, width, is_compiled = None, 1, False
    notes: Sequence[str] = ()

    def __init__(
        self, target: Target, sampler: Sampler, stand_in: Callable[[Any], Any], wrap_rng: Callable[[Any], Any]
    ) -> None:
        self._stand_in, self._wrap_rng = stand_in, wrap_rng
        self._run_chain = run_chain(sampler.density(target).interpreted(stand_in), target, sampler)

    def data(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return arguments

    def owners(self, density: Density) -> tuple[Any, ...]:
        rebinder = Rebinder(self._stand_in)
        return tuple(rebinder.copy(owner, mentioned_by(function)) for function, owner in density.methods)

    def streams(self, seeds: np.ndarray) -> tuple[Any, Sequence[np.random.Generator]]:
        return [self.generator(seed) for seed in seeds], ()

    def generator(self, seed: np.ndarray) -> Any:
        return self._wrap_rng(np.random.default_rng(seed))

    def no_streams(self, chains: int) -> Any:
        return [None] * chains

    def threads(self, chains: int, available: int) -> int:
        return 1

    def run(self, job: Job, threads: int) -> None:
        draws, stats = (
            job.draws[:, job.recorded * job.columns :],
            job.stats[:, job.recorded * job.statistics :],
        )
        with np.errstate(all="ignore"):
            for each in zip(job.state[:, :, 0], job.streams, draws, stats):
                self._run_chain(*each, job.schedule, job.settings, job.context)


def interpreted(
    stand_in: Callable[[Any], Any], wrap_rng: Callable[[Any], Any] = lambda rng: rng
) -> Callable[..., InterpretedRunner]:
    return lambda target, sampler, *_: InterpretedRunner(target, sampler, stand_in, wrap_rng)
