"""Dicts, data frames and plain objects as compiled code sees them: `record["y"]` or `record.y`."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from numba import types

from ..data import numeric
from .plans import Planned, attribute, extends, method, retained, unchanged


class Record(tuple[Any, ...]):
    """A named tuple to Numba, but with any strings as field names."""

    _fields: tuple[str, ...] = ()

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self))


@cache
def _record_class(fields: tuple[str, ...]) -> type[Record]:
    return type("Record", (Record,), {"_fields": fields})


def record(fields: Mapping[str, Any]) -> Record:
    return _record_class(tuple(fields))(fields.values())


def compiled_data(data: Any) -> Any:
    """The data as arrays, tuples and records. Columns of text are left out: no density can use them."""
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        columns = {key: compiled_data(data[key]) for key in data if isinstance(key, str)}
        return record({key: each for key, each in columns.items() if not _is_text(each)})
    if isinstance(data, tuple):
        return getattr(type(data), "_make", tuple)(compiled_data(each) for each in data)
    return numeric(np.asarray(data)) if hasattr(data, "__array__") and np.ndim(data) else data


def _is_text(column: Any) -> bool:
    return isinstance(column, str | list) or (isinstance(column, np.ndarray) and column.dtype.kind not in "biufc")


@extends(operator.getitem, literals=True)
def _column(owner: Any, name: Any) -> Planned:
    is_record = issubclass(getattr(owner, "instance_class", type), Record)
    if not (is_record and isinstance(name, types.StringLiteral) and name.literal_value in owner.fields):
        return None
    index = owner.fields.index(name.literal_value)
    return owner[index], lambda scope, value, _: retained(
        scope, owner[index], scope.builder.extract_value(value, index)
    )


# A column arrives as an array, and people ask it for one.
attribute(types.Array, "values")(unchanged)
method(types.Array, "to_numpy")(unchanged)
