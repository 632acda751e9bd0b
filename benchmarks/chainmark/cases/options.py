"""The command-line options that several commands share, and their parsing."""

# Cyclopts reads these annotations and docstrings at run time.
import ast
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from ..workers.process import PATIENCE
from .selection import Selection, checked_sweeps

_Names = Annotated[list[str], Parameter(negative=(), show_default=False)]
_Own = Parameter(group="Your own function", negative=(), allow_leading_hyphen=True)
_Tuning = Parameter(group="Sampler settings")
_Saving = Parameter(group="Output")


def _numbers(option: str, text: str) -> list[float]:
    try:
        return [float(each) for each in text.strip("[]()").split(",")]
    except ValueError:
        raise ValueError(f"{option} must be numbers separated by commas, such as 0,0.5, not {text!r}") from None


def _bounds(text: str) -> list[list[float | None]]:
    try:
        pairs = [each.split(":") for each in text.split(",")]
        return [[float(side) if side.strip() else None for side in (low, high)] for low, high in pairs]
    except ValueError:
        raise ValueError(f"--bounds must be low:high for each dimension, such as 0:,:,0:1, not {text!r}") from None


def _parameter(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        return name.replace("-", "_"), ast.literal_eval(value)
    except (SyntaxError, ValueError):
        raise ValueError(f"--parameter must be NAME=NUMBER, such as n=1000, not {text!r}") from None


def parse_sweeps(texts: Sequence[str]) -> dict[str, list[int]]:
    sweeps = {}
    for text in texts:
        axis, _, values = text.partition("=")
        numbers = _numbers("--sweep", values) if values else []
        sweeps[axis.replace("-", "_")] = [int(each) if each.is_integer() else 0 for each in numbers]
    return checked_sweeps(sweeps)


@Parameter(name="*")
@dataclass
class CaseOptions:
    # What [tool.chainmark] can also set has no default but None or [], so that the gate knows what was given.
    sampler: _Names = field(default_factory=list)
    """metropolis, metropolis-hastings or hmc; for peers also nuts, chees or ensemble. Repeat it for several."""
    implementation: _Names = field(default_factory=list)
    """scipy, numpy, vectorize, njit, parallel, simd, auto, blackjax, nutpie, emcee or file.py:name. Repeat it."""
    draws: int | None = None
    """Draws on each chain."""
    tune: int | None = None
    """Warm-up steps on each chain. A sampler with no settings is tuned, by default for as long as that takes."""
    chains: int | None = None
    """Number of chains. By default 64 for parallel and simd, and otherwise 4."""
    threads: int | None = None
    """Threads for parallel and simd. By default all; in gate, 1."""
    seed: int | None = None
    """Seed of the random numbers. By default 0."""
    parameter: _Names = field(default_factory=list)
    """A parameter of a built-in target, such as n=1000."""
    posteriordb: str | None = None
    """Your clone of posteriordb, for the targets that read it. By default $POSTERIORDB."""
    timeout: float = PATIENCE
    """Seconds without progress after which a case is stopped."""
    scale: Annotated[float | None, _Tuning] = None
    """Scale of the Metropolis or Metropolis-Hastings proposal."""
    step_size: Annotated[float | None, _Tuning] = None
    """HMC's step size."""
    steps: Annotated[int | None, _Tuning] = None
    """HMC's number of leapfrog steps."""
    init: Annotated[str | None, _Own] = None
    """Starting point of a bare log density, such as 0,0."""
    data: Annotated[str | None, _Own] = None
    """Its second argument: a .csv, .tsv, .json, .npy or .npz file."""
    bounds: Annotated[str | None, _Own] = None
    """low:high for each dimension, with an open side left empty, such as 0:,:,0:1."""
    names: Annotated[str | None, _Own] = None
    """A name for each dimension, such as mu,sigma."""
    gradient: Annotated[str | None, _Own] = None
    """Its gradient, as a name in the same file or file.py:name."""
    density: Annotated[bool | None, _Own] = None
    """The function is a plain density, not a logarithm."""
    adaptive: Annotated[bool | None, _Own] = None
    """Your own sampler tunes itself as it runs."""
    out: Annotated[Path | None, _Saving] = None
    """Folder in which results are saved. By default chainmark-results; gate saves only if asked."""
    json: Annotated[Path | None, _Saving] = None
    """Also save the results in this file."""

    def selection(self, targets: tuple[str, ...]) -> Selection:
        if not self.timeout > 0:
            raise ValueError(f"--timeout must be positive, not {self.timeout}")
        own = {
            "init": None if self.init is None else _numbers("--init", self.init),
            "bounds": None if self.bounds is None else _bounds(self.bounds),
            "data": self.data and str(Path(self.data).expanduser().absolute()),
            "names": self.names and [each.strip() for each in self.names.split(",")],
            "gradient": self.gradient,
            "density": self.density,
        }
        shared = ("draws", "tune", "chains", "threads", "scale", "step_size", "steps")
        return Selection(
            targets,
            self.sampler,
            self.implementation,
            **{name: getattr(self, name) for name in shared},
            seed=self.seed or 0,
            adaptive=bool(self.adaptive),
            posteriordb=self.posteriordb and str(Path(self.posteriordb).expanduser().absolute()),
            parameters=dict(map(_parameter, self.parameter)),
            function_options={name: value for name, value in own.items() if value},
        )
