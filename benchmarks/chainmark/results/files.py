"""Results files: where they go, and how they are written and read."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from .atomic_files import WriteFailed, write_text
from .file_records import FORMAT, KINDS, AnyResults, Command, ResultsFile
from .migration import migrate
from .record import Json, plain


def as_text(saved: Json) -> str:
    return json.dumps(plain(saved), indent=1, allow_nan=False) + "\n"


def save(results: ResultsFile[Any], paths: Iterable[Path]) -> None:
    """A failure goes into `unwritten`, so that the measurements go on, and a later save may put it right."""
    text = as_text(results.to_json())
    for path in paths:
        try:
            write_text(path, text)
        except WriteFailed as failure:
            results.unwritten[str(path)] = str(failure)
        else:
            results.unwritten.pop(str(path), None)


def check_writable(path: Path) -> Path:
    """Failing now is better than after the measurements."""
    try:
        is_file = path.is_file() or not path.exists()
        path.parent.mkdir(parents=True, exist_ok=True)
        if is_file:
            tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise WriteFailed.of(f"results in {path.parent}", error) from None
    if not is_file:
        raise WriteFailed(f"cannot write results to {path}, which is not a file")
    return path


def destinations(command: Command, folder: Path | None, json_file: Path | None) -> list[Path]:
    """A new file in `folder`, and `json_file`."""
    name = f"{command}-{datetime.now():%Y%m%d-%H%M%S-%f}.json"
    return [check_writable(path) for path in (folder and folder / name, json_file) if path]


def load(path: str | Path) -> Json:
    """The file's object, just as it was saved."""
    try:
        results = json.loads(Path(path).read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise ValueError(f"cannot read results from {path}: {error}") from None
    if not isinstance(results, dict) or not isinstance(results.get("format"), int) or "cases" not in results:
        raise ValueError(f"{path} is not a chainmark results file")
    if results["format"] > FORMAT:
        raise ValueError(f"{path} has format {results['format']}, which needs a newer chainmark")
    if results.get("command") not in list(Command):
        raise ValueError(f"{path} is not a chainmark results file: it names no command")
    return results


def typed(saved: Json) -> AnyResults:
    """As records, with whatever an older file lacks filled in."""
    try:
        results = KINDS[Command(saved["command"])].from_json(saved)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"the results are damaged: {error}") from None
    migrate(results)
    return results
