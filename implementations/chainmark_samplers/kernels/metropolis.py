"""Random-walk Metropolis (Metropolis, Rosenbluth, Rosenbluth, Teller and Teller 1953)."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .chain import Kernel
from .model import Context, Model
from .primitives import each, everywhere, fill_normal, lower_product, merged, where
from .state import ACCEPTED, LOG_DENSITY, NANS, STRIDE, Chain, assign, assign_where


class Settings(NamedTuple):
    scale: np.ndarray
    #: The Cholesky factor of a step's covariance, in place of `scale`; or empty.
    factor: np.ndarray


def accept_or_reject(chain: Chain, proposed: Any, log_correction: Any, rng: Any) -> Any:
    """Move to `chain.proposal` or stay, and return which."""
    totals = chain.totals
    log_ratio = proposed - totals[LOG_DENSITY] + log_correction
    # Minus an exponential is the log of a uniform. A NaN fails the comparison, and so is rejected.
    accept = log_ratio > -rng.standard_exponential()
    assign_where(accept, chain.position, chain.proposal)
    totals[LOG_DENSITY] = where(accept, proposed, totals[LOG_DENSITY])
    totals[ACCEPTED] += where(accept, 1.0, 0.0)
    if not everywhere(log_ratio > -np.inf):
        totals[NANS] += where(proposed != proposed, 1.0, 0.0)
        is_noted = (log_ratio != log_ratio) | ((log_ratio == -np.inf) & (totals[NANS] == 0.0))
        assign_where(is_noted, chain.ruled_out, chain.proposal)
    return accept


def build(model: Model) -> Kernel:
    log_density = model.log_density

    @merged
    def step(chain: Chain, settings: Settings, context: Context, rng: Any) -> None:
        proposal, stride = chain.proposal, chain.totals[STRIDE]
        fill_normal(rng, proposal)
        if len(proposal) > 1 and len(settings.factor):
            assign(chain.momentum, proposal)
            for i in each(proposal):
                proposal[i] = chain.position[i] + stride * lower_product(settings.factor, chain.momentum, i)
        else:
            for i in each(proposal):
                proposal[i] = chain.position[i] + stride * settings.scale[i] * proposal[i]
        accept_or_reject(chain, log_density(proposal, chain, context), 0.0, rng)

    return Kernel(step)
