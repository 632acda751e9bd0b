"""What `sample` returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np

from ..samplers.contract import Sampler
from .arviz_tree import data_tree
from .convergence import Finding
from .diagnostics import effective_size, r_hat
from .warm_up.schedule import Tuning


class Stats(Mapping[str, np.ndarray]):
    """Arrays by name, some of them computed when first read."""

    def __init__(self, ready: dict[str, np.ndarray], deferred: dict[str, Callable[[], np.ndarray]]) -> None:
        self._entries: dict[str, Any] = {**deferred, **ready}
        self._lock = Lock()

    def __getitem__(self, name: str) -> np.ndarray:
        with self._lock:
            if callable(self._entries[name]):
                self._entries[name] = self._entries[name]()
        return self._entries[name]

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def __repr__(self) -> str:
        return f"<Stats: {', '.join(self)}>"


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    #: (chain, draw, dim), without warm-up. If the target has `quantities`, these are its values.
    draws: np.ndarray
    #: The sampled vectors: the same array as `draws`, unless the target has `quantities`.
    positions: np.ndarray
    #: For each draw: `lp` and `acceptance_rate`, which outside HMC repeats the chain's overall rate; from HMC
    #: also `energy` and `diverging`. For each chain: `nan_proposals` and HMC's `divergences` after warm-up,
    #: and `evaluations` of the density or gradient including it.
    stats: Mapping[str, np.ndarray]
    implementation: str
    #: With every setting filled in.
    sampler: Sampler
    names: Sequence[str]
    threads: int
    #: Whatever made the run slower than the implementation's name suggests.
    notes: Sequence[str]
    tuning: Tuning
    #: Why the draws should not be trusted, and what to try. Empty if the quick checks found nothing.
    findings: Sequence[Finding]

    @property
    def warnings(self) -> list[str]:
        """The findings, in sentences."""
        return [str(each) for each in self.findings]

    def summary(self) -> Any:
        """A DataFrame with one row for each quantity."""
        import pandas as pd

        rows = []
        for column in np.moveaxis(self.draws, -1, 0):
            quantiles = dict(zip(("5%", "median", "95%"), np.quantile(column, (0.05, 0.5, 0.95))))
            ess = effective_size(column)
            diagnostics = {"ess_bulk": ess.bulk, "ess_tail": ess.tail, "r_hat": r_hat(column)}
            rows.append({"mean": column.mean(), "sd": column.std(), **quantiles, **diagnostics})
        return pd.DataFrame(rows, index=list(self.names))

    def to_arviz(self) -> Any:
        """An `xarray.DataTree` with the groups `posterior` and `sample_stats`.

        Quantities named `b[0]`, `b[1]`, ... become one variable `b`. A name that xarray or netCDF cannot hold,
        such as `draw` or `km/s`, is changed, and kept in the variable's attribute `original_name`.
        """
        stats = {name: values for name, values in self.stats.items() if values.ndim == 2}
        # Another package's implementation may have taken settings of its own.
        if set(self.sampler.statistics) <= stats.keys():
            stats |= {
                name: np.full(self.draws.shape[:2], each) for name, each in self.sampler.constant_statistics().items()
            }
        return data_tree(self.draws, self.names, stats, self.implementation)

    def __repr__(self) -> str:
        chains, draws, dim = self.draws.shape
        shape = f"{chains} chains of {draws} draws in {dim} dimensions"
        return "\n".join([f"<Result: {shape}, by {self.implementation}>", *self.warnings, *self.notes])
