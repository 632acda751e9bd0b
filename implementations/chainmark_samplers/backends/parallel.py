"""`parallel`: as `njit`, with the chains spread over threads by `prange`."""

from __future__ import annotations

import threading
from typing import Any

import numba

from ..compiling.passing import address_of, reader
from ..compiling.pipeline import compile_callback, compile_entry
from ..kernels.state import FAILED
from ..samplers import Sampler
from ..target import Target
from .compiled import CompiledRunner, cached
from .jobs import Job, chain_loop
from .njit import one_chain
from .program import Backend

# Numba's fallback threading layer aborts the process if two threads enter it at once.
_ONE_AT_A_TIME = threading.Lock()


class _Runner(CompiledRunner):
    def __init__(self, target: Target, sampler: Sampler) -> None:
        super().__init__(target, sampler)
        run_one = one_chain(chain_loop(self.functions, target, sampler))

        example = self.example(target, sampler)
        job_at = reader(numba.typeof(example))

        def run_guarded(address: Any, chain: int) -> None:
            job = job_at(address)
            try:
                run_one(job, chain)
            except Exception:  # It would be lost on the way out of `prange`.
                job.state[chain, FAILED, 0] = 1.0

        # Behind a pointer it compiles once, where `prange` would compile it twice more. Nor could the
        # loop's body capture the job's nested tuples.
        with self.explaining_failure():
            self._callback = compile_callback(run_guarded, numba.void(numba.types.voidptr, numba.intp))
        run_through_pointer = self._callback.ctypes

        def run_all(job: Job) -> None:
            address = address_of(job)
            for chain in numba.prange(len(job.state)):
                run_through_pointer(address, chain)

        self.entry = compile_entry(run_all, parallel=True)
        self.compile(example)

    def threads(self, chains: int, available: int) -> int:
        return min(chains, available, numba.config.NUMBA_NUM_THREADS)

    def run(self, job: Job, threads: int) -> None:
        with _ONE_AT_A_TIME:
            before = numba.get_num_threads()
            numba.set_num_threads(threads)
            try:
                self.entry(job)
            finally:
                numba.set_num_threads(before)
        if job.state[:, FAILED].any():
            raise RuntimeError("a compiled function raised an exception")


IMPLEMENTATION = Backend("parallel", lambda target, sampler, *_: cached(_Runner, target, sampler))
