"""Where there is no truth: whether the cases of one target found the same distribution."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..cases.table import OWN_SAMPLER
from . import Record

# In standard errors. Wide, because each error is itself estimated.
_DISAGREEMENT = 7.0
_ROUND_OFF = 1e-9
# Looser than for a rank, as the errors allow for chains that differ. Beyond it they cannot.
_MOST_RHAT = 1.1
_STATISTICS = {"mean": ("mean", "error"), "mean absolute deviation": ("spread", "spread_error")}


def _with_error(values: np.ndarray, ess: float) -> tuple[np.ndarray, np.ndarray]:
    """A few chains may agree by chance, and an ESS may be too hopeful, so the larger error counts."""
    by_chain = values.mean(axis=1)
    between = by_chain.std(axis=0, ddof=1) / np.sqrt(len(values)) if len(values) > 1 else 0.0
    return by_chain.mean(axis=0), np.maximum(between, values.std(axis=(0, 1)) / np.sqrt(ess))


def location(draws: np.ndarray, names: Sequence[str], diagnosed: Record) -> Record | None:
    """Means and spreads with their errors. Chains that have not mixed have none that could be compared."""
    ess = np.minimum(diagnosed["ess_bulk"], diagnosed["ess_tail"])
    if not (diagnosed["r_hat"] < _MOST_RHAT and ess > 0):
        return None
    mean, error = _with_error(draws, ess)
    spread, spread_error = _with_error(np.abs(draws - mean), ess)
    return {"names": list(names), "mean": mean, "error": error, "spread": spread, "spread_error": spread_error}


def _difference(own: Record, theirs: Record) -> Record | None:
    """The clearest one, if there is any."""
    for statistic, (value, error) in _STATISTICS.items():
        if value in own and value in theirs:
            floor = _ROUND_OFF * np.abs(own["mean"]) + 1e-300
            distances = np.abs(np.subtract(own[value], theirs[value])) / (np.hypot(own[error], theirs[error]) + floor)
            if distances[worst := int(np.argmax(np.nan_to_num(distances)))] > _DISAGREEMENT:
                values = {"own": float(own[value][worst]), "theirs": float(theirs[value][worst])}
                return {"quantity": own["names"][worst], "statistic": statistic} | values
    return None


def _name(other: Record, record: Record) -> str:
    is_alike = other["sampler"] in (record["sampler"], OWN_SAMPLER)
    name = other["implementation"] + ("" if is_alike else f" ({other['sampler']})")
    ran = other["location"].get("run_by")
    return f"{ran}'s run for {name}" if ran and ran == other.get("verdict_from") else name


def compare(record: Record, rivals: Sequence[Record]) -> Record:
    """What to add to a case that has a location. Nothing shows which of two that disagree is at fault."""
    others = [each for each in rivals if each is not record and each.get("location")]
    disagreements = [
        {"with": _name(other, record)} | difference
        for other in others
        if (difference := _difference(record["location"], other["location"]))
    ]
    names = ", ".join(dict.fromkeys([each["with"] for each in disagreements] or [_name(e, record) for e in others]))
    ran = record["location"].get("run_by")
    if ran and ran == record.get("verdict_from") and disagreements:
        ran += ", whose chains it matches,"
    if not disagreements:
        means = f"The means of a separate run by {ran}" if ran else "Its means"
        return {"disagreements": [], "agreement": f"{means} agree with {names}." if others else None}
    first = disagreements[0]
    return {
        "verdict": "inconclusive",
        "verdict_from": None,
        "evidence": "The target has no truth that could show which case is at fault.",
        "disagreements": disagreements,
        "agreement": (
            f"{f'A separate run by {ran}' if ran else 'It'} disagrees with {names}: the {first['statistic']} of "
            f"{first['quantity']} is {first['own']:.4g}, against {first['theirs']:.4g} in {first['with']}. "
            "Trust neither until you know why."
        ),
    }
