"""Outside samplers behind the protocol. Each is imported only when it is asked for."""

from __future__ import annotations

import importlib
from types import ModuleType

from chainmark_samplers import Implementation, Unsupported

from ..cases.table import Case


def module_of(name: str) -> ModuleType:
    try:
        return importlib.import_module(f"{__name__}.{name}")
    except ModuleNotFoundError as error:
        raise Unsupported(f"{error.name} is not installed; the extra chainmark[peers] brings it") from None


def load_peer(case: Case) -> Implementation:
    return module_of(case.implementation).Peer(case)
