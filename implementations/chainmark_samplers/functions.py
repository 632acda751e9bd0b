"""A user's sampler, written as a plain function, behind the protocol."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .checks.density import forgiving_density
from .checks.examination import examine
from .distributions.families import stand_ins
from .errors import DroppedDraws, Unsupported, describe
from .kernels.primitives import as_scalar, as_vector, merged
from .memo import Memo
from .protocol import Trace
from .rebinding.copies import Rebinder
from .rebinding.references import fingerprint
from .samplers import Metropolis, Sampler
from .target import Target

_TRIAL_DRAWS = 20
_DENSITIES: Memo[tuple[Any, np.ndarray]] = Memo()


def _bind(function: Any, data: Any, low: np.ndarray, high: np.ndarray, count: Callable[[], None]) -> Any:
    @merged
    def log_density(x: Any) -> Any:
        count()
        values = as_vector(x)
        if len(values) != len(low):
            raise ValueError("log_density was given a point of the wrong length")
        point = np.empty(len(low))
        for i in range(len(low)):
            point[i] = values[i]
            if point[i] < low[i] or point[i] > high[i]:
                return -np.inf
        return as_scalar(function(point, *data))

    return log_density


def _compiled_density(target: Target) -> tuple[Any, np.ndarray]:
    from .compiling.copies import user_rebinder
    from .compiling.passing import incrementer
    from .compiling.pipeline import UserCompiler, compile_entry, compiling
    from .compiling.primitives import compile_kernel
    from .compiling.records import compiled_data

    compiler, calls = UserCompiler(None), np.zeros(1, np.int64)
    try:
        function, data = user_rebinder(compiler).copy(target.log_density), compiled_data(target.arguments())
        density = compile_entry(
            compile_kernel(_bind(function, data, target.low, target.high, incrementer(calls))).py_func
        )
        with compiling():
            density.compile("(float64[::1],)")
    except Exception as error:
        raise Unsupported(compiler.failures[0] if compiler.failures else type(error).__name__) from error
    return density, calls


def _interpreted_density(target: Target) -> tuple[Any, np.ndarray]:
    calls = np.zeros(1, np.int64)

    def count() -> None:
        calls[0] += 1

    function = forgiving_density(Rebinder(stand_ins(lambda formula: formula)).copy(target.log_density))
    return _bind(function, target.arguments(), target.low, target.high, count), calls


class FunctionSampler:
    """`function(log_density, start, draws, rng)` returns (draws, dim), without the start.

    `log_density(x)` has the data bound, is -inf outside the bounds, and is compiled where possible, so
    that it is cheap and can be called from `@njit`. Say `adaptive` if the function tunes itself.
    """

    def __init__(self, function: Callable[..., Any], *, adaptive: bool = False) -> None:
        if not callable(function):
            raise ValueError(f"implementation must be a name, an Implementation or a function, not {function!r}")
        self.function, self.adaptive = function, adaptive
        self.name = getattr(function, "__name__", type(function).__name__)

    def prepare(self, target: Target, sampler: Sampler, *, chains: int, threads: int) -> _PreparedFunction:
        examination = examine(target, Metropolis())
        key, notes = fingerprint([target.log_density, target.data, target.low, target.high]), []
        try:
            density, calls = _DENSITIES.get(key, lambda: _compiled_density(target))
        except Unsupported as reason:
            density, calls = _interpreted_density(target)
            notes.append(f"log_density is interpreted, because Numba cannot compile {reason}")
        with np.errstate(all="ignore"):
            examination.compare(self.name, np.array([density(point) for point in examination.points]))
        prepared = _PreparedFunction(self, density, calls, notes, self.adaptive)
        # The function may be compiled too, and that belongs here rather than in a timed run.
        prepared.start(target.init[None], np.random.default_rng(0)).advance(_TRIAL_DRAWS, sampler)
        return prepared


@dataclass(frozen=True)
class _PreparedFunction:
    sampler: FunctionSampler
    density: Any
    calls: np.ndarray
    notes: Sequence[str]
    adaptive: bool
    statistics: Sequence[str] = ()
    threads: int = 1
    single_block: bool = True

    def start(self, points: np.ndarray, rng: np.random.Generator) -> _FunctionChains:
        return _FunctionChains(self, points, rng)


class _FunctionChains:
    def __init__(self, prepared: _PreparedFunction, points: np.ndarray, rng: np.random.Generator) -> None:
        self._prepared, self.positions = prepared, np.array(points, np.float64)
        seeds = rng.integers(2**64, size=(len(points), 4), dtype=np.uint64)
        self._generators = [np.random.default_rng(seed) for seed in seeds]
        self._evaluations = np.zeros(len(points))

    @property
    def totals(self) -> dict[str, np.ndarray]:
        return {"evaluations": self._evaluations.copy()}

    def advance(self, steps: int, sampler: Sampler, trace: Trace | None = None) -> None:
        calls = self._prepared.calls
        with np.errstate(all="ignore"):
            for chain in range(len(self.positions) if steps else 0):
                before = calls[0]
                draws = self._call(chain, steps)
                self._evaluations[chain] += calls[0] - before
                self.positions[chain] = draws[-1]
                if trace is not None:
                    trace.write(chain, draws)
        if trace is not None:
            trace.steps += steps

    def _call(self, chain: int, steps: int) -> np.ndarray:
        user, dim = self._prepared.sampler, self.positions.shape[1]
        try:
            returned = user.function(
                self._prepared.density, self.positions[chain].copy(), steps, self._generators[chain]
            )
            draws = np.asarray(returned, np.float64)
        except Exception as error:
            raise ValueError(f"{user.name}(log_density, start, draws, rng) failed. {describe(error)}") from error
        if draws.ndim == 1 and (dim == 1 or not draws.size):
            draws = draws.reshape(-1, dim)
        if draws.shape == (steps, dim):
            return draws
        problem = f"{user.name} was asked for shape ({steps}, {dim}), but returned {draws.shape}"
        if draws.shape[1:] == (dim,) and len(draws) < steps and np.diff(draws, axis=0).any(axis=1).all():
            raise DroppedDraws(f"{problem}, with no repeats: a rejected step must record the old point again")
        raise ValueError(f"{problem}; it must give one row a step, without the start")
