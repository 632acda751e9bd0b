"""nutpie, on the compiled density and gradient, which it calls without Python as it does for PyMC."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
import nutpie
import pyarrow
from numba import types
from nutpie.compile_pymc import CompiledPyMCModel

from chainmark_samplers import Sampler, lending

from .base import BasePeer

_DOUBLES = types.CPointer(types.float64)
# nutpie's codes for a point that it should treat as a divergence, and for an error.
_NOT_FINITE, _FAILED = 4, -1


class Peer(BasePeer):
    """A variant is `low-rank` or `diagonal`."""

    default_variant = "low-rank"

    def compile(self, sampler: Sampler, chains: int) -> None:
        # nutpie does not tell its start function which chain is asking, so each chain is a run of its own.
        self.group_size, self.groups_at_once = 1, self.threads
        evaluate = lending.compiled(self.target)
        if self.target.gradient is None:
            self.notes = ["it has no gradient of its own, so it is given finite differences"]

        @numba.cfunc(types.int64(types.uint64, _DOUBLES, _DOUBLES, _DOUBLES, types.voidptr))
        def log_density(dim: int, z: Any, gradient: Any, out: Any, _: Any) -> int:
            try:
                out[0] = total = evaluate(numba.carray(z, dim), numba.carray(gradient, dim))
            except Exception:
                return _FAILED
            for i in range(dim):
                total += gradient[i]
            return 0 if np.isfinite(total) else _NOT_FINITE

        @numba.cfunc(types.int64(types.uint64, types.uint64, _DOUBLES, _DOUBLES, types.voidptr))
        def expand(dim: int, _size: int, z: Any, out: Any, _: Any) -> int:
            for i in range(dim):
                out[i] = z[i]
            return 0

        self._callbacks = {"compiled_logp_func": log_density, "compiled_expand_func": expand}

    def blocks(self, starts: np.ndarray, steps: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        (start,), dim, init = starts, self.target.dim, self.target.unconstrained(self.target.init)
        # It asks again if the density is not finite there, and then gets a point half as far from `init`.
        attempts = (start + (1 - 0.5**number) * (init - start) for number in itertools.count())
        model = CompiledPyMCModel(
            **self._callbacks,
            **dict.fromkeys(("logp_func", "expand_func", "dims", "_coords")),
            initial_point_func=lambda _: next(attempts),
            shared_data={},
            user_data=np.zeros(1),
            n_expanded=dim,
            shape_info=(["z"], [slice(0, dim)], [(dim,)]),
            _n_dim=dim,
            _shapes={"z": (dim,)},
        )
        trace = nutpie.sample(
            model,
            draws=steps,
            tune=max(self.tune, 20),
            chains=1,
            cores=1,
            seed=int(rng.integers(2**63)),
            low_rank_modified_mass_matrix=self.variant == "low-rank",
            progress_bar=False,
            return_raw_trace=True,
        )
        batches, _ = trace.get_arrow_trace()
        columns = [pyarrow.record_batch(batch)["z"].values.to_numpy() for batch in batches]
        yield np.array([column.reshape(-1, dim)[-steps:] for column in columns])
