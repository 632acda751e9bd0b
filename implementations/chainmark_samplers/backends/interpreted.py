"""Run the kernel in Python, one chain after another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..checks.density import forgiving, forgiving_density, forgiving_gradient
from ..kernels import metropolis_hastings
from ..rebinding.copies import Rebinder
from ..rebinding.references import mentioned_by
from ..samplers import MetropolisHastings, Sampler
from ..target import Target
from .jobs import Job, chain_loop, proposal_methods, user_functions
from .program import Backend


class InterpretedRunner:
    identity, width, is_compiled = None, 1, False
    notes: Sequence[str] = ()

    def __init__(
        self, target: Target, sampler: Sampler, stand_in: Callable[[Any], Any], wrap_rng: Callable[[Any], Any]
    ) -> None:
        self._stand_in, self._wrap_rng = stand_in, wrap_rng
        functions = Rebinder(stand_in).copy(user_functions(target, sampler))
        functions = functions._replace(
            log_density=forgiving_density(functions.log_density),
            gradient=functions.gradient and forgiving_gradient(functions.gradient),
            proposal_log_density=forgiving(functions.proposal_log_density, lambda _: np.nan),
        )
        self._run_chain = chain_loop(functions, target, sampler)

    def data(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return arguments

    def proposal_settings(self, sampler: MetropolisHastings) -> metropolis_hastings.Settings:
        rebinder = Rebinder(self._stand_in)
        owners = (rebinder.copy(owner, mentioned_by(function)) for function, owner in proposal_methods(sampler))
        return metropolis_hastings.Settings(*owners)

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


def backend(name: str, stand_in: Callable[[Any], Any], wrap_rng: Callable[[Any], Any] = lambda rng: rng) -> Backend:
    return Backend(
        name,
        lambda target, sampler, *_: InterpretedRunner(target, sampler, stand_in, wrap_rng),
        same_chains_as=("njit",) if name == "numpy" else ("njit", "numpy"),
    )
