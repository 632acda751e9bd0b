"""Stand-ins for `scipy.stats` distributions in interpreted code."""

from __future__ import annotations

import inspect
from collections import namedtuple
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from ..user_code.references import scipy_family
from . import formulas

Formula = Callable[..., Any]
FORMULAS: dict[str, Formula] = {each.__name__: each for each in formulas.CONTINUOUS + formulas.DISCRETE}


def method_names(formula: Formula) -> tuple[str, str]:
    """SciPy's names for the log density and the density."""
    return ("logpmf", "pmf") if formula in formulas.DISCRETE else ("logpdf", "pdf")


@cache
def arguments_of(formula: Formula, skip: int = 0) -> Any:
    """A named tuple whose constructor binds keywords and defaults as the formula does."""
    names = list(inspect.signature(formula).parameters)[skip:]
    return namedtuple(formula.__name__, names, defaults=formula.__defaults__)


def _number(value: Any) -> Any:
    # NumPy's own floats divide by zero without raising.
    return np.float64(value) if isinstance(value, float | int) else np.asarray(value, np.float64)


class Family:
    """Has the densities of one distribution, and leaves its other methods to SciPy."""

    def __init__(self, original: Any, formula: Formula, evaluate: Formula) -> None:
        self.original, self.evaluate = original, evaluate
        self.names = method_names(formula)
        self._arguments, self._parameters = arguments_of(formula), arguments_of(formula, 1)
        vars(self).update(zip(self.names, (self.log_density, self.density)))

    def log_density(self, *args: Any, **keywords: Any) -> Any:
        return self.evaluate(*map(_number, self._arguments(*args, **keywords)))

    def density(self, *args: Any, **keywords: Any) -> Any:
        return np.exp(self.log_density(*args, **keywords))

    def freeze(self, *args: Any, **keywords: Any) -> Frozen:
        return Frozen(self, self._parameters(*args, **keywords))

    __call__ = freeze

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)


class Frozen:
    def __init__(self, family: Family, parameters: tuple[Any, ...]) -> None:
        self._family, self._parameters = family, parameters

    def __getattr__(self, name: str) -> Any:
        family = object.__getattribute__(self, "_family")
        if name in family.names:
            return partial(self._evaluate, getattr(family, name))
        return getattr(family.original(*self._parameters), name)

    def _evaluate(self, method: Formula, *args: Any, **keywords: Any) -> Any:
        return method(*args, *keywords.values(), *self._parameters)


def stand_ins(build: Callable[[Formula], Formula]) -> Callable[[Any], Family | None]:
    """Replace each distribution that has a formula by a family that evaluates `build(formula)`."""

    def stand_in(value: Any) -> Family | None:
        formula = FORMULAS.get(scipy_family(value) or "")
        return None if formula is None else Family(value, formula, build(formula))

    return stand_in


PLAIN_FORMULAS = stand_ins(lambda formula: formula)
