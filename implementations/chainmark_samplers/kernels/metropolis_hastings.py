"""Metropolis-Hastings (Hastings 1970). The proposal acts on the user's scale, so bounds are enforced."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .chain import Kernel
from .metropolis import accept_or_reject
from .model import Context, Model
from .primitives import as_scalar, as_vector, each, lend, merged, summed, where
from .state import Chain, assign, assign_where

#: Where in `Chain.statistics` a step leaves its Hastings term, for the audit.
CORRECTION = 0


class Settings(NamedTuple):
    #: The `self` of the proposal's two methods.
    for_draw: Any
    for_density: Any


def build(model: Model) -> Kernel:
    log_density = model.log_density
    draw, proposal_density = model.functions.draw_proposal, model.functions.proposal_log_density

    @merged
    def log_chance(new: Any, old: Any, chain: Chain, settings: Settings) -> Any:
        # Through scratch vectors, because the user's function may write to its arguments.
        assign(chain.point, new)
        assign(chain.momentum, old)
        return as_scalar(proposal_density(settings.for_density, lend(chain.point), lend(chain.momentum)))

    @merged
    def step(chain: Chain, settings: Settings, context: Context, rng: Any) -> None:
        position, proposal, bounds = chain.position, chain.proposal, context.bounds
        assign(chain.point, position)
        assign(proposal, as_vector(draw(settings.for_draw, lend(chain.point), rng)))
        # The density is never asked about a point outside the bounds, or about NaN.
        penalty = 0.0
        for i in each(proposal):
            is_outside = (proposal[i] < bounds.low[i]) | (proposal[i] > bounds.high[i])
            penalty += summed(where(is_outside, -np.inf, 0.0 * proposal[i]))
        assign_where(penalty != 0.0, proposal, position)
        proposed = log_density(proposal, chain, context) + penalty
        correction = log_chance(position, proposal, chain, settings) - log_chance(proposal, position, chain, settings)
        chain.statistics[CORRECTION] = correction
        accept_or_reject(chain, proposed, correction, rng)

    return Kernel(step)
