"""From saved results to the page: what goes in which section."""

from __future__ import annotations

import base64
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlsplit

import jinja2

from .. import results
from ..results import Record
from ..results.atomic_files import write_text
from ..results.ranking import best_of
from . import answers, gates, numbers, terminal
from . import dataframes as tables

# With these the page stays under 5 MB. The tables, and the CSV, still have every case.
_MOST_CHARTED_TARGETS, _MOST_PICTURES, _MOST_HEAT_MAPS, _HOT_FUNCTIONS, _HOT_LINES = 20, 30, 24, 4, 40
_LOCAL_ASV_SITE = Path(".asv/html/index.html")


@dataclass
class _Section:
    """One target's cases. Runs on different occasions are never drawn together, as their times do not compare."""

    target: str
    cases: list[Record] = field(default_factory=list)
    #: The command and its time, where another section has the same target.
    occasion: str = ""
    profiles: list[Record] = field(default_factory=list)
    pictured: list[tuple[Record, list[Record]]] = field(default_factory=list)

    @property
    def timed(self) -> list[Record]:
        return [case for case in self.cases if case.get("ns_per_step")]

    @property
    def rated(self) -> list[Record]:
        return [case for case in self.cases if case.get("ess_per_second")]

    @property
    def sweeps(self) -> dict[str, list[Record]]:
        found = defaultdict(list)
        for case in self.cases:
            for axis, points in case.get("sweeps", {}).items():
                if any(point["ns_per_step"] for point in points):
                    found[axis].append(case)
        return found

    @property
    def answer(self) -> list[str]:
        return list(answers.of_runs(self.cases)) if self.cases else []

    @property
    def hottest_line(self) -> tuple[str, str] | None:
        return answers.hottest_line(self.profiles)


def _occasion(saved: Record) -> str:
    return f"{saved['command']}, {saved['created'].replace('T', ' ').replace('+00:00', ' UTC')}"


def _sections(files: Sequence[Record]) -> list[_Section]:
    sections: list[_Section] = []
    profiles: list[tuple[Record, list[_Section]]] = []
    for saved in files:
        by_target = defaultdict(list)
        for case in saved["cases"] if saved["command"] in ("run", "verify") else ():
            by_target[case["target"]].append(case)
        own = [_Section(target, cases, _occasion(saved)) for target, cases in by_target.items()]
        sections += own
        profiles += [(case, own) for case in saved.get("profiles", ())]
    profiles[:0] = [(case, sections) for saved in files if saved["command"] == "profile" for case in saved["cases"]]
    for case, candidates in profiles[:_MOST_HEAT_MAPS]:
        same = [each for each in reversed(candidates) if each.target == case["target"]]
        section = max(same, key=lambda each: bool(each.timed), default=None)
        if section is None:
            sections.append(section := _Section(case["target"]))
        section.profiles.append(case)
    for section in sections:
        section.occasion *= sum(each.target == section.target for each in sections) > 1
    pictured = [(section, case) for section in sections for case in section.cases if case.get("pictures")]
    for section, case in pictured[:_MOST_PICTURES]:
        section.pictured.append((case, case["pictures"][: max(1, _MOST_PICTURES // len(pictured))]))
    return sections


def _hot_functions(case: Record) -> Iterator[tuple[str, float, list[Record]]]:
    functions = defaultdict(list)
    for line in case["lines"]:
        functions[line["file"], line["function"]].append(line)
    shares = {key: sum(line["share"] for line in lines) for key, lines in functions.items()}
    for file, function in sorted(shares, key=shares.__getitem__, reverse=True)[:_HOT_FUNCTIONS]:
        if shares[file, function] >= 0.02:
            lines = sorted(functions[file, function][:_HOT_LINES], key=lambda line: line["line"])
            yield f"{function} in {Path(file).name}".removeprefix(" in "), shares[file, function], lines


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: terminal.text(value).plain if type(value) is str else value,
    )
    environment.globals |= {"numbers": numbers, "gates": gates, "label": results.label, "name_of": answers.name_of}
    environment.globals |= {"hot_functions": _hot_functions, "best_of": best_of, "occasion": _occasion}
    return environment


def _asv_link(site: str | None, page: Path) -> str | None:
    if site is None:
        return (
            quote(Path(os.path.relpath(_LOCAL_ASV_SITE, page.parent)).as_posix()) if _LOCAL_ASV_SITE.exists() else None
        )
    if urlsplit(site).scheme in ("http", "https"):
        return site
    return quote(Path(os.path.relpath(site, page.parent)).as_posix())


def write_report(files: Sequence[Record], path: Path, asv_site: str | None = None) -> Path:
    from . import charts

    if not any(saved["cases"] for saved in files):
        raise ValueError("there are no cases to report")
    results.check_writable(path)
    try:
        csv = tables.as_csv(tables.case_table(files)).encode("utf-8-sig", "replace")
        page = (
            _templates()
            .get_template("report.html")
            .render(
                files=files,
                sections=_sections(files),
                most_charted=_MOST_CHARTED_TARGETS,
                charts=charts,
                csv=base64.b64encode(csv).decode(),
                asv_link=_asv_link(asv_site, path),
            )
        )
    except (KeyError, TypeError, AttributeError, jinja2.UndefinedError) as error:
        raise ValueError(f"the results are damaged: {type(error).__name__}: {error}") from None
    write_text(path, page)
    return path


def notebook_view(saved: Record) -> str:
    """The answer and the tables, which take no time to draw."""
    return _templates().get_template("notebook.html").render(sections=_sections([saved]))
