"""A verdict and its evidence."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

#: The chance that either statistical test condemns a correct sampler.
LEVEL = 1e-5
#: A pass must have been able to see a bias of this many standard deviations.
COARSEST_RESOLUTION = 0.05


@dataclass(frozen=True)
class Judgement:
    verdict: str
    evidence: str
    #: The smallest error in location or spread that would have shown, in standard deviations.
    resolution: float | None = None
    #: With no truth: the means and their errors, for comparing implementations.
    location: dict[str, Any] | None = None

    def record(self) -> dict[str, Any]:
        return asdict(self)
