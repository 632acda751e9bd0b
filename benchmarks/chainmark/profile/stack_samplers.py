"""Take samples of running code: of its machine code, of its Python, or of both at the same instants."""

from __future__ import annotations

import bisect
import gc
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core.registry import CPUDispatcher

from . import interrupts, numba_internals, python_stacks
from .machine_code import AddressMap
from .python_stacks import Stack
from .stacks import LENT_DENSITY, Sample, is_lent_density, is_subject


class PythonSampling:
    """Where machine code cannot be sampled. It cannot tell what a call into C was doing."""

    def __init__(self) -> None:
        self._samples: list[Sample] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        python_stacks.on_each_tick(lambda stack: self._samples.append(Sample(stack)))
        with interrupts.ticking():
            yield

    @property
    def count(self) -> int:
        return len(self._samples)

    def samples(self) -> list[Sample]:
        return self._samples


def _has_compiled_functions_of_its_own() -> bool:
    """Whether the user's code has any that Python can call."""
    return any(
        each.signatures and not each.targetoptions.get("no_cpython_wrapper") and is_subject(each.__code__.co_filename)
        for each in gc.get_objects()
        if type(each) is CPUDispatcher
    )


class MachineSampling:
    def __init__(self, *, with_python: bool, lends_density: bool) -> None:
        self._interrupter, self._addresses = interrupts.Interrupter(wakes_python=with_python), AddressMap()
        self._lends_density, self._libraries = lends_density, 0
        #: Each Python stack, after the number of ticks that there had been when it was taken.
        self._python: list[tuple[int, Stack]] = []

    def _learn_new_code(self) -> None:
        with interrupts.paused():
            for library in numba_internals.LIBRARIES[self._libraries :]:
                self._interrupter.unwinder.learn(self._addresses.add(library))
                self._libraries += 1

    @contextmanager
    def running(self) -> Iterator[None]:
        python_stacks.on_each_tick(lambda stack: self._python.append((self.count, stack)))
        self._learn_new_code()
        with numba_internals.after_each_compile(self._learn_new_code), self._interrupter.running():
            yield

    @property
    def count(self) -> int:
        return self._interrupter.count

    def _python_at(self, tick: int) -> Stack:
        index = bisect.bisect(self._python, tick, key=lambda each: each[0])
        return self._python[index][1] if index < len(self._python) else ()

    def samples(self) -> list[Sample]:
        below = [self._addresses.sample(stack) for stack in self._interrupter.stacks()]
        above = [self._python_at(tick) for tick in range(len(below))]
        # Getting from Python into a cheap density costs more than the density does, and is part of its price.
        seen = {python for python, machine in zip(above, below) if any(map(is_lent_density, machine.frames[:1]))}
        is_only_entry = self._lends_density and not _has_compiled_functions_of_its_own()
        return [
            Sample((*python, LENT_DENSITY), compiled=1)
            if python and machine.native == "dispatch" and (is_only_entry or python in seen)
            else machine._replace(frames=python + machine.frames)
            for python, machine in zip(above, below)
        ]
