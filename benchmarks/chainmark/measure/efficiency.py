"""What a run's draws are worth: effective sample size, R-hat, and whether they have converged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from chainmark_samplers import Finding

from ..results.run_records import Convergence, Diagnosis, Measurement, Rates

# ArviZ takes about half a microsecond for each value, far longer than lanes take to draw it.
_MOST_VALUES = 400_000
_LEAST_CHAINS, _LEAST_THINNED_DRAWS = 4, 1000
# A chain is frozen if it rests for a whole piece of the run, in which the others move this often.
_PIECES, _LIVELY_MOVES = 4, 50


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


def _frozen_chains(draws: np.ndarray) -> int:
    """One among many hardly shows in R-hat."""
    moved = draws[:, 1:] != draws[:, :-1]
    moves = np.array([piece.sum(axis=1) for piece in np.array_split(moved, _PIECES, axis=1)])
    rests = (moves == 0) & (np.median(moves, axis=(0, 1)) >= _LIVELY_MOVES)
    never_moves = ~moved.any(axis=(1, 2))
    return int((rests.any(axis=(0, 2)) | never_moves).sum())


def diagnose(excerpt: Excerpt) -> Diagnosis:
    """The worst values over all quantities. A quantity that is constant by construction is passed over."""
    from chainmark_samplers import diagnostics  # Not before it is needed, as the gate's parent imports this file.

    varying = np.flatnonzero(np.ptp(excerpt.thinned, axis=(0, 1)) != 0).tolist() or [0]
    sizes = [diagnostics.effective_size(excerpt.some_chains[:, :, each]) for each in varying]
    if not any(size.reason for size in sizes) and (frozen := _frozen_chains(excerpt.thinned)):
        reason = f"{frozen} of {len(excerpt.thinned)} chains stood still for a quarter of the run or more"
        sizes = [diagnostics.EffectiveSize(reason=reason)]
    r_hat = float(np.max([diagnostics.r_hat(excerpt.thinned[:, :, each]) for each in varying]))
    bulk, tail = np.min([size[:2] for size in sizes], axis=0) * len(excerpt.thinned) / len(excerpt.some_chains)
    return Diagnosis(
        ess_bulk=float(bulk),
        ess_tail=float(tail),
        ess_reason=next((size.reason for size in sizes if size.reason), None),
        r_hat=r_hat,
        converged=bool(r_hat < diagnostics.MOST_RHAT and np.minimum(bulk, tail) >= diagnostics.LEAST_ESS),
    )


def one_answer(findings: Sequence[Finding], *, converged: bool) -> Convergence:
    """Settle `sample()`'s quick warnings against the full diagnostics, which say `converged`.

    Its R-hat, from a few of the draws, gives way to theirs. Whatever else it found against the run stands.
    """
    from chainmark_samplers import Trouble  # The gate's base may be a commit that has none.

    is_held = any(each.trouble in (Trouble.STILL, Trouble.FLOAT_LIMITS) for each in findings)
    converged = converged and not is_held
    kept = [each for each in findings if not (converged and each.trouble is Trouble.R_HAT)]
    said = [each.remedy if each.trouble in (Trouble.R_HAT, Trouble.UNSETTLED) else str(each) for each in kept]
    return Convergence(converged=converged, warnings=said, chains_held=is_held)


def rates(measured: Measurement, ess: float) -> Rates:
    """ESS over what its run cost: set-up and warm-up count, and compiling does not."""
    return Rates(
        ess_per_second=ess / measured.run_seconds if measured.run_seconds else None,
        ess_per_evaluation=ess / measured.evaluations if measured.evaluations else None,
    )
