"""What the compiled implementations share: the user's functions in compiled form, and the cache of runners."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
from numba import typeof

from ...compiler.front_end.entries import Compiler
from ...compiler.front_end.pipeline import compiling, summarise
from ...compiler.front_end.records import compiled_data, record
from ...compiler.lanes import generators
from ...compiler.user_code.fingerprints import fingerprint
from ...compiler.user_code.memo import Memo
from ...compiler.user_code.references import attributes_of, mentioned_by
from ...errors import Unsupported
from ...model.density import Density
from ...model.target import Target
from ...samplers.contract import Sampler
from .jobs import Job, idle_job

_R = TypeVar("_R", bound="CompiledRunner")


def _proposal_attributes(density: Density) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """For each method, the numbers that it reads from `self`, and everything else that it reads there.

    The numbers are passed at run time, so that a new scale needs no new compile.
    """
    split = []
    for function, owner in density.methods:
        attributes = {} if owner is None else attributes_of(owner, mentioned_by(function))
        numbers = {
            name: compiled_data(copy.copy(value))
            for name, value in attributes.items()
            if isinstance(value, int | float | np.number | np.ndarray)
        }
        split.append((numbers, {name: value for name, value in attributes.items() if name not in numbers}))
    return split


class CompiledRunner:
    width, is_compiled = 1, True
    notes: Sequence[str] = ()
    entry: Any

    def __init__(self, target: Target, sampler: Sampler) -> None:
        density, self.compiler = sampler.density(target), Compiler()
        self.functions = density.compiled(self.compiler)
        self._constants = [
            {name: self.compiler.copy(value, mentioned_by(function)) for name, value in others.items()}
            for (function, _), (_, others) in zip(density.methods, _proposal_attributes(density))
        ]

    @property
    def identity(self) -> Hashable:
        return self

    def data(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return compiled_data(arguments)

    def owners(self, density: Density) -> tuple[Any, ...]:
        parts = zip(_proposal_attributes(density), self._constants)
        return tuple(record(numbers | constants) for (numbers, _), constants in parts)

    def streams(self, seeds: np.ndarray) -> tuple[Any, Sequence[np.random.Generator]]:
        each = [np.random.default_rng(seed) for seed in seeds]
        return generators.addresses(each), each

    def generator(self, seed: np.ndarray) -> Any:
        return np.random.default_rng(seed)

    def no_streams(self, chains: int) -> Any:
        return np.empty((chains, generators.ADDRESS_WORDS), np.uint64)

    def threads(self, chains: int, available: int) -> int:
        return 1

    def run(self, job: Job, threads: int) -> None:
        raise NotImplementedError

    def example(self, target: Target, sampler: Sampler) -> Job:
        return idle_job(self, target, sampler, target.init[None])

    def compile(self, loop: Callable[..., None], *example: Any, on_lanes: bool = False) -> None:
        self.entry = self.compiler.entry(loop, *example, on_lanes=on_lanes)
        self.entry.disable_compile()


def _kind_of(data: Any) -> Hashable:
    """As good as `typeof` for what `compiled_data` returns, and much quicker."""
    if isinstance(data, tuple):
        return type(data), *map(_kind_of, data)
    return (data.dtype, data.ndim) if isinstance(data, np.ndarray) else typeof(data)


_RUNNERS: Memo[Any] = Memo()


def cached(build: Callable[..., _R], target: Target, sampler: Sampler, *options: Hashable) -> _R:
    """One runner for each version of the user's code and constants, and each type of data."""
    density = sampler.density(target)
    functions, attributes = density.functions, _proposal_attributes(density)
    constants = [fingerprint(others, mentioned_by(each)) for each, (_, others) in zip(functions[2:], attributes)]
    try:
        kinds = _kind_of((compiled_data(target.arguments()), *(record(numbers) for numbers, _ in attributes)))
    except Exception as error:
        raise Unsupported(f"Numba cannot take this data: {summarise(str(error))}") from error
    shape = type(sampler), sampler.is_transformed(target), target.dim == 1
    key = build, options, shape, fingerprint(functions), *constants, kinds

    return _RUNNERS.get(key, compiling()(lambda: build(target, sampler, *options)))
