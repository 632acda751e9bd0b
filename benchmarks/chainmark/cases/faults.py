"""Why a case could not run, as far as that decides what happens next."""

from __future__ import annotations

import sys
from enum import Enum, auto


class Missing(ValueError):
    """The file, module or name is not there."""


class BadTarget(ValueError):
    """No implementation could run this target and sampler."""


class InterpretedOnly(ValueError):
    """The target runs as it was written, but this implementation cannot compile it."""


class Fault(Enum):
    MISSING = auto()
    BAD_TARGET = auto()
    INTERPRETED_ONLY = auto()
    UNSUPPORTED = auto()
    DROPPED_DRAWS = auto()
    OTHER = auto()

    @property
    def is_unsupported(self) -> bool:
        return self in (Fault.UNSUPPORTED, Fault.INTERPRETED_ONLY)

    @property
    def is_absence(self) -> bool:
        """Whether the code merely lacks something, rather than being at fault."""
        return self is Fault.MISSING or self.is_unsupported


def fault_of(error: BaseException) -> Fault:
    kinds = {Missing: Fault.MISSING, BadTarget: Fault.BAD_TARGET, InterpretedOnly: Fault.INTERPRETED_ONLY}
    # They are not imported for this, as importing them may be what failed.
    if samplers := sys.modules.get("chainmark_samplers"):
        kinds |= {samplers.Unsupported: Fault.UNSUPPORTED, samplers.DroppedDraws: Fault.DROPPED_DRAWS}
    return next((fault for kind, fault in kinds.items() if isinstance(error, kind)), Fault.OTHER)
