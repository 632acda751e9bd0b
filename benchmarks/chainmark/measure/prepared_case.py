"""A case, compiled and ready to be measured."""

from __future__ import annotations

import time
import warnings
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import chainmark_samplers as samplers
from chainmark_samplers import Prepared, Result, Sampler, Target, Trace

from ..cases.faults import BadTarget, InterpretedOnly, Missing
from ..cases.selection import is_users
from ..cases.table import AS_WRITTEN, AUTO, IMPLEMENTATIONS, PEERS, Case
from ..cases.user_code import load_implementation, load_target
from ..peers import load_peer
from ..workers.process import beat
from ..workers.progress_watch import Watch
from .capabilities import Capabilities

_SCOUTING_SECONDS, _SCOUTING_CHAINS = 0.1, 8


@dataclass(frozen=True)
class Subject:
    """As an implementation, it hands back what was prepared."""

    case: Case
    target: Target
    sampler: Sampler
    name: str
    prepared: Prepared
    can: Capabilities
    notes: list[str]
    compile_seconds: float
    watch: Watch
    #: Where chains start, in place of the target's `init`.
    start: np.ndarray | None = None
    #: Off for pilots and profiles, whose short runs the audit of a first one would swamp.
    is_audited: bool = True

    def prepare(self, target: Target, sampler: Sampler, *, chains: int, threads: int) -> Prepared:
        return self.prepared

    @property
    def is_built_in(self) -> bool:
        """Only then is it known that a step is the same wherever it comes in a run, and whatever the start was."""
        return self.case.implementation in (*IMPLEMENTATIONS, AUTO)

    @property
    def is_tuned(self) -> bool:
        """Whether `sample` finds the settings."""
        return self.can.tunable and self.sampler.is_tuned_for_you and self.case.tune != 0

    @property
    def is_tuning_peer(self) -> bool:
        """Such a peer takes its whole warm-up in every run."""
        return self.case.implementation in PEERS and self.can.adaptive

    def sample(self, *, chains: int, starts: Any = None, **options: Any) -> Result:
        beat()
        options.setdefault("progress", lambda _: beat())
        if starts is None and self.start is not None:
            starts = np.tile(self.start, (chains, 1))
        steps = (options.get("tune") or 0) + options.get("draws", 1) * options.get("thin", 1)
        watching = self.watch.over(chains, steps) if self.can.single_block else nullcontext()
        # Most runs here are too short to converge, and those that matter are diagnosed in full.
        with watching, warnings.catch_warnings(action="ignore", category=UserWarning):
            return samplers.sample(
                self.target, self.sampler, implementation=self, chains=chains, starts=starts, **options
            )

    def advanced(
        self, starts: np.ndarray, steps: int, rng: np.random.Generator, trace: Trace | None = None
    ) -> np.ndarray:
        """Where chains are after so many steps, taken through the protocol in one call, and never tuned."""
        beat()
        with self.watch.over(len(starts), steps):
            chains = self.prepared.start(starts, rng)
            chains.advance(steps, self.sampler.resolved(self.target), trace)
        return chains.positions

    def frozen_by(self, result: Result) -> Subject:
        """With the settings that a run was tuned to, from where one of its chains ended."""
        best = int(np.argmax(samplers.log_densities(self.target, result.positions[:4, -1])))
        return replace(self, sampler=result.sampler, start=result.positions[best, -1].copy())

    def run_by(self, implementation: str) -> Subject:
        return prepare_subject(replace(self.case, implementation=implementation), self.target)


def prepare_subject(case: Case, target: Target | None = None, implementation: Any = None) -> Subject:
    sizes = {"chains": case.chains, "threads": case.threads or samplers.available_threads()}
    try:
        target = target or load_target(case)
        sampler = case.build_sampler()
        # This only tries the user's own functions, which keeps that out of the compile time.
        samplers.prepare(target, sampler, AS_WRITTEN, **sizes)
    except (samplers.Unsupported, Missing):
        raise
    except ValueError as error:
        raise BadTarget(str(error)) from error
    implementation = implementation or (load_peer if case.implementation in PEERS else load_implementation)(case)
    can_fall_back = implementation == AUTO or isinstance(implementation, samplers.FunctionSampler)
    began, refusals = time.perf_counter(), 0
    while True:
        beat()
        try:
            name, prepared, notes = samplers.prepare(target, sampler.resolved(target), implementation, **sizes)
        except samplers.Unsupported as error:
            if is_users(case.implementation) and not isinstance(implementation, samplers.FunctionSampler):
                raise  # The user's own implementation may refuse for any reason.
            raise InterpretedOnly(str(error)) from error
        seconds = time.perf_counter() - began
        can = Capabilities.of(prepared)
        subject = Subject(case, target, sampler, name, prepared, can, notes, seconds, Watch(can.calls))
        if not (can_fall_back and is_users(case.target)) or refusals == 2 or _survives_audit(subject):
            return subject
        refusals += 1


def _survives_audit(subject: Subject) -> bool:
    """`sample` falls back in mid-run, but a measurement cannot. A copy that fails here is not prepared again."""
    began, steps = time.perf_counter(), 4
    try:
        while steps <= subject.case.draws and time.perf_counter() - began < _SCOUTING_SECONDS:
            subject.sample(chains=min(subject.case.chains, _SCOUTING_CHAINS), tune=steps, draws=steps, rng=0)
            steps *= 8
    except samplers.Unsupported:
        return False
    return True
