"""`run`, `verify`, `profile` and `report` as Python functions."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from . import results
from .cases.selection import Selection, checked_sweeps
from .cases.shipment import Shipment
from .cases.table import Case
from .results import Record
from .results.atomic_files import write_text
from .workers.process import PATIENCE

_FUNCTION_OPTIONS = ("init", "data", "gradient", "bounds", "names", "quantities", "truth", "density")
_SELECTION_OPTIONS = ("draws", "tune", "chains", "threads", "seed", "scale", "step_size", "steps", "adaptive")


@dataclass(frozen=True, repr=False)
class Results:
    """What a command measured. `saved` is the object of a results file."""

    saved: Record

    def to_frame(self) -> Any:
        """A DataFrame with one row for each case; from `profile`, for each line."""
        from .views.dataframes import case_table, line_table

        return (line_table if self.saved["command"] == "profile" else case_table)([self.saved])

    @property
    def verdicts(self) -> list[str]:
        return [case["verdict"] for case in self.saved["cases"]]

    def save(self, path: str | os.PathLike[str]) -> None:
        write_text(results.check_writable(Path(path)), results.as_json(self.saved))

    def __repr__(self) -> str:
        from .views import printed, terminal

        return terminal.printable(printed(self.saved))

    def _repr_html_(self) -> str:
        from .views.page import notebook_view

        return notebook_view(self.saved)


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


def _cases(targets: Sequence[Any], sampler: Any, implementation: Any, options: dict[str, Any]) -> list[Case]:
    known = (*_FUNCTION_OPTIONS, *_SELECTION_OPTIONS, "parameters", "posteriordb")
    if unknown := options.keys() - set(known):
        raise ValueError(f"there is no option {min(unknown)!r}; there are sampler, implementation, {', '.join(known)}")
    if not all(isinstance(each, str) for each in _listed(sampler)):
        raise ValueError(f"sampler must be a name, such as 'hmc', not {sampler!r}; scale, step_size and steps fix it")
    own = {name: options.pop(name) for name in _FUNCTION_OPTIONS if name in options}
    own = {name: value for name, value in own.items() if value is not None}
    objects: dict[str, Any] = {}
    names = _named(targets, "model", objects), _listed(sampler), _named(_listed(implementation), "sampler", objects)
    # A results file says that an option was given; its value, which may be all the data, goes only to the worker.
    selection = Selection(*names, **options, function_options=dict.fromkeys(own, "given"))
    cases = selection.cases()
    shipment = Shipment.of((objects, own)) if objects or own else None
    return [replace(case, shipment=shipment) for case in cases]


def run(
    *targets: Any,
    sampler: Any = None,
    implementation: Any = None,
    budget: float | None = None,
    sweep: dict[str, Sequence[int]] | None = None,
    save_draws: str | os.PathLike[str] | None = None,
    profile: bool = True,
    timeout: float = PATIENCE,
    **options: Any,
) -> Results:
    """Time, verify and rank implementations.

    A target is a name, a `Target`, or a log density with `init=` and perhaps `data=`, which may be a file's path.
    An implementation is a name or your own sampler, and it and `sampler` may be lists. The other options are the
    command's.
    """
    from .run.command import RunPlan, run_cases
    from .run.draws_files import run_and_deliver

    plan = RunPlan.asked(budget, options.get("draws"), checked_sweeps(sweep or {}), save_draws, profile=profile)
    cases = _cases(targets, sampler, implementation, options)
    return _finished(run_and_deliver(plan, lambda staged: run_cases(cases, [], staged, patience=timeout)))


def verify(
    *targets: Any, sampler: Any = None, implementation: Any = None, timeout: float = PATIENCE, **options: Any
) -> Results:
    """Judge samplers against the truth. It takes targets and options as `run` does."""
    from .run.command import run_cases

    return _finished(run_cases(_cases(targets, sampler, implementation, options), [], None, patience=timeout))


def profile(
    target: Any,
    *,
    sampler: Any = None,
    implementation: Any = "auto",
    seconds: float = 3.0,
    timeout: float = PATIENCE,
    **options: Any,
) -> Results:
    """Find where the time goes, line by line. It takes a target and options as `run` does."""
    from .profile.command import profile_cases

    cases = _cases([target], sampler, implementation, options)
    return _finished(profile_cases(cases, [], seconds, timeout, lambda _: None))


def _finished(saved: Record) -> Results:
    """If nothing could run, the cause is raised rather than left in a table."""
    if saved["cases"] and all(case["verdict"] == "broken" for case in saved["cases"]):
        raise ValueError(saved["cases"][0]["evidence"])
    # An exception would take the measurements with it.
    for failure in saved.pop("unwritten", {}).values():
        warnings.warn(failure, RuntimeWarning, stacklevel=3)
    return Results(results.plain(saved))


def report(
    *sources: Results | str | os.PathLike[str], out: str | os.PathLike[str], asv_site: str | None = None
) -> Path:
    """Write one HTML file, from results or from the files that they were saved in."""
    from .views.page import write_report

    saved = [each.saved if isinstance(each, Results) else results.load(Path(each)) for each in sources]
    return write_report(saved, Path(out), asv_site)
