"""Dicts, data frames and plain objects as compiled code sees them: `record["y"]` or `record.y`."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
from numba import types

from ..extension.plans import Planned, attribute, extends, method, retained, unchanged
from ..memory import numeric
from ..user_code.references import is_pandas


class Record(tuple[Any, ...]):
    """A named tuple to Numba, but with any strings as field names."""

    _fields: tuple[str, ...] = ()

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self))


class SealedColumn(Record):
    """A column that does not compute as its array would, so all that compiled code can do is ask for the array."""

    _fields = ("values",)


@cache
def _record_class(fields: tuple[str, ...]) -> type[Record]:
    return type("Record", (Record,), {"_fields": fields})


def record(fields: Mapping[str, Any]) -> Record:
    return _record_class(tuple(fields))(fields.values())


def is_record(kind: Any) -> bool:
    return issubclass(getattr(kind, "instance_class", type), Record)


def _indexes(data: Any) -> Iterator[Any]:
    if is_pandas(data):
        yield data.index
    elif isinstance(data, Mapping | tuple):
        for each in data.values() if isinstance(data, Mapping) else data:
            yield from _indexes(each)


def compiled_data(data: Any) -> Any:
    """The data as arrays, tuples and records. Columns of text are left out: no density can use them."""
    indexes = list(_indexes(data))
    return _converted(data, are_aligned=all(each.equals(indexes[0]) for each in indexes[1:]))


def _converted(data: Any, *, are_aligned: bool) -> Any:
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        columns = {key: _converted(data[key], are_aligned=are_aligned) for key in data if isinstance(key, str)}
        return record({key: each for key, each in columns.items() if not _is_text(each)})
    if isinstance(data, tuple):
        return getattr(type(data), "_make", tuple)(_converted(each, are_aligned=are_aligned) for each in data)
    if not (hasattr(data, "__array__") and np.ndim(data)):
        return data
    array = numeric(np.asarray(data))
    if type(data) in (np.ndarray, np.memmap) or _is_text(array):
        return array
    has_gaps = np.ma.is_masked(data) or (array.dtype.kind == "f" and np.isnan(array).any())
    is_misaligned = not are_aligned and is_pandas(data) and not np.array_equal(data.index, np.arange(len(data)))
    return SealedColumn([array]) if has_gaps or is_misaligned or isinstance(data, np.matrix) else array


def _is_text(column: Any) -> bool:
    return isinstance(column, str | list) or (isinstance(column, np.ndarray) and column.dtype.kind not in "biufc")


@extends(operator.getitem, literals=True)
def _column(owner: Any, name: Any) -> Planned:
    if not (is_record(owner) and isinstance(name, types.StringLiteral) and name.literal_value in owner.fields):
        return None
    index = owner.fields.index(name.literal_value)
    return owner[index], lambda scope, value, _: retained(
        scope, owner[index], scope.builder.extract_value(value, index)
    )


# A column arrives as an array, and people ask it for one.
attribute(types.Array, "values")(unchanged)
method(types.Array, "to_numpy")(unchanged)


def _is_sealed(kind: Any) -> bool:
    return getattr(kind, "instance_class", None) is SealedColumn


@extends(np.asarray)
@method(types.BaseNamedTuple, "to_numpy", _is_sealed)
def _unsealed(column: Any) -> Planned:
    planned = _column(column, types.literal("values")) if _is_sealed(column) else None
    return planned and (planned[0], lambda scope, value: planned[1](scope, value, None))
