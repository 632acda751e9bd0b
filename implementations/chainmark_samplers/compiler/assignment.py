"""Copying vectors. Unlike the primitives these are compiled as they stand, so a profile shows their own lines."""

from __future__ import annotations

from typing import Any

from .primitives import each, where


def assign(out: Any, source: Any) -> None:
    if len(source) != len(out):
        raise ValueError("a gradient or proposal has a different length from x")
    for i in each(out):
        out[i] = source[i]


def assign_where(condition: Any, out: Any, source: Any) -> None:
    for i in each(out):
        out[i] = where(condition, source[i], out[i])
