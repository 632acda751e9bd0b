"""The declared options, as Cyclopts takes them."""

from __future__ import annotations

from dataclasses import field, make_dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from ..cases.options import Group, Options, Source


def flags_for(kind: type[Options]) -> Any:
    """A dataclass with a field for each option, whose value is as it was written."""
    flags = []
    for name, option in kind.declared(Source.COMMAND_LINE).items():
        default = getattr(kind, name) or None
        written_as = list[str] if option.written_as is list else option.written_as
        parameter = Parameter(
            name=option.flag(name),
            help=option.help,
            group=option.group.value if option.group else "Parameters",
            # Only what is on by default needs a --no- form.
            negative=None if default is True else (),
            allow_leading_hyphen=option.group is Group.OWN,
        )
        flags.append((name, Annotated[written_as if default else written_as | None, parameter], field(default=default)))
    return Parameter(name="*")(make_dataclass(f"{kind.__name__}Flags", flags, namespace={"__module__": __name__}))


def written(flags: object | None) -> dict[str, Any]:
    return {name: value for name, value in (vars(flags) if flags else {}).items() if value is not None}
