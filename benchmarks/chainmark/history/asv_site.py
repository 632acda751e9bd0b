"""`chainmark history`: asv's machine set-up, run and publish in one go."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from ..workers.git import environment_without_repository, git, repository_root

_RECENT_COMMITS = 5


def _asv(root: Path, *arguments: str) -> int:
    command = [sys.executable, "-m", "asv", *arguments]
    return subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL, env=environment_without_repository()).returncode


def _revisions(root: Path, commits: str | None) -> str:
    if commits is None:
        return f"HEAD --max-count={_RECENT_COMMITS}"
    if commits in ("NEW", "ALL", "EXISTING"):
        return commits
    # To git, one name means the whole history behind it.
    revisions = commits if ".." in commits or "^!" in commits else f"{commits}^!"
    try:
        found = git(root, "rev-list", "--end-of-options", revisions, "--")
    except ValueError:
        found = ""
    if not found:
        raise ValueError(f"there are no commits in {commits!r}")
    return revisions


def measure_history(
    commits: str | None, patterns: Sequence[str], machine: str | None, *, quick: bool
) -> tuple[Path, bool]:
    """The published site, and whether every benchmark ran."""
    from asv.config import Config

    root = repository_root(Path.cwd())
    if not (root / "asv.conf.json").is_file():
        raise ValueError(f"{root} has no asv.conf.json; `chainmark gate` works without one")
    arguments = [_revisions(root, commits), *(f"--bench={each}" for each in patterns)]
    # asv saves no results of its own quick runs, and those would be of cold code.
    arguments += ["--attribute=rounds=1", "--attribute=repeat=3"] if quick else []
    named = [f"--machine={machine}"] if machine else []
    if _asv(root, "machine", "--yes", *named):
        raise ValueError("asv could not describe this machine")
    status = _asv(root, "run", "--skip-existing-successful", "--show-stderr", *named, *arguments)
    if _asv(root, "publish"):
        raise ValueError("asv could not publish the results")
    return root / Config.load(str(root / "asv.conf.json")).html_dir, status == 0


def serve(site: Path, port: int, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. On loopback only, unlike `asv preview`."""
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), partial(SimpleHTTPRequestHandler, directory=str(site)))
    except (OSError, OverflowError) as error:
        raise ValueError(f"cannot serve on port {port}: {error}") from None
    with server:
        announce(f"http://127.0.0.1:{server.server_port}/")
        server.serve_forever()
