"""`njit`: the densities and the loop compiled, one chain after another."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from ..compiler.front_end.shared_arrays import borrowed
from ..compiler.lanes.generators import generator_at
from ..compiler.primitives import merged, part
from ..model.target import Target
from ..samplers.contract import Sampler
from .shared import jobs
from .shared.compiled import CompiledRunner, cached
from .shared.jobs import Job
from .shared.program import Backend
from .shared.threads import share_out


@merged
def _rest_of_row(array: Any, row: int, start: int) -> Any:
    """Compiled, `part` reads any contiguous array as flat."""
    return part(array, row * array.shape[1] + start, array.shape[1] - start)


def _chain_range_loop(run_chain: Callable[..., None]) -> Any:
    def run_range(whole: Job, first: int, stop: int) -> None:
        job = borrowed(whole)
        for chain in range(first, stop):
            run_chain(
                _rest_of_row(job.state, chain, 0),
                generator_at(job.streams, chain),
                _rest_of_row(job.draws, chain, job.recorded * job.columns),
                _rest_of_row(job.stats, chain, job.recorded * job.statistics),
                job.schedule,
                job.settings,
                job.context,
            )

    return run_range


class Runner(CompiledRunner):
    def __init__(self, target: Target, sampler: Sampler) -> None:
        super().__init__(target, sampler)
        self.compile(
            _chain_range_loop(jobs.run_chain(self.functions, target, sampler)), self.example(target, sampler), 0, 0
        )

    def run(self, job: Job, threads: int) -> None:
        share_out(partial(self.entry, job), len(job.state), threads)


# Whatever it can run, `simd` can too.
IMPLEMENTATION = Backend(
    "njit", lambda target, sampler, *_: cached(Runner, target, sampler), compiled=True, is_automatic=False
)
