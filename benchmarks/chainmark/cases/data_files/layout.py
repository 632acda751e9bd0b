"""How a table is laid out: what separates its cells, and which row names them."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from itertools import islice, pairwise
from typing import NamedTuple

from .columns import Unreadable

#: A character that no table has, which makes each line one cell.
ONE_COLUMN = "\x1f"
_DELIMITERS, _SAMPLE_ROWS = ("\t", ";", ",", "|", " "), 200
_VALUE = re.compile(r"[-+−]?[\d.,]*\d[\d.,]*(e[-+]?\d+)?|[-+]?inf|na|nan|n/a|#n/a|null", re.IGNORECASE)


class Row(NamedTuple):
    #: Counted from 1, as an editor or a spreadsheet shows it.
    first_line: int
    last_line: int
    cells: list[str]

    @property
    def is_text(self) -> bool:
        return not any(map(_VALUE.fullmatch, self.cells))


class Layout(NamedTuple):
    delimiter: str
    names: list[str] | None
    #: Where the rows of values begin, and how many cells the first has.
    first_line: int
    cells: int


def rows(text: str, delimiter: str) -> Iterator[Row]:
    """All but the blank ones."""
    reader, line = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if any(each.strip() for each in cells):
                yield Row(line, reader.line_num, [each.strip() for each in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        raise Unreadable(f"row {line} cannot be read: {error}") from None


def _headers(sample: list[Row], width: int, likely_names: frozenset[str]) -> Iterator[tuple[int, int]]:
    """The rows that could be the header, each with how many likely names it has."""
    likely = {name.casefold() for name in likely_names}
    for index, (row, following) in enumerate(pairwise(sample)):
        if len(row.cells) == width and all(map(_VALUE.fullmatch, row.cells)):
            return
        matches = len(likely.intersection(map(str.casefold, row.cells)))
        has_room = len(row.cells) >= len(_trimmed(following))
        if has_room and (matches or (row.is_text and not following.is_text and len(following.cells) >= width)):
            yield matches, index


def _trimmed(row: Row) -> list[str]:
    return row.cells[: max(n for n, cell in enumerate(row.cells, 1) if cell)]


def find_layout(text: str, likely_names: frozenset[str]) -> Layout:
    named: list[tuple[int, Layout]] = []
    bare: list[Layout] = []
    for delimiter in (*_DELIMITERS, ONE_COLUMN):
        sample = list(islice(rows(text[: 2**22], delimiter), _SAMPLE_ROWS))
        widths = Counter(len(row.cells) for row in sample if not row.is_text)
        width = max(widths, key=widths.__getitem__, default=0)
        if not width or (width == 1 and delimiter != ONE_COLUMN):
            continue
        for matches, index in _headers(sample, width, likely_names):
            header, first = sample[index : index + 2]
            named.append((matches, Layout(delimiter, _trimmed(header), header.last_line + 1, len(first.cells))))
        first = next(row for row in sample if not row.is_text)
        bare.append(Layout(delimiter, None, first.first_line, len(first.cells)))
    if named:
        return max(named, key=lambda each: each[0])[1]
    if not bare:
        raise Unreadable("it has no rows of numbers")
    return bare[0]
