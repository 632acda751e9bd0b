"""What a prepared implementation declares of itself. `chainmark_samplers.Prepared` says what each means."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True)
class Capabilities:
    single_block: bool = False
    adaptive: bool = False
    tunable: bool = False
    compiled: bool = False
    chains_together: bool = False
    numpy_streams: bool = False
    same_chains_as: Sequence[str] = ()
    calls: np.ndarray | None = None

    @classmethod
    def of(cls, prepared: object) -> Capabilities:
        """Each is optional: a user's implementation, or an older commit's, declares few of them or none."""
        return cls(**{each.name: getattr(prepared, each.name, getattr(cls, each.name)) for each in fields(cls)})

    @property
    def is_function(self) -> bool:
        """A plain function is lent a density that counts its calls. It is itself called once for each chain."""
        return self.calls is not None
