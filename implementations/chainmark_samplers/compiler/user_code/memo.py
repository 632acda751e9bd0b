"""A bounded in-memory cache whose keys are fingerprints rather than arguments."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import RLock
from typing import Generic, TypeVar

from ...errors import Unsupported

_T = TypeVar("_T")


class Memo(Generic[_T]):
    """Also remembers `Unsupported`, since finding that out takes a compile."""

    def __init__(self, size: int = 128) -> None:
        self._size, self._lock = size, RLock()
        self._entries: OrderedDict[Hashable, _T | Unsupported] = OrderedDict()

    def get(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        with self._lock:
            if key not in self._entries:
                try:
                    self._entries[key] = compute()
                except Unsupported as error:
                    self._entries[key] = error
            self._entries.move_to_end(key)
            entry = self._entries[key]
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
        if isinstance(entry, Unsupported):
            raise Unsupported(str(entry)) from entry.__cause__
        return entry
