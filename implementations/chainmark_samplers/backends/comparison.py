"""A runner's copies of the density, the gradient and the proposal, beside their originals."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..checks.agreement import NO_MASS, DensityAgreement, are_close, mismatch
from ..checks.gradient import original_gradient
from ..checks.proposal import original_draw, original_log_density
from ..errors import Mismatch, show
from ..kernels import metropolis_hastings, transforms
from ..proposals import Proposal, is_built_in
from ..samplers import HMC, MetropolisHastings, Sampler
from ..target import Target
from .chains import KernelChains
from .jobs import Runner, idle_job, is_transformed

# Of a leapfrog step's change in energy, and of a proposal's step.
_GRADIENT_TOLERANCE, _DRAW_TOLERANCE = 1e-4, 1e-6


class Comparison:
    def __init__(self, name: str, runner: Runner, target: Target, sampler: Sampler) -> None:
        self._name, self._runner, self._target, self._sampler = name, runner, target, sampler
        self._density = DensityAgreement(target, name)

    def __call__(self, points: np.ndarray) -> Iterator[None]:
        """Raises `Mismatch`, and yields after each point."""
        if not len(points := self._density.inside(points)):
            return
        seeds = np.random.default_rng(len(points)).integers(2**64, size=(len(points), 4), dtype=np.uint64)
        has_proposal = isinstance(self._sampler, MetropolisHastings) and not is_built_in(self._sampler.proposal)
        streams, owner = self._runner.streams(seeds) if has_proposal else (None, ())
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
        if isinstance(self._sampler, HMC) and self._target.gradient is not None:
            checks.append(self._gradients(chains, job.settings.reach))
        if has_proposal:
            checks.append(self._proposals(chains, seeds))
        for _ in zip(*checks):
            yield

    def _gradients(self, chains: KernelChains, reach: np.ndarray) -> Iterator[None]:
        gradient, values = original_gradient(self._target), chains.log_densities
        # Where a trajectory has blown up, the two need not overflow alike.
        matter = values > np.nanmax(values, initial=-np.inf) - NO_MASS
        for point, free, copy, matters in zip(chains.positions, *chains.fields("position", "gradient"), matter):
            if matters:
                original = gradient(point)
                if is_transformed(self._target, self._sampler):
                    transforms.pull_back(free, original, self._target.transform)
                if not np.isclose(
                    copy * reach, original * reach, _GRADIENT_TOLERANCE, _GRADIENT_TOLERANCE, equal_nan=True
                ).all():
                    raise mismatch("gradient", self._name, point, show(original), show(copy))
            yield

    def _proposals(self, chains: KernelChains, seeds: np.ndarray) -> Iterator[None]:
        """One step from each point, with the original given the same random numbers."""
        assert isinstance(self._sampler, MetropolisHastings)
        assert self._sampler.proposal is not None
        proposal, points, is_possible = self._sampler.proposal, chains.positions, np.isfinite(chains.log_densities)
        try:
            chains.advance(1, self._sampler)
        except Mismatch:
            raise
        except ValueError:  # As above.
            is_possible[:] = False
        drawn, statistics = chains.fields("proposal", "statistics")
        for n, old in enumerate(points):
            if is_possible[n]:
                self._one_step(proposal, old, drawn[n], statistics[n, metropolis_hastings.CORRECTION], seeds[n])
            yield

    def _one_step(self, proposal: Proposal, old: np.ndarray, new: np.ndarray, correction: float, seed: Any) -> None:
        drawn = original_draw(proposal, old, self._runner.generator(seed))
        # The kernel stays where it is in place of a draw outside the bounds.
        is_inside = bool(len(self._density.inside(drawn[None])))
        expected = drawn if is_inside else old
        if not np.allclose(new, expected, rtol=1e-12, atol=_DRAW_TOLERANCE * np.abs(expected - old).max()):
            raise mismatch("the proposal's draw", self._name, old, show(drawn), show(new))
        if is_inside:
            original = original_log_density(proposal, old, new) - original_log_density(proposal, new, old)
            if not are_close(original, correction) and (original > -NO_MASS or correction > -NO_MASS):
                role = f"the proposal's log_density, for the Hastings term of a step to {show(new)},"
                raise mismatch(role, self._name, old, original, correction)
