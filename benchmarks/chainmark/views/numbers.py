"""Numbers to three figures, with a blank for what could not be had."""

from __future__ import annotations

import math
from typing import Any

BLANK = "–"


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def figures(value: Any, count: int = 3) -> str:
    if is_blank(value):
        return BLANK
    if value == 0 or not 1e-4 <= abs(value) < 1e9:
        return f"{value:.{count}g}"
    rounded = float(f"{value:.{count}g}")
    return f"{rounded:,.{max(0, count - 1 - math.floor(math.log10(abs(rounded))))}f}"


def _scaled(value: float, units: dict[str, float]) -> tuple[float, str]:
    unit = next((name for name, size in reversed(units.items()) if float(f"{value:.3g}") >= size), next(iter(units)))
    return units[unit], unit


def duration(seconds: Any, interval: Any = None) -> str:
    if is_blank(seconds):
        return BLANK
    size, unit = _scaled(seconds, {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0})
    spread = "" if interval is None else f" ({figures(interval[0] / size)}–{figures(interval[1] / size)})"
    return f"{figures(seconds / size)} {unit}{spread}"


def amount(value: Any) -> str:
    if is_blank(value):
        return BLANK
    size, unit = _scaled(value, {"": 1.0, "k": 1e3, "M": 1e6, "G": 1e9})
    return f"{figures(value / size)}{unit}"


def formatted(value: Any, pattern: str) -> str:
    return BLANK if is_blank(value) else pattern.format(value)
