"""The `chainmark` command. Each subcommand parses, runs and presents, and imports only what it needs."""

# Cyclopts reads these annotations and docstrings at run time.
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, CycloptsError, Parameter

from .. import __version__, results
from ..cases import table as cases
from ..cases.options import CaseOptions, parse_sweeps
from ..results.atomic_files import write_text
from ..views import print_results, terminal
from .outputs import Outputs, complain

_INTERRUPTED = 130
_RESULTS_FOLDER = Path("chainmark-results")

app = App(
    name="chainmark",
    help="How fast is an MCMC sampler, is it right, where does its time go, and did this commit make it worse?",
    version=__version__,
    result_action="return_value",
)
Flag = Annotated[bool, Parameter(negative=())]


def _shown(saved: results.Record) -> Outputs:
    outputs = Outputs()
    outputs.show(lambda out: print_results(out, saved))
    return outputs


def _finish(saved: results.Record, paths: Sequence[Path], outputs: Outputs) -> int:
    others = [Path(case[key]) for case in saved["cases"] for key in ("draws_file", "lprof") if case.get(key)]
    outputs.add([*paths, *others] if saved["cases"] else [], results.unwritten(saved))
    status = outputs.close(results.exit_status(saved["command"], saved["cases"]), gap="\n")
    if not saved["complete"]:
        complain("Interrupted.")
        return _INTERRUPTED
    return status


def _run_or_verify(chosen: Sequence[cases.Case], options: CaseOptions, paths: list[Path], plan: Any) -> results.Record:
    from ..run.command import run_cases

    with terminal.status() as show:
        return run_cases(
            chosen,
            paths,
            plan,
            patience=options.timeout,
            announce=lambda done, case: show(f"{done + 1}/{len(chosen)}  {case.label}"),
        )


@app.command(name="list", sort_key=0)
def list_everything() -> int:
    """Show the built-in targets, samplers and implementations."""
    from ..views.listing import print_listing

    outputs = Outputs()
    outputs.show(print_listing)
    return outputs.close()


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
    from ..run.command import RunPlan
    from ..run.draws_files import run_and_deliver

    options = options or CaseOptions()
    chosen = options.selection(targets).cases()
    plan = RunPlan.asked(budget, options.draws, parse_sweeps(sweep), save_draws, profile=profile)
    paths = results.destinations("run", options.out or _RESULTS_FOLDER, options.json)
    report = results.check_writable(report or paths[0].with_suffix(".html"))
    saved = run_and_deliver(plan, lambda staged: _run_or_verify(chosen, options, paths, staged))
    if save_draws and saved["cases"]:
        results.save(saved, paths)  # With where the draws are now.
    outputs = _shown(saved)
    if saved["cases"]:
        from ..views.page import write_report

        outputs.write(report, lambda path: write_report([results.plain(saved)], path))
    return _finish(saved, paths, outputs)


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
    saved = _run_or_verify(chosen, options, paths, None)
    return _finish(saved, paths, _shown(saved))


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
    from ..profile import command

    options = options or CaseOptions()
    chosen = replace(options.selection((target,)), implementations=options.implementation or ["auto"]).cases()
    paths = results.destinations("profile", options.out or _RESULTS_FOLDER, options.json)
    speedscope = results.check_writable(speedscope or paths[0].with_suffix(".speedscope.json"))
    with terminal.status() as show:
        saved = command.profile_cases(chosen, paths, seconds, options.timeout, lambda case: show(case.label))
    outputs = _shown(saved)
    if any(case["mode"] for case in saved["cases"]):
        outputs.write(speedscope, lambda path: write_text(path, command.speedscope(saved)))
    return _finish(saved, paths, outputs)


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
    from ..gate.command import run_gate
    from ..views import gates

    options = options or CaseOptions()
    paths = results.destinations("gate", options.out, options.json)
    markdown = markdown and results.check_writable(markdown)
    with terminal.status() as show:
        saved = run_gate(
            base, head, targets, options, threshold, paths, lambda _, case, pair: show(f"{case.label}, pair {pair}")
        )
    outputs = _shown(saved)
    if saved["cases"] and markdown:
        outputs.write(markdown, lambda path: write_text(path, gates.markdown(saved)))
    return _finish(saved, paths, outputs)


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
    from ..history import asv_site as asv

    site, all_ran = asv.measure_history(commits, bench, machine, quick=quick)
    outputs = Outputs()
    outputs.say(f"Published in {site}")
    if serve:
        with suppress(KeyboardInterrupt):
            asv.serve(site, port, lambda address: outputs.say(f"Serving on {address} until Ctrl-C"))
    return outputs.close(0 if all_ran else 2)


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
    from ..views import dataframes as tables
    from ..views.page import write_report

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
    outputs = Outputs()
    outputs.write(page, lambda path: write_report(saved, path, asv_site))
    if csv:
        table = tables.as_csv(tables.case_table(saved))
        outputs.write(csv, lambda path: write_text(results.check_writable(path), table, "utf-8-sig"))
    return outputs.close()


def main(arguments: Sequence[str] | None = None) -> None:
    terminal.spell_out_what_cannot_be_encoded()
    try:
        status = app(arguments, exit_on_error=False)
    except CycloptsError:  # It has been printed.
        status = 2
    except (ValueError, OSError) as error:
        complain(f"chainmark: {error}")
        status = 2
    except KeyboardInterrupt:
        status = _INTERRUPTED
    sys.exit(status)
