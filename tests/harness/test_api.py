import subprocess
import sys

import pytest

import chainmark

HEAVY = {"chainmark_samplers", "numba", "pandas", "matplotlib"}


def in_a_fresh_process(script):
    subprocess.run([sys.executable, "-c", f"import sys\n{script}"], check=True)


@pytest.mark.parametrize("first", ["import chainmark", "import chainmark.verify.judgement"])
def test_the_functions_outlast_the_folders_of_the_same_names(first):
    in_a_fresh_process(
        f"{first}\nimport chainmark.run.command, chainmark.profile.command, chainmark.verify.judgement\n"
        "from chainmark import api, profile, report, run, verify\n"
        "assert (profile, report, run, verify) == (api.profile, api.report, api.run, api.verify)\n"
        "assert chainmark.run is api.run and callable(chainmark.results.load)"
    )


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("chainmark", HEAVY | {"numpy", "cyclopts", "rich"}),
        ("chainmark.cli", HEAVY | {"numpy"}),
        ("chainmark.gate.import_paths", HEAVY),
        ("chainmark.gate.command", HEAVY),
    ],
)
def test_nothing_is_imported_before_it_is_needed(module, unwanted):
    in_a_fresh_process(f"import {module}\nassert not (found := sys.modules.keys() & {unwanted}), found")


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (chainmark.run, {"budget": -1}, "--budget must be a positive number"),
        (chainmark.run, {"budget": "1"}, "--budget must be a positive number"),
        (chainmark.run, {"sweep": {"chains": 4}}, "each axis a list"),
        (chainmark.run, {"json": "a.json"}, "no option 'json'"),
        (chainmark.verify, {"budget": 1}, "no option 'budget'"),
        (chainmark.verify, {"step_size": 0}, "--step-size must be positive"),
        (chainmark.profile, {"seconds": 500}, "at most 120"),
    ],
)
def test_the_functions_check_options_as_the_command_does(function, options, message):
    with pytest.raises(ValueError, match=message):
        function("gamma", **options)
