"""Each option's one declaration, from which the command line, the Python functions and `[tool.chainmark]` take it."""

# The calls that stand as defaults all make fields.
# ruff: noqa: RUF009
from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import Enum, Flag, StrEnum, auto
from pathlib import Path
from typing import Any, Self

from . import option_values as values
from .table import LADDER, OUR_IMPLEMENTATIONS, PEERS_OWN_SAMPLERS, SAMPLERS

#: Seconds with no sign of progress, after which a worker is taken to hang.
PATIENCE = 60.0


class Source(Flag):
    """Where an option can be given."""

    COMMAND_LINE = auto()
    PYTHON = auto()
    PYPROJECT = auto()
    CALL = COMMAND_LINE | PYTHON
    ANY = CALL | PYPROJECT


class Group(StrEnum):
    """Its heading in `--help`."""

    SETTINGS = "Sampler settings"
    OWN = "Your own function"
    OUTPUT = "Output"


class Names(Enum):
    """What an option's text names, where the gate must find that from another folder."""

    CODE = auto()
    FILE = auto()


@dataclass(frozen=True)
class Option:
    #: Its type on the command line and in pyproject.toml. A `list` is of texts, and may be repeated.
    written_as: type
    help: str
    #: From what was written to the value that Python would give.
    parse: Callable[[str, Any], Any] | None = None
    check: Callable[[str, Any], object] | None = None
    sources: Source = Source.ANY
    group: Group | None = None
    #: Its name on the command line, if not its own.
    alias: str | None = None
    #: Whether it goes to the `Target` that is made of a bare function.
    for_target: bool = False
    names: Names | None = None
    #: Whether pyproject.toml may have a list in place of text with commas.
    takes_list: bool = False

    def flag(self, name: str) -> str:
        return f"--{(self.alias or name).replace('_', '-')}"

    def default(self, value: Any = None) -> Any:
        """The field. What pyproject.toml can set has no default but None or (), so that the gate sees what is given."""
        return field(default=value, metadata={Option: self})


def _count(help: str, least: int, group: Group | None = None) -> Any:
    return Option(int, help, check=values.whole_from(least), group=group).default()


def _size(help: str) -> Any:
    return Option(float, help, check=values.positive, group=Group.SETTINGS).default()


def _of_target(written_as: type, help: str, **others: Any) -> Any:
    return Option(written_as, help, group=Group.OWN, for_target=True, **others).default()


def _output(help: str, sources: Source = Source.COMMAND_LINE) -> Any:
    return Option(Path, help, sources=sources, group=Group.OUTPUT).default()


def _either(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


_DEFAULT_CHAINS = "; ".join(
    f"{count} for {_either([name for name, row in LADDER.items() if row.chains == count])}"
    for count in dict.fromkeys(row.chains for row in LADDER.values())
)


@dataclass(frozen=True)
class Options:
    """Those of every command that takes cases. Anything that is empty or None is taken from the case table."""

    sampler: Sequence[str] = Option(
        list, f"{_either([*SAMPLERS])}; for peers also {_either(PEERS_OWN_SAMPLERS)}. Repeat it for several."
    ).default(())
    implementation: Sequence[str] = Option(
        list, f"{_either([*OUR_IMPLEMENTATIONS, 'file.py:name'])}. Repeat it.", names=Names.CODE
    ).default(())
    draws: int | None = _count("Draws on each chain.", 1)
    tune: int | None = _count(
        "Warm-up steps on each chain. A sampler with no settings is tuned, by default for as long as that takes.", 0
    )
    chains: int | None = _count(f"Number of chains. By default {_DEFAULT_CHAINS}.", 1)
    threads: int | None = _count("Threads for parallel and simd. By default all; in gate, 1.", 1)
    seed: int | None = _count("Seed of the random numbers. By default 0.", 0)
    parameters: Mapping[str, Any] | None = Option(
        list, "A parameter of a built-in target, such as n=1000.", values.parameters, alias="parameter"
    ).default()
    posteriordb: str | None = Option(
        str,
        "Your clone of posteriordb, for the targets that read it. By default $POSTERIORDB.",
        values.path,
        sources=Source.CALL,
    ).default()
    timeout: float = Option(
        float,
        "Seconds without progress after which a case is stopped.",
        check=values.satisfying(lambda value: value > 0, "positive"),
        sources=Source.CALL,
    ).default(PATIENCE)
    scale: float | None = _size("Scale of the Metropolis or Metropolis-Hastings proposal.")
    step_size: float | None = _size("HMC's step size.")
    steps: int | None = _count("HMC's number of leapfrog steps.", 1, Group.SETTINGS)
    init: Any = _of_target(
        str, "Starting point of a bare log density, such as 0,0.", parse=values.numbers, takes_list=True
    )
    data: Any = _of_target(
        str, "Its second argument: a .csv, .tsv, .json, .npy or .npz file.", parse=values.path, names=Names.FILE
    )
    bounds: Any = _of_target(
        str, "low:high for each dimension, with an open side left empty, such as 0:,:,0:1.", parse=values.bounds
    )
    names: Any = _of_target(str, "A name for each dimension, such as mu,sigma.", parse=values.words)
    gradient: Any = _of_target(str, "Its gradient, as a name in the same file or file.py:name.", names=Names.CODE)
    density: Any = _of_target(bool, "The function is a plain density, not a logarithm.")
    quantities: Any = _of_target(object, "What to report in place of the parameters.", sources=Source.PYTHON)
    truth: Any = _of_target(object, "What to verify the draws against.", sources=Source.PYTHON)
    adaptive: bool | None = Option(bool, "Your own sampler tunes itself as it runs.", group=Group.OWN).default()
    out: Path | None = _output(
        "Folder in which results are saved. By default chainmark-results; gate saves only if asked."
    )
    json: Path | None = _output("Also save the results in this file.")

    def __post_init__(self) -> None:
        for name, option in self.declared().items():
            if option.check and (value := getattr(self, name)) is not None:
                option.check(option.flag(name), value)

    @classmethod
    def declared(cls, source: Source = Source.ANY) -> dict[str, Option]:
        options: dict[str, Option] = {each.name: each.metadata[Option] for each in fields(cls)}
        return {name: option for name, option in options.items() if option.sources & source}

    @classmethod
    def parsed(cls, written: Mapping[str, Any]) -> Self:
        """From values as the command line and pyproject.toml have them."""
        declared, given = cls.declared(), dict(written)
        for name, value in written.items():
            if parse := declared[name].parse:
                given[name] = parse(declared[name].flag(name), value)
        return cls(**given)

    def for_target(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name, option in self.declared().items() if option.for_target}
        return {name: value for name, value in given.items() if value not in (None, False, "")}


@dataclass(frozen=True)
class RunOptions(Options):
    budget: float | None = Option(
        float,
        "Seconds for a run, beyond which it gets fewer steps. By default 1, or no limit with --draws.",
        check=values.satisfying(lambda value: 0 < value < 1e9, "a positive number of seconds"),
        sources=Source.CALL,
    ).default()
    sweep: Mapping[str, Sequence[int]] | None = Option(
        list,
        "Also time each case at other sizes: rows, chains, threads or a parameter, such as chains=1,16,256. Repeat it.",
        values.sweeps,
        sources=Source.CALL,
    ).default()
    profile: bool = Option(
        bool, "End with a short profile of your own target, to find its hottest line.", sources=Source.CALL
    ).default(True)
    report: Path | None = _output("Where to write the HTML report. By default beside the results.")
    save_draws: str | Path | None = _output(
        "Write the best case's draws to this netCDF file, which ArviZ opens.", Source.CALL
    )


@dataclass(frozen=True)
class ProfileOptions(Options):
    seconds: float = Option(
        float,
        "How long to profile each implementation. The default implementation is auto.",
        check=values.satisfying(lambda value: 0 < value <= 120, "above 0 and at most 120"),
        sources=Source.CALL,
    ).default(3.0)
    speedscope: Path | None = _output("Where to write the profile for speedscope. By default beside the results.")
