"""The two sides, and what a worker says of its own."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from ..results.case_records import Preparation


class Side(IntEnum):
    """Its place in anything that has one of each."""

    BASE = 0
    HEAD = 1


class PreparedSide(NamedTuple):
    preparation: Preparation
    is_built_in: bool
    is_function: bool
    #: Those of the repository that were imported.
    files: list[str]
