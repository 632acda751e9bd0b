"""Start the chains, warm them up, and record them."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from ..model.target import Target
from ..protocol import Chains, Prepared, Trace, Tunable, TunableChains
from ..samplers.contract import Sampler
from .blocks import Pacer
from .warm_up.schedule import Tuning, WarmUp
from .warm_up.starts import spread_starts

#: The warm-up of a sampler that `sample` does not tune.
_DEFAULT_TUNE = 1000
#: One that it does tune stops once it has settled, or after this many steps, or as many as the draws take.
_MOST_TUNE = 10_000
_REPLAYED_VALUES = 2**19

Progress = bool | Callable[[int], None]


class Sizes(NamedTuple):
    chains: int
    tune: int | None
    draws: int
    thin: int


class Run(NamedTuple):
    trace: Trace
    #: The names along the last axis of the trace's `stats`.
    statistics: Sequence[str]
    #: One for each chain. Only evaluations include warm-up, as the cost of the draws does.
    counts: dict[str, np.ndarray]
    sampler: Sampler
    tuning: Tuning
    was_tuned: bool = False
    #: How many steps `counts` covers.
    counted_steps: int = 0
    #: Some proposals that had no chance, on the user's scale.
    ruled_out: np.ndarray | None = None
    #: Gives `lp`, if it was not stored.
    replay: Callable[[], np.ndarray] | None = None


def _paced(pacer: Pacer, chains: Chains, target: Target) -> Callable[[int, Sampler, Trace | None], None]:
    def advance(steps: int, sampler: Sampler, trace: Trace | None) -> None:
        pacer.run(lambda block: chains.advance(block, sampler, trace), steps, sampler.evaluations(target))

    return advance


def _counts(chains: Chains) -> dict[str, np.ndarray]:
    """Copies, as a sampler may go on adding to the arrays that it hands out."""
    return {key: np.array(total, np.int64) for key, total in chains.totals.items()}


def _replayer(chains: Any, settings: Sampler, trace: Trace) -> Callable[[], np.ndarray]:
    """It reads none of the draws, which are the user's to edit."""
    rewind, (count, draws, dim) = chains.checkpoint(), trace.draws.shape

    def log_densities() -> np.ndarray:
        rewind()
        values, block = np.empty((count, draws)), max(1, _REPLAYED_VALUES // (count * dim))
        for first in range(0, draws, block):
            again = Trace.empty(count, min(block, draws - first), dim, 1)
            chains.advance(again.draws.shape[1], settings, again)
            values[:, first : first + block] = again.stats[..., 0]
        return values

    return log_densities


def run_chains(
    prepared: Prepared,
    target: Target,
    sampler: Sampler,
    points: np.ndarray | None,
    rng: np.random.Generator,
    sizes: Sizes,
    progress: Progress,
) -> Run:
    is_tuned = sampler.is_tuned_for_you and sizes.tune != 0 and getattr(prepared, "tunable", False)
    if points is None and is_tuned:
        points = spread_starts(cast(Tunable, prepared), target, sizes.chains, rng)
    elif points is None:
        points = np.tile(target.init, (sizes.chains, 1))
    # With thinning, storing `lp` costs little and taking the steps again would cost much.
    replays = getattr(prepared, "replays", False)
    statistics = sampler.statistics if replays and sizes.thin > 1 else prepared.statistics
    trace = Trace.empty(sizes.chains, sizes.draws, target.dim, len(statistics), sizes.thin)
    tune, steps = _DEFAULT_TUNE if sizes.tune is None else sizes.tune, sizes.draws * sizes.thin
    settings, tuning, began = sampler.resolved(target), Tuning(tune), time.perf_counter()
    chains = prepared.start(points, rng)
    if getattr(prepared, "single_block", False):
        trace.steps = -tune
        chains.advance(tune + steps, settings, trace)
        return Run(
            trace,
            statistics,
            _counts(chains),
            settings,
            tuning,
            False,
            tune + steps,
            getattr(chains, "ruled_out", None),
        )

    # Starting evaluates the density and gradient once, which bounds the cost of an evaluation.
    with Pacer(tune + steps, max(time.perf_counter() - began, 1e-9), progress=progress) as pacer:
        advance = _paced(pacer, chains, target)
        if is_tuned:
            warm_up = WarmUp(sampler.rule(target), cast(TunableChains, chains), advance, rng)
            budget = sizes.tune or max(_MOST_TUNE, steps)
            settings, tuning = warm_up.run(budget, may_stop_early=sizes.tune is None)
            if tuning.positions is not None and sampler.is_transformed(target):
                tuning = replace(tuning, positions=target.constrained(tuning.positions))
            pacer.total = tuning.steps + steps
        else:
            advance(tune, settings, None)
        before = _counts(chains)
        replay = _replayer(chains, settings, trace) if replays and not statistics else None
        advance(steps, settings, trace)
    counts = {key: now - before.get(key, 0) * (key != "evaluations") for key, now in _counts(chains).items()}
    return Run(trace, statistics, counts, settings, tuning, is_tuned, steps, getattr(chains, "ruled_out", None), replay)
