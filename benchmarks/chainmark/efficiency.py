"""What a run's draws are worth: effective sample size, R-hat, and whether they have converged."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from chainmark_samplers import diagnostics

from .results import Record

# ArviZ takes about half a microsecond for each value, far longer than lanes take to draw it.
_MOST_VALUES = 400_000
_LEAST_CHAINS, _LEAST_THINNED_DRAWS = 4, 1000


@dataclass(frozen=True)
class Excerpt:
    """Enough of a large run to diagnose it."""

    #: Some of the chains, whole. Chains are independent, so ESS grows in proportion to their number.
    some_chains: np.ndarray
    #: Every chain, thinned, so that R-hat sees one that has strayed.
    thinned: np.ndarray

    @classmethod
    def of(cls, draws: np.ndarray) -> Excerpt:
        excess = -(-draws.size // _MOST_VALUES)
        thin = max(1, min(excess, draws.shape[1] // _LEAST_THINNED_DRAWS))
        return cls(draws[: max(_LEAST_CHAINS, len(draws) // excess)].copy(), draws[:, ::thin].copy())


def diagnose(excerpt: Excerpt) -> Record:
    """The worst values over all quantities. A quantity that is constant by construction is passed over."""
    varying = np.flatnonzero(np.ptp(excerpt.thinned, axis=(0, 1)) != 0).tolist() or [0]
    sizes = [diagnostics.effective_size(excerpt.some_chains[:, :, each]) for each in varying]
    r_hat = float(np.max([diagnostics.r_hat(excerpt.thinned[:, :, each]) for each in varying]))
    bulk, tail = np.min([size[:2] for size in sizes], axis=0) * len(excerpt.thinned) / len(excerpt.some_chains)
    return {
        "ess_bulk": float(bulk),
        "ess_tail": float(tail),
        "ess_reason": next((size.reason for size in sizes if size.reason), None),
        "r_hat": r_hat,
        "converged": bool(r_hat < diagnostics.MOST_RHAT and np.minimum(bulk, tail) >= diagnostics.LEAST_ESS),
    }


def rates(record: Record) -> Record:
    """ESS, the smaller of bulk and tail, over what it cost: warm-up counts, and compiling does not."""
    ess = np.minimum(record["ess_bulk"], record["ess_tail"])
    steps = record["chains"] * (record["tune"] + record["draws"])
    seconds = record["run_seconds"] or 1e-9 * record["ns_per_step"] * steps
    return {
        "ess_per_second": float(ess / seconds),
        "ess_per_evaluation": float(ess / record["evaluations"]) if record["evaluations"] else None,
    }
