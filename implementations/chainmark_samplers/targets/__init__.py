"""Built-in targets, each with its truth. They are written, and compiled, as a user's would be."""

from __future__ import annotations

import inspect
from typing import Any

from ..target import Target
from . import textbook

NAMES = ("gaussian-mean", "cauchy", "sine-cauchy", "gamma", "gaussian", "banana")


def _builder(name: str) -> Any:
    if name not in NAMES:
        raise ValueError(f"unknown target {name!r}; the built-in ones are {', '.join(NAMES)}")
    return getattr(textbook, name.replace("-", "_"))


def get(name: str, **parameters: Any) -> Target:
    builder = _builder(name)
    known = inspect.signature(builder).parameters
    if unknown := sorted(parameters.keys() - known.keys()):
        raise ValueError(f"{name} has no parameter {unknown[0]!r}; it has {', '.join(known) or 'none'}")
    return builder(**parameters)


def describe(name: str) -> str:
    builder = _builder(name)
    defaults = ", ".join(f"{key}={each.default}" for key, each in inspect.signature(builder).parameters.items())
    return builder.__doc__.splitlines()[0] + (f" ({defaults})" if defaults else "")
