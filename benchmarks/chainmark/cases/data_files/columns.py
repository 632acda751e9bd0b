"""Named data, of which some may be unusable."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np


class Unreadable(Exception):
    """Why a file, or one column of it, cannot be used."""


def widened(array: np.ndarray) -> np.ndarray:
    """As int64 or float64, as a density's arithmetic would wrap around in narrow or unsigned integers."""
    is_whole = array.dtype.kind in "iu" and int(array.max(initial=0)) < 2**63
    return array.astype(np.int64 if is_whole else np.float64, copy=False)


class Columns(dict[str, Any]):
    """The usable ones. Asking for any other raises the reason."""

    faults: dict[str, Unreadable]
    ignores_case: bool
    asked: set[str]

    @classmethod
    def of(cls, found: Mapping[str, Any], *, ignores_case: bool = False) -> Columns:
        columns = cls({name: each for name, each in found.items() if not isinstance(each, Unreadable)})
        columns.faults = {name: each for name, each in found.items() if isinstance(each, Unreadable)}
        columns.ignores_case, columns.asked = ignores_case, set()
        return columns

    def _headers_for(self, name: str) -> list[str]:
        headers = [*self, *self.faults]
        if name in headers:
            return [name]
        return [each for each in headers if self.ignores_case and each.casefold() == name.casefold()]

    def __getitem__(self, name: Any) -> Any:
        if not isinstance(name, str):
            raise TypeError('data from a file is read one column at a time, as data["name"]')
        self.asked.add(name)
        headers = self._headers_for(name)
        if not headers:
            raise Unreadable(f"it has no column {name!r}; it has {', '.join(map(repr, [*self, *self.faults][:30]))}")
        if len(headers) > 1:
            raise Unreadable(f"column {name!r} could be {' or '.join(map(repr, headers))}; rename one of them")
        if headers[0] in self.faults:
            raise self.faults[headers[0]]
        return super().__getitem__(headers[0])

    def __contains__(self, name: object) -> bool:
        """A column that is there but unusable raises, or the density would quietly do without it."""
        return isinstance(name, str) and bool(self._headers_for(name)) and self[name] is not None

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def as_dict(self, likely_names: Iterable[str]) -> dict[str, Any]:
        """With each column also under the spellings that were asked for, or may be on another branch."""
        columns = dict(self.items())
        for name in sorted(self.asked.union(likely_names)):
            with suppress(Unreadable):
                columns[name] = self[name]
        return columns

    def as_array(self) -> Any:
        """For a function that takes its data as a plain array, which a lone column can be."""
        if len(self) + len(self.faults) == 1:
            return self[next(iter(self or self.faults))]
        return dict(self)
