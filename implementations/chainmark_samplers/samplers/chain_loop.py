"""The loop that takes steps and records them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ..compiler.assignment import assign
from ..compiler.primitives import merged, part
from ..model.kernel_forms import Context, Model
from .chain_state import LOG_DENSITY, USER_LOG_DENSITY, Chain, Layout


@merged
def _nothing(chain: Chain, settings: Any, context: Context) -> None:
    pass


class Kernel(NamedTuple):
    step: Callable[..., None]
    #: Computes whatever else `step` expects to find at the current position.
    begin: Callable[..., None] = _nothing


class Schedule(NamedTuple):
    #: Zero means: evaluate the model at the current position, as a chain must before its first step.
    steps: int
    #: The step after which the first draw is recorded, counting from 1.
    first: int
    thin: int
    #: If so, a draw is the kernel's own position and what it carries with it, for warm-up.
    internal: bool = False


def build(model: Model, kernel: Kernel, layout: Layout, *, one_dimensional: bool) -> Callable[..., None]:
    locate, log_density = model.locate, model.log_density
    (step, begin), unpack, statistics = kernel, layout.unpack, len(layout.statistics)

    @merged
    def run_chain(
        state: Any, rng: Any, draws: Any, stats: Any, schedule: Schedule, settings: Any, context: Context
    ) -> None:
        """`draws` and `stats` are flat, and start where the first record goes. `stats` may be empty."""
        # As a constant it takes all the loops away, and they are much of so small a step.
        dim = 1 if one_dimensional else context.dim
        chain = unpack(state, dim)
        if schedule.steps == 0:
            begin(chain, settings, context)
            chain.totals[LOG_DENSITY] = log_density(chain.position, chain.point, context)
        countdown, recorded = schedule.first, 0
        for _ in range(schedule.steps):
            step(chain, settings, context, rng)
            countdown -= 1
            if countdown == 0:
                if schedule.internal:
                    size, log_jacobian = len(chain.carried), 0.0
                    assign(part(draws, recorded * size, size), chain.carried)
                else:
                    log_jacobian = locate(chain.position, chain.point, context)
                    assign(part(draws, recorded * dim, dim), chain.point)
                if len(stats):
                    offset = recorded * (statistics + 1)
                    stats[offset] = chain.totals[LOG_DENSITY] - log_jacobian
                    for n in range(statistics):
                        stats[offset + n + 1] = chain.latest[n]
                countdown, recorded = schedule.thin, recorded + 1
        chain.totals[USER_LOG_DENSITY] = chain.totals[LOG_DENSITY] - locate(chain.position, chain.point, context)

    return run_chain
