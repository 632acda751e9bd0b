"""What every command first asks of a worker: to prepare a case, which it then keeps."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from chainmark_samplers import Unsupported, backends

from .. import peers
from ..cases.table import AUTO, LADDER, PEERS, Case
from ..results.case_records import Preparation
from ..results.machine import imported_versions
from .prepared_case import Subject, prepare_subject

_subject: Subject


def subject() -> Subject:
    """The case that this worker last prepared."""
    return _subject


def warm_up(implementation: str) -> None:
    """Import what the case will need, so that importing is not counted as compiling."""
    if implementation in PEERS:
        with suppress(Unsupported):  # `prepare` will say so.
            peers.module_of(implementation)
    # Whatever is not a rung has its density compiled, by what the last rung imports.
    backends.get(implementation if implementation in backends.LADDER else backends.LADDER[-1])


def prepare(case: Case) -> Preparation:
    global _subject
    _subject = prepare_subject(case)
    if case.implementation == AUTO and case.has_default_chains:
        _subject = replace(_subject, case=replace(case, chains=LADDER[_subject.name].chains))
    return Preparation(
        chains=_subject.case.chains,
        ran_as=_subject.name,
        threads=_subject.prepared.threads,
        notes=_subject.notes,
        compile_seconds=_subject.compile_seconds,
        versions=imported_versions(),
    )
