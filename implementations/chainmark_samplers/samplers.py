"""The three samplers and their settings. A setting that is left out gets a fixed default."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

from . import validation
from .proposals import LogNormalProposal, NormalProposal, Proposal
from .target import Target


@dataclass(frozen=True)
class Metropolis:
    """Random-walk Metropolis. `scale` is the normal step's standard deviation: one, or one a dimension."""

    scale: Any = None
    name: ClassVar[str] = "metropolis"
    statistics: ClassVar[tuple[str, ...]] = ("lp",)

    def __post_init__(self) -> None:
        if self.scale is not None:
            validation.positive("scale", self.scale)

    def resolved(self, target: Target) -> Metropolis:
        return Metropolis(target.dim**-0.5) if self.scale is None else self

    def evaluations(self, target: Target) -> int:
        """Of the density or its gradient, in one step."""
        return 1


@dataclass(frozen=True)
class MetropolisHastings:
    """The default proposal is log-normal where all bounds are positive, and normal elsewhere."""

    proposal: Proposal | None = None
    name: ClassVar[str] = "metropolis-hastings"
    statistics: ClassVar[tuple[str, ...]] = ("lp",)

    def __post_init__(self) -> None:
        methods = (getattr(self.proposal, name, None) for name in ("draw", "log_density"))
        if self.proposal is not None and (isinstance(self.proposal, type) or not all(map(callable, methods))):
            raise ValueError(
                f"proposal must be an object with draw(x, rng) and log_density(new, old), not {self.proposal!r}"
            )

    def resolved(self, target: Target) -> MetropolisHastings:
        if self.proposal is not None:
            return self
        kind = LogNormalProposal if (target.low >= 0).all() else NormalProposal
        return MetropolisHastings(kind(target.dim**-0.5))

    def evaluations(self, target: Target) -> int:
        return 1


@dataclass(frozen=True)
class HMC:
    """Hamiltonian Monte Carlo, with `steps` leapfrog steps of `step_size` and a unit metric."""

    step_size: float | None = None
    steps: int | None = None
    name: ClassVar[str] = "hmc"
    statistics: ClassVar[tuple[str, ...]] = ("lp", "acceptance_rate", "energy", "diverging")

    def __post_init__(self) -> None:
        if self.step_size is not None and validation.positive("step_size", self.step_size).size > 1:
            raise ValueError(f"step_size must be one number, not {self.step_size!r}")
        if self.steps is not None:
            validation.whole_number("steps", self.steps)

    def resolved(self, target: Target) -> HMC:
        if self.step_size is not None and self.steps is not None:
            return self
        return HMC(self.step_size or 0.1, self.steps or 16)

    def evaluations(self, target: Target) -> int:
        assert self.steps is not None
        return 1 + self.steps * (1 if target.gradient is not None else target.dim + 1)


Sampler = Metropolis | MetropolisHastings | HMC
SAMPLERS: dict[str, type[Sampler]] = {kind.name: kind for kind in (Metropolis, MetropolisHastings, HMC)}
