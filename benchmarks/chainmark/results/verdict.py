"""What a case can come to."""

from __future__ import annotations

from enum import StrEnum, auto


class Verdict(StrEnum):
    PASS = auto()
    UNVERIFIED = auto()
    WRONG = auto()
    STUCK = auto()
    INCONCLUSIVE = auto()
    UNSUPPORTED = auto()
    BROKEN = auto()
    # The gate's own.
    SAME = auto()
    FASTER = auto()
    SLOWER = auto()
    NEW = auto()
    MISSING = auto()

    @property
    def is_sound(self) -> bool:
        """Nothing was found against the draws, so they may be ranked."""
        return self in (Verdict.PASS, Verdict.UNVERIFIED)

    @property
    def is_faulty(self) -> bool:
        """The sampler ran, and was shown to be at fault."""
        return self in (Verdict.WRONG, Verdict.STUCK)

    @property
    def is_distrusted(self) -> bool:
        return self.is_faulty or self is Verdict.INCONCLUSIVE

    @property
    def is_good(self) -> bool:
        return self in (Verdict.PASS, Verdict.SAME, Verdict.FASTER)

    @property
    def is_bad(self) -> bool:
        return self.is_faulty or self in (Verdict.BROKEN, Verdict.SLOWER, Verdict.MISSING)
