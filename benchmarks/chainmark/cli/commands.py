"""The `chainmark` command. Each subcommand parses, runs and presents, and imports only what it needs."""

# Cyclopts reads these annotations and docstrings at run time.
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, CycloptsError, Parameter

from .. import __version__
from ..cases.options import Options, ProfileOptions, RunOptions
from ..cases.selection import select_cases
from ..cases.table import AUTO, SAMPLERS, textbook_targets
from ..results.atomic_files import write_text
from ..results.file_records import AnyResults, Command, exit_status
from ..results.files import check_writable, destinations, load, typed
from ..views import terminal
from ..workers.case_loop import Progress
from .flags import flags_for, written
from .outputs import Outputs, complain

if TYPE_CHECKING:
    CaseFlags = object
    RunFlags = object
    ProfileFlags = object
else:
    CaseFlags, RunFlags, ProfileFlags = map(flags_for, (Options, RunOptions, ProfileOptions))

_INTERRUPTED = 130
_RESULTS_FOLDER = Path("chainmark-results")

app = App(
    name="chainmark",
    help="How fast is an MCMC sampler, is it right, where does its time go, and did this commit make it worse?",
    version=__version__,
    result_action="return_value",
)
Flag = Annotated[bool, Parameter(negative=())]


def _shown(results: AnyResults) -> Outputs:
    from ..views.printout import print_results

    outputs = Outputs()
    outputs.show(lambda out: print_results(out, results))
    return outputs


def _finish(results: AnyResults, paths: Sequence[Path], outputs: Outputs) -> int:
    outputs.add([*paths, *map(Path, results.other_files())] if results.cases else [], results.unwritten)
    status = outputs.close(exit_status(results.command, [case.verdict for case in results.cases]), gap="\n")
    if not results.complete:
        complain("Interrupted.")
        return _INTERRUPTED
    return status


@app.command(name="list", sort_key=0)
def list_everything() -> int:
    """Show the built-in targets, samplers and implementations."""
    from ..views.listing import listing

    outputs = Outputs()
    outputs.show(lambda out: terminal.print_blocks(out, listing()))
    return outputs.close()


@app.command(sort_key=1)
def run(*targets: str, flags: RunFlags | None = None) -> int:
    """Time, verify and rank implementations, and write a report.

    Parameters
    ----------
    targets
        Built-in names, file.py:name or package.module:name. By default four built-in targets.
    """
    from ..run.command import RunPlan, run_cases

    options = RunOptions.parsed(written(flags))
    cases, plan = select_cases(targets, options), RunPlan.of(options)
    paths = destinations(Command.RUN, options.out or _RESULTS_FOLDER, options.json)
    page = check_writable(options.report or paths[0].with_suffix(".html"))
    with terminal.status() as show:
        results = run_cases(cases, plan, options.timeout, Progress(paths, show))
    outputs = _shown(results)
    if results.cases:
        from ..views.page import write_report

        # As it was saved, so that `chainmark report` gives the same page.
        outputs.write(page, lambda path: write_report([typed(results.to_json())], path))
    return _finish(results, paths, outputs)


@app.command(sort_key=2)
def verify(*targets: str, flags: CaseFlags | None = None, all: Flag = False) -> int:
    """Judge samplers against the truth: pass, wrong, stuck or unverified.

    Parameters
    ----------
    targets
        Built-in names, file.py:name or package.module:name. By default four built-in targets.
    all
        Take the six textbook targets and every sampler, where none is named.
    """
    from ..run.command import run_cases

    options = Options.parsed(written(flags))
    if all:
        targets, options = targets or (*textbook_targets(),), replace(options, sampler=options.sampler or [*SAMPLERS])
    cases = select_cases(targets, options)
    paths = destinations(Command.VERIFY, options.out or _RESULTS_FOLDER, options.json)
    with terminal.status() as show:
        results = run_cases(cases, None, options.timeout, Progress(paths, show))
    return _finish(results, paths, _shown(results))


@app.command(sort_key=3)
def profile(target: str, /, *, flags: ProfileFlags | None = None) -> int:
    """Show where the time goes, line by line, in interpreted or compiled code.

    Parameters
    ----------
    target
        A built-in name, file.py:name or package.module:name.
    """
    from ..profile.command import profile_cases
    from ..views.speedscope import speedscope

    options = ProfileOptions.parsed({"implementation": [AUTO]} | written(flags))
    cases = select_cases([target], options)
    paths = destinations(Command.PROFILE, options.out or _RESULTS_FOLDER, options.json)
    for_speedscope = check_writable(options.speedscope or paths[0].with_suffix(".speedscope.json"))
    with terminal.status() as show:
        results = profile_cases(cases, options, Progress(paths, show))
    outputs = _shown(results)
    if any(case.mode for case in results.cases):
        outputs.write(for_speedscope, lambda path: write_text(path, speedscope(results)))
    return _finish(results, paths, outputs)


@app.command(sort_key=4)
def gate(
    base: str,
    /,
    *targets: str,
    flags: CaseFlags | None = None,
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
    from ..views.markdown import gate_summary

    options = Options.parsed(written(flags))
    paths = destinations(Command.GATE, options.out, options.json)
    markdown = markdown and check_writable(markdown)
    with terminal.status() as show:
        results = run_gate(base, head, targets, written(flags), threshold, Progress(paths, show))
    outputs = _shown(results)
    if results.cases and markdown:
        outputs.write(markdown, lambda path: write_text(path, gate_summary(results)))
    return _finish(results, paths, outputs)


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
    from ..history import asv_site

    site, all_ran = asv_site.measure_history(commits, bench, machine, quick=quick)
    outputs = Outputs()
    outputs.say(f"Published in {site}")
    if serve:
        with suppress(KeyboardInterrupt):
            asv_site.serve(site, port, lambda address: outputs.say(f"Serving on {address} until Ctrl-C"))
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
    from ..views import dataframes
    from ..views.page import write_report

    if not files:
        raise ValueError("report needs one or more results files, such as chainmark-results/*.json")
    # A shell's *.json takes in the profiles for speedscope too.
    saved = [typed(load(each)) for each in files if len(files) == 1 or not each.name.endswith(".speedscope.json")]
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
        table = dataframes.as_csv(dataframes.case_table(saved))
        outputs.write(csv, lambda path: write_text(check_writable(path), table, "utf-8-sig"))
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
