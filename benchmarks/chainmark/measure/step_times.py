"""From timings to the time of a step."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..results.case_records import Timing

#: The range of any fewer timings would cover the median less often than an interval should.
LEAST_FOR_INTERVAL = 6
# The steps' share of a run, below which the noise in its set-up hides them.
_LEAST_STEPS_SHARE = 0.02


def steps_apart(run_seconds: float, set_up_seconds: float) -> float:
    return max(run_seconds - set_up_seconds, _LEAST_STEPS_SHARE * run_seconds)


def ns_per_step(timings: Sequence[Timing]) -> tuple[float, list[float] | None]:
    return median_with_interval([1e9 * each.seconds / each.steps for each in timings])


def median_with_interval(values: Sequence[float]) -> tuple[float, list[float] | None]:
    """A 95% interval from order statistics, which one disturbed timing cannot widen without limit."""
    ordered, count = np.sort(values), len(values)
    if count < LEAST_FOR_INTERVAL:
        return float(np.median(ordered)), None
    below = np.cumsum([math.comb(count, k) / 2**count for k in range(count // 2)])
    skipped = max(int(np.searchsorted(below, 0.025, side="right")) - 1, 0)
    return float(np.median(ordered)), [float(ordered[skipped]), float(ordered[-1 - skipped])]
