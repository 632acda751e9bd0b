"""Copies of a repository at a commit, or as it stands. The user's checkout and its index are only read."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..workers.git import git
from . import links

# Data this large is linked, not copied.
_LARGEST_COPY = 2**22


def _listed(folder: Path, *arguments: str) -> list[str]:
    return git(folder, *arguments, "-z").split("\0")[:-1]


def resolve(root: Path, revision: str) -> str:
    try:
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except ValueError:
        is_shallow = git(root, "rev-parse", "--is-shallow-repository") == "true"
        hint = "; this clone is shallow, so fetch more history (git fetch --unshallow)" if is_shallow else ""
        raise ValueError(f"there is no commit {revision!r} in {root}{hint}") from None


def _export(root: Path, commit: str, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        index = str(Path(scratch, "index"))
        git(root, "read-tree", "--no-sparse-checkout", commit, GIT_INDEX_FILE=index)
        git(root, "checkout-index", "--all", f"--prefix={target}{os.sep}", GIT_INDEX_FILE=index)
    for entry in _listed(root, "ls-tree", "-r", commit):
        description, _, path = entry.partition("\t")
        _, kind, identifier = description.split()
        if kind == "commit" and (root / path / ".git").exists():
            _export(root / path, resolve(root / path, identifier), target / path)


def _snapshot(root: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for name in set(_listed(root, "ls-files", "--cached", "--others", "--exclude-standard")):
        source, copy = root / name, target / name
        # The index may still list the files of a folder that is now a link.
        if not _is_real(source.parent) or "__pycache__" in source.parts:
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink():
            copy.symlink_to(source.readlink())
        elif (source / ".git").exists():
            _snapshot(source, copy)
        elif source.is_file() and source.stat().st_size > _LARGEST_COPY and source.suffix != ".py":
            copy.symlink_to(source)
        elif source.is_file():
            shutil.copy(source, copy)


def _is_real(folder: Path) -> bool:
    """Whether it is, or could be made, a folder that is reached through no link."""
    return not any(each.is_symlink() or each.is_file() for each in (folder, *folder.parents))


def _link_ignored(root: Path, target: Path, checkout: Path) -> None:
    """What git ignores, such as data, belongs to no commit, so both sides share it."""
    for name in _listed(root, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory"):
        link = target / name
        if "__pycache__" not in link.parts and not os.path.lexists(link) and _is_real(link.parent):
            link.parent.mkdir(parents=True, exist_ok=True)
            links.share(root / name, link, checkout)
    for name in set(_listed(root, "ls-files", "--cached", "--others", "--exclude-standard")):
        if (target / name).is_dir() and _is_real(target / name) and (root / name / ".git").exists():
            _link_ignored(root / name, target / name, checkout)


def is_installed(path: Path) -> bool:
    return any(part in ("site-packages", "dist-packages") for part in path.parts) or any(
        path.is_relative_to(Path(prefix, "lib")) for prefix in (sys.prefix, sys.base_prefix)
    )


@dataclass(frozen=True)
class Tree:
    """One side's files."""

    #: `base` or `head`.
    side: str
    #: None is the working tree.
    commit: str | None
    folder: Path
    checkout: Path

    @classmethod
    def make(cls, side: str, checkout: Path, commit: str | None, scratch: Path) -> Tree:
        folder = scratch.resolve() / side
        if commit is None:
            _snapshot(checkout, folder)
        else:
            _export(checkout, commit, folder)
        _link_ignored(checkout, folder, checkout)
        links.redirect(folder, checkout)
        return cls(side, commit, folder, checkout)

    @property
    def description(self) -> str:
        return "the working tree" if self.commit is None else f"commit {self.commit[:10]}"

    def counterpart(self, path: Path) -> Path:
        return self.folder / path.relative_to(self.checkout)

    def shares(self, path: Path) -> bool:
        """Whether a path in the copy leads to the very file that it does on the other side."""
        other = self.folder.with_name("base" if self.side == "head" else "head")
        return os.path.realpath(path) == os.path.realpath(other / path.relative_to(self.folder))

    def samplers_folders(self) -> list[Path]:
        """Where `chainmark_samplers` is, if this is a checkout of chainmark itself."""
        found = self.folder.glob("*/chainmark_samplers/__init__.py")
        return [path.parents[1] for path in found if not path.parents[1].is_symlink()]

    def import_roots(self, here: Path) -> Iterator[Path]:
        """The usual layouts, and wherever an editable install or PYTHONPATH points into the checkout."""
        yield from self.samplers_folders()
        for path in (
            here,
            here / "src",
            self.checkout,
            self.checkout / "src",
            *(links.followed(Path(each), self.checkout) for each in sys.path),
        ):
            if path.is_relative_to(self.checkout) and not is_installed(path):
                yield self.counterpart(path)
