"""Where there is no truth: whether the cases of one target found the same distribution."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..cases.table import OWN_SAMPLER
from .run_records import Diagnosis, Disagreement, Location, RunCase
from .verdict import Verdict

# In standard errors. Wide, because each error is itself estimated.
_DISAGREEMENT = 7.0
_ROUND_OFF = 1e-9
# Looser than for a rank, as the errors allow for chains that differ. Beyond it they cannot.
_MOST_RHAT = 1.1


def _with_error(values: np.ndarray, ess: float) -> tuple[np.ndarray, np.ndarray]:
    """A few chains may agree by chance, and an ESS may be too hopeful, so the larger error counts."""
    by_chain = values.mean(axis=1)
    between = by_chain.std(axis=0, ddof=1) / np.sqrt(len(values)) if len(values) > 1 else 0.0
    return by_chain.mean(axis=0), np.maximum(between, values.std(axis=(0, 1)) / np.sqrt(ess))


def location(draws: np.ndarray, names: Sequence[str], diagnosed: Diagnosis) -> Location | None:
    """Means and spreads with their errors. Chains that have not mixed have none that could be compared."""
    if diagnosed.r_hat is None or not (diagnosed.r_hat < _MOST_RHAT and diagnosed.ess > 0):
        return None
    mean, error = _with_error(draws, diagnosed.ess)
    spread, spread_error = _with_error(np.abs(draws - mean), diagnosed.ess)
    return Location(
        names=list(names),
        mean=mean.tolist(),
        error=error.tolist(),
        spread=spread.tolist(),
        spread_error=spread_error.tolist(),
    )


def _difference(own: Location, theirs: Location, name: str) -> Disagreement | None:
    """The clearest one, if there is any."""
    floor = _ROUND_OFF * np.abs(own.mean) + 1e-300
    for statistic, ours, others, errors in (
        ("mean", own.mean, theirs.mean, (own.error, theirs.error)),
        ("mean absolute deviation", own.spread, theirs.spread, (own.spread_error, theirs.spread_error)),
    ):
        distances = np.abs(np.subtract(ours, others)) / (np.hypot(*errors) + floor)
        if distances[worst := int(np.argmax(np.nan_to_num(distances)))] > _DISAGREEMENT:
            return Disagreement(
                with_=name, quantity=own.names[worst], statistic=statistic, own=ours[worst], theirs=others[worst]
            )
    return None


def _name(other: RunCase, case: RunCase) -> str:
    is_alike = other.sampler in (case.sampler, OWN_SAMPLER)
    name = other.implementation + ("" if is_alike else f" ({other.sampler})")
    ran = other.location.run_by if other.location else None
    return f"{ran}'s run for {name}" if ran and ran == other.verdict_from else name


def add_agreement(case: RunCase, rivals: Sequence[RunCase]) -> None:
    """To a case that has a location. Nothing shows which of two that disagree is at fault."""
    if case.location is None:
        return
    others = [(_name(each, case), each.location) for each in rivals if each is not case and each.location]
    case.disagreements = [found for name, theirs in others if (found := _difference(case.location, theirs, name))]
    names = ", ".join(dict.fromkeys([each.with_ for each in case.disagreements] or [name for name, _ in others]))
    ran = case.location.run_by
    if not case.disagreements:
        means = f"The means of a separate run by {ran}" if ran else "Its means"
        case.agreement = f"{means} agree with {names}." if others else None
        return
    if ran and ran == case.verdict_from:
        ran += ", whose chains it matches,"
    first = case.disagreements[0]
    case.verdict, case.verdict_from = Verdict.INCONCLUSIVE, None
    case.evidence = "The target has no truth that could show which case is at fault."
    case.agreement = (
        f"{f'A separate run by {ran}' if ran else 'It'} disagrees with {names}: the {first.statistic} of "
        f"{first.quantity} is {first.own:.4g}, against {first.theirs:.4g} in {first.with_}. "
        "Trust neither until you know why."
    )
