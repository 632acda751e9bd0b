"""The pieces that every view is made of. All their text is plain, and each renderer keeps it so."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Generic, TypeVar

Row = TypeVar("Row")


class Content(StrEnum):
    """What a column holds."""

    NUMBER = auto()
    NAME = auto()
    PROSE = auto()
    CODE = auto()
    VERDICT = auto()


class Tone(StrEnum):
    PLAIN = auto()
    ANSWER = auto()
    ADVICE = auto()
    ALARM = auto()


@dataclass(frozen=True)
class Column(Generic[Row]):
    heading: str
    cell: Callable[[Row], str]
    content: Content = Content.NUMBER


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    contents: Sequence[Content]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    #: For a heat map, each row's share of the time.
    heat: Sequence[float] = ()

    @classmethod
    def of(
        cls, rows: Iterable[Row], columns: Sequence[Column[Row]], caption: str = "", heat: Sequence[float] = ()
    ) -> Table:
        cells = [[column.cell(row) for column in columns] for row in rows]
        return cls([each.heading for each in columns], [each.content for each in columns], cells, caption, heat)


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = Tone.PLAIN
    #: A line of source that follows it.
    code: str = ""


@dataclass(frozen=True)
class Remarks:
    #: Each remark once, after the names of all that it was made about.
    items: Sequence[tuple[str, str]]

    @classmethod
    def of(cls, said: Iterable[tuple[str, str]]) -> Remarks:
        about: dict[str, list[str]] = {}
        for name, remark in said:
            about.setdefault(remark, []).append(name)
        return cls([(", ".join(dict.fromkeys(names)), remark) for remark, names in about.items()])


Block = Heading | Paragraph | Table | Remarks
