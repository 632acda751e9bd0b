"""What is known about a target's distribution, for a sampler's draws to be judged against."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..compiler.user_code.references import is_frozen


@dataclass(frozen=True, eq=False)
class Truth:
    """Any of these may be given. All but `exact` describe the reported quantities."""

    #: `exact(count, rng)` gives independent draws of the sampled vector, as (count, dim).
    exact: Callable[[int, np.random.Generator], Any] | None = None
    #: For one dimension: a vectorised cumulative distribution function.
    cdf: Callable[[np.ndarray], Any] | None = None
    #: `quantile(p)` gives one row of marginal quantiles for each probability.
    quantile: Callable[[np.ndarray], Any] | None = None
    #: From a trusted sampler, as (draw, quantity) or (chain, draw, quantity). They may be autocorrelated.
    reference: Any = None
    #: Moments, with the standard errors of both; an error that is left out is zero.
    mean: Sequence[float] | np.ndarray | None = None
    sd: Sequence[float] | np.ndarray | None = None
    mean_error: Any = 0.0
    sd_error: Any = 0.0

    def __post_init__(self) -> None:
        distribution = (self.exact, self.cdf, self.quantile, self.reference)
        if all(each is None for each in distribution) and (self.mean is None or self.sd is None):
            raise ValueError("a Truth needs exact, cdf, quantile or reference, or both mean and sd")


def as_truth(value: Any, *, describes_sampled_vector: bool) -> Truth | None:
    if value is None or isinstance(value, Truth):
        return value
    if is_frozen(value):
        return _from_marginals(value, independent_draws=describes_sampled_vector)
    if hasattr(value, "rvs"):
        if not describes_sampled_vector:
            return Truth(reference=value.rvs(10**6, random_state=np.random.default_rng(0)))
        mean = value.mean() if callable(getattr(value, "mean", None)) else getattr(value, "mean", None)
        return Truth(exact=lambda count, rng: value.rvs(count, random_state=rng), mean=mean)
    try:
        reference = np.array(value, np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            f"truth must be a frozen scipy.stats distribution, an array of draws or a Truth, not {value!r}"
        ) from None
    if not 1 <= reference.ndim <= 3 or not np.isfinite(reference).all():
        raise ValueError(f"truth must be finite draws of shape (draw, dim) or (chain, draw, dim): {reference.shape}")
    return Truth(reference=reference)


def _from_marginals(frozen: Any, *, independent_draws: bool) -> Truth:
    mean, sd = np.atleast_1d(frozen.mean(), frozen.std())

    def exact(count: int, rng: np.random.Generator) -> Any:
        return frozen.rvs((count, len(mean)), random_state=rng)

    return Truth(
        exact=exact if independent_draws else None,
        quantile=lambda probabilities: frozen.ppf(probabilities[:, None]),
        mean=mean if np.isfinite(mean).all() else None,
        sd=sd if np.isfinite(sd).all() else None,
    )
