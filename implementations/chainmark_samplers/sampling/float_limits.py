"""Chains that stay put only because float64 gives out, as those on an improper posterior do."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..model import bounds, originals
from ..model.checks.audit import some_rows
from ..model.target import Target

_TINY, _HUGE, _LAST_FLOATS, _NOTICEABLE_SHARE = 1e-300, 1e300, 4, 0.003
_DRAWS, _CANDIDATES, _MOST_HALVINGS, _CLOSE = 1024, 3, 32, 1e-3


def _at_a_bound(target: Target, rows: np.ndarray, names: Sequence[str]) -> str | None:
    for edge in (target.low, target.high):
        is_pressed = np.abs(rows - edge) <= np.maximum(_TINY, _LAST_FLOATS * np.spacing(np.abs(edge)))
        shares = (is_pressed | (np.sign(edge) * rows > _HUGE)).sum(axis=0) / len(rows)
        if shares[i := int(shares.argmax())] > _NOTICEABLE_SHARE:
            return f"{shares[i]:.1%} of the draws of {names[i]} are as near to {edge[i]:g} as float64 can tell"
    return None


class _Line:
    """The original density between a draw and a proposal, on the scale on which bounds are at infinity."""

    def __init__(self, target: Target, draw: np.ndarray, proposal: np.ndarray) -> None:
        self._target, self._ends = target, target.unconstrained(np.array([draw, proposal]))

    def at(self, share: float) -> tuple[float, set[str], np.ndarray]:
        """The log density, the accidents that its arithmetic had, and the point."""
        free = (1 - share) * self._ends[:1] + share * self._ends[1:]
        (point,), (log_jacobian,) = bounds.constrained(free, self._target.transform)
        accidents: set[str] = set()
        try:
            with np.errstate(all="call", call=lambda kind, _: accidents.add(kind)):
                value = originals.one_number(
                    "log_density", self._target.log_density(point.copy(), *self._target.arguments())
                )
        except OverflowError:
            return math.nan, {"overflow"}, point
        except Exception:  # The user's code need not expect a point that its copy only rejected.
            return math.nan, set(), point
        return value + log_jacobian, accidents, point


def _may_be_from_rounding(value: float, accidents: set[str]) -> bool:
    return not value > -math.inf and bool(accidents & {"overflow", "divide by zero"})


def _is_from_rounding(target: Target, point: np.ndarray, accidents: set[str]) -> bool:
    """A wall that is meant, such as the logarithm of a clipped value, stays where it is with more digits."""
    if "overflow" in accidents or accidents >= {"divide by zero", "underflow"}:
        return True
    try:
        return bool(target.log_density(point.astype(np.longdouble), *target.arguments()) > -math.inf)
    except Exception:  # Much of SciPy takes no such numbers.
        return False


def _at_a_cliff(target: Target, rows: np.ndarray, proposal: np.ndarray, names: Sequence[str]) -> str | None:
    spread = np.ptp(rows, axis=0) + _TINY
    line = _Line(target, rows[np.abs((rows - proposal) / spread).sum(axis=1).argmin()], proposal)
    value, accidents, point = line.at(1.0)
    if not _may_be_from_rounding(value, accidents):
        return None
    centre = np.median(rows, axis=0)
    _, usual, _ = _Line(target, rows[np.abs((rows - centre) / spread).sum(axis=1).argmin()], proposal).at(0.0)
    inside, outside = 0.0, 1.0
    floor = line.at(0.0)[0] - 3 - math.sqrt(target.dim)
    for _ in range(_MOST_HALVINGS):
        # A diverged trajectory can end so far away that the first halvings all lie beyond the cliff.
        found = line.at(middle := (inside + outside) / 2 if inside else outside / 16)
        if not found[0] > -math.inf:
            outside, (value, accidents, point) = middle, found
        elif found[0] <= floor:
            return None
        else:
            inside = middle
        if outside - inside < _CLOSE * inside:
            break
    new = accidents - usual
    if not (inside and _may_be_from_rounding(value, new) and _is_from_rounding(target, point, new)):
        return None
    i = int((np.abs(point - centre) / spread).argmax())
    return (
        f"log_density is still high where its arithmetic overflows or rounds to zero, near {names[i]} = {point[i]:.3g}"
    )


def held_by_floats(target: Target, positions: np.ndarray, ruled_out: np.ndarray | None) -> str | None:
    """The evidence, if they are. `ruled_out` are proposals that had no chance."""
    candidates = np.empty((0, target.dim)) if ruled_out is None else ruled_out[-_CANDIDATES:]
    if not (target.transform.any or len(candidates)):
        return None
    rows = some_rows(positions, _DRAWS * min(target.dim, 8))
    names = target.names if target.names and target.quantities is None else [f"x[{i}]" for i in range(target.dim)]
    with np.errstate(all="ignore"):
        found = _at_a_bound(target, rows, names)
        if len(candidates):
            # A chain notes one proposal at a time, so those beyond a harmless edge can hide the edge opposite.
            free = target.unconstrained(np.array([np.median(rows, axis=0), candidates[-1]]))
            candidates = np.vstack([candidates, target.constrained(2 * free[0] - free[1])])
        for proposal in candidates:
            found = found or _at_a_cliff(target, rows, proposal, names)
    return found
