"""A user's model, data and sampler, through the command, the Python functions and entry points."""

import linecache
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from arviz_stats.base import array_stats
from scipy import stats

import chainmark as harness
from chainmark import results
from chainmark_samplers import Target, sample, targets

ROOT = Path(__file__).parents[3]


@pytest.mark.slow
def test_the_readmes_command_from_a_csv_to_a_report(chainmark, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    line = re.search(r"^chainmark (run .*--data \S+)", (ROOT / "README.md").read_text(), re.MULTILINE)[1]
    outcome = chainmark(
        f"{line} --implementation scipy --implementation simd --save-draws draws.nc --sweep rows=10,10000 --budget 0.5"
    )
    assert outcome.status == 0
    scipy, simd = outcome.results["cases"]
    t, y = np.loadtxt(ROOT / "examples/data.csv", delimiter=",", skiprows=1).T
    np.testing.assert_allclose(simd["mean"][:2], np.polyfit(t, y, 1)[::-1], atol=0.005)
    few, many = simd["sweeps"]["rows"]
    assert (few["value"], many["value"]) == (10, 10_000)
    assert "Time per step, by rows implementation 10 10,000" in outcome.text

    with xr.open_datatree(tmp_path / "draws.nc") as saved:
        draws = np.stack([saved["posterior"][name] for name in ("intercept", "slope", "sigma")], axis=-1)
    np.testing.assert_allclose(draws.mean(axis=(0, 1)), simd["mean"])
    assert array_stats.rhat(draws[:, :2000, 0], chain_axis=0, draw_axis=1) < 1.02
    assert (scipy.get("draws_file"), "pictures" in scipy) == (None, False)

    (page,) = (tmp_path / "chainmark-results").glob("*.html")
    assert page.name in outcome.text
    assert re.search(r"converged is simd.*pays off from.*hottest line is model.py:\d+", page.read_text(), re.DOTALL)


@pytest.mark.slow
def test_a_bad_cell_is_named_by_the_command(chainmark, write):
    write("model.py", "def f(x, data):\n    return -((data['y'] - x[0]) ** 2).sum()\n")
    write("data.csv", "y\n1\nabc\n")
    for options, message in (("--data data.csv", "row 3, column 'y': 'abc'"), ("", "--data FILE")):
        outcome = chainmark(f"verify model.py:f --init 0 {options}")
        assert (outcome.status, message in outcome.text) == (2, True)


@pytest.mark.slow
def test_what_cannot_compile_is_named_and_auto_runs_it_with_an_interpreters_chains(chainmark, write):
    write("model.py", "from scipy import stats\ndef f(x):\n    return stats.weibull_min.logpdf(x[0], 2)\n")
    outcome = chainmark("run model.py:f --init 1 --implementation simd --implementation auto --budget 0.1 --no-profile")
    simd, auto = outcome.results["cases"]
    assert re.search(r"model.py:3 .*weibull_min has no compiled form", simd["evidence"])
    assert (simd["verdict"], auto["ran_as"], auto["chains"]) == ("unsupported", "numpy", 4)


CELL = """
import math
from functools import partial
import numpy as np
from scipy.stats import norm

def make(prior_sd):
    def log_density(x, data, shift):
        if abs(x[0]) > 100:
            return -np.inf
        slow = norm(x[0] + shift, 1).logpdf(data["y"]).sum()
        return slow - 0.5 * (x[0] / prior_sd) ** 2 - math.log(prior_sd)
    return partial(log_density, shift=0.0)

def walk(log_density, start, draws, rng):
    return start + np.cumsum(rng.normal(size=(draws, 1)), axis=0)

def fails(x):
    return x[0] + undefined
"""


@pytest.fixture
def notebook(monkeypatch):
    """Functions with no file behind them, whose lines only `linecache` has."""
    monkeypatch.setitem(linecache.cache, "<cell-1>", (len(CELL), None, CELL.splitlines(keepends=True), "<cell-1>"))
    namespace = {"__name__": "__main__"}
    exec(compile(CELL, "<cell-1>", "exec"), namespace)
    return namespace


@pytest.mark.slow
def test_a_notebooks_functions_are_run_verified_and_profiled(notebook, tmp_path):
    density, options = notebook["make"](1.0), {"init": [0.0], "data": {"y": np.array([1, 2, 6])}}
    ran = harness.run(density, implementation=["njit", notebook["walk"]], profile=False, budget=0.2, **options)
    assert ran.verdicts[0] == "pass"
    assert ran.verdicts[1] == "wrong"
    frame = ran.to_frame()
    assert frame["implementation"].tolist() == ["njit", "sampler:walk"]
    assert frame["ns_per_step_low"][0] <= frame["ns_per_step"][0] <= frame["ns_per_step_high"][0]
    assert ran.saved["cases"][0]["mean"][0] == pytest.approx(9 / 4, abs=0.05)
    assert "The fastest verified implementation is njit" in repr(ran)
    assert "<table>" in ran._repr_html_()
    ran.save(tmp_path / "run.json")
    assert results.load(tmp_path / "run.json") == ran.saved

    profiled = harness.profile(density, implementation="scipy", seconds=0.3, **options)
    assert profiled.to_frame()["source"][0].strip().startswith("slow = norm(")
    assert "slow = norm(" in harness.report(ran, profiled, out=tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_an_error_in_a_notebook_shows_its_line(notebook):
    with pytest.raises(ValueError, match=r"NameError.*<cell-1>:19 \(return x\[0\] \+ undefined\)"):
        harness.verify(notebook["fails"], init=[0.0], implementation="numpy")
    with pytest.raises(ValueError, match="no option 'chain'"):
        harness.verify(Target(lambda x: stats.norm.logpdf(x[0]), [0.0]), chain=3)


@pytest.mark.slow
def test_another_package_registers_a_target_and_a_sampler(chainmark, write, tmp_path, monkeypatch):
    write("site/plugin.py", (ROOT / "examples/sampler.py").read_text().replace("0.5 *", "2.4 *"))
    write("site/wells.py", "from chainmark_samplers import Target\nwell = Target(lambda x: -x[0] ** 4, [0.1])\n")
    write("site/plugin-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: plugin\nVersion: 1\n")
    groups = "[chainmark.targets]\nwell = wells:well\n[chainmark.implementations]\nwalker = plugin:random_walk\n"
    write("site/plugin-1.dist-info/entry_points.txt", groups)
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=":")
    assert "walker From plugin:random_walk" in chainmark("list").text
    assert chainmark("verify well --implementation walker").verdicts == ["pass"]
    assert sample(targets.get("well"), implementation="walker", draws=5).implementation == "random_walk"


@pytest.mark.slow
def test_auto_is_measured_interpreted_if_its_copy_differs_where_the_chains_go(chainmark, write):
    write(
        "model.py",
        """
        import numpy as np, pandas as pd
        s = pd.Series([1.0, 3.0])
        def f(x): return -0.5 * (x[0] - 9) ** 2 - np.maximum(x[0] - 7, 0.0) * s.std() + 0 * x[1] - x[1] ** 2
        """,
    )
    outcome = chainmark("run model.py:f --init 0,0 --implementation auto --implementation njit --draws 50 --no-profile")
    auto, njit = outcome.results["cases"]
    assert (auto["ran_as"], auto["verdict"], njit["verdict"]) == ("numpy", "unverified", "unsupported")
    assert "its simd copy gives" in auto["notes"][0]
