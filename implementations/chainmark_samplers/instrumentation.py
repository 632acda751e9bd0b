"""What a profiler needs to know of this package, so that it need not know its folders."""

from __future__ import annotations

from enum import Enum, auto
from functools import cache
from pathlib import Path

from .compiler.origins import track as track_origins

__all__ = ["PLAIN_DENSITY", "Part", "Role", "part_of", "role_of", "track_origins"]


class Role(Enum):
    """What the lines of one of this package's files are."""

    #: A built-in target or proposal, written as a user's would be.
    MODEL = auto()
    #: A sampler's steps.
    KERNEL = auto()
    #: An implementation's loop over chains, which pays for whatever no kernel called.
    LOOP = auto()
    #: Anything else. Its time belongs to the line that called it.
    MACHINERY = auto()


class Part(Enum):
    """What all the time below a function is spent on."""

    DENSITY = auto()
    GRADIENT = auto()
    #: The gradient, by finite differences.
    DIFFERENCES = auto()
    LANE_BY_LANE = auto()


_PACKAGE = Path(__file__).parent
# The first that a path starts with.
_ROLES = {
    "samplers/proposals.py": Role.MODEL,
    "targets": Role.MODEL,
    "samplers/tuning": Role.MACHINERY,
    "samplers/contract.py": Role.MACHINERY,
    "samplers/metrics.py": Role.MACHINERY,
    "samplers": Role.KERNEL,
    "model/kernel_forms.py": Role.KERNEL,
    "model/bounds.py": Role.KERNEL,
    "compiler/assignment.py": Role.KERNEL,
    "backends/plain_function.py": Role.MACHINERY,
    "backends": Role.LOOP,
}
#: The file and the name of the `log_density` that a plain sampler is given.
PLAIN_DENSITY = str(_PACKAGE / "model/density.py"), "log_density"
_MODEL, _FALLBACK = (str(_PACKAGE / name) for name in ("model/kernel_forms.py", "compiler/lanes/fallback.py"))
_PARTS = {
    PLAIN_DENSITY: Part.DENSITY,
    (_MODEL, "log_density"): Part.DENSITY,
    (_MODEL, "exact_gradient"): Part.GRADIENT,
    (_MODEL, "differences"): Part.DIFFERENCES,
}


@cache
def role_of(file: str) -> Role | None:
    """None for a file that is not this package's."""
    if not (path := Path(file)).is_relative_to(_PACKAGE):
        return None
    return next((role for name, role in _ROLES.items() if path.is_relative_to(_PACKAGE / name)), Role.MACHINERY)


def part_of(file: str, function: str) -> Part | None:
    return Part.LANE_BY_LANE if file == _FALLBACK else _PARTS.get((file, function))
