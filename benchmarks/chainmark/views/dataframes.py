"""Results as DataFrames and as CSV."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ..results.file_records import AnyResults, ProfileResults

_FIRST = ("command", "target", "sampler", "implementation", "verdict", "rank", "ess_per_second", "ns_per_step")
_LINE = ("share", "error", "file", "line", "function", "source")
# A spreadsheet would take a cell that starts with one of these for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@")


def case_table(files: Sequence[AnyResults]) -> pd.DataFrame:
    """One row for each case, with all that is one number or one piece of text."""
    rows = []
    for saved in files:
        for case in (each.to_json() for each in saved.cases):
            row = {key: each for key, each in case.items() if not isinstance(each, list | dict)}
            for key, each in case.items():
                if key.endswith("_interval") and each:
                    row |= dict(zip((key.replace("interval", side) for side in ("low", "high")), each))
            rows.append({"command": saved.command.value} | row)
    table = pd.DataFrame(rows)
    return table[[*(key for key in _FIRST if key in table), *(key for key in table if key not in _FIRST)]]


def line_table(results: ProfileResults) -> pd.DataFrame:
    """One row for each profiled line."""
    rows = [
        [case.target, case.sampler, case.implementation, *map(line.to_json().get, _LINE)]
        for case in results.cases
        for line in case.lines
    ]
    return pd.DataFrame(rows, columns=[*_FIRST[1:4], *_LINE])


def as_csv(table: pd.DataFrame) -> str:
    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell

    return table.map(inert).rename(columns=inert).to_csv(index=False)
