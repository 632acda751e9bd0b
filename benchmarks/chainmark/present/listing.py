"""`chainmark list`."""

from __future__ import annotations

from rich.console import Console

from chainmark_samplers import targets

from ..cases import IMPLEMENTATIONS, PEERS, SAMPLERS, TARGETS
from ..selection import registered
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


def print_listing(out: Console) -> None:
    out.print(
        terminal.table(
            TARGETS, {"target": str, "sampler": lambda name: TARGETS[name]["sampler"], "about": targets.describe}
        )
    )
    for kind in ("targets", "implementations"):
        if entries := registered(kind).values():
            out.print()
            out.print(
                terminal.table(
                    entries, {kind[:-1]: lambda each: each.name, "about": lambda each: f"From {each.value}."}
                )
            )
    for heading, names in (("sampler", SAMPLERS), ("implementation", (*IMPLEMENTATIONS, "auto", *PEERS))):
        out.print()
        out.print(terminal.table(names, {heading: str, "about": _ABOUT.__getitem__}))
