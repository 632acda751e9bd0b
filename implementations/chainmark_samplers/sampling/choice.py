"""From what `implementation=` names to something that runs the target, with what to fall back on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from .. import backends
from ..backends.plain_function import FunctionSampler
from ..errors import Unsupported
from ..model.target import Target
from ..protocol import Implementation, Prepared
from ..samplers.contract import Sampler
from . import plugins
from .machine_limits import available_threads

Choice = str | Implementation | Callable[..., Any]


def _candidates(choice: Choice) -> Iterator[tuple[str, Implementation]]:
    """Each with what a note calls it."""
    if isinstance(choice, str) and choice != "auto":
        found = None if choice in backends.LADDER else plugins.load("implementations", choice)
        choice = found() if isinstance(found, type) else found or backends.get(choice)
    if isinstance(choice, str):
        return ((each.name, each) for each in backends.fastest_first())
    chosen = choice if isinstance(choice, Implementation) else FunctionSampler(choice)
    return iter(chosen.forms().items() if isinstance(chosen, FunctionSampler) else [(chosen.name, chosen)])


class Fallbacks:
    """Each candidate is tried if those before it refuse the target, or turn out to compute something else."""

    def __init__(self, choice: Choice) -> None:
        self._rest = _candidates(choice)
        self._label, self.current = next(self._rest)
        #: Why any were passed over.
        self.notes: list[str] = []

    def pass_over(self, reason: Unsupported) -> None:
        """Raises the reason if there is no other."""
        if (following := next(self._rest, None)) is None:
            raise reason
        self.notes.append(f"{self._label} was passed over: {reason}")
        self._label, self.current = following

    def prepare(self, target: Target, sampler: Sampler, *, chains: int, threads: int) -> Prepared:
        # More threads than processors would only narrow the lanes, and queue.
        threads = min(threads, available_threads())
        while True:
            try:
                return self.current.prepare(target, sampler, chains=chains, threads=threads)
            except Unsupported as reason:
                self.pass_over(reason)
            except ValueError as error:
                if not self.notes:
                    raise
                # A sampler under @njit cannot call an interpreted density, and its user must know why it got one.
                raise ValueError(f"{error}\nBefore that, {self.notes[0]}") from error


def prepare(
    target: Target, sampler: Sampler, implementation: Choice, *, chains: int, threads: int
) -> tuple[str, Prepared, list[str]]:
    """The name of the implementation that will run, its prepared form, and notes on its speed."""
    fallbacks = Fallbacks(implementation)
    prepared = fallbacks.prepare(target, sampler, chains=chains, threads=threads)
    return fallbacks.current.name, prepared, [*fallbacks.notes, *prepared.notes]
