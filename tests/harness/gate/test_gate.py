"""The gate and asv on scratch repositories. Every planted slowdown is gross, and every threshold loose."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from chainmark.cli.commands import app
from chainmark.cli.flags import written
from chainmark.gate import configuration
from chainmark.gate.trees import Tree
from chainmark.results.files import typed
from chainmark.views.markdown import gate_summary
from scratch_repository import ROOT, Repository

MODEL = "def f(x):\n    return -0.5 * x[0] ** 2\n"
SAMPLER = (ROOT / "examples/sampler.py").read_text().replace("0.5 *", "2.4 *")
OWN = "gate HEAD model.py:f --init 0 --implementation sampler.py:random_walk"
INTERPRETED = "--init 0 --implementation numpy --threshold 50%"


@pytest.fixture
def repository(tmp_path, chainmark, monkeypatch):
    made = Repository(tmp_path / "repository", {"model.py": MODEL, "sampler.py": SAMPLER})
    monkeypatch.chdir(made.folder)
    return made


@pytest.mark.slow
def test_unchanged_code_is_the_same_and_the_checkout_is_untouched(repository, chainmark, tmp_path):
    repository.commit({".gitignore": "*.txt\n", "model.py": "open('data.txt')\n" + MODEL})
    repository.write({"data.txt": ""})
    before = {path: path.stat().st_mtime_ns for path in repository.folder.rglob("*")}
    outcome = chainmark(f"gate HEAD {repository.folder}/model.py:f {INTERPRETED} --markdown {tmp_path}/summary.md")
    assert (outcome.status, outcome.verdicts) == (0, ["same"])
    assert "head: the working tree (model.py)" in outcome.text
    assert "| same |" in (tmp_path / "summary.md").read_text()
    assert {path: path.stat().st_mtime_ns for path in repository.folder.rglob("*")} == before


@pytest.mark.slow
def test_an_untracked_helper_in_an_installed_src_layout_counts(repository, chainmark, monkeypatch):
    listed = '[tool.chainmark]\ntargets = ["shop.model:f"]\ninit = [0]\nimplementation = "numpy"\nthreshold = "50%"\n'
    repository.commit({"pyproject.toml": listed, "src/shop/__init__.py": "", "src/shop/model.py": MODEL})
    monkeypatch.setenv("PYTHONPATH", str(repository.folder / "src"), prepend=":")
    repository.write({"src/shop/helper.py": "def waste():\n    return sum(range(10_000))\n"})
    repository.write(
        {"src/shop/model.py": "from .helper import waste\n" + MODEL.replace("return", "return 0 * waste()")}
    )
    outcome = chainmark("gate HEAD")
    assert (outcome.status, outcome.verdicts) == (1, ["slower"])
    assert "src/shop/helper.py" in outcome.results["cases"][0]["sources"]["head"]


@pytest.mark.slow
def test_the_same_cost_for_half_the_effective_draws_is_slower(repository, chainmark):
    repository.edit("sampler.py", "2.4 *", "0.9 *")
    (case,) = chainmark(f"{OWN} --threshold 50%").results["cases"]
    assert (case["verdict"], case["correctness"]) == ("slower", "pass")
    assert case["efficiency_ratio_interval"][0] < 2.1 < case["efficiency_ratio_interval"][1] * 1.2


@pytest.mark.slow
def test_faster_but_biased_is_wrong(repository, chainmark):
    repository.edit("sampler.py", "np.log(rng.random()) < proposed - current", "-0.7 < proposed - current")
    outcome = chainmark(OWN)
    assert (outcome.status, outcome.verdicts) == (1, ["wrong"])


@pytest.mark.slow
def test_with_no_truth_a_changed_distribution_is_still_wrong(repository, chainmark):
    repository.commit({"model.py": "def f(x):\n    return -0.5 * (x[0] ** 2 + x[1] ** 2)\n"})
    repository.edit("sampler.py", "proposed - current", "0.6 * (proposed - current)")
    outcome = chainmark(OWN.replace("--init 0", "--init 0,0"))
    assert outcome.verdicts == ["wrong"]
    assert "interquartile range" in outcome.text


@pytest.mark.slow
def test_a_commit_that_raises_is_broken_on_either_side(repository, chainmark):
    repository.commit({"model.py": MODEL.replace("x[0]", "y[0]")})
    for line, side in (("HEAD~1 --head HEAD", "head"), ("HEAD --head HEAD~1", "base")):
        outcome = chainmark(f"gate {line} model.py:f {INTERPRETED}")
        assert (outcome.status, outcome.verdicts) == (2, ["broken"])
        assert re.search(f"In the {side}: .*NameError.* at model.py:2", outcome.results["cases"][0]["evidence"])


@pytest.mark.slow
def test_new_and_missing_cases(repository, chainmark):
    table = '[tool.chainmark]\ntargets = ["{}"]\ninit = "0"\nimplementations = ["numpy"]\n'
    repository.commit({"pyproject.toml": table.format("model.py:f")})
    repository.write({"pyproject.toml": table.format("model.py:g"), "model.py": MODEL.replace("f(", "g(")})
    renamed = chainmark("gate HEAD")
    assert (renamed.status, renamed.verdicts) == (1, ["missing", "new"])
    assert chainmark(f"gate HEAD model.py:f {INTERPRETED}").verdicts == ["missing"]
    assert chainmark(f"gate HEAD model.py:g {INTERPRETED}").status == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gate nonsense model.py:f", "there is no commit 'nonsense'"),
        ("gate HEAD", "no case to compare"),
        ("gate HEAD model.py:f --threshold lots", "must be a percentage"),
        (f"gate HEAD typo.py:f {INTERPRETED}", "there is no file typo.py"),
        ("gate HEAD gamma --implementation numpy", "None of this case's code comes from this repository"),
    ],
)
@pytest.mark.slow
def test_nothing_to_compare_never_exits_with_0(repository, chainmark, line, message):
    outcome = chainmark(line)
    assert outcome.status == 2
    assert message in outcome.text


def test_a_shallow_clone_is_told_to_fetch(repository, chainmark, tmp_path, monkeypatch):
    repository.commit()
    repository.git("clone", "--quiet", "--depth=1", repository.folder.as_uri(), str(tmp_path / "shallow"))
    monkeypatch.chdir(tmp_path / "shallow")
    outcome = chainmark("gate HEAD~1 model.py:f")
    assert outcome.status == 2
    assert "--unshallow" in outcome.text


def test_a_submodule_is_taken_at_each_sides_commit(repository, tmp_path):
    inner = Repository(repository.folder / "inner", {"version": "old"})
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{inner.git('rev-parse', 'HEAD')},inner")
    commit = repository.commit()
    inner.commit({"version": "new"})
    sides = (
        Tree.make(*each, tmp_path) for each in (("base", repository.folder, commit), ("head", repository.folder, None))
    )
    assert [(tree.folder / "inner/version").read_text() for tree in sides] == ["old", "new"]


def planned(tmp_path, table, here=".", **options):
    (tmp_path / "pyproject.toml").write_bytes(table.encode())
    return configuration.plan(Tree("head", None, tmp_path, tmp_path), tmp_path / here, (), options)


def test_the_table_is_read_from_a_subfolder_and_the_command_line_overrides_it(tmp_path):
    entry = "{target = 'a/m.py:f', init = [1, 2.5], sampler = 'hmc', step-size = 1}"
    table = f"\ufeff[tool.chainmark]\r\nchains = 2\r\ndraws = 5\r\ncases = [{entry}]"
    (case,) = planned(tmp_path, table, "b", draws=7)
    assert (case.target, case.chains, case.draws, case.threads) == ("../a/m.py:f", 2, 7, 1)
    assert (case.options, case.settings, case.implementation) == ({"init": [1, 2.5]}, {"step_size": 1}, "auto")


def test_an_option_overrides_the_table_even_at_its_default_value(tmp_path):
    table = "[tool.chainmark]\ntarget = 'm.py:f'\nimplementation = 's.py:g'\nseed = 7\nadaptive = true\ndensity = true"
    (case,) = planned(tmp_path, table)
    assert (case.seed, case.adaptive, case.options) == (7, True, {"density": True})
    options = app.parse_args("gate HEAD --seed 0 --adaptive=false --density=false")[1].kwargs["flags"]
    (case,) = planned(tmp_path, table, **written(options))
    assert (case.seed, case.adaptive, case.options) == (0, False, {})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("tragets = []", "unknown key 'tragets'"),
        ("draws = 'many'", "wrong type"),
        ("cases = ['a']", "list of tables"),
        ("x = [", "cannot read"),
    ],
)
def test_a_faulty_table_is_explained(tmp_path, table, message):
    with pytest.raises(ValueError, match=message):
        planned(tmp_path, f"[tool.chainmark]\n{table}")


def test_thresholds():
    assert [configuration.threshold(each, {}) for each in (None, "10%", "10", "0.1", "0.5%")] == [
        0.02,
        0.1,
        0.1,
        0.1,
        0.005,
    ]


def test_users_text_stays_text_in_markdown():
    from markdown_it import MarkdownIt

    from chainmark import results

    saved = results.load(Path(__file__).parents[1] / "saved" / "gate-format-1.json")
    saved["cases"][0] |= {"target": "a|b\\|`<img src=x>`", "verdict": "broken", "evidence": "``\n# [x](y) <b>"}
    page = MarkdownIt().enable("table").render(gate_summary(typed(saved)))
    assert not re.search("<(img|b>|a |h1)", page)
    assert page.count("<td") == 6 * len(saved["cases"])


SLOW_NORMAL = """def norm(x: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    for _ in range(3):
        x = x + 1e-300 * np.log1p(np.exp(x - loc))
"""


@pytest.mark.slow
def test_a_slowdown_in_a_compiled_callee_in_another_file_is_caught_by_the_gate_and_by_asv(
    tmp_path, chainmark, monkeypatch
):
    project = Repository.of_this_project(tmp_path / "project")
    project.edit(
        "implementations/chainmark_samplers/compiler/distributions/formulas.py",
        SLOW_NORMAL.splitlines(True)[0],
        SLOW_NORMAL,
    )
    project.commit()
    monkeypatch.chdir(project.folder)
    outcome = chainmark("gate HEAD~1 gaussian-mean --implementation simd")
    assert (outcome.status, outcome.verdicts) == (1, ["slower"])
    assert outcome.results["cases"][0]["identical_draws"]

    # asv keeps its description of the machine in the home folder.
    monkeypatch.setenv("HOME", str(tmp_path))
    only = r"SteadyState.*gaussian-mean.*simd"
    assert chainmark(f"history HEAD~1 --quick --bench {only}").status == 0
    page = (project.folder / ".asv/html/index.html").read_text()
    assert all((project.folder / ".asv/html" / link).is_file() for link in re.findall(r'(?:src|href)="(.*?)"', page))
    asv = subprocess.run(
        [sys.executable, "-m", "asv", "continuous", "-b", only, "HEAD~1", "HEAD"], capture_output=True, text=True
    )
    assert asv.returncode == 1, asv.stdout
    assert "PERFORMANCE DECREASED" in asv.stdout


def test_asv_skips_a_commit_that_lacks_a_feature(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from asv_suite.ladder import SteadyState

    monkeypatch.setattr("chainmark_samplers.targets.NAMES", ("gamma",))
    monkeypatch.delattr("chainmark_samplers.LogNormalProposal")
    for ladder in ("cauchy/metropolis", "gamma/metropolis-hastings"):
        with pytest.raises(NotImplementedError):
            SteadyState().setup(ladder, "numpy")


def test_asv_pins_what_the_constraints_pin():
    pinned = dict(re.findall(r"^([\w-]+)==([\d.]+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE))
    matrix = json.loads((ROOT / "asv.conf.json").read_text())["matrix"]["req"]
    assert {name: [pinned.get(name, "")] for name in matrix} == matrix


@pytest.mark.slow
def test_plain_pytest_times_nothing_and_the_flag_runs_only_benchmarks():
    def collected(*options):
        listing = subprocess.check_output(
            [sys.executable, "-m", "pytest", "--collect-only", "-q", *options], cwd=ROOT, text=True
        )
        return {line.split("/")[0] for line in listing.splitlines() if "::" in line}

    assert (collected(), collected("--benchmark")) == ({"tests"}, {"benchmarks"})
