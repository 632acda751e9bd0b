import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from chainmark import results
from chainmark.cases.options import RunOptions, Source
from chainmark.cases.table import IMPLEMENTATIONS, TARGETS
from chainmark_samplers import backends, targets

ROOT = Path(__file__).parents[3]


def test_the_case_table_covers_what_is_built_in(chainmark):
    assert (tuple(TARGETS), IMPLEMENTATIONS) == (targets.NAMES, backends.LADDER)
    listing = chainmark("list")
    assert all(name in listing.text for name in (*TARGETS, *IMPLEMENTATIONS, "hmc"))


@pytest.mark.slow
def test_run_times_verifies_and_ranks(chainmark):
    outcome = chainmark("run gaussian-mean --implementation scipy --implementation simd --budget 0.1")
    scipy, simd = outcome.results["cases"]
    assert (outcome.status, outcome.verdicts, outcome.results["format"]) == (0, ["pass", "pass"], 1)
    assert (scipy["rank"], simd["rank"]) == (None, 1)
    assert scipy["ess_per_second"] is None
    assert "too few to estimate ESS" in outcome.text
    assert simd["mean"][0] == pytest.approx(0.108969, abs=5 * 0.218 / simd["ess_bulk"] ** 0.5)
    assert simd["speed_up"] == pytest.approx(scipy["ns_per_step"] / simd["ns_per_step"])
    assert simd["ess_per_evaluation"] == pytest.approx(0.22, abs=0.04)
    assert len(simd["timings"]) >= 8
    assert {"numba", "numpy", "scipy"} <= outcome.results["versions"].keys()


@pytest.mark.slow
def test_a_fast_wrong_sampler_gets_no_rank(chainmark, write):
    write("fast.py", "def guess(log_density, start, draws, rng): return rng.normal(0.11, 0.25, (draws, 1))")
    shutil.copy(ROOT / "examples/sampler.py", ".")
    outcome = chainmark(
        "run gaussian-mean --implementation fast.py:guess --implementation sampler.py:random_walk --draws 5000"
    )
    assert (outcome.status, outcome.verdicts) == (1, ["wrong", "pass"])
    assert [case["rank"] for case in outcome.results["cases"]] == [None, 1]
    assert outcome.results["cases"][1]["evaluations"] == 4 * 5501


@pytest.mark.slow
def test_chains_that_miss_a_mode_get_no_pass_and_no_rank(chainmark, write):
    write("two.py", "import numpy as np\ndef f(x): return np.logaddexp(3 - (x[0] + 10) ** 2, -((x[0] - 10) ** 2))")
    outcome = chainmark("run two.py:f --init 10 --implementation simd")
    (case,) = outcome.results["cases"]
    assert (case["verdict"], case["rank"], case["converged"]) == ("unverified", None, False)
    assert "chains from init never took x[0] between -inf and" in outcome.text


@pytest.mark.slow
def test_no_truth_is_unverified_and_compares_implementations(chainmark):
    shutil.copy(ROOT / "examples/model.py", ".")
    outcome = chainmark("verify model.py:target --scale 0.1 --implementation njit --implementation auto")
    assert (outcome.status, outcome.verdicts) == (3, ["unverified"] * 2)
    assert "Its means agree with njit" in outcome.text


@pytest.mark.slow
def test_a_bare_density_in_a_package_with_a_neighbouring_helper(chainmark, write):
    write("src/models/__init__.py", "")
    write("src/models/helpers.py", "import numpy as np\ndef decay(x): return np.exp(x)")
    write("src/models/one.py", "from .helpers import decay\nprint('loaded')\ndef pdf(x): return -x[0] * decay(x[0])")
    options = "--init -1 --bounds :0 --implementation simd"
    assert chainmark(f"verify models.one:pdf src/models/one.py:pdf --density {options}").verdicts == ["pass", "pass"]
    refused = chainmark(f"verify models.one:pdf {options}")
    assert refused.status == 2
    assert "--density" in refused.text


@pytest.mark.slow
def test_a_crash_or_hang_costs_one_case(chainmark, write):
    write(
        "bad.py",
        """
        import os, time
        def crashes(*_): os._exit(7)
        def hangs(*_): time.sleep(1000)
        def raises(*_): return {}["[red]\\x1b[2Jkey"]
        def wrong_shape(log_density, start, draws, rng): return [start] * (draws + 1)
        """,
    )
    own = " ".join(f"--implementation bad.py:{name}" for name in ("crashes", "hangs", "raises", "wrong_shape"))
    outcome = chainmark(f"verify gamma {own} --implementation simd --timeout 12")
    assert (outcome.status, outcome.verdicts) == (2, ["broken"] * 4 + ["pass"])
    evidence = [case["evidence"] for case in outcome.results["cases"]]
    for text, expected in zip(evidence, ("status 7", "no progress in 12 s", "bad.py:4", "without the start")):
        assert expected in text
    assert "[red]" in outcome.text
    assert "\x1b" not in outcome.text


@pytest.mark.slow
def test_a_row_that_cannot_compile_names_the_line(chainmark, write):
    write("odd.py", "from fractions import Fraction\ndef f(x):\n    return -float(Fraction(1, 2)) * x[0] ** 2")
    outcome = chainmark("run odd.py:f --init 0 --implementation njit")
    assert (outcome.status, outcome.verdicts) == (2, ["unsupported"])
    assert "odd.py:3" in outcome.results["cases"][0]["evidence"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run gausian", "Did you mean gaussian?"),
        ("run --sampler gibbs", "unknown sampler 'gibbs'"),
        ("run --draws 0", "--draws must be at least 1"),
        ("run --draws many", "many"),
        ("run gamma --init 1", "--init is for your own function"),
        ("run m.py:f --init a,b", "--init must be numbers"),
        ("run m.py:f --init 1 --bounds 0", "--bounds must be low:high"),
        ("run gamma --out m.py", "cannot write results"),
        ("verify absent.py:f", "there is no file"),
        ("verify m.py:g", "has no 'g'; it has f"),
        ("verify m.py:f", "--init 0,0"),
        ("verify m.py:f --init 0", "IndexError"),
    ],
)
@pytest.mark.slow
def test_bad_input_exits_with_2_and_says_why(chainmark, write, line, message):
    write("m.py", "def f(x): return -x[1] ** 2")
    outcome = chainmark(f"{line} --implementation numpy")
    assert outcome.status == 2
    assert message in outcome.text
    assert "Traceback" not in outcome.text


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.slow
def test_ctrl_c_keeps_the_cases_that_finished(tmp_path, write):
    write(
        "s.py",
        """
        import pathlib, time
        def still(log_density, start, draws, rng): return [start] * draws
        def slow(*_): pathlib.Path("started").touch(); time.sleep(1000)
        """,
    )
    line = "verify gamma --implementation s.py:still --implementation s.py:slow --json saved.json"
    with subprocess.Popen(
        [sys.executable, "-m", "chainmark", *line.split()],
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (tmp_path / "started").exists() and process.poll() is None:
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
    saved = results.load(tmp_path / "saved.json")
    assert (process.returncode, saved["complete"], [case["verdict"] for case in saved["cases"]]) == (
        130,
        False,
        ["stuck"],
    )


@pytest.mark.slow
def test_the_readme_and_the_examples_run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for page in ("README.md", "docs/python.md"):
        exec(re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1], {"__name__": "__main__"})
    assert "The fastest verified implementation is simd" in (tmp_path / "report.html").read_text()
    runpy.run_path(str(ROOT / "examples/model.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert printed.count("r_hat") == 2
    assert float(re.search(r"slope +(\S+)", printed)[1]) == pytest.approx(2, abs=0.25)


def test_a_command_takes_each_declared_option_and_no_other(chainmark):
    shown = chainmark("run --help").text
    assert all(option.flag(name) in shown for name, option in RunOptions.declared(Source.COMMAND_LINE).items())
    assert ("--no-profile" in shown, "--truth" in shown, "--seconds" in shown) == (True, False, False)
