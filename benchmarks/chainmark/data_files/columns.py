"""Named data, of which some may be unusable."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


class Unreadable(Exception):
    """Why a file, or one column of it, cannot be used."""


class Columns(dict[str, Any]):
    """The usable ones. Asking for any other raises the reason."""

    faults: dict[str, Unreadable]
    was_read = False

    @classmethod
    def of(cls, found: Mapping[str, Any]) -> Columns:
        columns = cls({name: each for name, each in found.items() if not isinstance(each, Unreadable)})
        columns.faults = {name: each for name, each in found.items() if isinstance(each, Unreadable)}
        return columns

    def __getitem__(self, name: Any) -> Any:
        if not isinstance(name, str):
            raise TypeError('data from a file is read one column at a time, as data["name"]')
        self.was_read = True
        if name not in self:
            names = ", ".join(map(repr, [*self, *self.faults][:30]))
            raise self.faults.get(name) or Unreadable(f"it has no column {name!r}; it has {names}")
        return super().__getitem__(name)

    def as_array(self) -> Any:
        """For a function that takes its data as a plain array, which a lone column can be."""
        if len(self) + len(self.faults) == 1:
            return self[next(iter(self or self.faults))]
        return dict(self)
