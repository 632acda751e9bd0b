"""Results as text and tables. Nothing here measures."""

from __future__ import annotations

from io import StringIO
from typing import Any

from ..results import Record


def print_results(out: Any, saved: Record) -> None:
    from . import gates, profiles, runs

    printers = {
        "run": runs.print_run,
        "verify": runs.print_verify,
        "profile": profiles.print_profiles,
        "gate": gates.print_gate,
    }
    if saved["cases"]:
        printers[saved["command"]](out, saved)


def printed(saved: Record) -> str:
    from .terminal import console

    text = StringIO()
    print_results(console(file=text), saved)
    return text.getvalue()
