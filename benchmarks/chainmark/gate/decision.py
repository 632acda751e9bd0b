"""From noisy ratios to a verdict. Every ratio is head over base, so above 1 is worse."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ..results.verdict import Verdict

#: The chance, over all cases and looks, that noise alone is called a change for the worse.
FALSE_ALARM_RATE = 0.003
#: After how many independent repeats the evidence is looked at.
LOOKS = (6, 10, 14)
#: `same` must rule out this much more than the threshold.
COST_MARGIN = 0.05
EFFICIENCY_THRESHOLD, EFFICIENCY_MARGIN = 0.25, 0.25
COMPILE_THRESHOLD, LEAST_COMPILE_CHANGE_SECONDS = 0.5, 0.5
# Cost, efficiency and compile time each get a share of the false alarms; cost is the closest call.
_SHARES = {"cost": 0.8, "efficiency": 0.1, "compile": 0.1}
_PAUSES = 1.1

#: The seconds of one pair of processes' base blocks, and of its head blocks.
Blocks = tuple[Sequence[float], Sequence[float]]


def level(measure: str, cases: int) -> float:
    """One-sided, for one look at one measure of one case."""
    return FALSE_ALARM_RATE * _SHARES[measure] / (cases * len(LOOKS))


@dataclass(frozen=True)
class Ratio:
    estimate: float
    low: float
    high: float

    @classmethod
    def of(cls, ratios: Sequence[float] | np.ndarray, level: float) -> Ratio:
        """A t interval on the logarithms. From ten values on, the extremes are trimmed (Tukey and McLaughlin)."""
        logs, count = np.sort(np.log(ratios)), len(ratios)
        cut = max(0, (count - 6) // 4)
        kept = logs[cut : count - cut]
        squares = count * np.clip(logs, kept[0], kept[-1]).var()
        half_width = -stdtrit(len(kept) - 1, level) * math.sqrt(squares / (len(kept) * (len(kept) - 1)))
        return cls._around(kept.mean(), half_width)

    @classmethod
    def _around(cls, centre: float, half_width: float) -> Ratio:
        return cls(math.exp(centre), math.exp(centre - half_width), math.exp(min(centre + half_width, 700)))

    def __mul__(self, other: Ratio) -> Ratio:
        widths = (math.log(each.high / each.estimate) for each in (self, other))
        return self._around(math.log(self.estimate * other.estimate), math.hypot(*widths))

    def verdict(self, threshold: float, margin: float) -> Verdict:
        if self.estimate > 1 + threshold:
            return Verdict.SLOWER if self.low > 1 else Verdict.INCONCLUSIVE
        if self.estimate < 1 / (1 + threshold) and self.high < 1:
            return Verdict.FASTER
        return Verdict.SAME if self.high < 1 + threshold + margin else Verdict.INCONCLUSIVE


def pair_ratios(pairs: Sequence[Blocks]) -> np.ndarray:
    """One ratio for each pair of processes, from its base and head blocks.

    The median over adjacent blocks ignores whatever else the machine did. It would also ignore a cost that
    falls in few blocks, so where the totals tell another story in nearly every pair, they count instead.
    """
    medians = np.array([np.median(np.divide(head, base)) for base, head in pairs])
    totals = np.array([sum(head) / sum(base) for base, head in pairs])
    low, high = np.quantile(totals / medians, (0.2, 0.8))
    return totals if low > _PAUSES or high < 1 / _PAUSES else medians


def measure_cost(next_pair: Callable[[], Blocks], threshold: float, cases: int) -> Ratio:
    """Take pairs until the answer is clear. Blocks within a process share its luck, so the pair is the unit."""
    pairs: list[Blocks] = []
    for count in LOOKS:
        pairs += [next_pair() for _ in range(count - len(pairs))]
        cost = Ratio.of(pair_ratios(pairs), level("cost", cases))
        if cost.verdict(threshold, COST_MARGIN) is not Verdict.INCONCLUSIVE:
            break
    return cost


def overall(cost: Ratio, efficiency: Ratio | None, threshold: float) -> Verdict:
    """Cost per step and steps per effective draw, together. No `efficiency` means that the draws are identical."""
    by_cost = cost.verdict(threshold, COST_MARGIN)
    if efficiency is None:
        return by_cost
    by_efficiency = efficiency.verdict(EFFICIENCY_THRESHOLD, EFFICIENCY_MARGIN)
    seconds = cost * efficiency
    if by_cost is Verdict.SLOWER and efficiency.high < 1:
        # Costlier steps that mix better are judged by what they buy.
        return seconds.verdict(threshold, EFFICIENCY_MARGIN)
    if by_cost is Verdict.FASTER:
        by_seconds = seconds.verdict(EFFICIENCY_THRESHOLD, EFFICIENCY_MARGIN)
        return (
            Verdict.FASTER
            if by_efficiency is Verdict.SAME and efficiency.low <= 1 and seconds.estimate < 1
            else by_seconds
        )
    if by_cost is Verdict.SLOWER and seconds.estimate <= 1:
        return Verdict.INCONCLUSIVE
    verdicts = (by_cost, by_efficiency)
    return next(
        each for each in (Verdict.SLOWER, Verdict.INCONCLUSIVE, Verdict.FASTER, Verdict.SAME) if each in verdicts
    )
