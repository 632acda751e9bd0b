"""What a target's results come to, in a few sentences."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..cases.table import AS_WRITTEN, INTERPRETED, PEERS
from ..results.profile_records import ProfileCase
from ..results.ranking import best_of, payback_baseline, rate_of
from ..results.run_records import RunCase
from ..results.verdict import Verdict
from .blocks import Paragraph, Tone
from .names import name_of, place_of
from .numbers import amount, duration, figures

# A smaller one is within the noise of an ESS.
_CLEAR_LEAD = 1.15


def _is_right(case: RunCase) -> str:
    if case.verdict is Verdict.PASS:
        within = f", to {figures(case.resolution, 2)} standard deviations" if case.resolution else ""
        if lender := case.verdict_from:
            return f"Its chains match {lender}'s, whose draws in separate trials agree with the truth{within}."
        return f"In separate trials, its draws agree with the truth{within}."
    if not case.has_truth:
        lender = f" in {case.verdict_from}, whose chains it matches" if case.verdict_from else ""
        agreement = case.agreement or "It could not be compared with another implementation."
        return f"The target has no truth to verify it against, but no check found a fault{lender}. {agreement}"
    return f"It is not verified: {case.evidence}"


def _speed(best: RunCase, cases: Sequence[RunCase]) -> Iterator[str]:
    rivals = [each for each in cases if each.rank and each.rank > (best.rank or len(cases))]
    if rivals := [each for each in rivals if each.implementation in PEERS] or rivals:
        rival = max(rivals, key=rate_of)
        lead = rate_of(best) / rate_of(rival)
        compared = f"{figures(lead, 2)}× as many" if lead >= _CLEAR_LEAD else "about as many"
        yield f"That is {compared} as {name_of(rival, cases)}."
    if best.speed_up and best.ns_per_step and best.implementation != AS_WRITTEN:
        yield f"A step takes {duration(1e-9 * best.ns_per_step)}, {figures(best.speed_up)}× as fast as in {AS_WRITTEN}."
    if best.payback_draws is not None:
        compiles = f"Compiling takes {best.compile_seconds:.1f} s"
        against = f", against {plain.implementation}" if (plain := payback_baseline(best, cases)) else ""
        draws = f"{amount(best.payback_draws)} draws over all chains"
        yield f"{compiles}, which pays off from {draws}{against}."


def _of_best(best: RunCase, cases: Sequence[RunCase]) -> Iterator[str]:
    name = name_of(best, cases)
    if best.rank:
        which = "implementation that converged"
        if best.verdict is Verdict.PASS:
            is_outrun = any(each.verdict is Verdict.PASS and rate_of(each) > rate_of(best) for each in cases)
            which = f"verified {which}" if is_outrun else "verified implementation"
        yield f"The fastest {which} is {name}, at {amount(best.ess_per_second)} effective draws a second."
    else:
        if any(each.ns_per_step and not each.verdict.is_sound for each in cases):
            yield f"No case is both sound and converged. Of the sound ones, {name} has the quickest steps."
        else:
            yield f"No case converged, so none is ranked. The quickest steps are those of {name}."
    yield from (*_speed(best, cases), _is_right(best), *best.warnings)
    if not best.rank:
        yield "For a longer run, raise --budget or --draws."


def _of_runs(cases: Sequence[RunCase]) -> Iterator[Paragraph]:
    if names := [name_of(each, cases) for each in cases if each.disagreements]:
        yield Paragraph(
            f"The cases do not all agree, so none of {', '.join(names)} can be recommended. "
            "A sampler may be at fault, or the chains may have found different modes.",
            Tone.ALARM,
        )
    if best := best_of(cases):
        yield Paragraph(" ".join(_of_best(best, cases)), Tone.ANSWER)
    elif passed := [name_of(each, cases) for each in cases if each.verdict is Verdict.PASS]:
        yield Paragraph(f"Verified: {', '.join(passed)}.", Tone.ANSWER)
    for evidence, case in {each.evidence: each for each in cases if each.verdict.is_bad}.items():
        yield Paragraph(f"{name_of(case, cases)} is {case.verdict}: {evidence}", Tone.ALARM)


def _hottest_line(profiles: Sequence[ProfileCase]) -> Iterator[Paragraph]:
    """The hottest line that the user can change. Interpreted code comes first."""
    for case in sorted(profiles, key=lambda each: each.implementation not in INTERPRETED):
        if case.lines:
            line = next((each for each in case.lines if not each.is_kernel), case.lines[0])
            said = f"The hottest line is {place_of(line)}, with {line.share:.0%} of {name_of(case)}'s time:"
            yield Paragraph(said, Tone.ANSWER, line.source.strip())
            return


def answer(cases: Sequence[RunCase], profiles: Sequence[ProfileCase]) -> list[Paragraph]:
    """From one target's cases of `run` or `verify`, and its profiles. One of the two may be empty."""
    said = list(_of_runs(cases))
    if cases and not said:
        said = [Paragraph(f"No case is verified. {cases[0].evidence}", Tone.ANSWER)]
    return [*said, *_hottest_line(profiles)] or [Paragraph(f"No line was profiled. {profiles[0].evidence}")]
