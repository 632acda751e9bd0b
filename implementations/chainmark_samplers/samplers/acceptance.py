"""The Metropolis test, which ends every sampler's step."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..compiler.assignment import assign_where
from ..compiler.primitives import everywhere, where
from .chain_state import ACCEPTED, LOG_DENSITY, NANS, Chain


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
