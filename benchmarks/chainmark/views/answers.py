"""What a target's results come to, in a few sentences."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..cases.table import INTERPRETED, PEERS
from ..results import Record
from ..results.ranking import best_of
from .numbers import amount, duration, figures

# A smaller one is within the noise of an ESS.
_CLEAR_LEAD = 1.15


def name_of(case: Record, among: Sequence[Record] = ()) -> str:
    name = case["implementation"]
    name = f"auto ({case['ran_as']})" if name == "auto" and case.get("ran_as") else name
    return f"{name} ({case['sampler']})" if len({each["sampler"] for each in among} - {"own"}) > 1 else name


def disagrees(case: Record) -> bool:
    # An older file has only the sentence.
    return bool(case.get("disagreements", "disagrees" in (case.get("agreement") or "")))


def of_disagreement(cases: Sequence[Record]) -> str | None:
    if names := [name_of(each, cases) for each in cases if each.get("disagreements")]:
        return (
            f"The cases do not all agree, so none of {', '.join(names)} can be recommended. "
            "A sampler may be at fault, or the chains may have found different modes."
        )
    return None


def _is_right(case: Record) -> str:
    if case["verdict"] == "pass":
        within = f", to {figures(case['resolution'], 2)} standard deviations" if case.get("resolution") else ""
        if lender := case.get("verdict_from"):
            return f"Its chains match {lender}'s, whose draws agree with the truth{within}."
        return f"Its draws agree with the truth{within}."
    if not case.get("has_truth", not case.get("location")):
        lender = f" in {case['verdict_from']}, whose chains it matches" if case.get("verdict_from") else ""
        agreement = case.get("agreement") or "It could not be compared with another implementation."
        return f"The target has no truth to verify it against, but no check found a fault{lender}. {agreement}"
    return f"It is not verified: {case['evidence']}"


def _speed(best: Record, cases: Sequence[Record]) -> Iterator[str]:
    rivals = [each for each in cases if each.get("rank") and each["rank"] > (best.get("rank") or len(cases))]
    if rivals := [each for each in rivals if each["implementation"] in PEERS] or rivals:
        rival = max(rivals, key=lambda each: each["ess_per_second"])
        lead = best["ess_per_second"] / rival["ess_per_second"]
        compared = f"{figures(lead, 2)}× as many" if lead >= _CLEAR_LEAD else "about as many"
        yield f"That is {compared} as {name_of(rival, cases)}."
    if best.get("speed_up") and best["implementation"] != "scipy":
        yield f"A step takes {duration(1e-9 * best['ns_per_step'])}, {figures(best['speed_up'])}× as fast as in scipy."
    if best.get("payback_draws") is not None:
        compiles = f"Compiling takes {best['compile_seconds']:.1f} s"
        yield f"{compiles}, which pays off from {amount(best['payback_draws'])} draws over all chains."


def of_best(cases: Sequence[Record]) -> Iterator[str]:
    """From one target's cases."""
    if (best := best_of(cases)) is None:
        return
    if best.get("rank"):
        which = "verified implementation" if best["verdict"] == "pass" else "implementation that converged"
        if best["verdict"] == "pass" and any(
            each["verdict"] == "pass" and (each.get("ess_per_second") or 0) > best["ess_per_second"] for each in cases
        ):
            which += " that converged"
        rate = amount(best["ess_per_second"])
        yield f"The fastest {which} is {name_of(best, cases)}, at {rate} effective draws a second."
    else:
        name = name_of(best, cases)
        if any(each.get("ns_per_step") and each["verdict"] not in ("pass", "unverified") for each in cases):
            yield f"No case is both sound and converged. Of the sound ones, {name} has the quickest steps."
        else:
            yield f"No case converged, so none is ranked. The quickest steps are those of {name}."
        yield "For a longer run, raise --budget or give --draws."
    yield from _speed(best, cases)


def of_runs(cases: Sequence[Record]) -> Iterator[str]:
    """Likewise, with what is known of their correctness. They may come from `verify`."""
    if disagreement := of_disagreement(cases):
        yield disagreement
    if best := best_of(cases):
        yield from (*of_best(cases), _is_right(best), *best.get("warnings", ()))
    elif passed := [name_of(each, cases) for each in cases if each["verdict"] == "pass"]:
        yield f"Verified: {', '.join(passed)}."
    faults = {each["evidence"]: each for each in cases if each["verdict"] in ("wrong", "stuck", "broken")}
    for evidence, case in faults.items():
        yield f"{name_of(case, cases)} is {case['verdict']}: {evidence}"
    if not (best or faults or disagreement or any(each["verdict"] == "pass" for each in cases)):
        yield f"No case is verified. {cases[0]['evidence']}"


def hottest_line(cases: Sequence[Record]) -> tuple[str, str] | None:
    """A sentence about the hottest line that the user can change, and its source. Interpreted code comes first."""
    for case in sorted(cases, key=lambda each: each["implementation"] not in INTERPRETED):
        users = [
            line
            for line in case["lines"]
            if {"kernels", "backends", "tuning"}.isdisjoint(_within_samplers(line["file"]))
        ]
        if line := next(iter(users or case["lines"]), None):
            place, source = f"{Path(line['file']).name}:{line['line']}", line["source"].strip()
            return f"The hottest line is {place}, with {line['share']:.0%} of {name_of(case)}'s time:", source
    return None


def _within_samplers(file: str) -> Sequence[str]:
    return file.partition("chainmark_samplers")[2].replace("\\", "/").split("/")
