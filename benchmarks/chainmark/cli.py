"""The `chainmark` command. Each subcommand parses, runs and presents, and imports only what it needs."""

# Cyclopts reads these annotations and docstrings at run time.
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import App, CycloptsError, Parameter

from . import __version__, cases, results
from .options import CaseOptions
from .selection import Selection

_INTERRUPTED = 130
_BUDGET_SECONDS = 1.0

app = App(
    name="chainmark",
    help="How fast is an MCMC sampler, is it right, and did this commit make it worse?",
    version=__version__,
    result_action="return_value",
)
Flag = Annotated[bool, Parameter(negative=())]


def _finish(saved: results.Record, paths: Sequence[Path]) -> int:
    from .present import terminal

    if saved["cases"]:
        terminal.console().print(terminal.text(f"\nSaved in {' and '.join(map(str, paths))}"), soft_wrap=True)
    if not saved["complete"]:
        terminal.console(stderr=True).print("Interrupted.")
        return _INTERRUPTED
    return results.exit_status(saved["command"], saved["cases"])


def _run_or_verify(command: str, selection: Selection, options: CaseOptions, budget: float | None = None) -> int:
    chosen = selection.cases()
    paths = results.destinations(command, options.out, options.json)

    from .present import runs, terminal
    from .running import run_cases

    with terminal.status() as show:
        saved = run_cases(
            command,
            chosen,
            paths,
            budget=budget,
            patience=options.timeout,
            announce=lambda done, case: show(f"{done + 1}/{len(chosen)}  {case.label}"),
        )
    if saved["cases"]:
        (runs.print_run if command == "run" else runs.print_verify)(terminal.console(), saved)
    return _finish(saved, paths)


@app.command(name="list", sort_key=0)
def list_everything() -> int:
    """Show the built-in targets, samplers and implementations."""
    from .present.listing import print_listing
    from .present.terminal import console

    print_listing(console())
    return 0


@app.command(sort_key=1)
def run(*targets: str, options: CaseOptions | None = None, budget: float | None = None) -> int:
    """Time, verify and rank implementations.

    Parameters
    ----------
    targets
        Built-in names, file.py:name or package.module:name. By default four built-in targets.
    budget
        Seconds for a run, beyond which it gets fewer steps. By default 1, or no limit with --draws.
    """
    options = options or CaseOptions()
    if budget is not None and not 0 < budget < 1e9:
        raise ValueError(f"--budget must be a positive number of seconds, not {budget}")
    budget = budget or (None if options.draws else _BUDGET_SECONDS)
    return _run_or_verify("run", options.selection(targets), options, budget)


@app.command(sort_key=2)
def verify(*targets: str, options: CaseOptions | None = None, all: Flag = False) -> int:
    """Judge samplers against the truth: pass, wrong, stuck or unverified.

    Parameters
    ----------
    targets
        Built-in names, file.py:name or package.module:name. By default four built-in targets.
    all
        Take every built-in target and every sampler, where none is named.
    """
    options = options or CaseOptions()
    selection = options.selection(targets)
    if all:
        selection = replace(
            selection, targets=targets or list(cases.TARGETS), samplers=options.sampler or list(cases.SAMPLERS)
        )
    return _run_or_verify("verify", selection, options)


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        status = app(arguments, exit_on_error=False)
    except CycloptsError:  # It has been printed.
        status = 2
    except ValueError as error:
        from .present import terminal

        terminal.console(stderr=True).print(terminal.text(f"chainmark: {error}"), soft_wrap=True)
        status = 2
    except KeyboardInterrupt:
        status = _INTERRUPTED
    sys.exit(status)
