"""A verdict and its evidence."""

from __future__ import annotations

from dataclasses import dataclass

from ..results.run_records import Location, Verification
from ..results.verdict import Verdict

#: The chance that either statistical test condemns a correct sampler.
LEVEL = 1e-5
#: A pass must have been able to see a bias of this many standard deviations.
COARSEST_RESOLUTION = 0.05
_COARSEST_AGAINST_DRAWS = 0.1


def needed_resolution(best: float) -> float:
    """`best` is what endless chains would reach. Where reference draws set that limit, a pass must come near it."""
    return min(max(COARSEST_RESOLUTION, 1.2 * best), _COARSEST_AGAINST_DRAWS)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    evidence: str
    #: The smallest error in location or spread that would have shown, in standard deviations.
    resolution: float | None = None
    #: With no truth: the means and their errors, for comparing implementations.
    location: Location | None = None
    #: The implementation whose trial this was, if the case took over its verdict.
    verdict_from: str | None = None
    #: The end of `evidence`, where that gives the R-hat and ESS of the trial's own run.
    diagnosis: str = ""
    #: Whether it is `unverified` only because there was no time to confirm a difference from the truth.
    is_suspect: bool = False

    def record(self, *, with_diagnosis: bool = True) -> Verification:
        return Verification(
            verdict=self.verdict,
            evidence=self.evidence if with_diagnosis else self.evidence.removesuffix(self.diagnosis),
            resolution=self.resolution,
            location=self.location,
            verdict_from=self.verdict_from,
        )
