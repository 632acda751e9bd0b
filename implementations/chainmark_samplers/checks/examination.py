"""All the trials for one target and sampler, run once for each version of their code and data."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from ..errors import Mismatch, show
from ..memo import Memo
from ..rebinding.references import fingerprint
from ..samplers import HMC, MetropolisHastings, Sampler
from ..target import Target
from .density import check_every_coordinate_matters, check_is_logarithm, check_start, original_density, probe_points
from .gradient import check_gradient
from .proposal import check_proposal

# Below this a density underflows, and SciPy takes the logarithm of some after computing them.
_UNDERFLOW = -700.0


@dataclass(frozen=True)
class Examination:
    points: np.ndarray
    log_densities: np.ndarray
    #: The programs whose copies have been found to agree.
    agreeing: set[Hashable] = field(default_factory=set)

    def compare(self, implementation: str, values: np.ndarray) -> None:
        original = self.log_densities
        scale = np.abs(original[np.isfinite(original)]).min()
        with np.errstate(invalid="ignore"):
            close = np.abs(values - original) <= 1e-9 * np.abs(original) + 1e-9 * max(scale, 1.0)
        both_rejected = ~(original > -np.inf) & ~(values > _UNDERFLOW)
        agree = (close & np.isfinite(original)) | both_rejected | (values == original)
        if not agree.all():
            i = int(np.argmin(agree))
            raise Mismatch(
                f"at x = {show(self.points[i])}, log_density gives {float(original[i])!r} but its {implementation} "
                f"copy gives {float(values[i])!r}. It must depend only on x, the data and constants, and compiled "
                "code gets pandas columns as NumPy arrays, whose std and NaNs behave differently."
            )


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
        return Examination(points, values)

    key = fingerprint([target.log_density, gradient, methods, target.data, target.low, target.high, target.init])
    with np.errstate(all="ignore"):
        return _EXAMINATIONS.get(key, run)
