"""Objects that exist only in the caller's process, such as a notebook's functions, on their way to a worker."""

from __future__ import annotations

import linecache
import marshal
import sys
from collections import ChainMap
from io import BytesIO
from pathlib import Path
from types import CodeType
from typing import Any, ClassVar, NamedTuple


def _reduced_code(code: CodeType) -> tuple[Any, ...]:
    return marshal.loads, (marshal.dumps(code),)


class Shipment(NamedTuple):
    pickled: bytes
    #: What is pickled by name must be found in the same places.
    path: list[str]
    #: Notebook cells have no file, but errors and profiles show their lines.
    sources: dict[str, list[str]]

    @classmethod
    def of(cls, value: Any) -> Shipment:
        import cloudpickle

        class Pickler(cloudpickle.Pickler):
            # cloudpickle's own way drops the file's name, which errors and profiles need.
            dispatch_table: ClassVar = ChainMap({CodeType: _reduced_code}, cloudpickle.Pickler.dispatch_table)

        pickled = BytesIO()
        try:
            Pickler(pickled).dump(value)
        except Exception as error:
            raise ValueError(f"the target or sampler cannot be sent to a worker process: {error}") from None
        cells = {name: entry[2] for name, entry in linecache.cache.items() if len(entry) == 4 and entry[1] is None}
        return cls(pickled.getvalue(), [str(Path(each).absolute()) for each in sys.path], cells)

    def unpacked(self) -> Any:
        import cloudpickle

        sys.path += [each for each in self.path if each not in sys.path]
        linecache.cache.update({name: (0, None, lines, name) for name, lines in self.sources.items()})
        return cloudpickle.loads(self.pickled)
