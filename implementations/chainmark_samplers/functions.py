"""A user's sampler, written as a plain function, behind the protocol."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .checks.agreement import check_of
from .checks.audit import Audited
from .checks.density import forgiving_density
from .checks.examination import examine, target_key
from .distributions.families import stand_ins
from .errors import DroppedDraws, Mismatch, Unsupported, describe
from .kernels.primitives import as_scalar, as_vector, merged
from .memo import Memo
from .protocol import Trace
from .rebinding.copies import Rebinder
from .samplers import Metropolis, Sampler
from .target import Target

_TRIAL_DRAWS, _REMEMBERED = 20, 64


class _Density(NamedTuple):
    evaluate: Any
    #: One count, which compiled code adds to as it runs.
    calls: np.ndarray
    #: The latest point inside the bounds that had no density, for the audit.
    ruled_out: np.ndarray


_DENSITIES: Memo[_Density] = Memo()


def _bind(function: Any, data: Any, low: np.ndarray, high: np.ndarray, calls: Any, ruled_out: Any) -> Any:
    @merged
    def log_density(x: Any) -> Any:
        calls()[0] += 1
        values = as_vector(x)
        if len(values) != len(low):
            raise ValueError("log_density was given a point of the wrong length")
        point = np.empty(len(low))
        for i in range(len(low)):
            point[i] = values[i]
            if point[i] < low[i] or point[i] > high[i]:
                return -np.inf
        value = as_scalar(function(point, *data))
        if not value > -np.inf:
            for i in range(len(low)):
                ruled_out()[i] = values[i]
        return value

    return log_density


def _compiled_density(target: Target) -> _Density:
    from .compiling.copies import user_rebinder
    from .compiling.passing import writable_view
    from .compiling.pipeline import UserCompiler, compile_entry, compiling
    from .compiling.primitives import compile_kernel
    from .compiling.records import compiled_data

    compiler, arrays = UserCompiler(None), (np.zeros(1, np.int64), np.full(target.dim, np.nan))
    try:
        function, data = user_rebinder(compiler).copy(target.log_density), compiled_data(target.arguments())
        bound = _bind(function, data, target.low, target.high, *map(writable_view, arrays))
        density = compile_entry(compile_kernel(bound).py_func)
        with compiling():
            density.compile("(float64[::1],)")
    except Exception as error:
        reason = compiler.failures[0] if compiler.failures else type(error).__name__
        raise Unsupported(f"Numba cannot compile {reason}") from error
    return _Density(density, *arrays)


def _interpreted_density(target: Target, function: Callable[..., Any]) -> _Density:
    calls, ruled_out = np.zeros(1, np.int64), np.full(target.dim, np.nan)
    function, data = forgiving_density(function), target.arguments()
    return _Density(_bind(function, data, target.low, target.high, lambda: calls, lambda: ruled_out), calls, ruled_out)


_FORMS: dict[str, Callable[[Target], _Density]] = {
    "compiled": lambda target: _DENSITIES.get(target_key(target), lambda: _compiled_density(target)),
    "numpy": lambda target: _interpreted_density(
        target, Rebinder(stand_ins(lambda each: each)).copy(target.log_density)
    ),
    "original": lambda target: _interpreted_density(target, target.log_density),
}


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

    def forms(self) -> list[_OnForm]:
        """With each form of the density, the fastest first."""
        return [_OnForm(self, form) for form in _FORMS]

    def prepare(self, target: Target, sampler: Sampler, *, chains: int, threads: int) -> _PreparedFunction:
        *faster, original = self.forms()
        for each in faster:
            with suppress(Unsupported):
                return each.prepare(target, sampler, chains=chains, threads=threads)
        return original.prepare(target, sampler, chains=chains, threads=threads)


class _OnForm:
    def __init__(self, sampler: FunctionSampler, form: str) -> None:
        self._sampler, self._form = sampler, form
        self.name, self.label = sampler.name, f"the {form} log_density"

    def prepare(self, target: Target, sampler: Sampler, *, chains: int, threads: int) -> _PreparedFunction:
        examination, density, audited = examine(target, Metropolis()), _FORMS[self._form](target), None
        if self._form != "original":
            check = check_of(target, self._form, density.evaluate)
            audited = Audited(examination.audit_of(("function", self._form), check), check)
        prepared = _PreparedFunction(self._sampler, density, audited, self._sampler.adaptive)
        # The function may be compiled too, and that belongs here rather than in a timed run.
        prepared.start(target.init[None], np.random.default_rng(0)).advance(_TRIAL_DRAWS, sampler)
        return prepared


@dataclass(frozen=True)
class _PreparedFunction:
    sampler: FunctionSampler
    density: _Density
    _audited: Audited | None
    adaptive: bool
    notes: Sequence[str] = ()
    statistics: Sequence[str] = ()
    threads: int = 1
    single_block: bool = True

    @property
    def calls(self) -> np.ndarray:
        return self.density.calls

    def audited(self, sampler: Sampler) -> Audited | None:
        return self._audited

    def start(self, points: np.ndarray, rng: np.random.Generator) -> _FunctionChains:
        return _FunctionChains(self, points, rng)


class _FunctionChains:
    def __init__(self, prepared: _PreparedFunction, points: np.ndarray, rng: np.random.Generator) -> None:
        self._prepared, self.positions = prepared, np.array(points, np.float64)
        seeds = rng.integers(2**64, size=(len(points), 4), dtype=np.uint64)
        self._generators = [np.random.default_rng(seed) for seed in seeds]
        self._evaluations, self.ruled_out = np.zeros(len(points)), np.empty((0, self.positions.shape[1]))

    @property
    def totals(self) -> dict[str, np.ndarray]:
        return {"evaluations": self._evaluations.copy()}

    def advance(self, steps: int, sampler: Sampler, trace: Trace | None = None) -> None:
        _, calls, ruled_out = self._prepared.density
        with np.errstate(all="ignore"):
            for chain in range(len(self.positions) if steps else 0):
                before, ruled_out[0] = calls[0], np.nan
                draws = self._call(chain, steps)
                self._evaluations[chain] += calls[0] - before
                self.positions[chain] = draws[-1]
                if np.isfinite(ruled_out).all():
                    self.ruled_out = np.vstack([self.ruled_out[-_REMEMBERED:], ruled_out])
                if trace is not None:
                    trace.write(chain, draws)
        if trace is not None:
            trace.steps += steps

    def _call(self, chain: int, steps: int) -> np.ndarray:
        user, dim = self._prepared.sampler, self.positions.shape[1]
        try:
            returned = user.function(
                self._prepared.density.evaluate, self.positions[chain].copy(), steps, self._generators[chain]
            )
            draws = np.asarray(returned, np.float64)
        except Mismatch:
            raise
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
