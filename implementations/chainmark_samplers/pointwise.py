"""Apply one of the user's functions to many points: compiled when that pays and works, else in Python."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from .distributions.families import stand_ins
from .errors import Unsupported, call_user
from .memo import Memo
from .rebinding.copies import Rebinder
from .rebinding.references import fingerprint

_WORTH_COMPILING = 20_000
_LOOPS: Memo[Any] = Memo()


def _compile_loop(function: Callable[..., Any], example: tuple[Any, ...]) -> Any:
    from numba import typeof

    from .compiling.copies import user_rebinder
    from .compiling.pipeline import UserCompiler, compile_entry
    from .compiling.primitives import compile_kernel
    from .kernels.primitives import as_vector
    from .kernels.state import assign

    compiled = user_rebinder(UserCompiler(None)).copy(function)

    def loop(points: np.ndarray, out: np.ndarray, data: tuple[Any, ...]) -> None:
        point = np.empty(points.shape[1])
        for row in range(len(points)):
            assign(point, points[row])
            assign(out[row], as_vector(compiled(point, *data)))

    entry = compile_entry(compile_kernel(loop).py_func)
    try:
        entry.compile(tuple(map(typeof, example)))
    except Exception as error:
        raise Unsupported("it does not compile") from error
    return entry


def evaluate(
    role: str, function: Callable[..., Any], points: np.ndarray, data: tuple[Any, ...]
) -> np.ndarray:
    """One row of results for each row of `points`."""

    def interpreted(copy: Callable[..., Any], rows: np.ndarray) -> np.ndarray:
        return np.array([np.ravel(call_user(role, copy, row, *data)) for row in rows], np.float64)

    with np.errstate(all="ignore"):
        probes = slice(None, None, max(1, len(points) // 5))
        expected = interpreted(function, points[probes])
        for candidate in (_compiled, _with_formulas):
            out = np.empty((len(points), expected.shape[1]))
            # Any failure shows again, with the user's line, when the original runs.
            with suppress(Exception):
                candidate(function, np.ascontiguousarray(points), out, data)
                if np.allclose(out[probes], expected, rtol=1e-9, atol=0.0, equal_nan=True):
                    return out
        return interpreted(function, points)


def _compiled(
    function: Callable[..., Any], points: np.ndarray, out: np.ndarray, data: tuple[Any, ...]
) -> None:
    if len(points) < _WORTH_COMPILING:
        raise Unsupported("too few points")
    from .compiling.records import compiled_data

    arguments = points, out, compiled_data(data)
    loop = _LOOPS.get(fingerprint(function), lambda: _compile_loop(function, arguments))
    for first in range(0, len(points), _WORTH_COMPILING):  # In blocks, for Ctrl-C.
        block = slice(first, first + _WORTH_COMPILING)
        loop(points[block], out[block], arguments[2])


def _with_formulas(
    function: Callable[..., Any], points: np.ndarray, out: np.ndarray, data: tuple[Any, ...]
) -> None:
    copy = Rebinder(stand_ins(lambda formula: formula)).copy(function)
    for row, point in enumerate(points):
        out[row] = copy(point.copy(), *data)
