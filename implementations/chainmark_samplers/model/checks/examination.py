"""All the trials of a target's functions, and the audits of their copies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from .. import originals
from ..target import Target
from .audit import Audit, Check
from .density import check_every_coordinate_matters, check_is_logarithm, check_start, probe_points
from .gradient import check_gradient
from .proposal import check_proposal


@dataclass(frozen=True)
class Examination:
    #: The start, and points around it.
    points: np.ndarray
    _audits: dict[Hashable, Audit] = field(default_factory=lambda: defaultdict(Audit))

    def audit_of(self, copy: Hashable, check: Check) -> Audit:
        """Raises `Mismatch` if the copy differs from the original around the start, or has been found to elsewhere."""
        audit = self._audits[copy]
        audit.admit(check, self.points)
        return audit


@np.errstate(all="ignore")
def examine(target: Target, proposal: originals.Proposal | None, *, with_gradient: bool) -> Examination:
    density = originals.density(target)
    check_start(target.init, density(target.init))
    check_every_coordinate_matters(target, density)
    points = probe_points(target)
    values = np.array([density(point) for point in points])
    check_is_logarithm(target, density, values)
    if with_gradient:
        # The start is left out, as it often sits on a kink.
        check_gradient(target, density, points[1:][np.isfinite(values[1:])][1:4])
    if proposal is not None:
        check_proposal(proposal, target, density)
    return Examination(points)
