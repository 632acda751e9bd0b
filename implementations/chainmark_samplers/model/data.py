"""The user's data, in the form that densities receive it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..compiler.memory import WIDE, numeric
from ..compiler.user_code.references import is_pandas


def standardised(data: Any, label: str = "data") -> Any:
    """Lists become arrays and arrays become `numeric`; containers keep their kind."""
    if isinstance(data, Mapping):
        return {key: standardised(value, f"{label}[{key!r}]") for key, value in data.items()}
    if isinstance(data, tuple):
        items = (standardised(value, f"{label}[{index}]") for index, value in enumerate(data))
        return getattr(type(data), "_make", tuple)(items)
    if isinstance(data, list):
        if _loses_meaning(data):
            raise ValueError(
                f"{label} is a list of masked arrays or pandas objects, whose masks and labels would be lost as it "
                "became one array. Give a tuple or a dict to keep them apart, or stack them yourself."
            )
        try:
            data = np.array(data)
        except ValueError:
            raise ValueError(f"{label} is ragged: its rows differ in length") from None
    if type(data) in (np.ndarray, np.memmap):
        return numeric(data)
    if is_pandas(data):
        if data.ndim == 2:
            return data.astype({name: wide for name, dtype in data.dtypes.items() if (wide := _widened(dtype))})
        return data.astype(_widened(data.dtype) or data.dtype)
    return data


def _loses_meaning(items: list[Any] | tuple[Any, ...]) -> bool:
    return not set(map(type, items)) <= {float, int, bool} and any(
        _loses_meaning(each) if isinstance(each, list | tuple) else np.ma.isMaskedArray(each) or is_pandas(each)
        for each in items
    )


def _widened(dtype: Any) -> type | None:
    if not isinstance(dtype, np.dtype):
        # Pandas' nullable numbers, whose missing values become NaN.
        return np.float64 if dtype.kind in "fiu" else None
    return WIDE.get(dtype.kind)


def size_of(data: Any) -> int:
    """Roughly, in bytes."""
    if isinstance(data, Mapping | tuple):
        return sum(map(size_of, data.values() if isinstance(data, Mapping) else data))
    return 8 * int(np.size(data))
