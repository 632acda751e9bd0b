"""Hamiltonian Monte Carlo (Duane, Kennedy, Pendleton and Roweth 1987)."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np

from ..compiler.assignment import assign, assign_where
from ..compiler.primitives import each, fill_normal, lower_product, merged, summed, upper_product, where
from ..model import validation
from ..model.kernel_forms import Context, Model
from ..model.target import Target
from .acceptance import accept_or_reject
from .chain_loop import Kernel
from .chain_state import LOG_DENSITY, STRIDE, Chain, Layout
from .contract import Sampler
from .metrics import Metric, check_metric, kind_of, metric_for
from .tuning.geometry import Estimate
from .tuning.rule import Rule
from .tuning.windows import Window

# Stan's threshold.
_DIVERGENT_ENERGY_ERROR = 1000.0
_MOST_LEAPFROGS, _MOST_CLIMBING_LEAPFROGS, _JITTER = 256, 4, 0.3
# Any longer, and the coordinates that are normal would swing from one side to the other.
_MOST_STRETCH = 1.5
# An energy error of 5 is all but impossible on a normal. Where it is not rare, divergences will follow.
_SEVERE_ACCEPTANCE, _MOST_SEVERE_SHARE = math.exp(-5), 0.004
_USUAL_LEAPFROGS = 3


class _Vectors(NamedTuple):
    gradient: Any
    momentum: Any
    proposal_gradient: Any


_LAYOUT = Layout(
    _Vectors, carried=("gradient",), statistics=("acceptance_rate", "energy", "diverging"), counts=("divergences",)
)
_ACCEPTANCE_RATE, _ENERGY, _DIVERGING = map(_LAYOUT.latest.index, ("acceptance_rate", "energy", "diverging"))
_DIVERGENCES = _LAYOUT.counts.index("divergences")


class _Settings(NamedTuple):
    step_size: float
    steps: int
    jitter: float
    #: The metric's standard deviations.
    scale: np.ndarray
    #: The Cholesky factor of a dense metric, in place of `scale`; or empty.
    factor: np.ndarray
    #: About how far a leapfrog step could go along each coordinate alone.
    reach: np.ndarray


def _kick(momentum: Any, time: Any, gradient: Any, settings: _Settings) -> None:
    """The momentum is kept whitened, so that it is a standard normal whatever the metric."""
    if len(settings.factor):
        for i in each(momentum):
            momentum[i] = momentum[i] + time * upper_product(settings.factor, gradient, i)
    else:
        for i in each(momentum):
            momentum[i] = momentum[i] + time * (settings.scale[i] * gradient[i])


@merged
def _if_finite(new: Any, old: Any) -> Any:
    return where(np.abs(new) < np.inf, new, old)


def _drift(position: Any, time: Any, momentum: Any, settings: _Settings) -> None:
    """A momentum that is no longer finite stays so, and dooms its trajectory. The density is not shown the wreck."""
    if len(settings.factor):
        for i in each(position):
            position[i] = _if_finite(position[i] + time * lower_product(settings.factor, momentum, i), position[i])
    else:
        for i in each(position):
            position[i] = _if_finite(position[i] + time * (settings.scale[i] * momentum[i]), position[i])


def _kinetic_energy(momentum: Any) -> Any:
    squares = 0.0
    for i in each(momentum):
        squares += summed(momentum[i] * momentum[i])
    return 0.5 * squares


def _kernel(model: Model) -> Kernel:
    log_density, gradient = model.log_density, model.gradient

    @merged
    def begin(chain: Chain, settings: _Settings, context: Context) -> None:
        gradient(chain.position, chain.own.gradient, chain.point, context, settings.reach)

    @merged
    def leapfrog(chain: Chain, settings: _Settings, context: Context, step_size: Any) -> None:
        assign(chain.proposal, chain.position)
        _kick(chain.own.momentum, 0.5 * step_size, chain.own.gradient, settings)
        for remaining in range(settings.steps, 0, -1):
            _drift(chain.proposal, step_size, chain.own.momentum, settings)
            gradient(chain.proposal, chain.own.proposal_gradient, chain.point, context, settings.reach)
            _kick(
                chain.own.momentum, (1.0 if remaining > 1 else 0.5) * step_size, chain.own.proposal_gradient, settings
            )

    @merged
    def step(chain: Chain, settings: _Settings, context: Context, rng: Any) -> None:
        fill_normal(rng, chain.own.momentum)
        kinetic = _kinetic_energy(chain.own.momentum)
        energy = kinetic - chain.totals[LOG_DENSITY]
        step_size = settings.step_size * chain.totals[STRIDE]
        if settings.jitter:
            # The lanes must all take the same number of steps, so it is their size that varies.
            step_size = step_size * (1.0 + settings.jitter * (2.0 * rng.random() - 1.0))
        leapfrog(chain, settings, context, step_size)
        proposed = log_density(chain.proposal, chain.point, context)
        proposed_kinetic = _kinetic_energy(chain.own.momentum)
        proposed_energy = proposed_kinetic - proposed
        accept = accept_or_reject(chain, proposed, kinetic - proposed_kinetic, rng)
        assign_where(accept, chain.own.gradient, chain.own.proposal_gradient)
        error = proposed_energy - energy
        diverging = where(error < _DIVERGENT_ENERGY_ERROR, 0.0, 1.0)
        chain.counts[_DIVERGENCES] += diverging
        chain.latest[_ACCEPTANCE_RATE] = where(error > 0.0, np.exp(-error), where(error <= 0.0, 1.0, 0.0))
        chain.latest[_ENERGY] = where(accept, proposed_energy, energy)
        chain.latest[_DIVERGING] = diverging

    return Kernel(step, begin)


class _Rule(Rule):
    order, least_steps, least_in_all = 2, 4, 12

    def __init__(self, dim: int, sampler: HMC) -> None:
        super().__init__(dim)
        self.goal, self.step_size = sampler.target_accept, 0.05 * dim**-0.25
        self.enough = 400 + 10 * dim if self.metric.is_dense else 400
        self._length, self._room, self._safe_step_size = math.inf, 1.0, math.inf
        self._quarter_period = math.inf
        self._most_steps, self._latest = 1, HMC(self.step_size, 1)

    def sampler(self) -> Sampler:
        length, step_size = self._length * self._room, min(self.step_size, self._safe_step_size)
        # A trajectory that is a little short costs less than another step would.
        steps = max(1, math.ceil(min(length / step_size - 0.15, self._most_steps)))
        step_size = min(step_size, length / steps)
        self._latest = HMC(step_size, steps, metric=self.metric, jitter=_JITTER, target_accept=self.goal)
        return self._latest

    def worth(self, window: Window) -> float:
        return float(window.moves.sum() * window.positions.shape[1] / window.steps)

    def acceptances(self, window: Window) -> np.ndarray:
        assert window.acceptances is not None
        assert window.diverging is not None
        # No step size keeps a trajectory from a wall, so divergences count only when they are nearly all.
        draws = window.diverging.shape[1]
        return window.acceptances.sum(axis=1) / np.maximum(draws - window.diverging.sum(axis=1), draws / 4)

    def steer(self, window: Window, factor: float) -> float:
        used, steps = cast(tuple[float, int], (self._latest.step_size, self._latest.steps))
        self.step_size = used * factor
        self._most_steps = min(2 * steps, _MOST_LEAPFROGS) if window.is_level else _MOST_CLIMBING_LEAPFROGS
        self._most_steps = max(self._most_steps, _MOST_CLIMBING_LEAPFROGS)
        # Where trajectories are accurate but many end beyond a wall, they are too long.
        meets_walls = window.is_level and factor > 0.9 and window.divergent_share > 0.3
        self._room = max(0.7 * self._room, 0.02) if meets_walls else min(1.1 * self._room, 1.0)
        return min(factor, max(1.0, self._length * self._room / (steps * used)))

    def refine(self, window: Window, gain: float) -> bool:
        assert window.acceptances is not None
        is_steady, severe = super().refine(window, gain), float((window.acceptances < _SEVERE_ACCEPTANCE).mean())
        if severe > _MOST_SEVERE_SHARE:
            self._safe_step_size = cast(float, self._latest.step_size) * (0.7 if severe > 0.02 else 0.85)
        # Away from a normal, a quarter of a period may leave a coordinate near where it was.
        travelled = cast(float, self._latest.step_size) * cast(int, self._latest.steps)
        wanted = travelled * math.pi / 2 / max(window.least_turn, 0.1)
        if wanted > 1.1 * travelled:
            self._length = max(self._length, min(wanted, _MOST_STRETCH * self._quarter_period))
        return is_steady and severe <= _MOST_SEVERE_SHARE

    def adopt(self, found: Estimate) -> None:
        super().adopt(found)
        # A quarter of a period of the widest direction takes a normal to an independent draw.
        self._length = self._quarter_period = math.pi / 2 * max(1.0, found.widest)


@dataclass(frozen=True)
class HMC(Sampler):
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
    layout: ClassVar[Layout] = _LAYOUT
    uses_gradient: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.step_size is not None and validation.positive("step_size", self.step_size).size > 1:
            raise ValueError(f"step_size must be one number, not {self.step_size!r}")
        if self.steps is not None:
            validation.whole_number("steps", self.steps)
        check_metric(self.metric)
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
        return HMC(1e-6, _USUAL_LEAPFROGS)

    def kernel(self, model: Model) -> Kernel:
        return _kernel(model)

    def kernel_settings(self, target: Target, owners: tuple[Any, ...]) -> _Settings:
        metric, step_size = metric_for(self.metric, target.dim), np.asarray(self.step_size, np.float64).item()
        reach = step_size * metric.conditional_scale
        return _Settings(step_size, int(self.steps or 0), float(self.jitter), metric.scale, metric.factor, reach)

    def rule(self, target: Target) -> Rule:
        return _Rule(target.dim, self)

    def summary(self) -> dict[str, Any]:
        return {"step_size": self.step_size, "steps": self.steps, "metric": kind_of(self.metric)}

    def constant_statistics(self) -> dict[str, Any]:
        return {"step_size": self.step_size, "n_steps": self.steps}
