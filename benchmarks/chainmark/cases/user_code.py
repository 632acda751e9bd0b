"""From a case's names to the objects they stand for. This runs the user's code, so it belongs in a worker."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import os
import sys
import zlib
from functools import cache, partial, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

import chainmark_samplers as samplers
from chainmark_samplers import Implementation, Target

from .faults import Missing
from .selection import is_users, registered
from .table import Case
from .tracebacks import explain


def _package_root(path: Path) -> Path:
    folder = path.parent
    while (folder / "__init__.py").exists():
        folder = folder.parent
    return folder


@cache
def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise Missing(f"there is no file {path}")
    root = _package_root(path)
    # Neighbouring files can be imported, as they could if this one were run as a script.
    sys.path[:0] = dict.fromkeys([str(root), str(path.parent)])
    if root != path.parent:
        return importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))
    name = path.stem
    if getattr(sys.modules.get(name), "__file__", None) == str(path):
        return sys.modules[name]
    if name in sys.modules or name in sys.stdlib_module_names or "." in name:
        name = f"users_{zlib.crc32(bytes(path)):x}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _import_module(name: str) -> ModuleType:
    sys.path += [folder for folder in (str(Path.cwd()), str(Path.cwd() / "src")) if folder not in sys.path]
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise Missing(f"there is no module {name}") from None


def load_object(reference: str) -> Any:
    """What `file.py:name` or `package.module:name` names."""
    where, _, name = reference.rpartition(":")
    try:
        is_file = where.endswith(".py") or os.sep in where
        module = _import_file(Path(where).absolute()) if is_file else _import_module(where)
    except Missing:
        raise
    except (Exception, SystemExit) as error:
        raise ValueError(f"importing {where} failed. {explain(error, with_type=True)}") from error
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        own = [key for key, each in vars(module).items() if isinstance(each, Target) or _defined_in(each, module)]
        raise Missing(f"{where} has no {name!r}; it has {', '.join(own) or 'no function or Target'}") from None


def _defined_in(value: Any, module: ModuleType) -> bool:
    is_made_here = isinstance(value, partial) or getattr(value, "__module__", None) == module.__name__
    return callable(value) and is_made_here


def _resolve(case: Case, name: str, kind: str) -> tuple[Any, dict[str, Any]]:
    """What a name of the user's stands for, and the options for a bare function."""
    objects, options = case.shipment.unpacked() if case.shipment else (dict[str, Any](), dict(case.options))
    if name in objects:
        return objects[name], options
    return load_object(name if ":" in name else registered(kind)[name].value), options


def _takes(function: Any, count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True


def _from_function(case: Case, function: Any, options: dict[str, Any]) -> Target:
    if "init" not in options:
        raise ValueError(f"{case.target} is a function, so it needs a starting point, such as --init 0,0")
    if isinstance(gradient := options.get("gradient"), str):
        options["gradient"] = load_object(
            gradient if ":" in gradient else f"{case.target.rpartition(':')[0]}:{gradient}"
        )
    if isinstance(options.get("data"), str | os.PathLike):
        from .data_files import load_data

        if not _takes(function, 2):
            raise ValueError(f"{case.target} must take the data as its second argument, to be used with --data")
        readers = [function, *(each for name in ("gradient", "quantities") if (each := options.get(name)))]
        options["data"] = load_data(Path(options["data"]), readers, options["init"])
    elif "data" not in options and not _takes(function, 1) and _takes(function, 2):
        raise ValueError(f"{case.target} takes data as its second argument; give it with --data FILE")
    return (Target.from_density if options.pop("density", False) else Target)(function, **options)


def load_target(case: Case) -> Target:
    if not is_users(case.target):
        if case.target not in samplers.targets.NAMES:
            raise Missing(f"there is no built-in target {case.target}")
        return samplers.targets.get(case.target, **case.options)
    found, options = _resolve(case, case.target, "targets")
    if callable(found) and _takes(found, 0) and not options:
        found = found()
    if isinstance(found, Target):
        if options:
            raise ValueError(f"{case.target} is a Target already, so --{next(iter(options))} does not apply")
        return found
    if not callable(found):
        raise ValueError(f"{case.target} must be a Target or a log density, not {type(found).__name__}")
    return _from_function(case, found, options)


def load_implementation(case: Case) -> Any:
    """The user's own, or the name of a built-in one."""
    if not is_users(case.implementation):
        return case.implementation
    found, _ = _resolve(case, case.implementation, "implementations")
    if isinstance(found, type) and callable(getattr(found, "prepare", None)):
        found = found()
    return found if isinstance(found, Implementation) else samplers.FunctionSampler(found, adaptive=case.adaptive)
