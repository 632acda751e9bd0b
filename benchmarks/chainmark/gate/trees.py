"""Copies of a repository at a commit, or as it stands. The user's checkout and its index are only read."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Data this large is linked, not copied.
_LARGEST_COPY = 2**22


def git(folder: Path, *arguments: str, **environment: str) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *arguments],
            capture_output=True,
            env=os.environ | {"GIT_OPTIONAL_LOCKS": "0"} | environment,
        )
    except FileNotFoundError:
        raise ValueError("git is not installed") from None
    if done.returncode:
        raise ValueError(os.fsdecode(done.stderr).strip().removeprefix("fatal: "))
    return os.fsdecode(done.stdout).removesuffix("\n")


def _listed(folder: Path, *arguments: str) -> list[str]:
    return git(folder, *arguments, "-z").split("\0")[:-1]


def repository_root(folder: Path) -> Path:
    return Path(git(folder, "rev-parse", "--show-toplevel")).resolve()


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
        copy.parent.mkdir(parents=True, exist_ok=True)
        if (source / ".git").exists() and not source.is_symlink():
            _snapshot(source, copy)
        elif source.is_file() and source.stat().st_size > _LARGEST_COPY and source.suffix != ".py":
            copy.symlink_to(source)
        elif (source.is_file() or source.is_symlink()) and "__pycache__" not in source.parts:
            shutil.copy(source, copy, follow_symlinks=False)


def _link_ignored(root: Path, target: Path) -> None:
    """What git ignores, such as data, belongs to no commit, so both sides share it."""
    for name in _listed(root, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory"):
        link = target / name
        if "__pycache__" not in link.parts and not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(root / name)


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
        _link_ignored(checkout, folder)
        return cls(side, commit, folder, checkout)

    @property
    def description(self) -> str:
        return "the working tree" if self.commit is None else f"commit {self.commit[:10]}"

    def counterpart(self, path: Path) -> Path:
        return self.folder / path.relative_to(self.checkout)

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
            *(Path(each).resolve() for each in sys.path),
        ):
            if path.is_relative_to(self.checkout) and not is_installed(path):
                yield self.counterpart(path)
