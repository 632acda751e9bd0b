"""`chainmark list`."""

from __future__ import annotations

from typing import Any

from rich.console import Console

from chainmark_samplers import targets

from ..cases.selection import registered
from ..cases.table import IMPLEMENTATIONS, PEERS, SAMPLERS, TARGETS, make_case
from . import terminal

_ABOUT = {
    "metropolis": "Random-walk Metropolis, with normal steps.",
    "metropolis-hastings": "Any proposal, with the Hastings correction.",
    "hmc": "Hamiltonian Monte Carlo, with the target's gradient or finite differences.",
    "scipy": "The real scipy.stats, in an interpreted loop.",
    "numpy": "Plain formulas, in an interpreted loop.",
    "vectorize": "The formulas as numba.vectorize ufuncs, in an interpreted loop.",
    "njit": "Densities and loop compiled.",
    "parallel": "As njit, with chains over threads.",
    "simd": "Compiled, with chains over vector lanes and threads.",
    "auto": "simd if Numba can compile the target, and otherwise numpy.",
} | {name: f"A peer, from the extra chainmark[peers], with {', '.join(each)}." for name, each in PEERS.items()}


def _registered(kind: str) -> dict[str, str]:
    return {name: f"From {each.value}." for name, each in registered(kind).items()}


def print_listing(out: Console) -> None:
    about = {name: targets.describe(name) for name in TARGETS}
    about |= {name: source for name, source in _registered("targets").items() if name not in about}
    columns: dict[str, Any] = {
        "target": str,
        "sampler": lambda name: make_case(name, None, "auto").sampler,
        "about": about.__getitem__,
    }
    out.print(terminal.table(about, columns))
    about = _registered("implementations") | _ABOUT
    implementations = dict.fromkeys((*IMPLEMENTATIONS, "auto", *PEERS, *registered("implementations")))
    for heading, names in (("sampler", SAMPLERS), ("implementation", implementations)):
        out.print()
        out.print(terminal.table(names, {heading: str, "about": about.__getitem__}))
