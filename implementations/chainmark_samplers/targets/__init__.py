"""Built-in targets, each with its truth. They are written, and compiled, as a user's would be."""

from __future__ import annotations

import inspect
from typing import Any

from ..model.target import Target
from ..sampling import plugins
from . import posteriors, stress, textbook

_MODULES = {
    **dict.fromkeys(("gaussian-mean", "cauchy", "sine-cauchy", "gamma", "gaussian", "banana"), textbook),
    **dict.fromkeys(("eight-schools", "kidiq", "sblrc", "ark", "garch", "gauss-mix"), posteriors),
    **dict.fromkeys(("logistic", "ill-conditioned", "funnel"), stress),
}
NAMES = tuple(_MODULES)


def _builder(name: str) -> Any:
    if name not in NAMES:
        raise ValueError(f"unknown target {name!r}; the built-in ones are {', '.join(NAMES)}")
    return getattr(_MODULES[name], name.replace("-", "_"))


def get(name: str, **parameters: Any) -> Target:
    registered = None if name in NAMES else plugins.load("targets", name)
    builder = (lambda: registered) if isinstance(registered, Target) else registered or _builder(name)
    known = inspect.signature(builder).parameters
    if unknown := sorted(parameters.keys() - known.keys()):
        raise ValueError(f"{name} has no parameter {unknown[0]!r}; it has {', '.join(known) or 'none'}")
    return builder(**parameters)


def describe(name: str) -> str:
    builder = _builder(name)
    parameters = inspect.signature(builder).parameters.values()
    defaults = ", ".join(f"{each.name}={each.default}" for each in parameters if each.default is not None)
    return builder.__doc__.splitlines()[0] + (f" ({defaults})" if defaults else "")
