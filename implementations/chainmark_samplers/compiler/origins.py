"""For profilers: lets a lazy array expression be charged to the line that wrote it, not the one that sums it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

#: From a function's IR and one of its statements to a number, once a profiler has asked.
number_of: Callable[[Any, Any], int] | None = None
_location_of: Callable[[Any, int], Any]


def track(number: Callable[[Any, Any], int], location: Callable[[Any, int], Any]) -> None:
    """`location(builder, number)` gives the debug location for a statement's number."""
    global number_of, _location_of
    number_of, _location_of = number, location


def location(builder: Any, number: int | None) -> Any:
    return builder.debug_metadata if number is None else _location_of(builder, number)


@contextmanager
def emitting_at(builder: Any, where: Any) -> Iterator[None]:
    before, builder.debug_metadata = builder.debug_metadata, where
    try:
        yield
    finally:
        builder.debug_metadata = before
