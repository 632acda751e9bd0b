"""The file behind `--data`, in the form that the user's density reads it. Nothing is unpickled."""

from __future__ import annotations

import inspect
import json
import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .columns import Columns, Unreadable, widened

MOST_BYTES = 2**29
_TABLES = (".csv", ".tsv", ".txt", ".tab", ".dat")


def _check_size(size: int, what: str = "is") -> None:
    if size > MOST_BYTES:
        raise Unreadable(f"it {what} {size / 2**20:,.0f} MiB, and the limit is {MOST_BYTES // 2**20} MiB")


def _numbers(name: str, values: Any) -> Any:
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            return Unreadable(f"{name} holds complex numbers")
        # This also converts text, as which Stan writes infinities.
        array = array if array.dtype.kind == "b" else widened(array)
    except (TypeError, ValueError):
        return Unreadable(f"{name} is not a number or a regular array of numbers")
    except OverflowError:
        return Unreadable(f"{name} holds a number that is too large for a float")
    if np.isnan(array).any():
        return Unreadable(f"{name}{np.argwhere(np.isnan(array))[0].tolist() or ''} is missing or NaN")
    return array if array.ndim else array.item()


def _read_json(path: Path) -> Any:
    try:
        content = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise Unreadable(f"it is not valid JSON: {error}") from None
    if isinstance(content, dict):
        return Columns.of({name: _numbers(name, values) for name, values in content.items()})
    return _numbers("data", content)


def _read_npz(path: Path) -> Columns:
    with zipfile.ZipFile(path) as archive:
        _check_size(sum(each.file_size for each in archive.infolist()), "unpacks to")

    def member(name: str) -> Any:
        try:
            return _numbers(name, arrays[name])
        except ValueError:
            return Unreadable(f"{name} holds Python objects, or is damaged")

    with np.load(path, allow_pickle=False) as arrays:
        return Columns.of({name: member(name) for name in arrays})


def _read_npy(path: Path) -> Any:
    # Mapped, so that a header cannot ask for more memory than the file has.
    array = np.array(np.lib.format.open_memmap(path, "r"))
    if array.dtype.names:
        return Columns.of({name: _numbers(name, array[name].copy()) for name in array.dtype.names})
    return _numbers("data", array)


def read(path: Path, likely_names: frozenset[str] = frozenset()) -> Any:
    """An array, or `Columns`. `likely_names` help to tell a table's header from its title."""
    from .tables import read_table

    readers: dict[str, Callable[[Path], Any]] = {".json": _read_json, ".npz": _read_npz, ".npy": _read_npy}
    readers |= dict.fromkeys(_TABLES, lambda path: read_table(path, likely_names))
    if not path.is_file():
        raise Unreadable("there is no such file")
    if path.suffix.lower() not in readers:
        raise Unreadable(f"it must end in one of {', '.join(readers)}")
    _check_size(path.stat().st_size)
    try:
        data = readers[path.suffix.lower()](path)
    except (OSError, EOFError, ValueError, RecursionError, MemoryError, zipfile.BadZipFile) as error:
        raise Unreadable(str(error)) from None
    if isinstance(data, Unreadable):
        raise data
    return data


def _quoted_near(function: Any) -> frozenset[str]:
    with suppress(OSError, TypeError):
        module = inspect.getmodule(getattr(function, "func", function))
        return frozenset(re.findall(r"""\[\s*["']([^"'\n]+)["']""", inspect.getsource(module or function)))
    return frozenset()


def load_data(path: Path, functions: list[Callable[..., Any]], init: Any) -> Any:
    """`functions` are tried at `init`, density first, so that a bad column matters only if one of them reads it."""
    try:
        likely_names = frozenset[str]().union(*map(_quoted_near, functions))
        data = read(path, likely_names)
        if not isinstance(data, Columns):
            return data
        for function in functions:
            try:
                with np.errstate(all="ignore"):
                    # Without Numba's wrapper, which would not take a dict.
                    getattr(function, "py_func", function)(np.array(init, np.float64), data)
            except Unreadable:
                raise
            # Any other is reported, with the user's line, when the target is examined.
            except Exception:
                if not data.asked:
                    return data.as_array()
        return data.as_dict(likely_names)
    except Unreadable as reason:
        raise ValueError(f"cannot use {path}: {reason}") from None
