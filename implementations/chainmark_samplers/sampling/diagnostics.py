"""Effective sample sizes and R-hat, from ArviZ, with the cases that it gets wrong left blank."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

MOST_RHAT, LEAST_ESS = 1.01, 400
# An autocorrelation time cannot be estimated from a chain that spans only a few of them.
_LEAST_DRAWS, _LEAST_ESS_PER_CHAIN = 100, 10
_AXES = {"chain_axis": 0, "draw_axis": 1}


class EffectiveSize(NamedTuple):
    bulk: float = math.nan
    tail: float = math.nan
    #: Why they are NaN, if they are.
    reason: str | None = None


def effective_size(draws: np.ndarray) -> EffectiveSize:
    """For one quantity, as (chain, draw)."""
    from arviz_stats.base import array_stats

    chains, length = draws.shape
    if length < _LEAST_DRAWS:
        return EffectiveSize(reason=f"{length} draws a chain are too few to estimate ESS")
    if not np.isfinite(draws).all():
        return EffectiveSize(reason="some draws are not finite")
    # ArviZ would give a constant the full sample size.
    if (np.ptp(draws, axis=1) == 0).any():
        return EffectiveSize(reason="a chain never moved")
    bulk = float(array_stats.ess(draws, method="bulk", **_AXES))
    if bulk < _LEAST_ESS_PER_CHAIN * chains:
        return EffectiveSize(reason=f"{length:,} draws a chain are too few to estimate ESS, given how slowly they mix")
    return EffectiveSize(bulk, float(array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **_AXES)))


def r_hat(draws: np.ndarray) -> float:
    """Rank-normalised split R-hat for one quantity, as (chain, draw). One chain is compared with itself."""
    from arviz_stats.base import array_stats

    if len(draws) == 1:
        draws = draws[0, : draws.size // 2 * 2].reshape(2, -1)
    if draws.shape[1] < 4 or not np.isfinite(draws).all() or not np.ptp(draws, axis=1).any():
        return math.nan
    return float(array_stats.rhat(draws, **_AXES))
