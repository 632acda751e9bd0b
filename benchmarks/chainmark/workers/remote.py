"""Name a worker's functions without importing them, and still have mypy check each call.

if TYPE_CHECKING:
    from . import tasks
else:
    tasks = RemoteModule("chainmark.run.tasks")

worker.call(tasks.verify, witness, is_measured=False)
"""

from __future__ import annotations

import importlib
from typing import Any, NamedTuple


class Task(NamedTuple):
    """A function, whose module is imported where it is called."""

    module: str
    name: str

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return getattr(importlib.import_module(self.module), self.name)(*arguments, **keywords)


class RemoteModule:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Task:
        if name.startswith("_"):
            raise AttributeError(name)
        return Task(self._module, name)
