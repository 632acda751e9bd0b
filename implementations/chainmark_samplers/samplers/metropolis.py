"""Random-walk Metropolis (Metropolis, Rosenbluth, Rosenbluth, Teller and Teller 1953)."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..compiler.assignment import assign
from ..compiler.primitives import each, fill_normal, lower_product, merged
from ..model import validation
from ..model.kernel_forms import Context, Model
from ..model.target import Target
from .acceptance import accept_or_reject
from .chain_loop import Kernel
from .chain_state import STRIDE, Chain, Layout
from .contract import Sampler
from .metrics import Metric, check_metric, kind_of, metric_for
from .tuning.rule import Rule
from .tuning.windows import Window


class _Vectors(NamedTuple):
    noise: Any


_LAYOUT = Layout(_Vectors)


class _Settings(NamedTuple):
    scale: np.ndarray
    #: The Cholesky factor of a step's covariance, in place of `scale`; or empty.
    factor: np.ndarray


def _kernel(model: Model) -> Kernel:
    log_density = model.log_density

    @merged
    def step(chain: Chain, settings: _Settings, context: Context, rng: Any) -> None:
        proposal, stride = chain.proposal, chain.totals[STRIDE]
        fill_normal(rng, proposal)
        if len(proposal) > 1 and len(settings.factor):
            assign(chain.own.noise, proposal)
            for i in each(proposal):
                proposal[i] = chain.position[i] + stride * lower_product(settings.factor, chain.own.noise, i)
        else:
            for i in each(proposal):
                proposal[i] = chain.position[i] + stride * settings.scale[i] * proposal[i]
        accept_or_reject(chain, log_density(proposal, chain.point, context), 0.0, rng)

    return Kernel(step)


class RandomWalkRule(Rule):
    order = 1

    def __init__(self, dim: int, *, may_be_dense: bool = True) -> None:
        super().__init__(dim, may_be_dense=may_be_dense)
        # The best rate falls from 0.44 in one dimension to 0.234 (Gelman, Roberts and Gilks 1996).
        self.step_size, self.goal = dim**-0.5, 0.234 + 0.206 / dim
        self.least_steps, self.least_in_all = 10 + 5 * dim, 50 + 30 * dim
        self.enough = 100 + 20 * dim if self.metric.is_dense else 100

    def sampler(self) -> Sampler:
        return Metropolis(self.step_size, metric=self.metric)

    def worth(self, window: Window) -> float:
        # However short, a path of a few moves shows a couple of directions.
        return float(np.minimum(window.moves, 2).sum() + window.moves.sum() / self.dim)


@dataclass(frozen=True)
class Metropolis(Sampler):
    """Random-walk Metropolis. `scale` is the normal step's standard deviation: one, or one a dimension."""

    scale: Any = None
    _: KW_ONLY
    #: The shape of a step, which `scale` multiplies.
    metric: Metric | None = None
    name: ClassVar[str] = "metropolis"
    layout: ClassVar[Layout] = _LAYOUT

    def __post_init__(self) -> None:
        if self.scale is not None:
            validation.positive("scale", self.scale)
        check_metric(self.metric)

    @property
    def is_tuned_for_you(self) -> bool:
        return self.scale is None and self.metric is None

    def resolved(self, target: Target) -> Metropolis:
        return replace(self, scale=target.dim**-0.5) if self.scale is None else self

    def check(self, target: Target) -> None:
        self._scales(target)

    def _scales(self, target: Target) -> np.ndarray:
        return validation.one_each("scale", np.array(self.scale, np.float64, ndmin=1), target.dim)

    def kernel(self, model: Model) -> Kernel:
        return _kernel(model)

    def kernel_settings(self, target: Target, owners: tuple[Any, ...]) -> _Settings:
        metric, scale = metric_for(self.metric, target.dim), self._scales(target)
        return _Settings(scale * metric.scale, scale[: len(metric.factor), None] * metric.factor)

    def rule(self, target: Target) -> Rule:
        return RandomWalkRule(target.dim)

    def summary(self) -> dict[str, Any]:
        return {"scale": self.scale, "metric": kind_of(self.metric)}
