"""When the two sides' draws differ: steps per effective draw, and whether they still agree."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..cases.table import Case
from ..measure.efficiency import Excerpt, diagnose
from ..results.verdict import Verdict
from . import decision
from .decision import Ratio
from .pairs import Pair, tasks

_CHAINS, _FIRST_DRAWS, _MOST_DRAWS, _MOST_RUN_SECONDS = 4, 2000, 2**19, 1.0
# Its own error is then about 7%.
_ENOUGH_ESS = 1500
# What `diagnose` leaves blank is below this.
_UNMEASURABLE_ESS = 10 * _CHAINS
_DISAGREEMENT = 8.0


@dataclass(frozen=True)
class Mixing:
    #: None if the runs that there was time for were too short to tell.
    ratio: Ratio | None
    #: How the two sides' distributions differ, if they clearly do.
    disagreement: str | None = None


def _disagreement(runs: list[tuple[Excerpt, Excerpt]]) -> str | None:
    # (run, side, quartile, quantity)
    quartiles = np.array([[np.quantile(each.thinned, (0.25, 0.5, 0.75), axis=(0, 1)) for each in run] for run in runs])
    for name, values in (
        ("median", quartiles[:, :, 1]),
        ("interquartile range", quartiles[:, :, 2] - quartiles[:, :, 0]),
    ):
        base, head = values.mean(axis=0)
        errors = np.sqrt(values.var(axis=0, ddof=1).sum(axis=0) / len(runs))
        distances = np.abs(head - base) / (errors + 1e-300)
        if distances.max() > _DISAGREEMENT:
            i = int(distances.argmax())
            return f"the {name} of quantity {i} was {base[i]:.4g} and is now {head[i]:.4g}"
    return None


def compare_mixing(pair: Pair, case: Case, level: float, *, is_whole: bool) -> Mixing:
    """With `is_whole`, no run is shorter than the case's, as the change may come late in it."""
    tune, seed = case.fixed_tune, case.seed
    affordable = min(_MOST_DRAWS, int(_MOST_RUN_SECONDS / max(pair.both(tasks.mixing_cost, _CHAINS))))

    def run(draws: int, number: int) -> tuple[Excerpt, Excerpt]:
        return pair.both(tasks.mixing_run, _CHAINS, min(max(tune, draws // 10), draws), draws, seed + number)

    draws = max(4, min(_FIRST_DRAWS, affordable), case.draws * is_whole)
    while 2 * draws <= affordable and not all(diagnose(each).ess >= _ENOUGH_ESS for each in run(draws, 0)):
        draws = min(4 * draws, affordable)
    runs: list[tuple[Excerpt, Excerpt]] = []
    sizes = []
    for count in decision.LOOKS:
        while len(runs) < count:
            runs.append(run(draws, len(runs) + 1))
            sizes.append([diagnose(each).ess for each in runs[-1]])
        base, head = np.nan_to_num(sizes, nan=_UNMEASURABLE_ESS).T
        if max(np.median(base), np.median(head)) < 3 * _UNMEASURABLE_ESS:
            return Mixing(None)
        ratio = Ratio.of(base / head, level)
        if ratio.verdict(decision.EFFICIENCY_THRESHOLD, decision.EFFICIENCY_MARGIN) is not Verdict.INCONCLUSIVE:
            break
    have_mixed = min(base.min(), head.min()) > 10 * _UNMEASURABLE_ESS
    return Mixing(ratio, _disagreement(runs) if have_mixed else None)
