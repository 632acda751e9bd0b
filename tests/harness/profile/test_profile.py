import json
import shutil
from pathlib import Path

import pytest
from line_profiler import load_stats

from chainmark.profile import interrupts, numba_internals
from chainmark.profile.source_lines import interpret
from planted_lines import PLANTS, write_models

ROOT = Path(__file__).parents[3]
compiled_only = pytest.mark.skipif(interrupts.why_unavailable() is not None, reason="no compiled profiles here")


def only_case(outcome):
    assert outcome.status == 0, outcome.text
    (case,) = outcome.results["cases"]
    assert sum(line["share"] for line in case["lines"]) <= 1 + 1e-9
    return case


def causes(case):
    return " ".join(each["cause"] for each in case["causes"])


def test_numba_still_has_the_private_names_that_the_profiler_uses():
    assert not numba_internals.missing_names(), "Numba has changed: update chainmark/profile/numba_internals.py"


@pytest.mark.slow
def test_scipy_is_slow_because_it_builds_distributions(chainmark):
    outcome = chainmark("profile gaussian-mean --implementation scipy --seconds 1")
    case = only_case(outcome)
    assert case["mode"] == "interpreted"
    assert "stats.norm(" in case["lines"][0]["source"]
    assert case["causes"][0]["share"] > 0.5
    assert "goes to building scipy.stats objects" in outcome.text
    kernel = {line["function"] for line in case["lines"] if line["is_kernel"]}
    assert (case["lines"][0]["is_kernel"], bool(kernel)) == (False, True)
    assert any("textbook.py" in file for file, _, _ in load_stats(case["lprof"]).timings)


@pytest.mark.slow
def test_an_interpreted_line_is_charged_its_own_time_only(chainmark, tmp_path):
    write_models(tmp_path)
    case = only_case(chainmark("profile planted.py:helper --implementation numpy --seconds 1"))
    assert case["lines"][0]["source"].endswith("# planted")
    (caller,) = (line for line in case["lines"] if "= waste(" in line["source"])
    assert caller["seconds"] > case["lines"][0]["seconds"]
    assert caller["share"] < case["lines"][0]["share"] / 2
    assert not case["causes"]


@pytest.mark.slow
def test_a_plain_python_sampler_is_profiled_with_no_decorator(chainmark):
    shutil.copy(ROOT / "examples/sampler.py", ".")
    case = only_case(chainmark("profile gamma --implementation sampler.py:random_walk --seconds 0.5"))
    assert (case["mode"], Path(case["lines"][0]["file"]).name) == ("interpreted", "sampler.py")


@compiled_only
@pytest.mark.parametrize(("target", "implementation", "threads"), PLANTS)
@pytest.mark.slow
def test_a_planted_line_in_compiled_code_comes_first(chainmark, tmp_path, target, implementation, threads):
    write_models(tmp_path)
    options = f"--implementation {implementation} --threads {threads} --seconds 1.5"
    case = only_case(chainmark(f"profile planted.py:{target} {options}"))
    assert (case["mode"], case["notes"]) == ("compiled", [])
    assert case["lines"][0]["source"].endswith("# planted")
    assert case["lines"][0]["error"] > 0
    assert case["split"]["density"]["share"] > 0.8
    assert ("scalar calls" in causes(case)) == (implementation != "simd")
    assert target != "libm" or next(iter(case["lines"][0]["callees"])) == "tan (libm)"


@compiled_only
@pytest.mark.slow
def test_causes_are_named_only_where_they_show_and_profiles_stand_side_by_side(chainmark, write):
    write(
        "m.py",
        """
        def f(x):
            if x[0] > 50:
                return -1e9 * x[0]
            a = x * 2
            b = a.copy().copy().copy()
            return -b.sum() ** 2
        """,
    )
    both = "--implementation njit --implementation simd"
    outcome = chainmark(f"profile m.py:f --init 0 --sampler hmc {both} --seconds 1 --speedscope out.json")
    njit, simd = outcome.results["cases"]
    assert "temporary arrays" in causes(njit)
    assert "finite-difference" in causes(njit)
    assert ("lane by lane" in causes(njit), "lane by lane" in causes(simd)) == (False, True)
    assert njit["split"]["gradient"]["share"] > 0.6
    assert "Side by side" in outcome.text
    exported = json.loads(Path("out.json").read_text())
    for case, profile in zip((njit, simd), exported["profiles"], strict=True):
        assert sum(profile["weights"]) == profile["endValue"] == case["samples"]
        assert max(map(max, profile["samples"])) < len(exported["shared"]["frames"])


LATE_SAMPLER = """
import functools, time
import numpy as np

def logged(function):
    return functools.wraps(function)(lambda *each: function(*each))

@logged
def walk(log_density, start, draws, rng):
    def late():
        return sum(range(WASTE))
    time.sleep(SET_UP)
    chain, x, current = np.empty((draws, 1)), start, log_density(start)
    for draw in range(draws):
        if draw > 1000:
            late()  # late
        proposal = x + 0.1 * rng.standard_normal()
        if np.log(rng.random()) < (proposed := log_density(proposal)) - current + 0 * sum(range(WASTE // 2)):
            x, current = proposal, proposed
        chain[draw] = x
    return chain
"""


@compiled_only
@pytest.mark.slow
def test_a_plain_sampler_is_profiled_over_whole_runs_with_its_parts_apart(chainmark, write, tmp_path):
    write_models(tmp_path)
    write("late.py", LATE_SAMPLER.replace("WASTE", "3000").replace("SET_UP", "0.05"))
    outcome = chainmark("profile planted.py:helper --implementation late.py:walk --tune 500 --draws 2500 --seconds 1")
    case = only_case(outcome)
    (late,) = (line for line in case["lines"] if line["source"].endswith("# late"))
    assert late["hits"] == 1999 * len(case["timings"])
    assert late["callees"]["late"] > 0.1
    assert case["split"]["random numbers"]["share"] < 0.15
    assert case["split"]["density"]["share"] > 0.05
    assert case["whole_run"]["steps"] == 3000
    assert 0.045 < case["whole_run"]["set_up_seconds"] < case["whole_run"]["seconds"] / 1.5
    assert "Warning" not in outcome.text


@compiled_only
@pytest.mark.slow
def test_a_sampler_that_keeps_the_unwinders_lock_busy_does_not_hang(chainmark, write):
    write(
        "busy.py",
        """
        import ctypes
        import numba
        import numpy as np

        find = ctypes.CDLL("libgcc_s.so.1")._Unwind_Find_FDE
        find.argtypes, find.restype = [ctypes.c_size_t] * 2, ctypes.c_size_t

        def walk(log_density, start, draws, rng):
            @numba.njit
            def hold_the_lock(bases, count):
                for _ in range(count):
                    find(1, bases)
            bases = np.zeros(3)
            hold_the_lock(bases.ctypes.data, 200_000)
            return np.tile(start, (draws, 1))
        """,
    )
    case = only_case(chainmark("profile gamma --implementation busy.py:walk --tune 0 --draws 500 --seconds 0.5"))
    assert "compiling in every run" in causes(case)


@compiled_only
@pytest.mark.slow
def test_slices_and_rows_can_be_assigned_and_a_moment_still_gives_lines(chainmark, write):
    write(
        "m.py",
        """
        import numpy as np
        def f(x):
            a, rows = np.zeros(3), np.zeros((2, 3))
            a[1:] = x
            rows[0] = a
            return -np.sum(rows * rows)
        """,
    )
    case = only_case(chainmark("profile m.py:f --init 0,0 --scale 1 --implementation njit --seconds 1e-6"))
    assert case["samples"] >= 20
    assert any(line["file"].endswith("m.py") for line in case["lines"])


def test_no_samples_give_no_split():
    assert interpret([], None).split == {}


@pytest.mark.slow
def test_where_it_cannot_work_it_says_so_and_gives_the_interpreted_profile(chainmark, write):
    write("site/sitecustomize.py", "import platform\nplatform.system = lambda: 'Plan 9'")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", "site", prepend=":")
        outcome = chainmark("profile gamma --implementation njit --seconds 0.3")
    assert only_case(outcome)["mode"] == "interpreted"
    assert "cannot be profiled here: it needs Linux" in outcome.text


@pytest.mark.slow
def test_a_crash_does_not_take_down_the_caller(chainmark, write):
    write("crash.py", "import os\ndef f(*_): os.abort()")
    outcome = chainmark("profile gamma --implementation crash.py:f")
    assert (outcome.status, outcome.verdicts) == (2, ["broken"])


def test_a_line_that_only_calls_is_not_charged_for_the_tracing_of_its_callee(chainmark, write):
    write(
        "outer.py",
        """
        import numpy as np

        def inner(start, draws, rng):
            for _ in range(20 * draws):
                pass
            return start + rng.normal(size=(draws, len(start)))

        def outer(log_density, start, draws, rng):
            return inner(start, draws, rng)
        """,
    )
    case = only_case(chainmark("profile gaussian-mean --implementation outer.py:outer --seconds 1"))
    assert sum(line["share"] for line in case["lines"] if "return inner" in line["source"]) < 0.25
