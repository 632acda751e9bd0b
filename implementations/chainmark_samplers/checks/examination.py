"""All the trials for one target and sampler, run once for each version of their code and data."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from ..memo import Memo
from ..rebinding.fingerprints import fingerprint
from ..rebinding.references import mentioned_by
from ..samplers import HMC, MetropolisHastings, Sampler
from ..target import Target
from .audit import Audit, Check
from .density import check_every_coordinate_matters, check_is_logarithm, check_start, original_density, probe_points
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


def target_key(target: Target) -> Hashable:
    parts = [target.log_density, target.data, target.low, target.high, target.init]
    return fingerprint(parts, mentioned_by(target.log_density))


_EXAMINATIONS: Memo[Examination] = Memo()


def examine(target: Target, sampler: Sampler) -> Examination:
    gradient = target.gradient if isinstance(sampler, HMC) else None
    proposal = sampler.proposal if isinstance(sampler, MetropolisHastings) else None
    methods = proposal and (proposal.draw, proposal.log_density, getattr(proposal, "support", None))

    def run() -> Examination:
        density = original_density(target)
        check_start(target.init, density(target.init))
        check_every_coordinate_matters(target, density)
        points = probe_points(target)
        values = np.array([density(point) for point in points])
        check_is_logarithm(target, density, values)
        if gradient is not None:
            # The start is left out, as it often sits on a kink.
            check_gradient(target, density, points[1:][np.isfinite(values[1:])][1:4])
        if proposal is not None:
            check_proposal(proposal, target, density)
        return Examination(points)

    key = target_key(target), fingerprint([gradient, methods])
    with np.errstate(all="ignore"):
        return _EXAMINATIONS.get(key, run)
