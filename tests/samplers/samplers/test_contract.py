"""A sampler that the package has never heard of runs on every implementation."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pytest

from chainmark_samplers import Sampler, sample, targets
from chainmark_samplers.compiler.assignment import assign
from chainmark_samplers.compiler.primitives import each, fill_normal, merged, where
from chainmark_samplers.samplers.acceptance import accept_or_reject
from chainmark_samplers.samplers.chain_loop import Kernel
from chainmark_samplers.samplers.chain_state import STRIDE, Layout
from chainmark_samplers.samplers.metropolis import RandomWalkRule
from monte_carlo import assert_moments


class Vectors(NamedTuple):
    spare: Any


class Settings(NamedTuple):
    scale: np.ndarray


class TwoNormalsRule(RandomWalkRule):
    def sampler(self):
        return TwoNormals(self.step_size * self.metric.scale)


@dataclass(frozen=True)
class TwoNormals(Sampler):
    """A random walk whose step is the product of two normals."""

    scale: Any = None
    name: ClassVar = "two-normals"
    layout: ClassVar = Layout(Vectors, statistics=("moved",), counts=("stays",))

    @property
    def is_tuned_for_you(self):
        return self.scale is None

    def resolved(self, target):
        return replace(self, scale=np.ones(target.dim)) if self.scale is None else self

    def kernel(self, model):
        log_density = model.log_density

        @merged
        def step(chain, settings, context, rng):
            proposal = chain.proposal
            fill_normal(rng, proposal)
            assign(chain.own.spare, proposal)
            fill_normal(rng, proposal)
            for i in each(proposal):
                length = chain.totals[STRIDE] * settings.scale[i] * chain.own.spare[i]
                proposal[i] = chain.position[i] + length * proposal[i]
            moved = accept_or_reject(chain, log_density(proposal, chain.point, context), 0.0, rng)
            chain.latest[0] = where(moved, 1.0, 0.0)
            chain.counts[0] += where(moved, 0.0, 1.0)

        return Kernel(step)

    def kernel_settings(self, target, owners):
        return Settings(np.array(self.scale, np.float64))

    def rule(self, target):
        return TwoNormalsRule(target.dim, may_be_dense=False)

    def summary(self):
        return {"scale": self.scale}


@pytest.mark.parametrize("implementation", ["numpy", "vectorize", "parallel", "simd"])
def test_it_is_tuned_and_right_and_keeps_its_own_statistics(implementation):
    target = targets.get("gamma")
    result = sample(target, TwoNormals(), implementation=implementation, draws=3000, chains=4, rng=0)
    assert result.implementation == implementation
    assert not result.sampler.is_tuned_for_you
    assert_moments(result.draws, target.truth.mean, target.truth.sd)
    moved = result.stats["moved"]
    np.testing.assert_array_equal(moved[:, 1:], np.diff(result.draws[..., 0]) != 0)
    np.testing.assert_array_equal(result.stats["stays"], 3000 - moved.sum(axis=1))
