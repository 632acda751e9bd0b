"""`scipy`: the user's functions unchanged, and normal steps drawn through `scipy.stats` too."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import stats

from .shared.interpreted import interpreted
from .shared.program import Backend


class _ScipyGenerator(np.random.Generator):
    """Gives the same numbers as the generator it wraps, by way of `scipy.stats`."""

    def __init__(self, generator: np.random.Generator) -> None:
        super().__init__(generator.bit_generator)
        self._plain = generator

    def standard_normal(self, size: Any = None, *others: Any, **keywords: Any) -> Any:
        if others or keywords:
            return self._plain.standard_normal(size, *others, **keywords)
        # Not frozen, which would cost more than many densities, and flatter every speed-up over this.
        return stats.norm.rvs(size=size, random_state=self._plain)


IMPLEMENTATION = Backend(
    "scipy", interpreted(lambda _: None, _ScipyGenerator), is_original=True, same_chains_as=("njit", "numpy")
)
