"""emcee, with the whole ensemble's densities taken in one compiled call, over threads where they help."""

from __future__ import annotations

from collections.abc import Iterator

import emcee
import numba
import numpy as np

from chainmark_samplers import Sampler, Target, lending

from .base import BasePeer
from .threads import QuickestThreads

_BLOCK_STEPS = 500


class Peer(BasePeer):
    """A chain is a walker. If too few are asked for, the ensemble has more, which are not kept.

    A variant is a move: `differential` or `stretch`.
    """

    default_variant = "differential"

    def compile(self, sampler: Sampler, chains: int) -> None:
        target = self.target
        evaluate = lending.compiled(Target(target.log_density, target.init, data=target.data, bounds=target.bounds))

        @numba.njit("(float64[:, ::1],)", parallel=self.threads > 1)
        def log_densities(points: np.ndarray) -> np.ndarray:
            values, no_gradient = np.empty(len(points)), np.empty(0)
            for walker in numba.prange(len(points)):
                value = evaluate(points[walker], no_gradient)
                values[walker] = value if value == value else -np.inf
            return values

        most = min(self.threads, numba.config.NUMBA_NUM_THREADS)
        self._log_densities = (
            QuickestThreads(log_densities, most, numba.set_num_threads) if self.threads > 1 else log_densities
        )

    def blocks(self, starts: np.ndarray, steps: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        if isinstance(self._log_densities, QuickestThreads):
            self._log_densities.take_this_thread()
        chains, dim = starts.shape
        walkers = np.resize(starts, (max(chains, 4 * dim, 8), dim))
        walkers[chains:] += 0.1 * rng.standard_normal(walkers[chains:].shape)
        move = emcee.moves.DEMove() if self.variant == "differential" else emcee.moves.StretchMove()
        ensemble = emcee.EnsembleSampler(len(walkers), dim, self._log_densities, moves=move, vectorize=True)
        state = emcee.State(walkers, random_state=np.random.RandomState(rng.integers(2**32)).get_state())
        with np.errstate(invalid="ignore"):
            state = ensemble.run_mcmc(state, self.tune, store=False, skip_initial_state_check=True) or state
            for done in range(0, steps, _BLOCK_STEPS):
                ensemble.reset()
                state = ensemble.run_mcmc(state, min(_BLOCK_STEPS, steps - done), skip_initial_state_check=True)
                yield ensemble.get_chain()[:, :chains].swapaxes(0, 1)
