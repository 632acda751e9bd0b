"""Which cases the gate compares: those on the command line, or those under `[tool.chainmark]`."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..cases.options import Names, Option, Options, Source
from ..cases.selection import is_users, select_cases
from ..cases.table import AUTO, IMPLEMENTATIONS, Case
from .links import followed
from .trees import Tree

_DEFAULT_THRESHOLD = "2%"
# Elsewhere the targets are arguments.
_TARGETS = {"targets": Option(list, "", names=Names.CODE)}
_OPTIONS = _TARGETS | Options.declared(Source.PYPROJECT)
# What can be repeated is a plural here, and is taken in the singular too.
_KEYS = {f"{name.removesuffix('s')}s": name for name, option in _OPTIONS.items() if option.written_as is list}
_KEYS |= {name: name for name, option in _OPTIONS.items() if option.written_as is not list}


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
    options: dict[str, Any] = {}
    for key, value in entry.items():
        spelt = key.replace("-", "_")
        name = _KEYS.get(spelt) or _KEYS.get(f"{spelt}s")
        if name is None or (spelt not in _KEYS and _OPTIONS[name].written_as is not list):
            raise ValueError(f"[tool.chainmark] has an unknown key {key!r}; it takes {', '.join(_KEYS)}")
        kind = _OPTIONS[name].written_as
        if kind is list:
            options[name] = list(map(str, value)) if isinstance(value, list) else [str(value)]
        elif _OPTIONS[name].takes_list and isinstance(value, list):
            options[name] = ",".join(map(str, value))
        elif isinstance(value, (int, float) if kind is float else kind):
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
    located, declared = dict(options), _TARGETS | Options.declared()
    for name, value in options.items():
        if declared[name].names is Names.FILE:
            # Both sides read the checkout's file, so that it is the code that is compared.
            located[name] = str(start / Path(value).expanduser())
        elif declared[name].names is Names.CODE and isinstance(value, str):
            located[name] = _portable(value, start, here, checkout)
        elif declared[name].names is Names.CODE:
            located[name] = [_portable(each, start, here, checkout) for each in value]
    return located


def plan(tree: Tree, here: Path, targets: Sequence[str], written: Mapping[str, Any]) -> list[Case]:
    """The command line overrides the table, and targets on it replace the table's cases altogether."""
    given = _located({**written, **({"targets": targets} if targets else {})}, here, here, tree.checkout)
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
        merged.setdefault("implementation", IMPLEMENTATIONS if tree.samplers_folders() else [AUTO])
        # Threads would bring the noise of a second core into every block.
        merged.setdefault("threads", 1)
        cases |= {repr(case): case for case in select_cases(chosen, Options.parsed(merged))}
    return list(cases.values())
