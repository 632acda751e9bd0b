"""Which cases the gate compares: those on the command line, or those under `[tool.chainmark]`."""

from __future__ import annotations

import os
import tomllib
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ..cases.options import CaseOptions
from ..cases.selection import is_users
from ..cases.table import IMPLEMENTATIONS, Case
from .links import followed
from .trees import Tree

_DEFAULT_THRESHOLD = "2%"
_LISTS = {"targets": "targets", "samplers": "sampler", "implementations": "implementation", "parameters": "parameter"}
_KINDS: dict[str, Any] = {
    **dict.fromkeys(("draws", "tune", "chains", "threads", "seed", "steps"), int),
    **dict.fromkeys(("scale", "step_size"), int | float),
    **dict.fromkeys(("init", "data", "bounds", "names", "gradient"), str),
    **dict.fromkeys(("density", "adaptive"), bool),
}


def configured_folder(tree: Tree, here: Path) -> tuple[Path, dict[str, Any]]:
    """The nearest folder of the checkout, from `here` upwards, whose pyproject.toml has the table in this tree."""
    for folder in (here, *here.parents):
        if folder.is_relative_to(tree.checkout) and (path := tree.counterpart(folder) / "pyproject.toml").is_file():
            try:
                table = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("tool", {}).get("chainmark")
            except ValueError as error:
                raise ValueError(f"cannot read pyproject.toml of {tree.description}: {error}") from None
            if table is not None:
                return folder, table
    return here, {}


def threshold(given: str | None, table: dict[str, Any]) -> float:
    """`5%` and `0.05` are the same, and so is `5`."""
    text = str(table.get("threshold", _DEFAULT_THRESHOLD) if given is None else given)
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = -1.0
    if not 0 <= number < 1e6:
        raise ValueError(f"the threshold must be a percentage, such as 5%, not {text!r}")
    return number / 100 if text.endswith("%") or number >= 1 else number


def _as_options(entry: dict[str, Any]) -> dict[str, Any]:
    options = {}
    for key, value in entry.items():
        name = key.replace("-", "_")
        plural = name if name in _LISTS else f"{name}s"
        if name == "init" and isinstance(value, list):
            value = ",".join(map(str, value))
        if plural in _LISTS:
            options[_LISTS[plural]] = list(map(str, value)) if isinstance(value, list) else [str(value)]
        elif name not in _KINDS:
            raise ValueError(f"[tool.chainmark] has an unknown key {key!r}; it takes {', '.join([*_LISTS, *_KINDS])}")
        elif isinstance(value, _KINDS[name]):
            options[name] = value
        else:
            raise ValueError(f"[tool.chainmark] {key} has the wrong type: {value!r}")
    return options


def _portable(reference: str, start: Path, here: Path, checkout: Path) -> str:
    """A file of the repository is named from `here`, so that each side finds its own. Any other is shared."""
    where, _, name = reference.rpartition(":")
    if not where.endswith(".py"):
        return reference
    path = followed(start / where, checkout)
    return f"{os.path.relpath(path, here) if path.is_relative_to(checkout) else path}:{name}"


def _located(options: dict[str, Any], start: Path, here: Path, checkout: Path) -> dict[str, Any]:
    located = dict(options)
    for key in options.keys() & {"targets", "implementation"}:
        located[key] = [_portable(each, start, here, checkout) for each in options[key]]
    if "gradient" in options:
        located["gradient"] = _portable(options["gradient"], start, here, checkout)
    if "data" in options:
        # Both sides read the checkout's file, so that it is the code that is compared.
        located["data"] = str(start / Path(options["data"]).expanduser())
    return located


def plan(tree: Tree, here: Path, targets: tuple[str, ...], options: CaseOptions) -> list[Case]:
    """The command line overrides the table, and targets on it replace the table's cases altogether."""
    given = {each.name: value for each in fields(options) if (value := getattr(options, each.name)) not in (None, [])}
    given = _located(given | ({"targets": list(targets)} if targets else {}), here, here, tree.checkout)
    folder, table = (here, {}) if targets else configured_folder(tree, here)
    shared = _as_options({key: value for key, value in table.items() if key not in ("cases", "threshold")})
    cases: dict[str, Case] = {}
    entries = table.get("cases", [{}])
    if not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
        raise ValueError("[tool.chainmark] cases must be a list of tables")
    for entry in entries:
        merged = _located(shared | _as_options(entry), folder, here, tree.checkout) | given
        chosen = merged.pop("targets", [])
        if not (chosen or tree.samplers_folders() or any(map(is_users, merged.get("implementation", [])))):
            continue
        merged.setdefault("implementation", IMPLEMENTATIONS if tree.samplers_folders() else ["auto"])
        # Threads would bring the noise of a second core into every block.
        selection = replace(CaseOptions(**merged).selection(tuple(chosen)), threads=merged.get("threads", 1))
        cases |= {repr(case): case for case in selection.cases()}
    return list(cases.values())
