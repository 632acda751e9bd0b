"""Hamiltonian Monte Carlo (Duane, Kennedy, Pendleton and Roweth 1987)."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .chain import Kernel
from .metropolis import accept_or_reject
from .model import Context, Model
from .primitives import each, fill_normal, lower_product, merged, summed, upper_product, where
from .state import DIVERGENCES, LOG_DENSITY, STRIDE, Chain, assign, assign_where

# Stan's threshold.
_DIVERGENT_ENERGY_ERROR = 1000.0


class Settings(NamedTuple):
    step_size: float
    steps: int
    jitter: float
    #: The metric's standard deviations.
    scale: np.ndarray
    #: The Cholesky factor of a dense metric, in place of `scale`; or empty.
    factor: np.ndarray
    #: About how far a leapfrog step could go along each coordinate alone.
    reach: np.ndarray


def _kick(momentum: Any, time: Any, gradient: Any, settings: Settings) -> None:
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


def _drift(position: Any, time: Any, momentum: Any, settings: Settings) -> None:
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


def build(model: Model) -> Kernel:
    log_density, gradient = model.log_density, model.gradient

    @merged
    def begin(chain: Chain, settings: Settings, context: Context) -> None:
        gradient(chain.position, chain.gradient, chain, context, settings.reach)

    @merged
    def leapfrog(chain: Chain, settings: Settings, context: Context, step_size: Any) -> None:
        assign(chain.proposal, chain.position)
        _kick(chain.momentum, 0.5 * step_size, chain.gradient, settings)
        for remaining in range(settings.steps, 0, -1):
            _drift(chain.proposal, step_size, chain.momentum, settings)
            gradient(chain.proposal, chain.proposal_gradient, chain, context, settings.reach)
            _kick(chain.momentum, (1.0 if remaining > 1 else 0.5) * step_size, chain.proposal_gradient, settings)

    @merged
    def step(chain: Chain, settings: Settings, context: Context, rng: Any) -> None:
        fill_normal(rng, chain.momentum)
        kinetic = _kinetic_energy(chain.momentum)
        energy = kinetic - chain.totals[LOG_DENSITY]
        step_size = settings.step_size * chain.totals[STRIDE]
        if settings.jitter:
            # The lanes must all take the same number of steps, so it is their size that varies.
            step_size = step_size * (1.0 + settings.jitter * (2.0 * rng.random() - 1.0))
        leapfrog(chain, settings, context, step_size)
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
