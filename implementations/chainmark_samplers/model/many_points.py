"""Apply one of the user's functions to many points: compiled when that pays and works, else in Python."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..compiler.distributions.families import PLAIN_FORMULAS
from ..compiler.memory import large_empty
from ..compiler.user_code.copies import Rebinder
from ..compiler.user_code.fingerprints import fingerprint
from ..compiler.user_code.memo import Memo
from ..compiler.user_code.messages import call_user
from ..compiler.user_code.references import mentioned_by
from ..errors import Unsupported
from . import originals
from .checks.agreement import check_of, mismatch
from .checks.audit import Audit, Check, extreme_indices
from .target import Target

_NOT_WORTH_COPYING, _WORTH_COMPILING, _BLOCK = 4, 10_000, 50_000
_TOLERANCE = 1e-8
_AUDITS: Memo[Audit] = Memo()
_LOOPS: Memo[Any] = Memo()


Form = Callable[[np.ndarray], np.ndarray]
#: Given a form's name, the form and the original.
CheckMaker = Callable[[str, Form, Form], Check]


def _evaluate(
    role: str,
    function: Callable[..., Any],
    points: np.ndarray,
    data: tuple[Any, ...],
    make_check: CheckMaker,
    guard: Any = lambda each: each,
) -> np.ndarray:
    """One row of results for each row of `points`. `guard` wraps whichever form Python calls."""

    def interpreted(form: Callable[..., Any]) -> Form:
        guarded = guard(form)
        return lambda rows: np.array([call_user(role, guarded, row, *data) for row in rows], np.float64).reshape(
            len(rows), -1
        )

    original = interpreted(function)
    with np.errstate(all="ignore"):
        if len(points) <= _NOT_WORTH_COPYING:
            return original(points)
        count, key = original(points[:1]).shape[1], fingerprint([function, data], mentioned_by(function))
        forms: dict[str, Callable[[], Form]] = {
            "compiled": lambda: _compiled(function, len(points), points.shape[1], count, data),
            "numpy": lambda: interpreted(Rebinder(PLAIN_FORMULAS).copy(function)),
        }
        for name, make in forms.items():
            audit = _AUDITS.get((key, role, name), Audit)
            # Any failure that matters shows again, with the user's line, when the original runs.
            with suppress(Exception):
                form = make()
                return _audited(form, make_check(name, form, original), audit, points)
        return original(points)


def _audited(form: Form, check: Check, audit: Audit, points: np.ndarray) -> np.ndarray:
    audit.admit(check, points[-1:])
    began = time.perf_counter()
    values = form(points)

    def extreme_results(most: int) -> np.ndarray:
        every = max(1, values.size // most) | 1
        return points[::every][extreme_indices(values[::every])]

    audit.review(check, points[None], extreme_results, time.perf_counter() - began)
    return values


def _compiled(function: Callable[..., Any], rows: int, dim: int, count: int, data: tuple[Any, ...]) -> Form:
    if rows < _WORTH_COMPILING:
        raise Unsupported("too few points")
    from ..compiler.front_end.point_loops import compile_map
    from ..compiler.front_end.records import compiled_data

    arguments = compiled_data(data)
    example = np.empty((1, dim)), np.empty((1, count)), arguments
    loop = _LOOPS.get(fingerprint(function), lambda: compile_map(function, example))

    def evaluate(points: np.ndarray) -> np.ndarray:
        points, out = np.ascontiguousarray(points), large_empty(len(points) * count).reshape(-1, count)
        for first in range(0, len(points), _BLOCK):  # In blocks, for Ctrl-C.
            loop(points[first : first + _BLOCK], out[first : first + _BLOCK], arguments)
        return out

    return evaluate


def _quantities_check(name: str, form: Form, original: Form) -> Check:
    def check(points: np.ndarray) -> Iterator[None]:
        try:
            values = form(points)
        except (ValueError, IndexError):  # Some of the audit's points lie beyond the draws, where it need not work.
            for half in np.array_split(points, 2) if len(points) > 1 else ():
                yield from check(half)
            return
        # A quantity may be of any size, and one that is a difference may be far smaller than its round-off.
        allowed = _TOLERANCE * np.nan_to_num(np.median(np.abs(values), axis=0), posinf=0.0)
        for point, value in zip(points, values):
            try:
                (expected,) = original(point[None])
            except ValueError:
                expected = np.nan
            if not np.isclose(value, expected, _TOLERANCE, allowed, equal_nan=True).all():
                raise mismatch("quantities", name, point, expected, value)
            yield

    return check


def reported(target: Target, positions: np.ndarray) -> np.ndarray:
    """The target's quantities at each point along the last axis of `positions`."""
    if target.quantities is None:
        return positions
    points = positions.reshape(-1, target.dim)
    values = _evaluate("quantities", target.quantities, points, target.quantities_arguments(), _quantities_check)
    return values.reshape(*positions.shape[:-1], -1)


def reported_names(target: Target) -> Sequence[str]:
    count = reported(target, target.init[None]).shape[-1]
    if target.names is not None and len(target.names) != count:
        raise ValueError(f"names has {len(target.names)} entries, but quantities returns {count} values")
    return target.names or [f"{'x' if target.quantities is None else 'q'}[{i}]" for i in range(count)]


def log_densities(target: Target, points: np.ndarray) -> np.ndarray:
    """At each row of `points`, and -inf outside the bounds."""
    inside = ((points >= target.low) & (points <= target.high)).all(axis=1)
    values = np.full(len(points), -np.inf)
    if inside.any():

        def check(name: str, form: Form, _: Form) -> Check:
            return check_of(target, name, lambda point: form(point[None])[0, 0])

        values[inside] = _evaluate(
            "log_density", target.log_density, points[inside], target.arguments(), check, originals.forgiving_density
        )[:, 0]
    return values
