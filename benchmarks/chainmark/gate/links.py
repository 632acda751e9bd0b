"""Symbolic links in a side's copy. Each must lead where it would if that side were checked out."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

# The kernel's own limit, beyond which a chain of links is a loop.
_MOST_LINKS = 40


def followed(path: Path, checkout: Path, depth: int = 0) -> Path:
    """Resolved, except for the checkout's own links, which may differ between the sides."""
    reached, *parts = path.absolute().parts
    at = Path(reached)
    for part in parts:
        at = (
            Path(os.path.realpath(at)).parent if part == ".." and at.is_symlink() else Path(os.path.normpath(at / part))
        )
        if not at.is_relative_to(checkout) and os.path.islink(at) and depth < _MOST_LINKS:  # noqa: PTH114
            at = followed(at.parent / at.readlink(), checkout, depth + 1)
    return at


def _links_under(folder: Path) -> Iterator[Path]:
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        if entry.is_symlink():
            yield Path(entry.path)
        elif entry.is_dir():
            yield from _links_under(Path(entry.path))


def _mirror(source: Path, copy: Path, opened: set[Path]) -> None:
    if source.is_symlink():
        copy.symlink_to(source.readlink())
    elif source in opened:
        copy.mkdir()
        for child in source.iterdir():
            _mirror(child, copy / child.name, opened)
    else:
        copy.symlink_to(source)


def share(source: Path, copy: Path, checkout: Path) -> None:
    """Link to a file or folder that belongs to no commit. Links in it to the rest of the checkout are copied."""
    opened: set[Path] = set()
    for link in () if source.is_symlink() else _links_under(source):
        destination = followed(link.parent / link.readlink(), checkout)
        if destination.is_relative_to(checkout) and not destination.is_relative_to(source):
            opened.update(link.parents)
    _mirror(source, copy, opened)


def redirect(folder: Path, checkout: Path) -> None:
    """Make each link in the copy that leads into the checkout lead into the copy, and any other to its old place."""
    for link in list(_links_under(folder)):
        original = checkout / link.relative_to(folder)
        if link.readlink() == original:  # It is shared.
            continue
        # The link's own folder is real on this side, whatever it is in the checkout.
        parts, start = list(link.readlink().parts), original.parent
        while parts[:1] == [".."]:
            parts, start = parts[1:], start.parent
        destination = followed(start.joinpath(*parts), checkout)
        # git-annex keeps its files under .git, of which there is no copy.
        if destination.is_relative_to(checkout) and ".git" not in (inside := destination.relative_to(checkout)).parts:
            destination = folder / inside
        link.unlink()
        link.symlink_to(destination)
