"""git, run for the repository that a folder is in, whatever a hook has put in the environment."""

from __future__ import annotations

import os
import subprocess
from functools import cache
from pathlib import Path

# As git does for a submodule: these carry settings such as safe.directory, and name no repository.
_SETTINGS = {"GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"}


@cache
def _local_variables() -> set[str]:
    return set(_run_git(["rev-parse", "--local-env-vars"], None).split()) - _SETTINGS


def environment_without_repository() -> dict[str, str]:
    """A hook's GIT_DIR, GIT_INDEX_FILE and the like would be taken for those of each submodule or clone."""
    return {name: value for name, value in os.environ.items() if name not in _local_variables()}


def _named_repository(folder: Path) -> dict[str, str]:
    """GIT_DIR counts only for a work tree that has no .git of its own."""
    top = Path(os.environ.get("GIT_WORK_TREE", ".")).resolve()
    searched = (
        each for each in (folder, *folder.parents) if "GIT_WORK_TREE" not in os.environ or each.is_relative_to(top)
    )
    if "GIT_DIR" not in os.environ or any((each / ".git").exists() for each in searched):
        return {}
    return {"GIT_DIR": str(Path(os.environ["GIT_DIR"]).resolve()), "GIT_WORK_TREE": str(top)}


def git(folder: Path, *arguments: str, **environment: str) -> str:
    inherited = environment_without_repository() | _named_repository(folder) | {"GIT_OPTIONAL_LOCKS": "0"}
    return _run_git(["-C", str(folder), *arguments], inherited | environment)


def _run_git(arguments: list[str], environment: dict[str, str] | None) -> str:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, env=environment)
    except FileNotFoundError:
        raise ValueError("git is not installed") from None
    if done.returncode:
        raise ValueError(os.fsdecode(done.stderr).strip().removeprefix("fatal: "))
    return os.fsdecode(done.stdout).removesuffix("\n")


def repository_root(folder: Path) -> Path:
    return Path(git(folder, "rev-parse", "--show-toplevel")).resolve()
