"""What can only be said of cases side by side: speed-up, pay-back, rank and agreement."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .cases import INTERPRETED, OWN_SAMPLER, PEERS
from .results import Record

_RANKED_VERDICTS = ("pass", "unverified")
# In standard errors. Wide, because each error is itself estimated from a few chains.
_DISAGREEMENT = 7.0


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
    if plain and record["implementation"] not in INTERPRETED[:2]:
        same_work = _leapfrogs(record) / _leapfrogs(plain)
        # Only a gain that the timings can tell from none.
        if record["ns_per_step_interval"][1] < 0.9 * same_work * plain["ns_per_step_interval"][0]:
            extra = max(record["compile_seconds"] - plain["compile_seconds"], 0.0)
            payback = math.ceil(1e9 * extra / (same_work * plain["ns_per_step"] - record["ns_per_step"]))
    speed_up = scipy and scipy["ns_per_step"] / _leapfrogs(scipy) / (record["ns_per_step"] / _leapfrogs(record))
    return {"speed_up": speed_up, "payback_draws": payback}


def _is_ranked(record: Record) -> bool:
    return record["verdict"] in _RANKED_VERDICTS and record.get("converged", False)


def best_of(records: Sequence[Record]) -> Record | None:
    """Of one target's cases: the first in rank, verified ones before the rest, or else the quickest that is sound."""
    if ranked := [each for each in records if _is_ranked(each)]:
        return max(ranked, key=lambda each: (each["verdict"] == "pass", each["ess_per_second"]))
    sound = [each for each in records if each["verdict"] in _RANKED_VERDICTS and each.get("ns_per_step")]
    return min(sound, key=lambda each: each["ns_per_step"], default=None)


def is_worth_showing(record: Record, rivals: Sequence[Record]) -> bool:
    return record["verdict"] in ("wrong", "stuck") or record is best_of(rivals)


def _agreement(record: Record, others: Sequence[Record]) -> str | None:
    own, agreeing = record["location"], []
    for other in others:
        theirs = other["location"]
        with np.errstate(all="ignore"):
            distances = np.abs(np.subtract(own["mean"], theirs["mean"])) / np.hypot(own["error"], theirs["error"])
        worst, name = int(np.argmax(np.nan_to_num(distances))), other["implementation"]
        name += f" ({other['sampler']})" * (other["sampler"] not in (record["sampler"], OWN_SAMPLER))
        if distances[worst] > _DISAGREEMENT:
            return (
                f"It disagrees with {name}: the mean of {own['names'][worst]} is "
                f"{own['mean'][worst]:.4g} against {theirs['mean'][worst]:.4g}."
            )
        agreeing.append(name)
    return f"Its means agree with {', '.join(dict.fromkeys(agreeing))}." if agreeing else None


def compared(records: Sequence[Record]) -> list[Record]:
    """Copies of the records, with the comparisons within each target added."""
    copies = [dict(record) for record in records]
    for record in copies:
        rivals = [each for each in copies if each["target"] == record["target"]]
        if record.get("ns_per_step"):
            record |= _speed(record, [each for each in rivals if each["sampler"] == record["sampler"]])
        if "ess_per_second" in record:
            ahead = sum(
                _is_ranked(each) and each["ess_per_second"] > record["ess_per_second"]
                for each in rivals
                if _is_ranked(record)
            )
            record["rank"] = 1 + ahead if _is_ranked(record) else None
        if not is_worth_showing(record, rivals):
            record.pop("pictures", None)
        if record.get("location"):
            record["agreement"] = _agreement(
                record, [each for each in rivals if each is not record and each.get("location")]
            )
    return copies
