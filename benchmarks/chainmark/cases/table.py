"""Cases: a target, a sampler, an implementation and sizes.

This file imports nothing else of `chainmark`, and of `chainmark_samplers` only public names, and those only
when asked. asv loads it by its path, beside the samplers of some other commit.
"""

from __future__ import annotations

import itertools
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class ImplementationRow:
    chains: int
    timed_steps: int
    about: str
    interpreted: bool = False
    order: int = 0


@dataclass(frozen=True)
class SamplerRow:
    class_name: str
    options: Sequence[str]
    about: str
    proposal: str | None = None


_TABLE = tomllib.loads(Path(__file__).with_name("cases.toml").read_text(encoding="utf-8"))
TARGETS: dict[str, dict[str, Any]] = _TABLE["targets"]
LADDER = {name: ImplementationRow(**row) for name, row in _TABLE["implementations"].items()}
IMPLEMENTATIONS = tuple(LADDER)
INTERPRETED = tuple(name for name, row in LADDER.items() if row.interpreted)
SAMPLERS = {name: SamplerRow(**row) for name, row in _TABLE["samplers"].items()}
PEERS: dict[str, dict[str, dict[str, Any]]] = _TABLE["peers"]
PEERS_OWN_SAMPLERS = tuple(dict.fromkeys(name for each in PEERS.values() for name in each if name not in SAMPLERS))
AUTO = "auto"
OUR_IMPLEMENTATIONS = (*IMPLEMENTATIONS, AUTO, *PEERS)
#: The implementation that runs a density just as it was written. Speed-ups are over it.
AS_WRITTEN = "scipy"
#: The quickest that compiles nothing. A compile pays off against it.
UNCOMPILED = "numpy"
#: The sampler of a case whose implementation is the user's own function.
OWN_SAMPLER = "own"
DEFAULT_SAMPLER = "metropolis"
_USERS_TARGET: dict[str, Any] = {"sampler": DEFAULT_SAMPLER, "draws": 10_000}
_FIXED_TUNE, _CHAINS, _AUTO_CHAINS = 1_000, 4, 64


@dataclass(frozen=True)
class Case:
    target: str
    sampler: str
    implementation: str
    draws: int
    #: None is as many as it takes, for a sampler that is tuned.
    tune: int | None
    chains: int
    #: None is all that there are.
    threads: int | None = None
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    #: A built-in target's parameters, or how to make a target of a bare function.
    options: dict[str, Any] = field(default_factory=dict)
    adaptive: bool = False
    #: From Python: the objects that the names stand for, and the values of `options`.
    shipment: Any = field(default=None, repr=False)
    #: If so, `auto` takes the chains of whichever implementation it turns out to be.
    has_default_chains: bool = field(default=False, repr=False)

    @property
    def label(self) -> str:
        return f"{self.target} / {self.sampler} / {self.implementation}"

    @property
    def fixed_tune(self) -> int:
        """For where the warm-up's length must be known beforehand."""
        return _FIXED_TUNE if self.tune is None else self.tune

    def build_sampler(self) -> Any:
        import chainmark_samplers

        settings = {name: value for name, value in self.settings.items() if name != "variant"}
        if "proposal" in settings:
            settings = {"proposal": getattr(chainmark_samplers, settings.pop("proposal"))(**settings)}
        return getattr(chainmark_samplers, SAMPLERS.get(self.sampler, SAMPLERS[DEFAULT_SAMPLER]).class_name)(**settings)


def make_case(target: str, sampler: str | None, implementation: str, **overrides: Any) -> Case:
    """The table's case, with any override that is not None."""
    row = TARGETS.get(target, _USERS_TARGET)
    sampler = sampler or row["sampler"]
    rung = LADDER.get(implementation)
    chains = rung.chains if rung else _AUTO_CHAINS if implementation == AUTO else _CHAINS
    settings = row.get("settings", {}).get(sampler, {})
    values = {"draws": row["draws"], "tune": row.get("tune"), "chains": chains, "settings": settings}
    if implementation in PEERS:
        values |= PEERS[implementation][sampler]
    values |= {name: value for name, value in overrides.items() if value is not None}
    return Case(target, sampler, implementation, has_default_chains=overrides.get("chains") is None, **values)


def default_sampler(target: str) -> str:
    return TARGETS.get(target, _USERS_TARGET)["sampler"]


def ladder_targets() -> list[str]:
    return [name for name, row in TARGETS.items() if row.get("ladder")]


def textbook_targets() -> list[str]:
    """Those that every sampler can verify, with the table's settings."""
    return [name for name, row in TARGETS.items() if "settings" in row]


def every_case(implementations: Sequence[str] = IMPLEMENTATIONS) -> list[Case]:
    return [make_case(*names) for names in itertools.product(textbook_targets(), SAMPLERS, implementations)]


def ladder_cases() -> list[Case]:
    return [make_case(target, None, each) for target in ladder_targets() for each in IMPLEMENTATIONS]
