"""Point a fresh worker at one side's code. This must not import the samplers, which may be part of that code."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from .links import followed
from .trees import Tree, is_installed

_HARNESS = Path(__file__).resolve().parents[1]


def enter(here: Path, tree: Tree) -> None:
    roots = [str(root) for root in tree.import_roots(here)]
    elsewhere = [
        each
        for each in sys.path
        if is_installed(path := followed(Path(each), tree.checkout)) or not path.is_relative_to(tree.checkout)
    ]
    sys.path[:] = dict.fromkeys(roots + elsewhere)
    tree.counterpart(here).mkdir(parents=True, exist_ok=True)
    os.chdir(tree.counterpart(here))


def _is_in_checkout(path: Path, tree: Tree) -> bool:
    is_harness = path.is_relative_to(tree.checkout) and path.resolve().is_relative_to(_HARNESS)
    return path.is_relative_to(tree.checkout) and not is_installed(path) and not is_harness


def _is_stray(path: Path, tree: Tree) -> bool:
    """From the checkout, directly or through a link outside it, in place of the side's own version."""
    real = path.resolve()
    return _is_in_checkout(path, tree) or (_is_in_checkout(real, tree) and tree.counterpart(real).resolve() != real)


def loaded_from(tree: Tree) -> list[str]:
    """The side's own files that have been imported. Any that came from the checkout instead is an error."""
    files = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
    paths = [Path(file) for file in files if isinstance(file, str)]
    for path in paths:
        if _is_stray(path, tree):
            raise ValueError(
                f"{path.resolve()} was imported from the checkout, not from {tree.description}; "
                "put its folder on PYTHONPATH"
            )
    own = (path for path in paths if path.is_relative_to(tree.folder) and not tree.shares(path))
    return sorted({path.relative_to(tree.folder).as_posix() for path in own})
