"""Options' values: how each kind is read from text, and what it must satisfy. `flag` is as in `--step-size`."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

_USUAL_SWEEPS = {"rows": (10, 100, 1000, 10_000), "chains": (1, 4, 16, 64, 256), "threads": (1, 2, 4, 8)}


def numbers(flag: str, text: str) -> list[float]:
    try:
        return [float(each) for each in text.strip("[]()").split(",")]
    except ValueError:
        raise ValueError(f"{flag} must be numbers separated by commas, such as 0,0.5, not {text!r}") from None


def bounds(flag: str, text: str) -> list[list[float | None]]:
    try:
        pairs = [each.split(":") for each in text.split(",")]
        return [[float(side) if side.strip() else None for side in (low, high)] for low, high in pairs]
    except ValueError:
        raise ValueError(f"{flag} must be low:high for each dimension, such as 0:,:,0:1, not {text!r}") from None


def words(flag: str, text: str) -> list[str] | None:
    return [each.strip() for each in text.split(",")] if text else None


def path(flag: str, text: str) -> str | None:
    return str(Path(text).expanduser().absolute()) if text else None


def parameters(flag: str, texts: Sequence[str]) -> dict[str, Any]:
    values = {}
    for text in texts:
        name, _, value = text.partition("=")
        try:
            values[name.replace("-", "_")] = ast.literal_eval(value)
        except (SyntaxError, ValueError):
            raise ValueError(f"{flag} must be NAME=NUMBER, such as n=1000, not {text!r}") from None
    return values


def sweeps(flag: str, texts: Sequence[str]) -> dict[str, list[int]]:
    axes = {}
    for text in texts:
        axis, _, values = text.partition("=")
        given = numbers(flag, values) if values else []
        axes[axis.replace("-", "_")] = [int(each) if each.is_integer() else 0 for each in given]
    return axes


def checked_sweeps(axes: Mapping[str, Sequence[int]]) -> dict[str, list[int]]:
    """An axis with no values gets the usual ones."""
    try:
        checked = {axis: list(values or _USUAL_SWEEPS.get(axis, ())) for axis, values in axes.items()}
    except (AttributeError, TypeError):
        raise ValueError(f"sweep must give each axis a list, such as {{'chains': [1, 16]}}, not {axes!r}") from None
    for axis, values in checked.items():
        if not values or not all(isinstance(each, int) and each > 0 for each in values):
            raise ValueError(f"a sweep of {axis!r} needs positive whole numbers, such as {axis}=10,100,1000")
    return {axis: sorted(set(values)) for axis, values in checked.items()}


def whole_from(least: int) -> Callable[[str, Any], None]:
    def check(flag: str, value: Any) -> None:
        if not (isinstance(value, Integral) and int(value) >= least):
            raise ValueError(f"{flag} must be at least {least}, and a whole number, not {value!r}")

    return check


def satisfying(holds: Callable[[Any], bool], wanted: str) -> Callable[[str, Any], None]:
    def check(flag: str, value: Any) -> None:
        if not (isinstance(value, Real) and holds(value)):
            raise ValueError(f"{flag} must be {wanted}, not {value!r}")

    return check


positive = satisfying(lambda value: 0 < value < math.inf, "positive")
