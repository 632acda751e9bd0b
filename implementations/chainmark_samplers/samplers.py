"""The three samplers and their settings. One that is given none is tuned during warm-up."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

from . import validation
from .metrics import Metric
from .proposals import LogNormalProposal, NormalProposal, Proposal
from .target import Target


def _check_metric(metric: Any) -> None:
    if not (metric is None or isinstance(metric, Metric)):
        raise ValueError(f"metric must be a Metric, such as Metric.from_covariance(matrix), not {metric!r}")


@dataclass(frozen=True)
class Metropolis:
    """Random-walk Metropolis. `scale` is the normal step's standard deviation: one, or one a dimension."""

    scale: Any = None
    _: KW_ONLY
    #: The shape of a step, which `scale` multiplies.
    metric: Metric | None = None
    name: ClassVar[str] = "metropolis"
    statistics: ClassVar[tuple[str, ...]] = ("lp",)

    def __post_init__(self) -> None:
        if self.scale is not None:
            validation.positive("scale", self.scale)
        _check_metric(self.metric)

    @property
    def is_tuned_for_you(self) -> bool:
        return self.scale is None and self.metric is None

    def resolved(self, target: Target) -> Metropolis:
        """With fixed defaults for what was left out."""
        return replace(self, scale=target.dim**-0.5) if self.scale is None else self

    def evaluations(self, target: Target) -> int:
        """Of the density or its gradient, in one step."""
        return 1

    def at_usual_cost(self) -> Metropolis:
        return self

    def summary(self) -> dict[str, Any]:
        return {"scale": self.scale, "metric": "dense" if self.metric and self.metric.is_dense else "diagonal"}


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

    @property
    def is_tuned_for_you(self) -> bool:
        return self.proposal is None

    def resolved(self, target: Target) -> MetropolisHastings:
        if self.proposal is not None:
            return self
        kind = LogNormalProposal if (target.low >= 0).all() else NormalProposal
        return MetropolisHastings(kind(target.dim**-0.5))

    def evaluations(self, target: Target) -> int:
        return 1

    def at_usual_cost(self) -> MetropolisHastings:
        return self

    def summary(self) -> dict[str, Any]:
        return {"metric": "diagonal"}


@dataclass(frozen=True)
class HMC:
    """Hamiltonian Monte Carlo, with `steps` leapfrog steps of `step_size`."""

    step_size: float | None = None
    steps: int | None = None
    _: KW_ONLY
    metric: Metric | None = None
    #: Each trajectory's step size, and so its length, is uniform within this share of `step_size`.
    jitter: float = 0.0
    #: The mean acceptance probability that tuning aims for, or exceeds.
    target_accept: float = 0.8
    name: ClassVar[str] = "hmc"
    statistics: ClassVar[tuple[str, ...]] = ("lp", "acceptance_rate", "energy", "diverging")

    def __post_init__(self) -> None:
        if self.step_size is not None and validation.positive("step_size", self.step_size).size > 1:
            raise ValueError(f"step_size must be one number, not {self.step_size!r}")
        if self.steps is not None:
            validation.whole_number("steps", self.steps)
        _check_metric(self.metric)
        if not (isinstance(self.jitter, int | float) and 0 <= self.jitter <= 1):
            raise ValueError(f"jitter must be between 0 and 1, not {self.jitter!r}")
        if not (isinstance(self.target_accept, float) and 0 < self.target_accept < 1):
            raise ValueError(f"target_accept must be above 0 and below 1, not {self.target_accept!r}")

    @property
    def is_tuned_for_you(self) -> bool:
        return self.step_size is None and self.steps is None and self.metric is None and not self.jitter

    def resolved(self, target: Target) -> HMC:
        if self.step_size is not None and self.steps is not None:
            return self
        return replace(self, step_size=self.step_size or 0.1, steps=self.steps or 16)

    def evaluations(self, target: Target) -> int:
        assert self.steps is not None
        return 1 + self.steps * (1 if target.gradient is not None else target.dim + 1)

    def at_usual_cost(self) -> HMC:
        return HMC(1e-6, 3)

    def summary(self) -> dict[str, Any]:
        metric = "dense" if self.metric and self.metric.is_dense else "diagonal"
        return {"step_size": self.step_size, "steps": self.steps, "metric": metric}


Sampler = Metropolis | MetropolisHastings | HMC
SAMPLERS: dict[str, type[Sampler]] = {kind.name: kind for kind in (Metropolis, MetropolisHastings, HMC)}
