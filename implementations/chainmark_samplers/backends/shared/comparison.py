"""A runner's copies of the density, the gradient and the proposal, beside their originals."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...compiler.user_code.messages import show
from ...errors import Mismatch
from ...model import originals
from ...model.bounds import pull_back
from ...model.checks.agreement import NO_MASS, DensityAgreement, are_close, mismatch
from ...model.target import Target
from ...samplers.contract import Sampler
from ...samplers.proposals import is_built_in
from .chains import KernelChains
from .jobs import Runner, idle_job

# Of a leapfrog step's change in energy, and of a proposal's step.
_GRADIENT_TOLERANCE, _DRAW_TOLERANCE = 1e-4, 1e-6


class Comparison:
    def __init__(self, name: str, runner: Runner, target: Target, sampler: Sampler) -> None:
        self._name, self._runner, self._target, self._sampler = name, runner, target, sampler
        self._density, functions = DensityAgreement(target, name), sampler.density(target)
        self._has_gradient = functions.functions.gradient is not None
        self._proposal = None if is_built_in(functions.proposal) else functions.proposal

    def __call__(self, points: np.ndarray) -> Iterator[None]:
        """Raises `Mismatch`, and yields after each point."""
        if not len(points := self._density.inside(points)):
            return
        seeds = np.random.default_rng(len(points)).integers(2**64, size=(len(points), 4), dtype=np.uint64)
        streams, owner = self._runner.streams(seeds) if self._proposal is not None else (None, ())
        job = idle_job(self._runner, self._target, self._sampler, points, streams)
        try:
            chains = KernelChains(self._runner, self._target, self._sampler, job, 1, owner)
        except Mismatch:
            raise
        except ValueError:  # The original raises too, at a point that no chain need have reached.
            for half in np.array_split(points, 2) if len(points) > 1 else ():
                yield from self(half)
            return
        # Bounds round a point on its way in, so the original is asked about what the copy was really given.
        points, values = chains.positions, chains.log_densities
        checks = [self._density.check(points, values)]
        if self._has_gradient:
            checks.append(self._gradients(chains, job.settings.reach))
        if self._proposal is not None:
            checks.append(self._proposals(self._proposal, chains, seeds))
        for _ in zip(*checks):
            yield

    def _gradients(self, chains: KernelChains, reach: np.ndarray) -> Iterator[None]:
        gradient, values = originals.gradient(self._target), chains.log_densities
        # Where a trajectory has blown up, the two need not overflow alike.
        matter = values > np.nanmax(values, initial=-np.inf) - NO_MASS
        for point, free, copy, matters in zip(
            chains.positions, chains.value("position"), chains.value("gradient"), matter
        ):
            if matters:
                original = gradient(point)
                if self._sampler.is_transformed(self._target):
                    pull_back(free, original, self._target.transform)
                if not np.isclose(
                    copy * reach, original * reach, _GRADIENT_TOLERANCE, _GRADIENT_TOLERANCE, equal_nan=True
                ).all():
                    raise mismatch("gradient", self._name, point, show(original), show(copy))
            yield

    def _proposals(self, proposal: originals.Proposal, chains: KernelChains, seeds: np.ndarray) -> Iterator[None]:
        """One step from each point, with the original given the same random numbers."""
        points, is_possible = chains.positions, np.isfinite(chains.log_densities)
        try:
            chains.advance(1, self._sampler)
        except Mismatch:
            raise
        except ValueError:  # As above.
            is_possible[:] = False
        drawn, corrections = chains.value("proposal"), chains.value("correction")
        for n, old in enumerate(points):
            if is_possible[n]:
                self._one_step(proposal, old, drawn[n], corrections[n], seeds[n])
            yield

    def _one_step(
        self, proposal: originals.Proposal, old: np.ndarray, new: np.ndarray, correction: float, seed: Any
    ) -> None:
        drawn = originals.draw(proposal, old, self._runner.generator(seed))
        # The kernel stays where it is in place of a draw outside the bounds.
        is_inside = bool(len(self._density.inside(drawn[None])))
        expected = drawn if is_inside else old
        if not np.allclose(new, expected, rtol=1e-12, atol=_DRAW_TOLERANCE * np.abs(expected - old).max()):
            raise mismatch("the proposal's draw", self._name, old, show(drawn), show(new))
        if is_inside:
            original = originals.proposal_log_density(proposal, old, new) - originals.proposal_log_density(
                proposal, new, old
            )
            if not are_close(original, correction) and (original > -NO_MASS or correction > -NO_MASS):
                role = f"the proposal's log_density, for the Hastings term of a step to {show(new)},"
                raise mismatch(role, self._name, old, original, correction)
