"""The gate's summary for a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..results.file_records import GateResults
from ..results.verdict import Verdict
from . import gates
from .blocks import Block, Content, Remarks, Table
from .terminal import without_controls


def _literal(text: str) -> str:
    """As a code span, where nothing is markup, a link or a mention."""
    line = without_controls(" ".join(text.split()))
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}"


def _cell(text: str, content: Content) -> str:
    if content is Content.NUMBER:
        return text
    if content is Content.VERDICT:
        return text if Verdict(text) is Verdict.SAME else f"**{text}**"
    # A bar ends a cell even inside a code span, and a backslash before it would undo the escape.
    return _literal(text).replace("\\|", "\\ |").replace("|", "\\|")


def _lines(block: Block) -> Iterator[str]:
    """The gate keeps users' text to its table and its remarks, so a paragraph needs no escaping."""
    if isinstance(block, Table):
        yield f"| {' | '.join(block.headings)} |"
        yield "|" + "".join("---:|" if each is Content.NUMBER else "---|" for each in block.contents)
        yield from (f"| {' | '.join(map(_cell, row, block.contents))} |" for row in block.rows)
    elif isinstance(block, Remarks):
        yield from (f"- {_literal(names)}: {_literal(remark)}" for names, remark in block.items)
    else:
        yield block.text


def gate_summary(results: GateResults) -> str:
    title = f"### chainmark gate: {gates.summary(results)}" + ("" if results.complete else " (interrupted)")
    parts = [title, *("\n".join(_lines(block)) for block in gates.details(results))]
    return "\n\n".join(filter(None, parts)) + "\n"
