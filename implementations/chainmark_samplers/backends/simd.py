"""`simd`: as many chains as fit in a few vector registers take each step together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import typeof

from ..compiler.front_end.entries import Compiler
from ..compiler.front_end.lane_generator import LaneGenerator
from ..compiler.front_end.primitives import compile_kernel
from ..compiler.front_end.shared_arrays import borrowed
from ..compiler.lanes.fallback import lane_by_lane
from ..compiler.lanes.kinds import LaneArray
from ..compiler.lanes.streams import GENERATOR_ROW, STATE_WORDS, STREAM_ROWS, Streams
from ..compiler.lanes.views import lanes_view, scatter, streams_view
from ..compiler.memory import aligned_zeros
from ..compiler.vectors.vector import register_width
from ..model.target import Target
from ..samplers.chain_loop import Schedule
from ..samplers.contract import Sampler
from .shared import jobs
from .shared.compiled import CompiledRunner, cached
from .shared.jobs import Job, by_lane
from .shared.program import Backend
from .shared.threads import share_out

# Lanes that span several registers keep the processor busy while one waits for a result.
_REGISTERS = 4
# Draws are gathered in a tile this large before they are written out one chain at a time.
_TILE_BYTES = 4 * 1024


def _power_of_two_above(count: int) -> int:
    return 1 << (count - 1).bit_length()


def lane_width(chains: int, threads: int) -> int:
    """As wide as leaves work for every thread."""
    return min(_power_of_two_above(-(-chains // threads)), _REGISTERS * register_width())


class Runner(CompiledRunner):
    def __init__(self, target: Target, sampler: Sampler, width: int) -> None:
        super().__init__(target, sampler)
        self.width = width
        self.scalar_roles: dict[str, str] = {}
        functions = self._lane_functions(target, sampler)
        self.notes = [f"{role} runs lane by lane, because of {reason}" for role, reason in self.scalar_roles.items()]
        loop, job = (
            _group_loop(compile_kernel(jobs.run_chain(functions, target, sampler)), width),
            self.example(target, sampler),
        )
        self.compile(loop, job, *self._tiles(job), 0, 0, on_lanes=not self.scalar_roles and width >= register_width())

    def _lane_functions(self, target: Target, sampler: Sampler) -> Any:
        density, x = sampler.density(target), LaneArray(self.width)
        data = tuple(map(typeof, self.data(target.arguments())))
        signatures = {"log_density": (x, *data), "gradient": (x, *data)}
        if owners := self.owners(density):
            signatures["draw_proposal"] = typeof(owners[0]), x, Streams(self.width)
            signatures["proposal_log_density"] = typeof(owners[1]), x, x
        used = {role: each for role, each in density.functions._asdict().items() if each is not None}
        return density.functions._replace(
            **{role: self._best_form(role, each, signatures[role]) for role, each in used.items()}
        )

    def _best_form(self, role: str, original: Any, signature: tuple[Any, ...]) -> Any:
        compiler = Compiler(self.width)
        function = compiler.copy(original)
        if (obstacle := compiler.obstacle(function, signature)) is None:
            return function
        self.scalar_roles[role] = obstacle
        return compile_kernel(lane_by_lane(role, getattr(self.functions, role), self.width))

    def streams(self, seeds: np.ndarray) -> tuple[Any, Sequence[np.random.Generator]]:
        states = by_lane(seeds, self.width)
        streams = aligned_zeros((len(states), STREAM_ROWS, self.width), np.uint64)
        streams[:, :STATE_WORDS] = states
        if "draw_proposal" not in self.scalar_roles:
            return streams, ()
        # Spare lanes get generators of their own, so that they leave the last chain's alone.
        addresses, generators = super().streams(states.transpose(0, 2, 1).reshape(-1, 4))
        streams[:, GENERATOR_ROW:] = by_lane(addresses, self.width)
        return streams, generators

    def generator(self, seed: np.ndarray) -> Any:
        return super().generator(seed) if "draw_proposal" in self.scalar_roles else LaneGenerator(seed)

    def no_streams(self, chains: int) -> Any:
        return np.empty((-(-chains // self.width), 0, self.width), np.uint64)

    def threads(self, chains: int, available: int) -> int:
        return min(available, -(-chains // self.width))

    def _tiles(self, job: Job) -> tuple[np.ndarray, np.ndarray]:
        sizes = job.columns, job.statistics
        # In eights, so that every block that is transposed is whole.
        draws = min(8 * max(1, _TILE_BYTES // (64 * self.width * sum(sizes))), max(1, job.schedule.steps))
        tile = aligned_zeros((draws * sum(sizes), self.width))
        return tile[: draws * sizes[0]], tile[draws * sizes[0] :]

    def run(self, job: Job, threads: int) -> None:
        share_out(lambda first, stop: self.entry(job, *self._tiles(job), first, stop), len(job.state), threads)


def _group_loop(run_chain: Any, width: int) -> Any:
    as_lanes, as_streams = lanes_view(width), streams_view(width)
    write_out = scatter(width, min(width, register_width()))

    def run_groups(whole: Job, draw_tile: np.ndarray, stat_tile: np.ndarray, first: int, stop: int) -> None:
        job = borrowed(whole)
        columns, thin = job.columns, job.schedule.thin
        capacity = len(draw_tile) // columns
        for group in range(first, stop):
            state, rng = as_lanes(job.state[group]), as_streams(job.streams[group])
            remaining, countdown, recorded = job.schedule.steps, job.schedule.first, job.recorded
            while True:
                steps = min(remaining, countdown + (capacity - 1) * thin)
                schedule = Schedule(steps, countdown, thin, job.schedule.internal)
                run_chain(state, rng, as_lanes(draw_tile), as_lanes(stat_tile), schedule, job.settings, job.context)
                count = (steps - countdown) // thin + 1 if steps >= countdown else 0
                write_out(draw_tile, count * columns, job.draws, group * width, recorded * columns)
                write_out(stat_tile, count * job.statistics, job.stats, group * width, recorded * job.statistics)
                remaining, countdown, recorded = remaining - steps, thin, recorded + count
                if remaining == 0:
                    break

    return run_groups


def _runner(target: Target, sampler: Sampler, chains: int, threads: int) -> Runner:
    return cached(Runner, target, sampler, lane_width(chains, threads))


IMPLEMENTATION = Backend("simd", _runner, compiled=True, chains_together=True, numpy_streams=False)
