"""The quick checks that every run gets: moments of a few thousand of its draws, and its counts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from ..model.target import Target
from .float_limits import held_by_floats
from .runs import Run

# Looser than the 1.01 of the full diagnostics, as this R-hat is noisier.
_MOST_RHAT, _FAR_APART = 1.02, 1.5
_LEAST_DRAWS, _DRAWS_IN_ALL, _CONFIRMED = 32, 2048, 4
_UNSETTLED = "Warm-up ended before it had settled: try a larger tune, or an init nearer the bulk."


class Trouble(Enum):
    FLOAT_LIMITS = auto()
    STILL = auto()
    R_HAT = auto()
    UNSETTLED = auto()
    DIVERGENCES = auto()


@dataclass(frozen=True)
class Finding:
    """A reason not to trust a run's draws."""

    trouble: Trouble
    evidence: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.evidence} {self.remedy}"


def _r_hats(pieces: np.ndarray) -> np.ndarray:
    """From (piece, draw, quantity). NaN where a quantity is constant."""
    count, length, _ = pieces.shape
    means = np.full(length, 1 / length) @ pieces
    deviations, offsets = pieces - means[:, None], means - means.sum(axis=0) / count
    within = np.einsum("pdq,pdq->q", deviations, deviations) / (count * (length - 1))
    between = np.einsum("pq,pq->q", offsets, offsets) / (count - 1)
    return np.sqrt((length - 1) / length + between / within)


def _normal_scores(values: np.ndarray) -> np.ndarray:
    ranks = rankdata(values.reshape(-1, values.shape[-1]), axis=0).reshape(values.shape)
    return ndtri((ranks - 0.375) / (values.shape[0] * values.shape[1] + 0.25))


def _worst_r_hat(draws: np.ndarray) -> tuple[float, int]:
    """Split R-hat of each quantity and of its distance from the centre, which shows a difference in spread."""
    chains, length, _ = draws.shape
    thinned = draws[:, :: max(1, length // max(2 * _LEAST_DRAWS, _DRAWS_IN_ALL // chains))]
    splits = 2 if chains > 1 else 4
    pieces = (thinned[:, thinned.shape[1] % splits :] - draws[0, -1]).reshape(chains * splits, -1, draws.shape[2])
    centre = np.einsum("pdq->q", pieces) / (pieces.shape[0] * pieces.shape[1])
    with np.errstate(all="ignore"):
        r_hats = np.fmax(np.fmax(_r_hats(pieces), _r_hats(np.abs(pieces - centre))), 1.0)
        # A quantity that is constant by construction may still vary by round-off.
        r_hats[np.abs(pieces[:, -1]).max(axis=0) <= 1e-14 * np.abs(draws[0, -1])] = 1.0
        # Heavy tails inflate it. Ranks, which `summary()` uses, are slower, and so only confirm the worst few.
        if len(worst := np.flatnonzero(r_hats > _MOST_RHAT)):
            worst = worst[np.argsort(r_hats[worst])[-_CONFIRMED:]]
            some, r_hats[:] = pieces[..., worst], 1.0
            folded = np.abs(some - np.median(some, axis=(0, 1)))
            r_hats[worst] = np.fmax(np.fmax(_r_hats(_normal_scores(some)), _r_hats(_normal_scores(folded))), 1.0)
    return float(r_hats.max()), int(r_hats.argmax())


def _remedy(run: Run, r_hat: float) -> str:
    if not run.tuning.settled:
        return _UNSETTLED
    if not run.was_tuned and r_hat > _FAR_APART:
        return "Take far more draws, or let one of chainmark's samplers be tuned by giving it no settings."
    if r_hat > _FAR_APART:
        return "The chains may be in different modes, whose weights more draws will not show; look at each one's trace."
    return "Take more draws" + ("." if run.sampler.uses_gradient else ", or try HMC().")


def _not_converged(target: Target, draws: np.ndarray, names: Sequence[str], run: Run) -> Finding | None:
    # A trajectory that meets a cliff diverges, so without any, what was ruled out is from warm-up.
    is_clear = "divergences" in run.counts and not run.counts["divergences"].any()
    if held := held_by_floats(target, run.trace.draws, None if is_clear else run.ruled_out):
        remedy = "The posterior may be improper: give that parameter a proper prior, or sample it on another scale."
        return Finding(
            Trouble.FLOAT_LIMITS,
            f"The run has not converged: {held}, so only the limits of float64 hold the chains.",
            remedy,
        )
    if still := int((run.trace.draws[:, 0] == run.trace.draws[:, -1]).all(axis=1).sum()):
        remedy = "Try a reparametrisation." if run.was_tuned else "Try smaller steps, or give no settings."
        said = f"The run has not converged: {still} of {len(draws)} chains never moved."
        return Finding(Trouble.STILL, said, remedy if run.tuning.settled else _UNSETTLED)
    r_hat, worst = _worst_r_hat(draws)
    if r_hat > _MOST_RHAT:
        said = f"The run has not converged: R-hat is about {r_hat:.3g} for {names[worst]}."
        return Finding(Trouble.R_HAT, said, _remedy(run, r_hat))
    return None if run.tuning.settled else Finding(Trouble.UNSETTLED, "The run may not have converged.", _UNSETTLED)


def _diverged(run: Run) -> Finding | None:
    if "divergences" not in run.counts or not (diverged := int(run.counts["divergences"].sum())):
        return None
    steps = len(run.trace.draws) * run.counted_steps
    smaller = f"{type(run.sampler).__name__}(target_accept=0.99)" if run.was_tuned else "a smaller step_size"
    return Finding(
        Trouble.DIVERGENCES,
        f"{diverged:,} of {steps:,} trajectories diverged, so part of the target may have been missed.",
        f"Try {smaller}, a non-centred parametrisation, or bounds where the density falls to zero.",
    )


def diagnose(target: Target, draws: np.ndarray, names: Sequence[str], run: Run) -> list[Finding]:
    """`draws` are the reported quantities."""
    is_long = draws.shape[1] >= _LEAST_DRAWS
    return [each for each in (is_long and _not_converged(target, draws, names, run), _diverged(run)) if each]
