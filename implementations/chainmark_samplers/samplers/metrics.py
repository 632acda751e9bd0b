"""The shape of a sampler's steps."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..model import validation

_NO_FACTOR = np.empty((0, 0))


@dataclass(frozen=True, eq=False, repr=False)
class Metric:
    """A covariance, on the log or logit scale where there are bounds. For HMC it is the inverse mass matrix."""

    #: The standard deviations.
    scale: np.ndarray
    #: The lower Cholesky factor if it is dense, and empty if it is diagonal.
    factor: np.ndarray

    @classmethod
    def diagonal(cls, scale: np.ndarray) -> Metric:
        return cls(scale, _NO_FACTOR)

    @classmethod
    def unit(cls, dim: int) -> Metric:
        return cls.diagonal(np.ones(dim))

    @classmethod
    def dense(cls, factor: np.ndarray) -> Metric:
        return cls(np.sqrt(np.einsum("ij,ij->i", factor, factor)), factor)

    @classmethod
    def from_covariance(cls, covariance: Any) -> Metric:
        """From a matrix, or from one variance for each dimension."""
        if np.ndim(covariance) < 2:
            return cls.diagonal(np.sqrt(validation.positive("covariance", covariance)))
        matrix = np.array(covariance, np.float64)
        if matrix.shape != (len(matrix),) * 2 or not np.isfinite(matrix).all() or not np.allclose(matrix, matrix.T):
            raise ValueError(f"covariance must be a finite symmetric matrix; this one has shape {matrix.shape}")
        try:
            return cls.dense(np.linalg.cholesky(matrix))
        except np.linalg.LinAlgError:
            raise ValueError("covariance must be positive definite") from None

    @property
    def is_dense(self) -> bool:
        return bool(len(self.factor))

    @property
    def covariance(self) -> np.ndarray:
        return self.factor @ self.factor.T if self.is_dense else np.diag(self.scale**2)

    @cached_property
    def inverse_factor(self) -> np.ndarray:
        # Without its scales, so that pivoting is not misled by them.
        return np.linalg.inv(self.factor / self.scale[:, None]) / self.scale

    @property
    def conditional_scale(self) -> np.ndarray:
        """Each coordinate's standard deviation while the others stay where they are."""
        return np.einsum("ij,ij->j", self.inverse_factor, self.inverse_factor) ** -0.5 if self.is_dense else self.scale

    def __repr__(self) -> str:
        return f"<{'dense' if self.is_dense else 'diagonal'} Metric in {len(self.scale)} dimensions>"


def check_metric(metric: Any) -> None:
    if not (metric is None or isinstance(metric, Metric)):
        raise ValueError(f"metric must be a Metric, such as Metric.from_covariance(matrix), not {metric!r}")


def metric_for(metric: Metric | None, dim: int) -> Metric:
    if metric is not None and len(metric.scale) != dim:
        raise ValueError(f"metric is for {len(metric.scale)} dimensions, but the target has {dim}")
    return metric or Metric.unit(dim)


def kind_of(metric: Metric | None) -> str:
    return "dense" if metric and metric.is_dense else "diagonal"
