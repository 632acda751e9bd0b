"""Put the checks together into a verdict, within a time budget."""

from __future__ import annotations

import copy
import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import chainmark_samplers as samplers
from chainmark_samplers import Result

from ..measure.efficiency import Excerpt, diagnose
from ..measure.prepared_case import Subject
from ..measure.step_timer import frozen, pilot
from ..measure.step_times import steps_apart
from ..results.agreement import location
from ..results.verdict import Verdict
from . import movement, whole_runs
from .invariance import check_invariance
from .judgement import COARSEST_RESOLUTION, LEVEL, Judgement, needed_resolution
from .reference import Exact, Reference, reference_for
from .start_dependence import depends_on_start

# Seconds, for compiled implementations and for everything else.
_COMPILED_BUDGET, _BUDGET = 3.0, 20.0
# Fine enough to catch a 2.5% error in spread every time.
_AIM, _AIM_ON_HEAVY_TAILS = 0.011, 0.02
_FIRST_STEPS, _MOST_STAGES, _MOST_VALUES = 1000, 6, 2**22
_STEPS_TO_CALL_STUCK, _FULL_LENGTH_CHAINS = 2000, 16
# The stages share it with the runs of full length.
_STAGE_LEVEL = LEVEL / (_MOST_STAGES + 1)
# For a sampler whose steps depend on its start: a share of the budget, and the start that all the chains get, as
# the share of exact draws that have a lower density. Without one, each chain has its own. A stale current density
# does no harm near the mode, so one start is well away from it.
_TRIALS_BY_START = ((0.15, None), (0.3, 0.12), (0.55, 0.6))
_DEPENDS_ON_START = "Its steps depend on where a chain started, so it was judged by whole runs alone. "


class _Trial:
    def __init__(self, subject: Subject, reference: Reference, seed: int, budget: float) -> None:
        # Steps are tried with settings that are fixed, and runs from `init` as the user would take them.
        self._asked, self._subject = subject, frozen(subject, budget / 2)
        self._target, self._reference = subject.target, reference
        self._start = self._target.init if self._subject.start is None else self._subject.start
        self._rng, self._budget = np.random.default_rng(seed), budget
        self._names = samplers.reported_names(self._target)
        has_names = self._target.quantities is None
        self._coordinates = self._names if has_names else [f"x[{i}]" for i in range(self._target.dim)]
        chains = 64 if subject.can.chains_together else 2
        cost = pilot(self._subject, chains)
        self._deadline = time.perf_counter() + budget
        # For one chain. Where chains run together, the set-up does not grow with their number.
        self._pilot_cost, self._pilot_steps = cost.late_step / chains, 0 if subject.is_built_in else cost.steps
        self._cost, self._set_up = self._pilot_cost, 0.0 if subject.can.chains_together else cost.set_up / chains
        #: The chains and steps of the last whole runs.
        self._whole_run = 0, 0

    def _affordable_steps(self, chains: int, share: float = 1.0) -> int:
        return int((share * (self._deadline - time.perf_counter()) / chains - self._set_up) / self._cost)

    def _run(self, chains: int, steps: int, tune: int = 0, starts: np.ndarray | None = None) -> tuple[Result, int]:
        thin = -(-chains * steps * max(self._target.dim, len(self._names)) // _MOST_VALUES)
        began = time.perf_counter()
        draws = max(4, steps // thin)
        is_tuned = self._asked.is_tuned and tune > 0 and starts is None
        subject, asked_tune = (self._asked, self._asked.case.tune) if is_tuned else (self._subject, tune)
        result = subject.sample(chains=chains, draws=draws, tune=asked_tune, thin=thin, starts=starts, rng=self._rng)
        if not subject.is_tuning_peer:  # Its warm-up would pass for the cost of its steps.
            steps = (result.tuning.steps if is_tuned else tune) + draws * thin
            self._cost = steps_apart((time.perf_counter() - began) / chains, self._set_up) / steps
            if steps < self._pilot_steps:  # It would not show steps that cost more later on.
                self._cost = max(self._cost, self._pilot_cost)
        return result, thin

    def _spread_starts(self, exact: Exact, chains: int) -> np.ndarray:
        """Exact draws at even ranks, and a few extreme ones.

        A small mode that no chain started in would look like a bias. With a chain in it, it looks like
        what it is: chains that have not mixed.
        """
        pool = exact(16 * chains, self._rng)
        ranked = pool[np.argsort(pool[:, 0])]
        extremes = np.column_stack([pool.argmin(axis=0), pool.argmax(axis=0)]).ravel()[: chains // 16]
        ranks = (np.arange(count := chains - len(extremes)) + self._rng.random()) * len(pool) / count
        starts = np.vstack([ranked[ranks.astype(int)], pool[extremes]])
        is_possible = np.isfinite(samplers.log_densities(self._target, starts))
        if is_possible.mean() < 0.5:
            raise ValueError(f"the truth does not fit log_density, which is not finite at {starts[~is_possible][0]}")
        return self._rng.permutation(np.resize(starts[is_possible], starts.shape))

    def judge(self) -> Judgement:
        if fault := self._check_movement():
            return fault
        if not self._reference.known:
            return self._without_truth()
        exact = self._reference.exact
        if exact is None or self._asked.can.adaptive:
            return self._confirm(self._check_whole_runs("", stationary=False), stationary=False)
        fault, tried = check_invariance(self._subject, exact, self._coordinates, self._rng, self._budget / 12)
        so_far = f"{tried:,} chains from exact draws stayed exact. "
        judgement = fault or self._check_whole_runs(so_far, stationary=True)
        # Both tests take it that all the chains have one kernel.
        is_in_doubt = judgement.verdict is Verdict.WRONG and not self._subject.is_built_in
        if is_in_doubt and depends_on_start(self._subject, exact, self._rng, self._budget / 12):
            return self._judge_by_start(exact)
        return self._confirm(judgement, stationary=True)

    def _judge_by_start(self, exact: Exact) -> Judgement:
        """Each start gives another kernel, and exact starts are no equilibrium for any of them."""
        pool = exact(1000, self._rng)
        ranked = pool[np.argsort(samplers.log_densities(self._target, pool))]
        judgements = []
        for share, quantile in _TRIALS_BY_START:
            self._deadline = time.perf_counter() + share * self._budget
            start = None if quantile is None else ranked[int(quantile * len(ranked))]
            judgements.append(self._check_whole_runs("", stationary=False, start=start, trials=len(_TRIALS_BY_START)))
            if judgements[-1].verdict.is_faulty:
                break
        else:
            # A difference that there was no time to confirm outweighs a pass from another start.
            judgements.sort(key=lambda each: (each.is_suspect, each.verdict is Verdict.PASS))
        judgement = self._confirm(judgements[-1], stationary=False)
        return replace(judgement, evidence=_DEPENDS_ON_START + judgement.evidence)

    def _impossible_draws(self, result: Result) -> Judgement | None:
        inside = (
            (result.positions >= self._target.low)
            & (result.positions <= self._target.high)
            & np.isfinite(result.positions)
        )
        if inside.all():
            return None
        chain, draw, i = map(int, np.unravel_index(np.argmin(inside), inside.shape))
        limits = f"({self._target.low[i]}, {self._target.high[i]})"
        return Judgement(
            Verdict.WRONG,
            f"{self._coordinates[i]} should lie in {limits}, but was {result.positions[chain, draw, i]:.4g}.",
        )

    def _check_movement(self) -> Judgement | None:
        chains = 64 if self._affordable_steps(64, 0.1) >= 200 else 16
        steps = max(16, min(_FIRST_STEPS, self._affordable_steps(chains, 0.1)))
        while True:
            result, thin = self._run(chains, steps)
            still = movement.unmoved_coordinate(result.positions, self._start)
            if still is None or steps > 50_000 or self._affordable_steps(chains, 0.5) < 8 * steps:
                break
            steps *= 8
        if still is not None and chains * steps >= max(_STEPS_TO_CALL_STUCK, 100 * self._target.dim):
            return Judgement(
                Verdict.STUCK,
                f"{self._coordinates[still]} never left its start, in {steps:,} steps of {chains} chains.",
            )
        return (
            self._impossible_draws(result)
            or movement.left_behind(result.positions, self._start, self._coordinates, thin)
            or movement.frozen(result.positions, self._coordinates, thin)
            or movement.level_bound(self._target, result.positions)
            or movement.copies(result.positions, self._coordinates)
        )

    def _without_truth(self) -> Judgement:
        chains = 16 if self._affordable_steps(16, 0.3) >= 2000 else 8
        steps = max(4, min(self._subject.case.draws, self._affordable_steps(2 * chains, 0.3)))
        result, thin = self._run(chains, steps, tune=steps)
        if fault := self._impossible_draws(result) or movement.frozen(result.positions, self._coordinates, thin):
            return fault
        found = diagnose(excerpt := Excerpt.of(result.draws))
        ess = found.ess_reason or f"ESS {found.ess:,.0f}"
        state = f"{chains} chains of {steps:,} draws {'converged' if found.converged else 'did not converge'}"
        diagnosis = f" {state} (R-hat {found.r_hat:.3f}; {ess})."
        evidence = f"No check found a fault, but {self._reference.origin}.{diagnosis}"
        located = location(excerpt.thinned, self._names, found)
        return Judgement(Verdict.UNVERIFIED, evidence, location=located, diagnosis=diagnosis)

    def _check_whole_runs(
        self, so_far: str, *, stationary: bool, start: np.ndarray | None = None, trials: int = 1
    ) -> Judgement:
        """From `start`, or else from exact draws if there are any. It is one of `trials` that share the level."""
        exact = self._reference.exact
        # What holds only for chains from exact draws must not be tested on any others.
        reference = self._reference if start is None else replace(self._reference, exact=None)
        chains = 128 if stationary and self._affordable_steps(128, 0.5) >= 2 * _FIRST_STEPS else 32
        steps = max(8, min(_FIRST_STEPS, self._affordable_steps(chains, 0.4)))
        aim = _AIM_ON_HEAVY_TAILS if any(each.is_heavy_tailed for each in self._reference.bins) else _AIM
        earlier = None
        for _ in range(_MOST_STAGES):
            usual = self._subject.case.fixed_tune
            tune = min(usual, steps // 2) if stationary else max(usual, steps // 3)
            starts = (exact and self._spread_starts(exact, chains)) if start is None else np.tile(start, (chains, 1))
            result, thin = self._run(chains, steps, min(tune, steps), starts)
            self._whole_run = chains, steps
            if fault := self._impossible_draws(result) or movement.frozen(result.positions, self._coordinates, thin):
                return fault
            found = whole_runs.compare(
                result.draws, self._names, reference, _STAGE_LEVEL / trials, stationary=stationary
            )
            runs = f"{chains} runs of {steps:,} steps" + ("" if start is None else " from one start")
            # Away from equilibrium a difference may be the start wearing off, so it must survive a longer run.
            persists = earlier is not None and earlier.fault and found.effect > 0.7 * earlier.effect
            if found.fault and (stationary or persists):
                return Judgement(Verdict.WRONG, f"In {runs}, {found.fault}.")
            goal = max(aim, found.best_resolution * (1.1 if found.best_resolution < 0.04 else 1.02))
            wanted = 3 if found.fault else 1.3 * (found.resolution / goal) ** 2
            # Comparing the draws takes time too.
            longer = min(int(steps * min(max(wanted, 2), 16)), self._affordable_steps(chains, 0.7))
            if found.fault and trials > 1 and not (earlier and earlier.fault):
                # Another test has objected already, so this difference is worth overrunning to confirm.
                longer = max(longer, 2 * steps)
            if (found.resolution <= goal and not found.fault) or longer < 1.5 * steps:
                break
            steps, earlier = longer, found
        return self._conclude(found, runs, so_far)

    def _confirm(self, judgement: Judgement, *, stationary: bool) -> Judgement:
        return self._check_full_length(self._check_reach(judgement), stationary=stationary)

    def _check_full_length(self, judgement: Judgement, *, stationary: bool) -> Judgement:
        """A sampler that is not built in may go wrong only after more steps than a pass needed."""
        case, exact, chains = self._subject.case, self._reference.exact, _FULL_LENGTH_CHAINS
        if judgement.verdict is not Verdict.PASS or self._subject.is_built_in or case.draws < 1.5 * self._whole_run[1]:
            return judgement
        self._deadline = time.perf_counter() + self._budget
        if self._affordable_steps(chains) < case.draws:
            return replace(judgement, evidence=f"{judgement.evidence} There was no time for runs of {case.draws:,}.")
        result, _ = self._run(chains, case.draws, case.fixed_tune, exact and self._spread_starts(exact, chains))
        if fault := self._impossible_draws(result):
            return fault
        found = whole_runs.compare(result.draws, self._names, self._reference, _STAGE_LEVEL, stationary=stationary)
        runs = f"{chains} runs of {case.draws:,} steps"
        if found.fault and stationary:
            return Judgement(Verdict.WRONG, f"In {runs}, {found.fault}.")
        return self._conclude(found, runs, "") if found.fault else judgement

    def _check_reach(self, judgement: Judgement) -> Judgement:
        if judgement.verdict is Verdict.PASS and self._reference.exact is not None:
            chains, steps = self._whole_run
            # So far the chains were put in every mode. A user's must find them.
            result, _ = self._run(chains // 8, steps, self._subject.case.fixed_tune)
            if gap := self._reference.unreached(result.draws):
                return Judgement(Verdict.UNVERIFIED, f"Its steps keep the truth, but in {steps:,} of them, {gap}.")
        return judgement

    def _conclude(self, found: whole_runs.Comparison, runs: str, so_far: str) -> Judgement:
        if found.fault:
            evidence = f"In {runs}, {found.fault}; there was no time to rule out slow warm-up."
            return Judgement(Verdict.UNVERIFIED, evidence, is_suspect=True)
        if math.isinf(found.resolution):
            return Judgement(
                Verdict.UNVERIFIED, f"{so_far}In {runs}, {found.limiting} mixed too slowly for a bias to show."
            )
        agreement = f"{so_far}{runs} agree with {self._reference.origin} to {found.resolution:.2g} sd"
        needed = needed_resolution(found.best_resolution)
        if found.resolution <= needed:
            limit = ", about as finely as they can tell" if found.resolution > COARSEST_RESOLUTION else ""
            return Judgement(Verdict.PASS, f"{agreement}{limit}.", found.resolution)
        cause = "the truth's own error is too large" if found.best_resolution > needed else "time ran out"
        return Judgement(
            Verdict.UNVERIFIED, f"{agreement}, but a pass needs {needed:.2g}, and {cause}.", found.resolution
        )


def judge(subject: Subject, *, seed: int | None = None, budget: float | None = None) -> Judgement:
    default = _COMPILED_BUDGET if subject.can.compiled else _BUDGET
    seed = subject.case.seed if seed is None else seed
    try:
        return _Trial(subject, reference_for(subject.target), seed, budget or default).judge()
    except samplers.DroppedDraws as error:
        return Judgement(Verdict.WRONG, f"{error}.")


@dataclass(frozen=True)
class Witness:
    """An implementation's verdict, and a few of its chains for another to be matched against."""

    implementation: str
    judgement: Judgement
    chains: np.ndarray
    #: What it was tuned to, and where, if it was tuned.
    tuned: dict[str, Any]


def short_chains(subject: Subject) -> np.ndarray:
    """Many and short, because HMC amplifies round-off."""
    return subject.sample(chains=8, tune=3, draws=12, rng=subject.case.seed).positions


def chains_match(first: np.ndarray, second: np.ndarray) -> bool:
    return np.allclose(first, second, rtol=0, atol=1e-6 * np.ptp(first, axis=(0, 1)) + 1e-12 * np.abs(first).max())


def _testify(subject: Subject) -> Witness:
    fixed = frozen(subject, _COMPILED_BUDGET)
    tuned = {"sampler": fixed.sampler, "start": fixed.start} if subject.is_tuned else {}
    return Witness(subject.name, judge(subject), short_chains(fixed), tuned)


def _faster_witness(subject: Subject) -> Witness | None:
    for name in subject.can.same_chains_as:
        with suppress(ValueError):  # It cannot run this target, and the next may.
            return _testify(subject.run_by(name))
    return None


def _borrowed(witness: Witness) -> Judgement:
    name, judgement = witness.implementation, witness.judgement
    evidence = f"Its chains match {name}'s, whose verdict it takes."
    if judgement.verdict is not Verdict.PASS:
        evidence += f" Of {name}: {judgement.evidence}"
    if located := copy.copy(judgement.location):
        located.run_by = name
    return replace(judgement, evidence=evidence, location=located, verdict_from=name)


def judge_or_inherit(subject: Subject, witness: Witness | None = None) -> tuple[Judgement, Witness | None]:
    """An implementation takes the verdict of a faster one whose chains it reproduces."""
    if subject.can.same_chains_as:
        witness = witness or _faster_witness(subject)
        if witness and chains_match(short_chains(replace(subject, **witness.tuned)), witness.chains):
            return _borrowed(witness), witness
    if subject.can.numpy_streams:
        witness = _testify(subject)
        return witness.judgement, witness
    return judge(subject), witness
