"""`run`, `verify`, `profile` and `report` as Python functions."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from .cases.options import Options, ProfileOptions, RunOptions, Source
from .cases.selection import select_cases
from .cases.shipment import Shipment
from .cases.table import AUTO, Case
from .results.atomic_files import write_text
from .results.file_records import AnyResults, ProfileResults
from .results.files import as_text, check_writable, load, typed
from .results.record import Json
from .results.verdict import Verdict
from .workers.case_loop import Progress

_Options = TypeVar("_Options", bound=Options)


@dataclass(frozen=True, repr=False)
class Results:
    """What a command measured. `saved` is the object of a results file."""

    saved: Json

    def to_frame(self) -> Any:
        """A DataFrame with one row for each case; from `profile`, for each line."""
        from .views.dataframes import case_table, line_table

        results = typed(self.saved)
        return line_table(results) if isinstance(results, ProfileResults) else case_table([results])

    @property
    def verdicts(self) -> list[str]:
        return [case.verdict.value for case in typed(self.saved).cases]

    def save(self, path: str | os.PathLike[str]) -> None:
        write_text(check_writable(Path(path)), as_text(self.saved))

    def __repr__(self) -> str:
        from .views.printout import printed

        return printed(typed(self.saved))

    def _repr_html_(self) -> str:
        from .views.page import notebook_view

        return notebook_view(typed(self.saved))


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _named(values: Sequence[Any], kind: str, objects: dict[str, Any]) -> list[str]:
    """A name for each, under which `objects` has any that is not a name itself."""
    names = []
    for value in values:
        name = value
        if not isinstance(value, str):
            function = getattr(value, "log_density", value)
            name = f"{kind}:{getattr(function, '__name__', type(function).__name__)}"
            name += f"-{len(objects) + 1}" if name in objects else ""
            objects[name] = value
        names.append(name)
    return names


def _asked(
    kind: type[_Options], targets: Sequence[Any], sampler: Any, implementation: Any, given: dict[str, Any]
) -> tuple[list[Case], _Options]:
    declared = kind.declared(Source.PYTHON)
    if unknown := given.keys() - declared.keys():
        raise ValueError(f"there is no option {min(unknown)!r}; there are {', '.join(declared)}")
    if not all(isinstance(each, str) for each in _listed(sampler)):
        raise ValueError(f"sampler must be a name, such as 'hmc', not {sampler!r}; scale, step_size and steps fix it")
    own = {name: value for name, value in given.items() if declared[name].for_target and value is not None}
    objects: dict[str, Any] = {}
    names = _named(targets, "model", objects)
    # A results file says that an option was given; its value, which may be all the data, goes only to the worker.
    given = given | dict.fromkeys(own, "given")
    options = kind(
        sampler=_listed(sampler),
        implementation=_named(_listed(implementation), "sampler", objects),
        **given,
    )
    cases = select_cases(names, options)
    shipment = Shipment.of((objects, own)) if objects or own else None
    return [replace(case, shipment=shipment) for case in cases], options


def run(*targets: Any, sampler: Any = None, implementation: Any = None, **options: Any) -> Results:
    """Time, verify and rank implementations.

    A target is a name, a `Target`, or a log density with `init=` and perhaps `data=`, which may be a file's path.
    An implementation is a name or your own sampler, and it and `sampler` may be lists. The other options are the
    command's, such as `draws`, `budget`, `sweep`, `save_draws` and `profile`.
    """
    from .run.command import RunPlan, run_cases

    cases, asked = _asked(RunOptions, targets, sampler, implementation, options)
    return _finished(run_cases(cases, RunPlan.of(asked), asked.timeout, Progress()))


def verify(*targets: Any, sampler: Any = None, implementation: Any = None, **options: Any) -> Results:
    """Judge samplers against the truth. It takes targets and options as `run` does."""
    from .run.command import run_cases

    cases, asked = _asked(Options, targets, sampler, implementation, options)
    return _finished(run_cases(cases, None, asked.timeout, Progress()))


def profile(target: Any, *, sampler: Any = None, implementation: Any = AUTO, **options: Any) -> Results:
    """Find where the time goes, line by line. It takes a target and options as `run` does, and `seconds`."""
    from .profile.command import profile_cases

    return _finished(profile_cases(*_asked(ProfileOptions, [target], sampler, implementation, options), Progress()))


def _finished(results: AnyResults) -> Results:
    """If nothing could run, the cause is raised rather than left in a table."""
    if results.cases and all(case.verdict is Verdict.BROKEN for case in results.cases):
        raise ValueError(results.cases[0].evidence)
    # An exception would take the measurements with it.
    for failure in results.unwritten.values():
        warnings.warn(failure, RuntimeWarning, stacklevel=3)
    return Results(results.to_json())


def report(
    *sources: Results | str | os.PathLike[str], out: str | os.PathLike[str], asv_site: str | None = None
) -> Path:
    """Write one HTML file, from results or from the files that they were saved in."""
    from .views.page import write_report

    saved = [typed(each.saved if isinstance(each, Results) else load(Path(each))) for each in sources]
    return write_report(saved, Path(out), asv_site)
