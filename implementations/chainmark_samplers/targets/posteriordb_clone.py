"""Data and reference draws from the user's own clone of posteriordb."""

from __future__ import annotations

import json
import os
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Clone:
    database: Path

    def data(self, name: str, *keys: str) -> dict[str, Any]:
        return self._read(f"data/data/{name}", lambda data: {key: np.array(data[key], float)[()] for key in keys})

    def reference(self, posterior: str, names: Sequence[str]) -> np.ndarray:
        """As (chain, draw, quantity)."""
        return self._read(
            f"reference_posteriors/draws/draws/{posterior}",
            lambda chains: np.array([[chain[name] for name in names] for chain in chains], float).transpose(0, 2, 1),
        )

    def _read(self, stem: str, select: Any) -> Any:
        path = self.database / f"{stem}.json.zip"
        try:
            return select(json.loads(zipfile.Path(path, path.stem).read_bytes()))
        except (OSError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise ValueError(f"cannot read posteriordb's {path}: {type(error).__name__}: {error}") from None


def find_clone(folder: str | None) -> Clone | None:
    """`folder`, or else `POSTERIORDB`, is the clone or its `posterior_database`."""
    folder = folder or os.environ.get("POSTERIORDB")
    if not folder:
        return None
    root = Path(folder).expanduser()
    for database in (root / "posterior_database", root):
        if (database / "reference_posteriors").is_dir():
            return Clone(database)
    raise ValueError(f"{root} is not a clone of posteriordb: it has no posterior_database/reference_posteriors")


def require_clone(target: str, folder: str | None) -> Clone:
    if clone := find_clone(folder):
        return clone
    raise ValueError(
        f"{target} needs posteriordb's data. Clone github.com/stan-dev/posteriordb, and give its folder as "
        "--posteriordb DIR or in the environment variable POSTERIORDB."
    )
