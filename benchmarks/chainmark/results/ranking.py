"""What can only be said of cases side by side: speed-up, pay-back, rank and agreement."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..cases.table import INTERPRETED, PEERS
from . import Record, agreement

_RANKED_VERDICTS = ("pass", "unverified")
_WORTH = ("ess_per_second", "ess_per_evaluation", "ess_bulk", "ess_tail")


def _timed(records: Sequence[Record], implementation: str) -> Record | None:
    return next(
        (each for each in records if each["implementation"] == implementation and each.get("ns_per_step")), None
    )


def _leapfrogs(record: Record) -> int:
    return (record.get("tuned") or {}).get("steps", 1)


def _speed(record: Record, ladder: Sequence[Record]) -> Record:
    """Tuning may give two cases trajectories of different lengths, so they are compared by the leapfrog step."""
    if record["ns_per_step_interval"] is None or (record["implementation"] in PEERS and not record["settings"]):
        return {"speed_up": None, "payback_draws": None}
    scipy, plain = _timed(ladder, "scipy"), _timed(ladder, "numpy") or _timed(ladder, "scipy")
    payback = None
    if plain and plain["ns_per_step_interval"] and record["implementation"] not in INTERPRETED[:2]:
        same_work = _leapfrogs(record) / _leapfrogs(plain)
        # Only a gain that the timings can tell from none.
        if record["ns_per_step_interval"][1] < 0.9 * same_work * plain["ns_per_step_interval"][0]:
            extra = max(record["compile_seconds"] - plain["compile_seconds"], 0.0)
            payback = math.ceil(1e9 * extra / (same_work * plain["ns_per_step"] - record["ns_per_step"]))
    speed_up = scipy and scipy["ns_per_step"] / _leapfrogs(scipy) / (record["ns_per_step"] / _leapfrogs(record))
    return {"speed_up": speed_up, "payback_draws": payback}


def _is_ranked(record: Record) -> bool:
    return record["verdict"] in _RANKED_VERDICTS and record.get("converged", False)


def why_unranked(record: Record) -> str | None:
    """For a case that was timed, where its verdict is not the reason."""
    if _is_ranked(record) or not record.get("ns_per_step") or record["verdict"] not in _RANKED_VERDICTS:
        return None
    if reason := record.get("ess_reason") or record.get("unreached"):
        return str(reason)
    if any(each.startswith("The run has not converged") for each in record.get("warnings", ())):
        return "not converged"
    return "not converged, which takes R-hat below 1.01 and an ESS of 400"


def best_of(records: Sequence[Record]) -> Record | None:
    """Of one target's cases: the first in rank, verified ones before the rest, or else the quickest that is sound."""
    if ranked := [each for each in records if _is_ranked(each)]:
        return max(ranked, key=lambda each: (each["verdict"] == "pass", each["ess_per_second"]))
    sound = [each for each in records if each["verdict"] in _RANKED_VERDICTS and each.get("ns_per_step")]
    return min(sound, key=lambda each: each["ns_per_step"], default=None)


def is_worth_showing(record: Record, rivals: Sequence[Record]) -> bool:
    return record["verdict"] in ("wrong", "stuck", "inconclusive") or record is best_of(rivals)


def compared(records: Sequence[Record]) -> list[Record]:
    """Copies of the records, with the comparisons within each target added."""
    copies = [dict(record) for record in records]
    by_target = [[each for each in copies if each["target"] == record["target"]] for record in copies]
    for record, rivals in zip(copies, by_target):
        if record.get("location"):
            record |= agreement.compare(record, rivals)
        if record["verdict"] not in _RANKED_VERDICTS:
            # Draws that cannot be trusted are worth nothing, however many of them there are.
            record |= {key: None for key in _WORTH if key in record}
    for record, rivals in zip(copies, by_target):
        if record.get("ns_per_step"):
            record |= _speed(record, [each for each in rivals if each["sampler"] == record["sampler"]])
        if "ess_per_second" in record:
            ahead = sum(
                _is_ranked(each) and each["ess_per_second"] > record["ess_per_second"]
                for each in rivals
                if _is_ranked(record)
            )
            record["rank"] = 1 + ahead if _is_ranked(record) else None
            record["unranked"] = why_unranked(record)
        if not is_worth_showing(record, rivals):
            record.pop("pictures", None)
    return copies
