"""A proposal's shapes, and whether it can reach the whole target."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...compiler.user_code.messages import show
from ...errors import Unsupported
from .. import originals, validation
from ..originals import Proposal
from ..target import Target

_DISTANCES_BEYOND = (1e-3, 0.1, 1.0, 10.0, 1e3)


def _support(proposal: Proposal, target: Target) -> tuple[np.ndarray, np.ndarray]:
    declared = getattr(proposal, "support", None)
    if declared is not None:
        is_pair = len(declared) == 2 and not any(isinstance(each, tuple | list) for each in declared)
        return validation.intervals("support", [declared] * target.dim if is_pair else declared, target.dim)
    # Undeclared: recognise multiplicative steps, which never change a sign however small the value.
    sign, rng = np.where(target.init < 0, -1.0, 1.0), np.random.default_rng(0)
    tiny = 1e-9 * sign
    keeps_sign = np.all([originals.draw(proposal, tiny, rng) * sign > 0 for _ in range(40)], axis=0)
    for i in np.flatnonzero(keeps_sign):
        mirrored = originals.draw(proposal, tiny, rng)
        mirrored[i] = -tiny[i]
        keeps_sign[i] = not originals.proposal_log_density(proposal, mirrored, tiny) > -np.inf
    return np.where(keeps_sign & (sign > 0), 0.0, -np.inf), np.where(keeps_sign & (sign < 0), 0.0, np.inf)


def _check_reach(proposal: Proposal, target: Target, density: Callable[[np.ndarray], float]) -> None:
    low, high = _support(proposal, target)
    name = type(proposal).__name__
    for edges, outwards in ((low, -1.0), (high, 1.0)):
        for i in np.flatnonzero(np.isfinite(edges)):
            for distance in _DISTANCES_BEYOND:
                point = target.init.copy()
                point[i] = edges[i] + outwards * distance * min(1.0, 1e-2 * (target.high[i] - target.low[i]))
                if target.low[i] < point[i] < target.high[i] and density(point) > -np.inf:
                    raise Unsupported(
                        f"{name} only reaches ({low[i]}, {high[i]}) in x[{i}], but the target has density at "
                        f"{point[i]:g}. Give the target bounds, or choose another proposal."
                    )
    if not ((low < target.init) & (target.init < high)).all():
        raise Unsupported(f"init = {show(target.init)} is outside the support of {name}")


def check_proposal(proposal: Proposal, target: Target, density: Callable[[np.ndarray], float]) -> None:
    new = originals.draw(proposal, target.init, np.random.default_rng(0))
    forward = originals.proposal_log_density(proposal, new, target.init)
    _check_reach(proposal, target, density)
    if not np.isfinite(forward):
        raise ValueError(f"the proposal drew {show(new)}, but gives it a log density of {forward}")
