"""Bounded scores of a quantity, made from its true quantiles, each with mean zero under the truth.

Every score is a weight for each of a few dozen bins. Being bounded, they behave on a Cauchy as on a normal.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

_CENTRAL = np.linspace(0.1, 0.9, 17)
_TAIL = ndtr(np.array([-3.1, -2.8, -2.5, -2.25, -2.0, -1.8, -1.6, -1.45]))
PROBABILITIES = np.concatenate([_TAIL, _CENTRAL, 1 - _TAIL[::-1]])
_LOW, _MEDIAN, _HIGH = len(_TAIL), len(PROBABILITIES) // 2, len(PROBABILITIES) - 1 - len(_TAIL)

_MIDDLES = np.convolve(np.concatenate([[0], PROBABILITIES, [1]]), [0.5, 0.5], "valid")
_NORMAL_SCORES = ndtri(_MIDDLES)
_IS_CENTRAL = (_MIDDLES > 0.1) & (_MIDDLES < 0.9)
# The range of 99.8% over that of 80%: 2.4 for a normal, 3.1 for an exponential, 6.2 for a t with 3 degrees.
_HEAVY_TAILS = 4.5
_UNREACHED_MASS = 0.03

_LOCATION_AND_SPREAD = [_NORMAL_SCORES, _NORMAL_SCORES**2]
_SHAPE = [1.0 * (cut > _MIDDLES) for cut in (0.2, 0.35, 0.5, 0.65, 0.8)]
_TAILS = [1.0 * (_MIDDLES < 0.025), 1.0 * (_MIDDLES > 0.975)]


@dataclass(frozen=True, eq=False)
class Bins:
    name: str
    edges: np.ndarray
    #: The truth's mass in each bin.
    masses: np.ndarray
    #: If the truth is a sample: the masses in independent batches of it, which show their error.
    batches: np.ndarray | None = None

    @classmethod
    def from_quantiles(cls, name: str, edges: np.ndarray) -> Bins:
        return cls(name, edges, np.diff(PROBABILITIES, prepend=0, append=1))

    @classmethod
    def from_sample(cls, name: str, batches: np.ndarray) -> Bins:
        edges = np.quantile(batches.ravel()[:: max(1, batches.size // 200_000)], PROBABILITIES)
        shares = cls.from_quantiles(name, edges).shares(batches)
        return cls(name, edges, shares.mean(axis=0), shares)

    def indices(self, values: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.edges, values)

    def shares(self, values: np.ndarray) -> np.ndarray:
        """For each row of `values`, the share of it in each bin."""
        return (
            np.array([np.bincount(self.indices(row), minlength=len(self.masses)) for row in values]) / values.shape[1]
        )

    @property
    def median(self) -> float:
        """Zero, where it differs from zero by less than a truth from quadrature can tell."""
        value = self.edges[_MEDIAN]
        return float(value) if abs(value) > 1e-4 * (self.edges[_HIGH] - self.edges[_LOW]) else 0.0

    @property
    def is_heavy_tailed(self) -> bool:
        return bool(self.edges[-1] - self.edges[0] > _HEAVY_TAILS * (self.edges[_HIGH] - self.edges[_LOW]))

    def _centred(self, weights: list[np.ndarray], within: np.ndarray) -> np.ndarray:
        masses = self.masses * within
        return np.array([(each - each @ masses / max(masses.sum(), 1e-300)) * within for each in weights])

    @cached_property
    def all_scores(self) -> np.ndarray:
        """(score, bin), for independent draws."""
        return self._centred(_LOCATION_AND_SPREAD + _SHAPE + _TAILS, np.ones(len(self.masses)))

    @cached_property
    def run_scores(self) -> np.ndarray:
        """For chains. One may spend a whole run in a heavy tail, so there only the central 80% is scored."""
        central = self._centred(_LOCATION_AND_SPREAD + _SHAPE, _IS_CENTRAL)
        return central if self.is_heavy_tailed else np.vstack([self.all_scores[:2], central])

    @property
    def outside_centre(self) -> np.ndarray:
        return 1.0 * ~_IS_CENTRAL

    def sensitivities(self, scores: np.ndarray) -> np.ndarray:
        """How fast each score's mean moves with a shift, and with a stretch, per standard deviation."""
        if (np.diff(self.edges) == 0).any():
            # A quantity that takes few values cannot be shifted a little, so a score stands for itself.
            return np.tile(np.sqrt(scores**2 @ self.masses), (2, 1))
        cumulative, step = np.cumsum(self.masses)[:-1], 0.02
        median, sd = self.edges[_MEDIAN], np.diff(np.interp(ndtr(np.array([-1, 1])), PROBABILITIES, self.edges))[0] / 2

        def mean_score(edges: np.ndarray) -> np.ndarray:
            return scores @ np.diff(np.interp(edges, self.edges, cumulative), prepend=0, append=1)

        shift = mean_score(self.edges - step * sd) - mean_score(self.edges + step * sd)
        stretch = mean_score(median + (self.edges - median) * (1 - step)) - mean_score(
            median + (self.edges - median) * (1 + step)
        )
        return np.abs([shift, stretch]) / (2 * step)

    def unreached(self, values: np.ndarray) -> str | None:
        """A stretch with 3% of the mass or more that none of the values fall in, such as a second mode."""
        visited = np.flatnonzero(np.bincount(self.indices(values.ravel())))
        limits, below = np.concatenate([[-1], visited, [len(self.masses)]]), np.cumsum([0, *self.masses])
        gaps = below[limits[1:]] - below[limits[:-1] + 1]
        if gaps.max() < _UNREACHED_MASS:
            return None
        edges, worst = np.concatenate([[-np.inf], self.edges, [np.inf]]), gaps.argmax()
        where = f"between {edges[limits[worst] + 1]:.4g} and {edges[limits[worst + 1]]:.4g}"
        return f"chains from init never took {self.name} {where}, where the truth has {gaps.max():.0%} of its mass"

    def contrast(self, seen: np.ndarray, expected: np.ndarray | None = None) -> str:
        """The plainest difference between two sets of masses, in words."""
        expected = self.masses if expected is None else expected
        below, due = np.cumsum(seen)[:-1], np.cumsum(expected)[:-1]
        half = np.arange(_MEDIAN)
        seen_shares = np.concatenate([below, below[-1 - half] - below[half]])
        due_shares = np.concatenate([due, due[-1 - half] - due[half]])
        worst = int(np.argmax(np.abs(seen_shares - due_shares) / np.sqrt(due_shares * (1 - due_shares) + 0.02)))
        if worst < len(below):
            where = f"below {self.edges[worst]:.4g}"
        else:
            where = f"between {self.edges[worst - len(below)]:.4g} and {self.edges[len(below) - worst - 1]:.4g}"
        return f"{self.name} should be {where} in {due_shares[worst]:.2%} of draws, but was in {seen_shares[worst]:.2%}"
