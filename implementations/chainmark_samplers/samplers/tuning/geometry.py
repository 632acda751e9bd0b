"""The metric, from how the chains' positions and gradients vary.

With gradients it is the geometric mean of the positions' covariance and the inverse of the gradients'
(Seyboldt, Carlson and Carpenter 2026, "Preconditioning Hamiltonian Monte Carlo by minimizing Fisher
divergence"). On a normal that is exact wherever the chains are, so it is of use long before they have mixed.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..metrics import Metric
from .windows import Window, median

#: Beyond this a dense metric costs more to estimate, and to use in every step, than it is likely to gain.
MOST_DENSE_DIMENSIONS = 200
# An improper density would otherwise stretch the metric until it overflowed.
_SMALLEST_SCALE = 1e-60


class Estimate(NamedTuple):
    metric: Metric
    #: The squared lengths of the old metric's axes, as the new one measures them.
    old_variances: np.ndarray
    #: The chains' largest standard deviation in any direction, likewise.
    widest: float
    #: The relative error that a standard deviation may have from chance alone.
    noise: float

    @property
    def change(self) -> float:
        """The factor by which the metric's scales moved apart, or all together, beyond noise."""
        return math.sqrt(max(self.old_variances.max(), 1) / min(self.old_variances.min(), 1)) / (1 + self.noise) ** 2


def _deviations(values: np.ndarray, whiten: np.ndarray, *, equalised: bool) -> np.ndarray:
    """Whitened rows whose products sum to a covariance.

    Each chain is taken about its own mean, so that the distance between two modes is not taken for a scale.
    """
    chains, draws, dim = values.shape
    centred = values - (np.full(draws, 1 / draws) @ values)[:, None]
    rows = centred * whiten if whiten.ndim == 1 else (centred.reshape(-1, dim) @ whiten).reshape(centred.shape)
    if equalised:
        # Far from the bulk, the chain that is furthest would outweigh all the others.
        sizes = np.sqrt(np.einsum("cdi,cdi->c", rows, rows))
        rows *= (median(sizes) / np.maximum(sizes, 1e-150))[:, None, None]
    return rows.reshape(-1, dim) * (chains * (draws - 1)) ** -0.5


def _with_diagonal(matrix: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    np.fill_diagonal(matrix, diagonal)
    return matrix


def _geometric_mean(covariance: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The matrix M for which M precision M = covariance."""
    root = np.linalg.cholesky(covariance)
    values, vectors = np.linalg.eigh(root.T @ precision @ root)
    half = root @ (vectors * np.maximum(values, 1e-12 * values[-1]) ** -0.25)
    return half @ half.T


def _precisions(window: Window, gradients: np.ndarray, variances: np.ndarray) -> np.ndarray:
    # In equilibrium the two variances multiply to at least 1, except between walls, which gradients miss.
    least = 0.25 if window.is_level and window.divergent_share > 0.02 else 1e-8
    return np.fmax(np.einsum("ij,ij->j", gradients, gradients), least / variances)


def _tempered(variances: np.ndarray, worth: float) -> np.ndarray:
    """Standard deviations, drawn towards their geometric mean unless there is evidence enough."""
    logs = np.log(variances)
    centre = logs.sum() / len(logs)
    return np.exp(0.5 * (centre + np.clip((logs - centre) * worth / (worth + 5), -14, 14)))


@np.errstate(all="ignore")
def estimate(window: Window, old: Metric, worth: float, *, is_calm: bool) -> Estimate | None:
    """`worth` is roughly how many independent draws the window holds. None if it shows nothing."""
    if worth < 3 or window.positions.shape[1] < 3:
        return None
    # All is worked out in the old metric's coordinates, so that what the window cannot tell stays as it was.
    shrink, grow = (old.inverse_factor.T, old.factor) if old.is_dense else (1 / old.scale, old.scale)
    positions = _deviations(window.positions, shrink, equalised=not is_calm)
    wanted = variances = np.einsum("ij,ij->j", positions, positions)
    if window.gradients is not None:
        gradients = _deviations(window.gradients, grow, equalised=not is_calm)
        precisions = _precisions(window, gradients, variances)
        wanted = np.sqrt(variances / precisions)
    stretch = _tempered(wanted, worth)
    if not (old.scale * stretch > _SMALLEST_SCALE).all() & (old.scale * stretch < 1 / _SMALLEST_SCALE).all():
        return None
    if not old.is_dense:
        widest, noise = math.sqrt((variances / stretch**2).max()), math.sqrt(2 * math.log(1 + window.dim) / worth)
        return Estimate(Metric.diagonal(old.scale * stretch), stretch**-2, widest / (1 + noise / 2), noise)

    spread, trust = positions.T @ positions, worth / (worth + window.dim * (2 if window.gradients is None else 0.5))
    shape = _with_diagonal(trust * spread, variances)
    if window.gradients is not None:
        shape = _geometric_mean(shape, _with_diagonal(trust * (gradients.T @ gradients), precisions))
    change = np.linalg.cholesky(shape) * (stretch / np.sqrt(wanted))[:, None]
    inverse = np.linalg.inv(change)
    old_variances, new_spread = np.linalg.eigvalsh(np.array([inverse @ inverse.T, inverse @ spread @ inverse.T]))
    # The largest of many noisy eigenvalues is too large, by Marchenko and Pastur's factor.
    noise = math.sqrt(window.dim / worth)
    widest = math.sqrt(new_spread[-1]) / (1 + noise)
    return Estimate(Metric.dense(old.factor @ change), np.maximum(old_variances, 1e-300), widest, noise)
