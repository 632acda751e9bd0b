"""Every view of a saved file carries the same sentences and cells."""

import html
import re
from io import StringIO
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import chainmark
from chainmark.results import load
from chainmark.results.files import typed
from chainmark.views import markdown, terminal
from chainmark.views.printout import print_results

SAVED = Path(__file__).parents[1] / "saved"
#: Something of each file that every view of it must say.
SAID = {
    "run-format-1": ["The fastest verified implementation is simd", "pays off from 40.7k draws"],
    "verify-format-1": ["Verified: simd.", "2,048 chains from exact draws stayed exact."],
    "gate-format-1": ["an effective draw takes 2.13× the steps"],
    "run-0.2.0": [
        "own.py:guess is wrong",
        "runs it interpreted",
        "Time per step, by chains",
        "hottest line is model.py",
    ],
    "verify-0.2.0": ["Its means agree with own.py:narrow"],
    "profile-0.2.0": ["density 26.9% ± 3.5", "no lines to profile", "Side by side"],
    "gate-0.2.0": ["1 same", "the threshold is 50%"],
    "run-74b62b1": ["but no check found a fault", "no rank: not converged"],
    "verify-74b62b1": ["The cases do not all agree", "disagrees with own.py:narrow"],
    "profile-74b62b1": ["Each run is 11,000 steps of one chain"],
    "gate-74b62b1": ["its ratio is that of whole runs"],
}


def words(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", page)).split())


def printed_lines(saved):
    """On a terminal so wide that nothing is folded."""
    out = terminal.console(file=(text := StringIO()))
    out.width = 5000
    print_results(out, typed(saved))
    return [" ".join(line.split()) for line in text.getvalue().splitlines() if re.search(r"\w", line)]


@pytest.mark.parametrize("name", sorted(path.stem for path in SAVED.glob("*.json")))
def test_the_page_and_the_notebook_say_all_that_the_terminal_does(name, tmp_path, monkeypatch):
    results = chainmark.Results(load(SAVED / f"{name}.json"))
    # The charts take seconds to draw, and have tests of their own.
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, out, **__: out.write("<svg></svg>"))
    lines = printed_lines(results.saved)
    assert all(any(each in line for line in lines) for each in SAID[name])
    # A page has its own headings.
    lines = [
        line for line in lines if not any(line.startswith(f"{case['target']}: ") for case in results.saved["cases"])
    ]
    for page in (results._repr_html_(), chainmark.report(results, out=tmp_path / "page.html").read_text()):
        shown = words(page)
        assert not [line for line in lines if line not in shown]
    assert len(results.to_frame()) >= len(results.verdicts) > 0


@pytest.mark.parametrize("name", ["gate-format-1", "gate-74b62b1"])
def test_markdown_says_all_that_the_terminal_does(name):
    saved = load(SAVED / f"{name}.json")
    shown = words(MarkdownIt().enable("table").render(markdown.gate_summary(typed(saved))))
    *lines, answer = printed_lines(saved)
    assert not [line for line in lines if line not in shown]
    assert answer.partition(" in ")[0] in shown


def test_the_ess_that_a_file_holds_for_a_wrong_case_is_not_shown(tmp_path, monkeypatch):
    saved = load(SAVED / "run-0.2.0.json")
    next(case for case in saved["cases"] if case["verdict"] == "wrong")["ess_per_second"] = 98_700.0
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, out, **__: out.write("<svg></svg>"))
    page = chainmark.report(chainmark.Results(saved), out=tmp_path / "page.html").read_text()
    assert "98.7k" not in words(page) + " ".join(printed_lines(saved))
