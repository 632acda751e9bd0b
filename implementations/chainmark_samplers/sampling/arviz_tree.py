"""Draws as ArviZ takes them, under names that xarray and netCDF can hold."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_AXES = ("chain", "draw")
# ArviZ gives its own results these dimensions, and a variable with one of their names is lost from them.
_RESERVED = (*_AXES, "metric")
_ELEMENT = re.compile(r"(.+)\[([0-9]{1,18})\]")
# Control characters, half a surrogate pair, space at either end, and names that mean something else to HDF5.
_REFUSED = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]|\A\s|\s\Z|\A(?=\.?\Z|_nc4_non_coord_)")
# netCDF allows 256, and a suffix may follow.
_MOST_BYTES = 230


def _variables(names: Sequence[str]) -> dict[str, dict[int | None, int]]:
    """Each variable's columns by their index, which is None for a scalar."""
    variables: dict[str, dict[int | None, int]] = {}
    known = set(names)
    for column, name in enumerate(names):
        element = _ELEMENT.fullmatch(name)
        if element and element[1] not in known and int(element[2]) not in variables.get(element[1], ()):
            variables.setdefault(element[1], {})[int(element[2])] = column
        else:
            variables[name] = {None: column}
    return variables


def _storable(name: str) -> str:
    # A slash would start a group.
    name = _REFUSED.sub("_", name.replace("/", "\N{DIVISION SLASH}"))
    return _REFUSED.sub("_", name.encode()[:_MOST_BYTES].decode(errors="ignore"))


def _claim(wanted: str, taken: set[str]) -> str:
    name, number = wanted, 0
    while name in taken:
        number += 1
        name = f"{wanted}_{number if number > 1 else ''}"
    taken.add(name)
    return name


def _posterior(draws: np.ndarray, names: Sequence[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Variables and coordinates. A name that can be kept is, and the others make way for it."""
    variables = _variables(names)
    kept = {name for name in variables if name == _storable(name) and name not in _RESERVED}
    taken, arrays, coordinates = {*_RESERVED, *kept}, dict[str, Any](), dict[str, Any]()
    for name, columns in variables.items():
        stored = name if name in kept else _claim(_storable(name), taken)
        original = name if name.isprintable() else ascii(name)
        attributes = {} if name in kept else {"original_name": original}
        if None in columns:
            arrays[stored] = _AXES, draws[:, :, columns[None]], attributes
        else:
            axis = _claim(f"{stored}_dim_0", taken)
            arrays[stored] = (*_AXES, axis), draws[:, :, list(columns.values())], attributes
            coordinates[axis] = list(columns)
    return arrays, coordinates


def data_tree(draws: np.ndarray, names: Sequence[str], stats: Mapping[str, np.ndarray], implementation: str) -> Any:
    import xarray as xr

    shared = {axis: np.arange(size) for axis, size in zip(_AXES, draws.shape)}
    attributes = {"inference_library": "chainmark", "implementation": implementation}
    arrays, coordinates = _posterior(draws, names)
    posterior = xr.Dataset(arrays, shared | coordinates, attributes)
    sample_stats = xr.Dataset({name: (_AXES, values) for name, values in stats.items()}, shared, attributes)
    return xr.DataTree.from_dict({"posterior": posterior, "sample_stats": sample_stats})
