"""BlackJAX: a group of chains under `vmap` on each thread, in blocks that need only one compile."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
import optax

from chainmark_samplers import HMC, Metropolis, Sampler

from .base import BasePeer
from .jax_density import jax_density

_BLOCK_VALUES, _MOST_BLOCK_STEPS = 2**18, 2048
_LOW_RANK = 10


def _over_chains(function: Callable[..., Any], count: int) -> Callable[..., Any]:
    """One chain needs no `vmap`, under which NUTS would run both arms of every branch."""
    if count > 1:
        return jax.vmap(function)
    return lambda *each: jax.tree.map(lambda leaf: leaf[None], function(*jax.tree.map(lambda leaf: leaf[0], each)))


class Peer(BasePeer):
    """A variant is `dense`, `diagonal` or `low-rank`, with `+gradient` to use the target's own in place of JAX's."""

    default_variant = "dense+gradient"

    def compile(self, sampler: Sampler, chains: int) -> None:
        self._metric, _, gradient = self.variant.partition("+")
        self._density = jax_density(self.target, given_gradient=bool(gradient))
        self.group_size, self.groups_at_once = -(-chains // self.threads), self.threads
        self._count, self._algorithm = self.group_size, self.case.sampler
        self._fixed = sampler if self.case.settings.keys() - {"variant"} else None
        self.adaptive = self._fixed is None
        self._block = max(1, min(_MOST_BLOCK_STEPS, _BLOCK_VALUES // (self._count * self.target.dim)))
        self._begin, self._take = jax.jit(self._warm_up), jax.jit(self._steps)
        starts = self.target.unconstrained(np.tile(self.target.init, (self._count, 1)))
        next(self.blocks(starts, 1, np.random.default_rng(0)))

    def _kernel(self, parameters: dict[str, Any]) -> Any:
        if self._algorithm == "metropolis":
            return blackjax.normal_random_walk(self._density, **parameters)
        if self._algorithm == "chees":
            return blackjax.dynamic_hmc(self._density, **parameters, **self._chees_functions)
        return getattr(blackjax, self._algorithm)(self._density, **parameters)

    def _adapt_nuts(self, key: Any, start: Any, metric: str) -> tuple[Any, dict[str, Any]]:
        if metric == "low-rank":
            rank = min(self.target.dim, _LOW_RANK)
            adaptation = blackjax.window_adaptation_low_rank(blackjax.nuts, self._density, rank)
        else:
            adaptation = blackjax.window_adaptation(blackjax.nuts, self._density, metric == "diagonal")
        return tuple(adaptation.run(key, start, max(self.tune, 20))[0])

    def _adapt_chees(self, key: Any, starts: Any) -> tuple[Any, dict[str, Any]]:
        adaptation = blackjax.chees_adaptation(self._density, self._count, mass_matrix_estimation="diagonal")
        states, parameters = adaptation.run(key, starts, 0.1, optax.adam(0.25), self.tune, max_sampling_steps=2**20)[0]
        self._chees_functions = {name: parameters.pop(name) for name in ("next_random_arg_fn", "integration_steps_fn")}
        return states, parameters

    def _adapt_one_for_all(self, key: Any, starts: Any) -> tuple[Any, dict[str, Any]]:
        """One NUTS chain finds the settings for the group.

        That is far quicker than tuning each under `vmap`, and BlackJAX tunes neither a random walk nor HMC's length.
        """
        is_walk = self._algorithm == "metropolis"
        state, parameters = self._adapt_nuts(key, starts[0], "dense" if is_walk else self._metric)
        if is_walk:
            factor = jnp.linalg.cholesky(parameters["inverse_mass_matrix"])
            parameters = {"sigma": 2.38 / math.sqrt(self.target.dim) * factor}
        elif self._algorithm == "hmc":
            steps = jnp.ceil(math.pi / 2 / parameters["step_size"]).astype(int).clip(1, 1024)
            step_size = jnp.minimum(parameters["step_size"], math.pi / 2 / steps)
            parameters |= {"num_integration_steps": steps, "step_size": step_size}
        states = jax.vmap(self._kernel(parameters).init)(jnp.tile(state.position, (self._count, 1)))
        if self._count > 1:
            # Enough for the copies to drift apart.
            apart = 20 * self.target.dim if is_walk else 20
            states = self._steps(jax.random.fold_in(key, 1), states, parameters, apart)[0]
        return states, parameters

    def _warm_up(self, key: Any, starts: Any) -> tuple[Any, dict[str, Any]]:
        if isinstance(self._fixed, Metropolis):
            parameters = {"sigma": jnp.asarray(self._fixed.scale, float)}
        elif isinstance(self._fixed, HMC):
            parameters = {"step_size": self._fixed.step_size, "num_integration_steps": self._fixed.steps}
            parameters["inverse_mass_matrix"] = jnp.ones(self.target.dim)
        else:
            return (self._adapt_chees if self._algorithm == "chees" else self._adapt_one_for_all)(key, starts)
        return jax.vmap(self._kernel(parameters).init)(starts), parameters

    def _steps(self, key: Any, states: Any, parameters: dict[str, Any], count: Any) -> tuple[Any, Any]:
        step = _over_chains(lambda key, state: self._kernel(parameters).step(key, state)[0], self._count)

        def one(number: Any, carried: tuple[Any, Any]) -> tuple[Any, Any]:
            states = step(jax.random.split(jax.random.fold_in(key, number), self._count), carried[0])
            return states, carried[1].at[number].set(states.position, mode="drop")

        return jax.lax.fori_loop(0, count, one, (states, jnp.empty((self._block, *states.position.shape))))

    def blocks(self, starts: np.ndarray, steps: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        def key() -> np.ndarray:
            return rng.integers(2**32, size=2, dtype=np.uint32)

        states, parameters = self._begin(key(), np.resize(starts, (self._count, self.target.dim)))
        for done in range(0, steps, self._block):
            count = min(self._block, steps - done)
            states, draws = self._take(key(), states, parameters, count)
            yield np.asarray(draws)[:count, : len(starts)].swapaxes(0, 1)
