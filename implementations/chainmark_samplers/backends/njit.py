"""`njit`: the densities and the loop compiled, one chain after another."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from ..compiling.generators import generator_at
from ..compiling.passing import borrowed
from ..compiling.pipeline import compile_entry
from ..compiling.primitives import compile_kernel
from ..kernels.primitives import merged, part
from ..samplers import Sampler
from ..target import Target
from .compiled import CompiledRunner, cached
from .jobs import Job, chain_loop
from .program import Backend
from .threads import share_out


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

    return compile_kernel(run_range).py_func


class Runner(CompiledRunner):
    def __init__(self, target: Target, sampler: Sampler) -> None:
        super().__init__(target, sampler)
        self.entry = compile_entry(_chain_range_loop(chain_loop(self.functions, target, sampler)))
        self.compile(self.example(target, sampler), 0, 0)

    def run(self, job: Job, threads: int) -> None:
        share_out(partial(self.entry, job), len(job.state), threads)


IMPLEMENTATION = Backend("njit", lambda target, sampler, *_: cached(Runner, target, sampler), compiled=True)
