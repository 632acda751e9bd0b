"""From what the user asked for to a list of cases."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Sequence
from typing import Any

from .options import Options
from .table import (
    IMPLEMENTATIONS,
    OUR_IMPLEMENTATIONS,
    OWN_SAMPLER,
    PEERS,
    PEERS_OWN_SAMPLERS,
    SAMPLERS,
    TARGETS,
    Case,
    default_sampler,
    ladder_targets,
    make_case,
)

_OR_YOUR_OWN = ", or name your own as file.py:name"


def is_users(name: str) -> bool:
    """A target or implementation from a file, a module or another package's entry point."""
    return name not in TARGETS and name not in OUR_IMPLEMENTATIONS


def registered(kind: str) -> dict[str, Any]:
    """Other packages' entry points, for `targets` or `implementations`."""
    from importlib.metadata import entry_points

    return {each.name: each for each in entry_points(group=f"chainmark.{kind}")}


def _check_name(kind: str, name: str, known: Collection[str], also: str = "") -> None:
    if name not in known:
        close = difflib.get_close_matches(name, known, 1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise ValueError(f"unknown {kind} {name!r}.{hint} Choose from {', '.join(known)}{also}.")


def _check(targets: Sequence[str], options: Options) -> None:
    for target in targets:
        if ":" not in target:
            _check_name("target", target, [*TARGETS, *registered("targets")], _OR_YOUR_OWN)
    for sampler in options.sampler:
        _check_name("sampler", sampler, [*SAMPLERS, *PEERS_OWN_SAMPLERS])
    for name in options.implementation:
        if ":" not in name:
            _check_name("implementation", name, [*OUR_IMPLEMENTATIONS, *registered("implementations")], _OR_YOUR_OWN)
    if (own := options.for_target()) and not any(map(is_users, targets)):
        raise ValueError(f"--{next(iter(own))} is for your own function, named as file.py:name")
    if options.parameters and targets and all(map(is_users, targets)):
        raise ValueError("--parameter is for built-in targets")


def _samplers_of(implementation: str, sampler: str, asked: Sequence[str]) -> list[str]:
    if is_users(implementation):
        return [OWN_SAMPLER]
    if implementation not in PEERS:
        return [sampler] if sampler in SAMPLERS else []
    # A peer also runs its own first choice, unless it has been asked for something else that it has.
    own = PEERS[implementation]
    return [sampler] * (sampler in own) + [next(iter(own))] * own.keys().isdisjoint(asked)


def _case(target: str, sampler: str, implementation: str, options: Options) -> Case:
    settings = dict(make_case(target, sampler, implementation).settings)
    if row := SAMPLERS.get(sampler):
        settings |= {name: value for name in row.options if (value := getattr(options, name)) is not None}
        if row.proposal and settings:
            settings.setdefault("proposal", row.proposal)
    of_target = options.for_target() if is_users(target) else dict(options.parameters or {})
    if options.posteriordb and TARGETS.get(target, {}).get("posteriordb"):
        of_target["posteriordb"] = options.posteriordb
    return make_case(
        target,
        sampler,
        implementation,
        draws=options.draws,
        tune=options.tune,
        chains=options.chains,
        threads=options.threads,
        seed=options.seed,
        settings=settings,
        options=of_target,
        adaptive=bool(options.adaptive) and is_users(implementation),
    )


def select_cases(targets: Sequence[str], options: Options) -> list[Case]:
    _check(targets, options)
    cases: dict[str, Case] = {}
    for target in targets or ladder_targets():
        for sampler in options.sampler or [default_sampler(target)]:
            for implementation in options.implementation or IMPLEMENTATIONS:
                for each in _samplers_of(implementation, sampler, options.sampler):
                    case = _case(target, each, implementation, options)
                    cases.setdefault(case.label, case)
    if not cases:
        raise ValueError(f"--sampler {options.sampler[0]} needs a peer that has it; chainmark list shows them")
    return list(cases.values())
