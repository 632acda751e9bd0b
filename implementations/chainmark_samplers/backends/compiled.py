"""What the compiled implementations share: the user's functions in compiled form, and the cache of runners."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from numba import typeof

from ..compiling import generators
from ..compiling.copies import user_rebinder
from ..compiling.pipeline import UserCompiler, compiling, summarise
from ..compiling.records import compiled_data, record
from ..errors import Unsupported
from ..kernels import metropolis_hastings, model
from ..memo import Memo
from ..rebinding.fingerprints import fingerprint
from ..rebinding.references import attributes_of, is_jitted, mentioned_by
from ..samplers import MetropolisHastings, Sampler
from ..target import Target
from .jobs import Job, idle_job, is_transformed, proposal_methods, user_functions

_R = TypeVar("_R", bound="CompiledRunner")


def _proposal_attributes(sampler: Sampler) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """For each method, the numbers that it reads from `self`, and everything else that it reads there.

    The numbers are passed at run time, so that a new scale needs no new compile.
    """
    split = []
    for function, owner in proposal_methods(sampler) if isinstance(sampler, MetropolisHastings) else []:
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
        self.compiler = UserCompiler(None)
        self._rebinder = user_rebinder(self.compiler)
        self.functions: model.Functions = self._rebinder.copy(user_functions(target, sampler))
        self._constants = [
            {name: self._rebinder.copy(value, mentioned_by(function)) for name, value in others.items()}
            for function, (_, others) in zip(user_functions(target, sampler)[2:], _proposal_attributes(sampler))
        ]

    @property
    def identity(self) -> Hashable:
        return self

    def data(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return compiled_data(arguments)

    def proposal_settings(self, sampler: MetropolisHastings) -> metropolis_hastings.Settings:
        parts = zip(_proposal_attributes(sampler), self._constants)
        return metropolis_hastings.Settings(*(record(numbers | constants) for (numbers, _), constants in parts))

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

    def compile(self, *example: Any) -> None:
        with self.explaining_failure():
            self.entry.compile(tuple(map(typeof, example)))
        self.entry.disable_compile()

    @contextmanager
    def explaining_failure(self) -> Iterator[None]:
        try:
            yield
        # Numba raises many kinds of error for code that it cannot handle, not all of them its own.
        except Exception as error:
            reason = self.compiler.failures[0] if self.compiler.failures else self._no_line(error)
            raise Unsupported(f"Numba cannot compile {reason}") from error

    def _no_line(self, error: Exception) -> str:
        function = self.functions.log_density
        code = function.py_func.__code__ if is_jitted(function) else None
        name = f"{code.co_filename}:{code.co_firstlineno}" if code else repr(function)
        return f"{name}: {summarise(str(error))}"


def _kind_of(data: Any) -> Hashable:
    """As good as `typeof` for what `compiled_data` returns, and much quicker."""
    if isinstance(data, tuple):
        return type(data), *map(_kind_of, data)
    return (data.dtype, data.ndim) if isinstance(data, np.ndarray) else typeof(data)


_RUNNERS: Memo[Any] = Memo()


def cached(build: Callable[..., _R], target: Target, sampler: Sampler, *options: Hashable) -> _R:
    """One runner for each version of the user's code and constants, and each type of data."""
    functions, attributes = user_functions(target, sampler), _proposal_attributes(sampler)
    constants = [fingerprint(others, mentioned_by(each)) for each, (_, others) in zip(functions[2:], attributes)]
    try:
        kinds = _kind_of((compiled_data(target.arguments()), *(record(numbers) for numbers, _ in attributes)))
    except Exception as error:
        raise Unsupported(f"Numba cannot take this data: {summarise(str(error))}") from error
    shape = sampler.name, is_transformed(target, sampler), target.dim == 1
    key = build, options, shape, fingerprint(functions), *constants, kinds

    return _RUNNERS.get(key, compiling()(lambda: build(target, sampler, *options)))
