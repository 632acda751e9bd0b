"""CSV and its kin, as spreadsheets and people save them. What could be read in two ways is refused."""

from __future__ import annotations

import re
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any

import ftfy
import numpy as np
import pandas as pd

from .columns import Columns, Unreadable, widened
from .layout import ONE_COLUMN, Layout, find_layout, rows

_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|mean|average):?", re.IGNORECASE)
_THOUSANDS = r"[-+]?[1-9]\d{0,2}%s\d{3}"


@dataclass(frozen=True)
class _Body:
    """The rows below the header."""

    text: str
    layout: Layout

    def line_of(self, index: int) -> int:
        return self.layout.first_line - 1 + next(islice(self._rows(), index, None)).first_line

    def _rows(self) -> Any:
        return rows(self.text, self.layout.delimiter)

    def _refuse_gaps(self, blank: re.Pattern[str]) -> None:
        """With several columns an empty row is blank, but with one it is how a spreadsheet saves a missing value."""
        text = self.text.rstrip(" \t\n" + self.layout.delimiter)
        is_double_spaced = len(blank.findall(text)) == text.count("\n\n") + 1 == (text.count("\n") + 1) / 2
        if (gap := blank.search(text)) and not is_double_spaced:
            column = repr(self.layout.names[0]) if self.layout.names else 1
            row = self.layout.first_line + text.count("\n", 0, gap.start())
            raise Unreadable(f"row {row}, column {column}: the cell is empty; if no value is missing, delete the row")

    def cells(self, width: int) -> pd.DataFrame:
        delimiter = self.layout.delimiter
        blank = re.compile(rf'^(?:[ \t{re.escape(delimiter)}]|"")*(?:\n|\Z)', re.MULTILINE)
        if width == 1:
            self._refuse_gaps(blank)
        filled = blank.sub("", self.text)
        options = {"na_filter": False, "skipinitialspace": True, "low_memory": False}
        widest = max(width, self.layout.cells) + 1
        try:
            frame = pd.read_csv(StringIO(filled), sep=delimiter, header=None, names=range(widest), **options)
            if not frame.iloc[:, width:].astype(bool).any(axis=None):
                return frame.iloc[:, :width]
        except pd.errors.ParserError:
            pass
        for index, row in enumerate(self._rows()):
            if any(row.cells[width:]):
                raise Unreadable(f"row {self.line_of(index)} has {len(row.cells)} cells, where {width} are expected")
        raise Unreadable("a quotation mark is not closed, or rows end in differing numbers of empty cells")

    def fault(self, name: str, cells: pd.Series, index: int, problem: str = "is not a number") -> _BadCell:
        cell = str(cells.iloc[index])
        return _BadCell(self, index, f"column {name}: " + (f"{cell[:40]!r} {problem}" if cell else "the cell is empty"))


class _BadCell(Unreadable):
    """Its row is looked for only if it is reported, as that takes another pass over the file."""

    def __init__(self, body: _Body, index: int, problem: str) -> None:
        super().__init__()
        self._body, self._index, self._problem = body, index, problem

    def __str__(self) -> str:
        return f"row {self._body.line_of(self._index)}, {self._problem}"


def _may_be_thousands(text: pd.Series, mark: str) -> int | None:
    """The first cell with the mark, if each that has it could be a whole number of thousands."""
    has_mark = text.str.contains(mark, regex=False).to_numpy(bool)
    could_be = has_mark.any() and text[has_mark].str.fullmatch(_THOUSANDS % re.escape(mark)).all()
    return int(has_mark.argmax()) if could_be else None


def _numbers(name: str, cells: pd.Series, body: _Body) -> np.ndarray | Unreadable:
    if cells.dtype.kind not in "biuf":
        text = cells.astype(str).str.strip().str.replace("−", "-")
        if body.layout.delimiter != ";" and (index := _may_be_thousands(text, ",")) is not None:
            return body.fault(name, cells, index, "may have a decimal comma or a thousands separator; use a point")
        if not text.str.contains(".", regex=False).any():
            text = text.str.replace(",", ".")
        parsed = pd.to_numeric(text, errors="coerce")
        if parsed.isna().any():
            return body.fault(name, cells, int(parsed.isna().to_numpy().argmax()))
        # Python's own parser, as pandas' quick one may be out in the last digit.
        values = np.array(text.to_numpy(object), np.int64 if parsed.dtype.kind == "i" else np.float64)
    else:
        values = cells.to_numpy(np.int64) if cells.dtype.kind == "b" else widened(cells.to_numpy())
    is_finite = np.isfinite(values)
    return values if is_finite.all() else body.fault(name, cells, int(is_finite.argmin()), "is not finite")


def _columns(names: list[str], frame: pd.DataFrame, body: _Body) -> dict[str, Any]:
    found = {name: _numbers(repr(name), frame[n], body) for n, name in enumerate(names) if name}
    # Beside decimal commas, a point in 1.234 probably marks thousands.
    if body.layout.delimiter == ";" and re.search(r"\d,\d", body.text) and re.search(r"\d\.\d{3}\b", body.text):
        for n, name in enumerate(names):
            if name and frame[n].dtype.kind == "f":
                found[name] = Unreadable(f"column {name!r} has points in its numbers, where others have decimal commas")
    twice = {name for name in names if name and names.count(name) > 1}
    return found | {name: Unreadable(f"two columns are named {name!r}") for name in twice}


def read_table(path: Path, likely_names: frozenset[str]) -> Columns | np.ndarray:
    """Columns by name, or with no header an array."""
    text = StringIO(ftfy.guess_bytes(path.read_bytes())[0].removeprefix("\ufeff"), newline=None).read()
    if "\0" in text:
        raise Unreadable("it is not text in UTF-8, UTF-16 or Windows-1252")
    layout = find_layout(text, likely_names)
    body = _Body(text.split("\n", layout.first_line - 1)[-1], layout)
    frame = body.cells(len(layout.names) if layout.names else layout.cells)
    for cell in frame.iloc[-1]:
        if _SUMMARY.fullmatch(str(cell).strip()):
            raise Unreadable(f"row {body.line_of(len(frame) - 1)} says {cell!r}, so it may not be data; delete it")
    if layout.names:
        return Columns.of(_columns(layout.names, frame, body), ignores_case=True)
    columns = Columns.of({str(n): _numbers(str(n + 1), frame[n], body) for n in frame})
    array = np.column_stack([columns[str(n)] for n in frame])
    if layout.delimiter == "," and array.shape[1] == 2 and array.dtype.kind == "i" and (array[:, 1] >= 0).all():
        raise Unreadable("it may be two columns of whole numbers, or one with decimal commas; add a header row")
    return array[:, 0] if layout.delimiter == ONE_COLUMN else array
