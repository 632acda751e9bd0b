"""Proposals for Metropolis-Hastings. They are written as a user's would be, and compile the same way."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import stats

from ..model import validation


class NormalProposal:
    """Adds normal noise. Being symmetric, it makes Metropolis-Hastings plain Metropolis."""

    support = (None, None)

    def __init__(self, scale: Any = 1.0) -> None:
        self.scale = validation.positive("scale", scale)

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> Any:
        return x + self.scale * rng.standard_normal(len(x))

    def log_density(self, new: np.ndarray, old: np.ndarray) -> Any:
        return stats.norm.logpdf(new, old, self.scale).sum()


class LogNormalProposal:
    """Multiplies by log-normal noise, for positive parameters."""

    support = (0.0, None)

    def __init__(self, scale: Any = 1.0) -> None:
        self.scale = validation.positive("scale", scale)

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> Any:
        return x * np.exp(self.scale * rng.standard_normal(len(x)))

    def log_density(self, new: np.ndarray, old: np.ndarray) -> Any:
        return stats.lognorm.logpdf(new, self.scale, 0.0, old).sum()


class IndependenceProposal:
    """Ignores the current point. It is Cauchy, because a chain sticks where the target's tails are heavier."""

    support = (None, None)

    def __init__(self, loc: Any = 0.0, scale: Any = 1.0) -> None:
        self.loc, self.scale = validation.floats("loc", loc), validation.positive("scale", scale)

    def draw(self, x: np.ndarray, rng: np.random.Generator) -> Any:
        return self.loc + self.scale * rng.standard_cauchy(len(x))

    def log_density(self, new: np.ndarray, old: np.ndarray) -> Any:
        return stats.cauchy.logpdf(new, self.loc, self.scale).sum()


def is_built_in(proposal: object) -> bool:
    return type(proposal) in (NormalProposal, LogNormalProposal, IndependenceProposal)
