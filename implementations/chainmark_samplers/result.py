"""What `sample` returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    #: (chain, draw, dim), without warm-up. If the target has `quantities`, these are its values.
    draws: np.ndarray
    #: The sampled vectors: the same array as `draws`, unless the target has `quantities`.
    positions: np.ndarray
    #: For each draw: `lp` and `acceptance_rate`, and from HMC `energy` and `diverging`. For each chain,
    #: counted over all steps after warm-up: `nan_proposals`, and from HMC `divergences`.
    stats: dict[str, np.ndarray]
    implementation: str
    names: Sequence[str]
    threads: int
    #: Whatever made the run slower than the implementation's name suggests.
    notes: Sequence[str]

    def summary(self) -> Any:
        """A DataFrame with one row for each quantity."""
        import pandas as pd

        rows = []
        for column in np.moveaxis(self.draws, -1, 0):
            low, median, high = np.quantile(column, (0.05, 0.5, 0.95))
            rows.append({"mean": column.mean(), "sd": column.std(), "5%": low, "median": median, "95%": high})
        return pd.DataFrame(rows, index=list(self.names))

    def __repr__(self) -> str:
        chains, draws, dim = self.draws.shape
        shape = f"{chains} chains × {draws} draws × {dim} dimensions"
        return "\n".join([f"<Result: {shape}, by {self.implementation}>", *self.notes])
