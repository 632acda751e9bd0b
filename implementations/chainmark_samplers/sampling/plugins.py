"""Targets and implementations that other packages register as entry points."""

from __future__ import annotations

from importlib.metadata import entry_points
from typing import Any


def load(kind: str, name: str) -> Any:
    """From the group `chainmark.<kind>`, or None."""
    return next((each.load() for each in entry_points(group=f"chainmark.{kind}", name=name)), None)
