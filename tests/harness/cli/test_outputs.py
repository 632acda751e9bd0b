"""A file or terminal that fails costs nothing else, and leaves nothing half written."""

import io
import json
import os
import resource
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import chainmark as api
from chainmark import results
from chainmark.cli import main
from chainmark.results.files import save, typed
from chainmark.run import command as run_command
from chainmark.run import draws_files
from chainmark_samplers import Metropolis, sample, targets

SAVED = Path(__file__).parents[1] / "saved"
RUN = SAVED / "run-format-1.json"


@contextmanager
def room_for(size):
    """As on a disk that fills: a write fails part of the way through."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def status_of(line):
    with pytest.raises(SystemExit) as stop:
        main(line.split())
    return stop.value.code


def test_a_full_disk_leaves_the_last_file_and_a_later_save_puts_it_right(tmp_path):
    saved, path = typed(results.load(RUN)), tmp_path / "results.json"
    path.write_text("before")
    with room_for(100):
        save(saved, [path])
        with pytest.raises(ValueError, match=r"cannot write .*results\.json: File too large"):
            api.Results(saved.to_json()).save(path)
    assert ([*tmp_path.iterdir()], path.read_text(), [*saved.unwritten]) == ([path], "before", [str(path)])
    save(saved, [path])
    assert (saved.unwritten, results.load(path)) == ({}, saved.to_json())


def test_draws_that_do_not_fit_leave_no_file_of_an_earlier_case(tmp_path, capsys):
    result = sample(targets.get("gamma"), Metropolis(1.0), implementation="numpy", draws=200, tune=0, rng=0)
    draws_files.stage(result, tmp_path / "draws.nc")
    with room_for((tmp_path / "draws.nc").stat().st_size // 2):
        draws_files.stage(result, tmp_path / "draws.nc")
    assert ([*tmp_path.iterdir()], "File too large" in capsys.readouterr().err) == ([], True)


@pytest.mark.parametrize(
    ("line", "lost", "shown", "written"),
    [
        ("run --no-profile --save-draws gone/d.nc --report r.html", ["gone/run-", "d.nc"], "ESS/s", ["r.html"]),
        ("profile --seconds 0.1 --speedscope s.json", ["gone/profile-", ".lprof"], "density", ["s.json"]),
    ],
)
@pytest.mark.slow
def test_a_folder_that_goes_costs_only_its_own_files(chainmark, write, line, lost, shown, written):
    write("m.py", "import shutil\nshutil.rmtree('gone', ignore_errors=True)\ndef f(x): return -x[0] ** 2")
    outcome = chainmark(f"{line} m.py:f --init 0 --implementation numpy --scale 1.5 --draws 500 --out gone")
    table, _, failures = outcome.text.partition("Saved in")
    assert (outcome.status, shown in table, "Traceback" in outcome.text) == (2, True, False)
    assert all(any(name in each for each in failures.split("cannot write")[1:]) for name in lost)
    assert all(Path(name).stat().st_size for name in written)
    (case,) = outcome.results["cases"]
    assert case["verdict"] == ("pass" if line.startswith("run") else "unverified")
    assert (case.get("draws_file"), case.get("lprof"), [*Path().rglob(".chainmark*")]) == (None, None, [])


@pytest.fixture
def canned(monkeypatch, tmp_path):
    """`run` and `gate` measure nothing, and give saved results."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run_command, "run_cases", lambda *_, **__: typed(results.load(RUN)))
    monkeypatch.setattr("chainmark.gate.command.run_gate", lambda *_: typed(results.load(SAVED / "gate-format-1.json")))


@pytest.mark.parametrize("encoding", ["ascii", "latin-1"])
def test_a_narrow_encoding_keeps_the_table(canned, monkeypatch, encoding):
    monkeypatch.setattr("sys.stdout", terminal := io.TextIOWrapper(io.BytesIO(), encoding))
    print(api.Results(results.load(SAVED / "gate-format-1.json")), flush=True)
    status_of("gate HEAD --markdown \N{GREEK SMALL LETTER MU}.md")
    case = json.loads((SAVED / "gate-format-1.json").read_text())["cases"][0]
    text = terminal.buffer.getvalue().decode(encoding)
    assert text.count("({:.3f}-{:.3f})".format(*case["ratio_interval"])) == 2
    assert "\\u03bc.md" in text


def test_a_closed_pipe_does_not_stop_the_files(canned, monkeypatch, capsys):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", pipe)
        assert status_of("gate HEAD --markdown summary.md") == 2
    assert "cannot write to standard output: Broken pipe" in capsys.readouterr().err
    assert "time per step" in Path("summary.md").read_text()


def test_a_summary_that_does_not_fit_is_still_printed(canned, capsys):
    with room_for(10):
        assert status_of("gate HEAD --markdown summary.md") == 2
    out, err = capsys.readouterr()
    assert ("time per step" in out, "cannot write summary.md" in err, [*Path().iterdir()]) == (True, True, [])


@pytest.mark.slow
def test_a_report_that_does_not_fit_leaves_the_table(tmp_path):
    shutil.copy(SAVED / "verify-format-1.json", tmp_path / "v.json")
    command = [sys.executable, "-B", "-m", "chainmark", "report", "v.json", "--csv", "t.csv"]
    with room_for(2000):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "cannot write v.html: File too large" in done.stderr) == (2, True)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["t.csv", "v.json"]
