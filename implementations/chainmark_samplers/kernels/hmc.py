"""Hamiltonian Monte Carlo (Duane, Kennedy, Pendleton and Roweth 1987)."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .chain import Kernel
from .metropolis import accept_or_reject
from .model import Context, Model
from .primitives import each, fill_normal, merged, summed, where
from .state import DIVERGENCES, LOG_DENSITY, Chain, add_scaled, assign, assign_where

# Stan's threshold.
_DIVERGENT_ENERGY_ERROR = 1000.0


class Settings(NamedTuple):
    step_size: float
    steps: int


def _kinetic_energy(momentum: Any) -> Any:
    squares = 0.0
    for i in each(momentum):
        squares += summed(momentum[i] * momentum[i])
    return 0.5 * squares


def build(model: Model) -> Kernel:
    log_density, gradient = model.log_density, model.gradient

    @merged
    def begin(chain: Chain, settings: Settings, context: Context) -> None:
        gradient(chain.position, chain.gradient, chain, context, settings.step_size)

    @merged
    def leapfrog(chain: Chain, settings: Settings, context: Context) -> None:
        step_size = settings.step_size
        assign(chain.proposal, chain.position)
        add_scaled(chain.momentum, 0.5 * step_size, chain.gradient)
        for remaining in range(settings.steps, 0, -1):
            add_scaled(chain.proposal, step_size, chain.momentum)
            gradient(chain.proposal, chain.proposal_gradient, chain, context, step_size)
            add_scaled(chain.momentum, step_size if remaining > 1 else 0.5 * step_size, chain.proposal_gradient)

    @merged
    def step(chain: Chain, settings: Settings, context: Context, rng: Any) -> None:
        fill_normal(rng, chain.momentum)
        kinetic = _kinetic_energy(chain.momentum)
        energy = kinetic - chain.totals[LOG_DENSITY]
        leapfrog(chain, settings, context)
        proposed = log_density(chain.proposal, chain, context)
        proposed_kinetic = _kinetic_energy(chain.momentum)
        proposed_energy = proposed_kinetic - proposed
        accept = accept_or_reject(chain, proposed, kinetic - proposed_kinetic, rng)
        assign_where(accept, chain.gradient, chain.proposal_gradient)
        error = proposed_energy - energy
        diverging = where(error < _DIVERGENT_ENERGY_ERROR, 0.0, 1.0)
        chain.totals[DIVERGENCES] += diverging
        chain.statistics[0] = where(error > 0.0, np.exp(-error), where(error <= 0.0, 1.0, 0.0))
        chain.statistics[1] = where(accept, proposed_energy, energy)
        chain.statistics[2] = diverging

    return Kernel(step, begin, statistics=3)
