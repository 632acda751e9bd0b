"""What every command's output shares. Users' text is printed as text, never as markup or control codes."""

from __future__ import annotations

import codecs
import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

_STYLES = {
    **dict.fromkeys(("pass", "same", "faster"), "green"),
    **dict.fromkeys(("unverified", "inconclusive"), "yellow"),
    **dict.fromkeys(("wrong", "stuck", "broken", "slower", "missing"), "bold red"),
}
_LEFT_ALIGNED = ("implementation", "sampler", "verdict", "target", "case", "evidence", "about", "line", "source")
_IN_ASCII = {"–": "-", "−": "-", "─": "-", "×": "x", "µ": "u", "±": "+-", "·": "|", "²": "^2", "…": "..."}
_SPELT_OUT = "chainmark"


def _spell_out(error: Any) -> tuple[str, int]:
    return "".join(_IN_ASCII.get(each, ascii(each)[1:-1]) for each in error.object[error.start : error.end]), error.end


codecs.register_error(_SPELT_OUT, _spell_out)


def spell_out_what_cannot_be_encoded() -> None:
    """For the rest of the process. On an ASCII or Latin-1 terminal, `µs` may then be `us`."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_SPELT_OUT)


def printable(value: str) -> str:
    """Likewise, for one string that is bound for standard output."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return value.encode(encoding, _SPELT_OUT).decode(encoding)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit with 1, before the files are written."""
        raise


def console(*, stderr: bool = False, file: Any = None) -> Console:
    # A stream that was closed before Python started is None.
    file = file or (sys.stderr if stderr else sys.stdout) or io.StringIO()
    plain = {"markup": False, "emoji": False, "highlight": False, "force_jupyter": False}
    return _Console(file=file, width=None if file.isatty() else 120, **plain)  # type: ignore[arg-type]


def text(value: str, style: str = "") -> Text:
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", value), style)


def verdict(name: str) -> Text:
    return text(name, _STYLES.get(name, "dim"))


def table(rows: Iterable[Any], columns: Mapping[str, Callable[[Any], str | Text]]) -> Table:
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in columns:
        result.add_column(heading, justify="left" if heading in _LEFT_ALIGNED else "right", overflow="fold")
    for row in rows:
        cells = (cell(row) for cell in columns.values())
        result.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in cells))
    return result


def remarks(out: Console, said: Sequence[tuple[str, str]]) -> None:
    """Print each remark once, after the names of all that it was made about."""
    about: dict[str, list[str]] = {}
    for name, remark in said:
        about.setdefault(remark, []).append(name)
    for remark, names in about.items():
        out.print(
            Padding(
                Text.assemble(text(", ".join(dict.fromkeys(names)) + ": ", "bold"), text(remark)),
                (0, 0, 0, 2),
                expand=False,
            )
        )


@contextmanager
def status() -> Iterator[Callable[[str], None]]:
    """A line on standard error, on terminals only. It is drawn when told, so never during a timing."""
    from rich.live import Live

    errors = console(stderr=True)
    if not errors.is_terminal:
        yield lambda _: None
        return
    with Live(console=errors, auto_refresh=False, transient=True) as live:
        yield lambda message: live.update(text(message, "dim"), refresh=True)
