"""Files that earlier versions saved, from all four commands. Each is named for its release or commit."""

import json
from pathlib import Path

import pytest

from chainmark.results import load
from chainmark.results.files import typed
from chainmark.results.verdict import Verdict

SAVED = Path(__file__).parents[1] / "saved"
every_file = pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)


def leaves(value, at=()):
    if isinstance(value, dict | list) and value:
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(each, (*at, key))
    else:
        yield at, json.dumps(value)


def undeclared(value):
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from undeclared(each)
    elif "_unknown" in getattr(value, "__dict__", ()):
        yield from value._unknown
        yield from undeclared(vars(value))


@every_file
def test_every_value_has_a_field_and_survives_the_round_trip(path):
    saved = load(path)
    assert saved == json.loads(path.read_text())
    results = typed(saved)
    assert not list(undeclared(results))
    again = results.to_json()
    assert not set(leaves(saved)) - set(leaves(again))
    assert typed(again).to_json() == again


def test_keys_from_a_later_version_are_kept():
    saved = load(SAVED / "gate-0.2.0.json") | {"later": [1]}
    saved["cases"][0]["timings"][0]["later"] = {"a": None}
    assert typed(saved).to_json() == saved


def test_what_an_old_file_had_only_in_words_and_paths_becomes_fields():
    run = typed(load(SAVED / "run-0.2.0.json"))
    assert [case.label for case in run.cases if case.interpreted_only] == ["model.py:odd / metropolis / simd"]
    lines = [line for case in typed(load(SAVED / "profile-0.2.0.json")).cases for line in case.lines]
    assert {Path(line.file).name for line in lines if not line.is_kernel} == {"model.py", "own.py"}
    assert "metropolis.py" in {Path(line.file).name for line in lines if line.is_kernel}

    saved = load(SAVED / "run-format-1.json")
    saved["cases"][0] |= {"agreement": "It disagrees with simd: the mean of x is 1.", "converged": False}
    saved["cases"][0] |= {"warnings": ["The run has not converged: 1 of 4 chains never moved."]}
    first, second = typed(saved).cases
    assert ([each.with_ for each in first.disagreements], first.unranked) == (["simd"], "not converged")
    assert (second.verdict is Verdict.PASS, second.has_truth, second.unranked) == (True, True, None)


@pytest.mark.parametrize("damage", [{"verdict": "fine"}, {"draws": "many"}, {"timings": [{}]}, {"notes": None}])
def test_a_value_of_the_wrong_kind_is_refused(damage):
    saved = load(SAVED / "run-format-1.json")
    saved["cases"][0] |= damage
    with pytest.raises(ValueError, match="the results are damaged"):
        typed(saved)


def test_a_newer_format_is_refused(write):
    with pytest.raises(ValueError, match="needs a newer chainmark"):
        load(write("r.json", json.dumps({"format": 99, "cases": []})))
