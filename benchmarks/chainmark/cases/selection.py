"""From what the user asked for to a list of cases."""

from __future__ import annotations

import difflib
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from .table import IMPLEMENTATIONS, OWN_SAMPLER, PEERS, SAMPLERS, TARGETS, Case, ladder_targets, make_case

_OUR_IMPLEMENTATIONS = (*IMPLEMENTATIONS, "auto", *PEERS)
_USUAL_SWEEPS = {"rows": (10, 100, 1000, 10_000), "chains": (1, 4, 16, 64, 256), "threads": (1, 2, 4, 8)}


def is_users(name: str) -> bool:
    """A target or implementation from a file, a module or another package's entry point."""
    return name not in TARGETS and name not in _OUR_IMPLEMENTATIONS


def registered(kind: str) -> dict[str, Any]:
    """Other packages' entry points, for `targets` or `implementations`."""
    from importlib.metadata import entry_points

    return {each.name: each for each in entry_points(group=f"chainmark.{kind}")}


def checked_sweeps(sweeps: Mapping[str, Sequence[int]]) -> dict[str, list[int]]:
    """An axis with no values gets the usual ones."""
    checked = {axis: list(values or _USUAL_SWEEPS.get(axis, ())) for axis, values in sweeps.items()}
    for axis, values in checked.items():
        if not values or not all(isinstance(each, int) and each > 0 for each in values):
            raise ValueError(f"a sweep of {axis!r} needs positive whole numbers, such as {axis}=10,100,1000")
    return {axis: sorted(set(values)) for axis, values in checked.items()}


def _check_name(kind: str, name: str, known: Collection[str], also: str = "") -> None:
    if name not in known:
        close = difflib.get_close_matches(name, known, 1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise ValueError(f"unknown {kind} {name!r}.{hint} Choose from {', '.join(known)}{also}.")


@dataclass(frozen=True)
class Selection:
    """Anything that is empty or None is taken from the case table."""

    targets: Sequence[str] = ()
    samplers: Sequence[str] = ()
    implementations: Sequence[str] = ()
    draws: int | None = None
    tune: int | None = None
    chains: int | None = None
    threads: int | None = None
    seed: int = 0
    scale: float | None = None
    step_size: float | None = None
    steps: int | None = None
    adaptive: bool = False
    #: For built-in targets.
    parameters: dict[str, Any] = field(default_factory=dict)
    posteriordb: str | None = None
    #: For bare functions: `init`, `data`, `bounds`, `names`, `gradient` and `density`.
    function_options: dict[str, Any] = field(default_factory=dict)

    def cases(self) -> list[Case]:
        self._check()
        cases: dict[str, Case] = {}
        for target in self.targets or ladder_targets():
            for sampler in self.samplers or [TARGETS.get(target, {}).get("sampler", "metropolis")]:
                for implementation in self.implementations or IMPLEMENTATIONS:
                    for each in self._samplers_of(implementation, sampler):
                        case = self._case(target, each, implementation)
                        cases.setdefault(case.label, case)
        if not cases:
            raise ValueError(f"--sampler {self.samplers[0]} needs a peer that has it; chainmark list shows them")
        return list(cases.values())

    def _samplers_of(self, implementation: str, sampler: str) -> list[str]:
        if is_users(implementation):
            return [OWN_SAMPLER]
        if implementation not in PEERS:
            return [sampler] if sampler in SAMPLERS else []
        # A peer also runs its own first choice, unless it has been asked for something else that it has.
        own = PEERS[implementation]
        return [sampler] * (sampler in own) + [next(iter(own))] * own.keys().isdisjoint(self.samplers)

    def _check(self) -> None:
        for target in self.targets:
            if ":" not in target:
                _check_name("target", target, [*TARGETS, *registered("targets")], ", or name your own as file.py:name")
        for sampler in self.samplers:
            _check_name("sampler", sampler, SAMPLERS | {name: "" for each in PEERS.values() for name in each})
        for name in self.implementations:
            if ":" not in name:
                known = (*_OUR_IMPLEMENTATIONS, *registered("implementations"))
                _check_name("implementation", name, known, ", or name your own as file.py:name")
        for name, least in (("draws", 1), ("tune", 0), ("chains", 1), ("threads", 1), ("seed", 0), ("steps", 1)):
            if (value := getattr(self, name)) is not None and not (isinstance(value, Integral) and int(value) >= least):
                raise ValueError(f"--{name} must be at least {least}, and a whole number, not {value!r}")
        for name in ("scale", "step_size"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise ValueError(f"--{name.replace('_', '-')} must be positive, not {value}")
        if self.function_options and not any(map(is_users, self.targets)):
            raise ValueError(f"--{next(iter(self.function_options))} is for your own function, named as file.py:name")
        if self.parameters and self.targets and all(map(is_users, self.targets)):
            raise ValueError("--parameter is for built-in targets")

    def _case(self, target: str, sampler: str, implementation: str) -> Case:
        given: dict[str, Any] = {"step_size": self.step_size, "steps": self.steps} if sampler == "hmc" else {}
        if sampler in ("metropolis", "metropolis-hastings"):
            given = {"scale": self.scale}
        settings = make_case(target, sampler, implementation).settings | {
            name: value for name, value in given.items() if value is not None
        }
        if sampler == "metropolis-hastings" and settings:
            settings.setdefault("proposal", "NormalProposal")
        options = self.function_options if is_users(target) else self.parameters
        if self.posteriordb and TARGETS.get(target, {}).get("posteriordb"):
            options = options | {"posteriordb": self.posteriordb}
        return make_case(
            target,
            sampler,
            implementation,
            draws=self.draws,
            tune=self.tune,
            chains=self.chains,
            threads=self.threads,
            seed=self.seed,
            settings=settings,
            options=options,
            adaptive=self.adaptive and is_users(implementation),
        )
