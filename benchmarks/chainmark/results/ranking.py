"""What can only be said of cases side by side: speed-up, pay-back, rank and agreement."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence

from ..cases.table import AS_WRITTEN, PEERS, UNCOMPILED
from .run_records import RunCase
from .verdict import Verdict


def _timed(cases: Sequence[RunCase], implementation: str) -> RunCase | None:
    return next((each for each in cases if each.implementation == implementation and each.ns_per_step), None)


def _leapfrogs(case: RunCase) -> int:
    return (case.tuned or {}).get("steps", 1)


def _payback(case: RunCase, plain: RunCase) -> int | None:
    own, theirs = case.ns_per_step_interval, plain.ns_per_step_interval
    if not (own and theirs and case.ns_per_step and plain.ns_per_step):
        return None
    same_work = _leapfrogs(case) / _leapfrogs(plain)
    # Only a gain that the timings can tell from none.
    if not own[1] < 0.9 * same_work * theirs[0]:
        return None
    extra = max((case.compile_seconds or 0.0) - (plain.compile_seconds or 0.0), 0.0)
    return math.ceil(1e9 * extra / (same_work * plain.ns_per_step - case.ns_per_step))


def payback_baseline(case: RunCase, cases: Sequence[RunCase]) -> RunCase | None:
    """Of one target's cases, the one that this case's compile pays off against."""
    ladder = [each for each in cases if each.sampler == case.sampler]
    return _timed(ladder, UNCOMPILED) or _timed(ladder, AS_WRITTEN)


def _add_speed(case: RunCase, ladder: Sequence[RunCase]) -> None:
    """Tuning may give two cases trajectories of different lengths, so they are compared by the leapfrog step."""
    case.speed_up = case.payback_draws = None
    if not (case.ns_per_step and case.ns_per_step_interval) or (case.implementation in PEERS and not case.settings):
        return
    slowest = _timed(ladder, AS_WRITTEN)
    if slowest and slowest.ns_per_step:
        case.speed_up = slowest.ns_per_step / _leapfrogs(slowest) / (case.ns_per_step / _leapfrogs(case))
    if (plain := payback_baseline(case, ladder)) and case.implementation not in (AS_WRITTEN, UNCOMPILED):
        case.payback_draws = _payback(case, plain)


def _is_ranked(case: RunCase) -> bool:
    return case.verdict.is_sound and case.converged


def rate_of(case: RunCase) -> float:
    return case.ess_per_second or 0.0


def why_unranked(case: RunCase) -> str | None:
    """For a case that was timed, where its verdict is not the reason."""
    if _is_ranked(case) or not case.ns_per_step or not case.verdict.is_sound:
        return None
    if reason := case.ess_reason or case.unreached:
        return reason
    return "not converged" if case.chains_held else "not converged, which takes R-hat below 1.01 and an ESS of 400"


def best_of(cases: Sequence[RunCase]) -> RunCase | None:
    """Of one target's cases: the first in rank, verified ones before the rest, or else the quickest that is sound."""
    if ranked := [each for each in cases if _is_ranked(each)]:
        return max(ranked, key=lambda each: (each.verdict is Verdict.PASS, rate_of(each)))
    sound = [each for each in cases if each.verdict.is_sound and each.ns_per_step]
    return min(sound, key=lambda each: each.ns_per_step or 0.0, default=None)


def is_worth_showing(case: RunCase, rivals: Sequence[RunCase]) -> bool:
    return case.verdict.is_distrusted or case is best_of(rivals)


def compared(cases: Sequence[RunCase]) -> list[RunCase]:
    """Copies of the records, with the comparisons within each target added."""
    from .agreement import add_agreement  # It needs NumPy, which `import chainmark` does without.

    copies = [copy.copy(case) for case in cases]
    by_target = [[each for each in copies if each.target == case.target] for case in copies]
    for case, rivals in zip(copies, by_target):
        add_agreement(case, rivals)
        # Draws that cannot be trusted are worth nothing, however many of them there are.
        if not case.verdict.is_sound and case.has("ess_bulk"):
            case.ess_bulk = case.ess_tail = case.ess_per_second = case.ess_per_evaluation = None
    for case, rivals in zip(copies, by_target):
        if case.ns_per_step:
            _add_speed(case, [each for each in rivals if each.sampler == case.sampler])
        if case.has("ess_per_second"):
            ahead = sum(_is_ranked(each) and rate_of(each) > rate_of(case) for each in rivals)
            case.rank, case.unranked = 1 + ahead if _is_ranked(case) else None, why_unranked(case)
        if not is_worth_showing(case, rivals):
            case.unset("pictures")
    return copies
