"""Metropolis-Hastings (Hastings 1970). The proposal acts on the user's scale, so bounds are enforced."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..compiler.assignment import assign, assign_where
from ..compiler.primitives import as_scalar, as_vector, each, lend, merged, summed, where
from ..model.density import Density
from ..model.kernel_forms import Context, Model
from ..model.originals import Proposal
from ..model.target import Target
from .acceptance import accept_or_reject
from .chain_loop import Kernel
from .chain_state import Chain, Layout
from .contract import Sampler
from .metrics import kind_of
from .metropolis import RandomWalkRule
from .proposals import LogNormalProposal, NormalProposal
from .tuning.rule import Rule


class _Vectors(NamedTuple):
    old: Any


_LAYOUT = Layout(_Vectors, unrecorded=("correction",))
_CORRECTION = _LAYOUT.latest.index("correction")


class _Settings(NamedTuple):
    #: The `self` of the proposal's two methods.
    for_draw: Any
    for_density: Any


def _kernel(model: Model) -> Kernel:
    log_density = model.log_density
    draw, proposal_density = model.functions.draw_proposal, model.functions.proposal_log_density

    @merged
    def log_chance(new: Any, old: Any, chain: Chain, settings: _Settings) -> Any:
        # Through scratch vectors, because the user's function may write to its arguments.
        assign(chain.point, new)
        assign(chain.own.old, old)
        return as_scalar(proposal_density(settings.for_density, lend(chain.point), lend(chain.own.old)))

    @merged
    def step(chain: Chain, settings: _Settings, context: Context, rng: Any) -> None:
        position, proposal, bounds = chain.position, chain.proposal, context.bounds
        assign(chain.point, position)
        assign(proposal, as_vector(draw(settings.for_draw, lend(chain.point), rng)))
        # The density is never asked about a point outside the bounds, or about NaN.
        penalty = 0.0
        for i in each(proposal):
            is_outside = (proposal[i] < bounds.low[i]) | (proposal[i] > bounds.high[i])
            penalty += summed(where(is_outside, -np.inf, 0.0 * proposal[i]))
        assign_where(penalty != 0.0, proposal, position)
        proposed = log_density(proposal, chain.point, context) + penalty
        correction = log_chance(position, proposal, chain, settings) - log_chance(proposal, position, chain, settings)
        chain.latest[_CORRECTION] = correction
        accept_or_reject(chain, proposed, correction, rng)

    return Kernel(step)


class _Rule(RandomWalkRule):
    """Metropolis-Hastings' default proposal has one scale a dimension."""

    has_strides = False

    def __init__(self, dim: int, sampler: Any) -> None:
        super().__init__(dim, may_be_dense=False)
        self._sampler = sampler

    def sampler(self) -> Sampler:
        return replace(self._sampler, proposal=type(self._sampler.proposal)(self.step_size * self.metric.scale))

    def on_own_scale(self, positions: np.ndarray) -> np.ndarray:
        return np.log(positions) if isinstance(self._sampler.proposal, LogNormalProposal) else positions


@dataclass(frozen=True)
class MetropolisHastings(Sampler):
    """The default proposal is log-normal where all bounds are positive, and normal elsewhere."""

    proposal: Proposal | None = None
    name: ClassVar[str] = "metropolis-hastings"
    layout: ClassVar[Layout] = _LAYOUT
    steps_on_users_scale: ClassVar[bool] = True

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

    def density(self, target: Target) -> Density:
        return Density(target, proposal=self.proposal)

    def kernel(self, model: Model) -> Kernel:
        return _kernel(model)

    def kernel_settings(self, target: Target, owners: tuple[Any, ...]) -> _Settings:
        return _Settings(*owners)

    def rule(self, target: Target) -> Rule:
        return _Rule(target.dim, self.resolved(target))

    def summary(self) -> dict[str, Any]:
        return {"metric": kind_of(None)}
