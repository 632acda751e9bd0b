"""`chainmark list`."""

from __future__ import annotations

from collections.abc import Mapping

from chainmark_samplers import targets

from ..cases.selection import registered
from ..cases.table import AUTO, LADDER, PEERS, SAMPLERS, TARGETS, default_sampler
from .blocks import Column, Content, Table


def _with_registered(about: dict[str, str], kind: str) -> dict[str, str]:
    return about | {name: f"From {each.value}." for name, each in registered(kind).items() if name not in about}


def _table(heading: str, about: Mapping[str, str], *others: Column[str]) -> Table:
    columns = [Column[str](heading, str, Content.NAME), *others, Column("about", about.__getitem__, Content.PROSE)]
    return Table.of(about, columns)


def listing() -> list[Table]:
    of_targets = _with_registered({name: targets.describe(name) for name in TARGETS}, "targets")
    implementations = {name: row.about for name, row in LADDER.items()}
    implementations[AUTO] = "simd if Numba can compile the target, and otherwise numpy."
    for name, samplers in PEERS.items():
        implementations[name] = f"A peer, from the extra chainmark[peers], with {', '.join(samplers)}."
    return [
        _table("target", of_targets, Column("sampler", default_sampler, Content.NAME)),
        _table("sampler", {name: row.about for name, row in SAMPLERS.items()}),
        _table("implementation", _with_registered(implementations, "implementations")),
    ]
