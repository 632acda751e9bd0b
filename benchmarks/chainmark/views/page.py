"""From saved results to the page: what goes in which section."""

from __future__ import annotations

import base64
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlsplit

import jinja2

from ..results.atomic_files import write_text
from ..results.file_records import AnyResults, GateResults, ProfileResults, RunResults
from ..results.files import check_writable
from ..results.profile_records import ProfileCase
from ..results.run_records import Picture, RunCase
from ..results.verdict import Verdict
from . import gates, profiles, runs
from .answers import answer
from .blocks import Content, Heading, Paragraph, Remarks
from .names import name_of, samplers_of
from .terminal import without_controls

# With these the page stays under 5 MB. The tables, and the CSV, still have every case.
_MOST_CHARTED_TARGETS, _MOST_PICTURES, _MOST_HEAT_MAPS = 20, 30, 24
_LOCAL_ASV_SITE = Path(".asv/html/index.html")


@dataclass
class _Section:
    """One target's cases. Runs on different occasions are never drawn together, as their times do not compare."""

    target: str
    cases: list[RunCase] = field(default_factory=list)
    #: The command and its time, where another section has the same target.
    occasion: str = ""
    profiles: list[ProfileCase] = field(default_factory=list)
    pictured: list[tuple[RunCase, Sequence[Picture]]] = field(default_factory=list)

    @property
    def timed(self) -> list[RunCase]:
        return [case for case in self.cases if case.ns_per_step]

    @property
    def rated(self) -> list[RunCase]:
        return [case for case in self.cases if case.ess_per_second and case.verdict.is_sound]

    @property
    def sweeps(self) -> dict[str, list[RunCase]]:
        found = defaultdict(list)
        for case in self.cases:
            for axis, points in (case.sweeps or {}).items():
                if any(point.ns_per_step for point in points):
                    found[axis].append(case)
        return found


def _occasion(results: AnyResults) -> str:
    return f"{results.command}, {results.created.replace('T', ' ').replace('+00:00', ' UTC')}"


def _sections(files: Sequence[AnyResults]) -> list[_Section]:
    sections: list[_Section] = []
    profiled = [(case, sections) for each in files if isinstance(each, ProfileResults) for case in each.cases]
    for results in files:
        if isinstance(results, RunResults):
            own = [_Section(target, cases, _occasion(results)) for target, cases in results.by_target().items()]
            sections += own
            profiled += [(case, own) for case in results.profiles]
    for profile, candidates in profiled[:_MOST_HEAT_MAPS]:
        same = [each for each in reversed(candidates) if each.target == profile.target]
        section = max(same, key=lambda each: bool(each.timed), default=None)
        if section is None:
            sections.append(section := _Section(profile.target))
        section.profiles.append(profile)
    for section in sections:
        section.occasion *= sum(each.target == section.target for each in sections) > 1
    pictured = [(section, case) for section in sections for case in section.cases if case.pictures]
    for section, case in pictured[:_MOST_PICTURES]:
        section.pictured.append((case, case.pictures[: max(1, _MOST_PICTURES // len(pictured))]))
    return sections


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: without_controls(value) if type(value) is str else value,
    )
    environment.globals |= {"answer": answer, "runs": runs, "profiles": profiles, "gates": gates, "zip": zip}
    environment.globals |= {"name_of": name_of, "samplers_of": samplers_of, "occasion": _occasion}
    environment.globals |= {kind.__name__: kind for kind in (Content, Heading, Paragraph, Remarks, Verdict)}
    environment.tests["a"] = isinstance
    return environment


def _render(template: str, files: Sequence[AnyResults], **others: object) -> str:
    gate_files = [each for each in files if isinstance(each, GateResults)]
    try:
        parts = {"files": files, "sections": _sections(files), "gate_files": gate_files}
        return _templates().get_template(template).render(parts | others)
    except (LookupError, TypeError, jinja2.UndefinedError) as error:
        raise ValueError(f"the results are damaged: {type(error).__name__}: {error}") from None


def _asv_link(site: str | None, page: Path) -> str | None:
    if site is None:
        return (
            quote(Path(os.path.relpath(_LOCAL_ASV_SITE, page.parent)).as_posix()) if _LOCAL_ASV_SITE.exists() else None
        )
    if urlsplit(site).scheme in ("http", "https"):
        return site
    return quote(Path(os.path.relpath(site, page.parent)).as_posix())


def write_report(files: Sequence[AnyResults], path: Path, asv_site: str | None = None) -> Path:
    from . import charts, dataframes

    if not any(each.cases for each in files):
        raise ValueError("there are no cases to report")
    check_writable(path)
    csv = base64.b64encode(dataframes.as_csv(dataframes.case_table(files)).encode("utf-8-sig", "replace")).decode()
    link = _asv_link(asv_site, path)
    write_text(
        path, _render("report.html", files, most_charted=_MOST_CHARTED_TARGETS, charts=charts, csv=csv, asv_link=link)
    )
    return path


def notebook_view(results: AnyResults) -> str:
    """The answer and the tables, which take no time to draw."""
    return _render("notebook.html", [results])
