"""The `chainmark` command. Each subcommand parses, runs and presents, and imports only what it needs."""

# Cyclopts reads these annotations and docstrings at run time.
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, CycloptsError, Parameter

from . import __version__, cases, results
from .options import CaseOptions, parse_sweeps

_INTERRUPTED = 130
_NEXT_PATH = "\n     and "
_RESULTS_FOLDER = Path("chainmark-results")

app = App(
    name="chainmark",
    help="How fast is an MCMC sampler, is it right, where does its time go, and did this commit make it worse?",
    version=__version__,
    result_action="return_value",
)
Flag = Annotated[bool, Parameter(negative=())]


def _finish(saved: results.Record, paths: Sequence[Path]) -> int:
    from .present import terminal

    if saved["cases"] and paths:
        terminal.console().print(terminal.text(f"\nSaved in {_NEXT_PATH.join(map(str, paths))}"), soft_wrap=True)
    if not saved["complete"]:
        terminal.console(stderr=True).print("Interrupted.")
        return _INTERRUPTED
    return results.exit_status(saved["command"], saved["cases"])


def _run_or_verify(chosen: Sequence[cases.Case], options: CaseOptions, paths: list[Path], plan: Any) -> results.Record:
    from .present import print_results, terminal
    from .running import run_cases

    with terminal.status() as show:
        saved = run_cases(
            chosen,
            paths,
            plan,
            patience=options.timeout,
            announce=lambda done, case: show(f"{done + 1}/{len(chosen)}  {case.label}"),
        )
    print_results(terminal.console(), saved)
    return saved


@app.command(name="list", sort_key=0)
def list_everything() -> int:
    """Show the built-in targets, samplers and implementations."""
    from .present.listing import print_listing
    from .present.terminal import console

    print_listing(console())
    return 0


@app.command(sort_key=1)
def run(
    *targets: str,
    options: CaseOptions | None = None,
    budget: float | None = None,
    sweep: Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)] = (),
    profile: bool = True,
    report: Annotated[Path | None, Parameter(group="Output")] = None,
    save_draws: Annotated[Path | None, Parameter(group="Output")] = None,
) -> int:
    """Time, verify and rank implementations, and write a report.

    Parameters
    ----------
    targets
        Built-in names, file.py:name or package.module:name. By default four built-in targets.
    budget
        Seconds for a run, beyond which it gets fewer steps. By default 1, or no limit with --draws.
    sweep
        Also time each case at other sizes: rows, chains, threads or a parameter, such as chains=1,16,256. Repeat it.
    profile
        End with a short profile of your own target, to find its hottest line.
    report
        Where to write the HTML report. By default beside the results.
    save_draws
        Write the best case's draws to this netCDF file, which ArviZ opens.
    """
    from .running import RunPlan

    options = options or CaseOptions()
    chosen = options.selection(targets).cases()
    plan = RunPlan.asked(budget, options.draws, parse_sweeps(sweep), save_draws, profile=profile)
    paths = results.destinations("run", options.out or _RESULTS_FOLDER, options.json)
    report = results.check_writable(report or paths[0].with_suffix(".html"))
    saved = _run_or_verify(chosen, options, paths, plan)
    if saved["cases"]:
        from .reporting.page import write_report

        paths += [*(Path(case["draws_file"]) for case in saved["cases"] if case.get("draws_file"))]
        paths += [write_report([results.plain(saved)], report)]
    return _finish(saved, paths)


@app.command(sort_key=2)
def verify(*targets: str, options: CaseOptions | None = None, all: Flag = False) -> int:
    """Judge samplers against the truth: pass, wrong, stuck or unverified.

    Parameters
    ----------
    targets
        Built-in names, file.py:name or package.module:name. By default four built-in targets.
    all
        Take the six textbook targets and every sampler, where none is named.
    """
    options = options or CaseOptions()
    selection = options.selection(targets)
    if all:
        selection = replace(
            selection, targets=targets or cases.textbook_targets(), samplers=options.sampler or list(cases.SAMPLERS)
        )
    chosen, paths = selection.cases(), results.destinations("verify", options.out or _RESULTS_FOLDER, options.json)
    return _finish(_run_or_verify(chosen, options, paths, None), paths)


@app.command(sort_key=3)
def profile(
    target: str,
    /,
    *,
    options: CaseOptions | None = None,
    seconds: float = 3.0,
    speedscope: Annotated[Path | None, Parameter(group="Output")] = None,
) -> int:
    """Show where the time goes, line by line, in interpreted or compiled code.

    Parameters
    ----------
    target
        A built-in name, file.py:name or package.module:name.
    seconds
        How long to profile each implementation. The default implementation is auto.
    speedscope
        Where to write the profile for speedscope. By default beside the results.
    """
    from .present import profiles, terminal
    from .profiling import command

    options = options or CaseOptions()
    chosen = replace(options.selection((target,)), implementations=options.implementation or ["auto"]).cases()
    paths = results.destinations("profile", options.out or _RESULTS_FOLDER, options.json)
    speedscope = results.check_writable(speedscope or paths[0].with_suffix(".speedscope.json"))
    with terminal.status() as show:
        saved = command.profile_cases(chosen, paths, seconds, options.timeout, lambda case: show(case.label))
    profiles.print_profiles(terminal.console(), saved)
    if any(case["mode"] for case in saved["cases"]):
        speedscope.write_text(command.speedscope(saved), encoding="utf-8")
        paths += [speedscope, *(Path(case["lprof"]) for case in saved["cases"] if "lprof" in case)]
    return _finish(saved, paths)


@app.command(sort_key=4)
def gate(
    base: str,
    /,
    *targets: str,
    options: CaseOptions | None = None,
    head: str | None = None,
    threshold: str | None = None,
    markdown: Annotated[Path | None, Parameter(group="Output")] = None,
) -> int:
    """Compare the working tree with a commit, and fail if it is slower or wrong.

    Parameters
    ----------
    base
        The commit to compare with.
    targets
        Built-in names, file.py:name or package.module:name. By default those listed in pyproject.toml.
    head
        A commit to take in place of the working tree.
    threshold
        The slowdown of a step that counts, such as 5%. By default 2%.
    markdown
        Write a summary for a pull request to this file.
    """
    from .gate.command import run_gate
    from .present import gates, terminal

    options = options or CaseOptions()
    paths = results.destinations("gate", options.out, options.json)
    markdown = markdown and results.check_writable(markdown)
    with terminal.status() as show:
        saved = run_gate(
            base, head, targets, options, threshold, paths, lambda _, case, pair: show(f"{case.label}, pair {pair}")
        )
    if saved["cases"]:
        gates.print_gate(terminal.console(), saved)
        if markdown:
            markdown.write_text(gates.markdown(saved), encoding="utf-8")
    return _finish(saved, paths)


@app.command(sort_key=5)
def history(
    commits: str | None = None,
    /,
    *,
    bench: Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)] = (),
    machine: str | None = None,
    quick: Flag = False,
    serve: Flag = False,
    port: int = 0,
) -> int:
    """Run the asv suite over commits, and publish the site.

    Parameters
    ----------
    commits
        One commit, or a range such as v1..main. By default the last five.
    bench
        Only the benchmarks that match this regular expression. Repeat it for several.
    machine
        The name to file the results under. By default the host name.
    quick
        Fewer repeats, and so more noise.
    serve
        Then show the site on this machine's loopback address, until Ctrl-C.
    port
        The port to serve on. By default any that is free.
    """
    from . import history as asv
    from .present import terminal

    site, all_ran = asv.measure_history(commits, bench, machine, quick=quick)
    out = terminal.console()
    out.print(terminal.text(f"Published in {site}"), soft_wrap=True)
    if serve:
        with suppress(KeyboardInterrupt):
            asv.serve(site, port, lambda address: out.print(f"Serving on {address} until Ctrl-C"))
    return 0 if all_ran else 2


@app.command(sort_key=6)
def report(*files: Path, out: Path | None = None, asv_site: str | None = None, csv: Path | None = None) -> int:
    """Build one HTML file from saved run, verify, profile and gate results.

    Parameters
    ----------
    files
        Results files.
    out
        The file to write, or a folder for report.html. By default the first results file, with .html.
    asv_site
        The address or path of your asv site. By default .asv/html, if it is there.
    csv
        Also write the table of cases to this file.
    """
    from .present import tables, terminal
    from .reporting.page import write_report

    if not files:
        raise ValueError("report needs one or more results files, such as chainmark-results/*.json")
    # A shell's *.json takes in the profiles for speedscope too.
    saved = [results.load(each) for each in files if len(files) == 1 or not each.name.endswith(".speedscope.json")]
    page = (
        files[0].with_suffix(".html")
        if out is None
        else out
        if out.suffix and not out.is_dir()
        else out / "report.html"
    )
    if {page.resolve(), csv and csv.resolve()} & {each.resolve() for each in files}:
        raise ValueError("that would overwrite a results file; choose another name")
    written = [write_report(saved, page, asv_site)]
    if csv:
        results.check_writable(csv).write_text(tables.as_csv(tables.case_table(saved)), encoding="utf-8-sig")
        written.append(csv)
    terminal.console().print(terminal.text(f"Saved in {_NEXT_PATH.join(map(str, written))}"), soft_wrap=True)
    return 0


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
