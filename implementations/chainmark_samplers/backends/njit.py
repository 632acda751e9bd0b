"""`njit`: the densities and the loop compiled, one chain after another."""

from __future__ import annotations

from collections.abc import Callable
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


@merged
def _rest_of_row(array: Any, row: int, start: int) -> Any:
    """Compiled, `part` reads any contiguous array as flat."""
    return part(array, row * array.shape[1] + start, array.shape[1] - start)


def one_chain(run_chain: Callable[..., None]) -> Any:
    @merged
    def run_one(job: Job, chain: int) -> None:
        run_chain(
            _rest_of_row(job.state, chain, 0),
            generator_at(job.streams, chain),
            _rest_of_row(job.draws, chain, job.recorded * job.columns),
            _rest_of_row(job.stats, chain, job.recorded * job.statistics),
            job.schedule,
            job.settings,
            job.context,
        )

    return compile_kernel(run_one)


class _Runner(CompiledRunner):
    def __init__(self, target: Target, sampler: Sampler) -> None:
        super().__init__(target, sampler)
        run_one = one_chain(chain_loop(self.functions, target, sampler))

        def run_all(job: Job) -> None:
            lent = borrowed(job)
            for chain in range(len(lent.state)):
                run_one(lent, chain)

        self.entry = compile_entry(run_all)
        self.compile(self.example(target, sampler))


IMPLEMENTATION = Backend("njit", lambda target, sampler, *_: cached(_Runner, target, sampler))
