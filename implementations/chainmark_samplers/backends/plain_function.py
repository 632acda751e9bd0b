"""A user's sampler, written as a plain function, behind the protocol."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..compiler.user_code.messages import describe
from ..errors import DroppedDraws, Mismatch, Unsupported
from ..model.checks.agreement import check_of
from ..model.checks.audit import Audited
from ..model.density import Density, PointDensity
from ..model.target import Target
from ..protocol import Trace
from ..samplers.contract import Sampler

_TRIAL_DRAWS, _REMEMBERED = 20, 64


# The fastest first.
_FORMS: dict[str, Callable[[Density], PointDensity]] = {
    "compiled": Density.compiled_at_a_point,
    "numpy": Density.interpreted_at_a_point,
    "original": lambda density: density.interpreted_at_a_point(lambda _: None),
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

    def forms(self) -> dict[str, _OnForm]:
        """With each form of the density, the fastest first, by what a note calls it."""
        return {f"the {form} log_density": _OnForm(self, form) for form in _FORMS}

    def prepare(self, target: Target, sampler: Sampler, *, chains: int, threads: int) -> _PreparedFunction:
        *faster, original = self.forms().values()
        for each in faster:
            with suppress(Unsupported):
                return each.prepare(target, sampler, chains=chains, threads=threads)
        return original.prepare(target, sampler, chains=chains, threads=threads)


class _OnForm:
    def __init__(self, sampler: FunctionSampler, form: str) -> None:
        self._sampler, self._form, self.name = sampler, form, sampler.name

    def prepare(self, target: Target, sampler: Sampler, *, chains: int, threads: int) -> _PreparedFunction:
        forms = Density(target)
        examination, density, audited = forms.examine(), _FORMS[self._form](forms), None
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
    density: PointDensity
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
            call = f"{user.name}(log_density, start, draws, rng)"
            raise ValueError(f"{call} failed with draws={steps}. {describe(error)}") from error
        if draws.ndim == 1 and (dim == 1 or not draws.size):
            draws = draws.reshape(-1, dim)
        if draws.shape == (steps, dim):
            return draws
        problem = f"{user.name} was asked for shape ({steps}, {dim}), but returned {draws.shape}"
        if draws.shape[1:] == (dim,) and len(draws) < steps and np.diff(draws, axis=0).any(axis=1).all():
            raise DroppedDraws(f"{problem}, with no repeats: a rejected step must record the old point again")
        raise ValueError(f"{problem}; it must give one row a step, without the start")
