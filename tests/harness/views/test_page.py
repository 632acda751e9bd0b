"""The HTML report, from saved files and in a browser."""

import base64
import csv
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from chainmark import results
from chainmark.cases.table import make_case
from chainmark.measure.prepared_case import prepare_subject
from chainmark.results.files import typed
from chainmark.run.plot_data import pictures
from chainmark.views.page import write_report

SAVED = sorted((Path(__file__).parents[1] / "saved").glob("*.json"))
HOSTILE = '=1+1 </title><script>document.title="x"</script><img src=//x onerror=alert(1)> $\\frac$ \x1b[31m'


def pictured(target, sampler="metropolis", **sizes):
    subject = prepare_subject(make_case(target, sampler, "njit", **sizes))
    result = subject.sample(chains=16, draws=20_000, tune=subject.case.tune, rng=0)
    return result, pictures(subject, result)


@pytest.mark.slow
def test_heavy_tails_do_not_flatten_the_histogram_and_the_curve_is_the_true_density():
    result, (picture,) = pictured("cauchy")
    edges = np.array(picture.histogram.edges)
    assert np.ptp(edges) < 25 < np.ptp(result.draws)
    np.testing.assert_allclose(picture.truth.density, stats.cauchy.pdf(picture.truth.at), atol=1e-3)
    assert np.diff(edges) @ picture.histogram.density == pytest.approx(1 - picture.outside, abs=1e-3)
    ranks = stats.rankdata(result.draws[:4, :, 0]).reshape(4, -1)
    assert picture.autocorrelation[1] == pytest.approx(
        stats.pearsonr(ranks[:, 1:].ravel(), ranks[:, :-1].ravel())[0], abs=0.01
    )


@pytest.mark.parametrize("sizes", [{}, {"settings": {}}], ids=["fixed", "tuned"])
@pytest.mark.slow
def test_the_warm_up_leads_into_the_trace_on_the_users_scale(sizes):
    result, (picture,) = pictured("gamma", **sizes)
    assert max(picture.warm_up.steps) <= result.tuning.steps < min(picture.trace.steps)
    assert np.mean(picture.warm_up.chains) == pytest.approx(3, abs=0.6)


@pytest.mark.slow
def test_every_released_format_makes_a_report(chainmark, tmp_path):
    assert chainmark(f"report {' '.join(map(str, SAVED))} --out page.html --csv cases.csv").status == 0
    page = (tmp_path / "page.html").read_text()
    assert "The fastest verified implementation is" in page
    assert "an effective draw takes 2.13× the steps" in page
    rows = list(csv.DictReader((tmp_path / "cases.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == sum(len(results.load(each)["cases"]) for each in SAVED)


@pytest.mark.parametrize("text", ["[]", "{", '{"format": 1, "command": "run", "cases": [{}]}'])
def test_a_damaged_file_is_refused(text, chainmark, write):
    assert chainmark(f"report {write('bad.json', text)}").status == 2


@pytest.fixture(scope="module")
def hostile():
    """A run with a picture, a sweep and a profile, in which every name is trying to be something else."""
    saved = results.load(SAVED[0].with_name("run-format-1.json"))
    picture = pictured("gamma")[1][0].to_json() | {"name": HOSTILE}
    for case in saved["cases"]:
        case |= {"target": HOSTILE, "implementation": case["implementation"] + HOSTILE[-20:], "evidence": HOSTILE}
        case["sweeps"] = {HOSTILE: [{"value": 10**n, "ns_per_step": case["ns_per_step"] * n} for n in (1, 2)]}
    saved["cases"][0]["pictures"] = [picture]
    line = {"file": "model.py", "line": 3, "function": HOSTILE, "source": HOSTILE * 3, "share": 0.9}
    return saved | {"profiles": [saved["cases"][0] | {"mode": "compiled", "lines": [line]}]}


@pytest.mark.slow
def test_the_csv_has_no_formulas(hostile, tmp_path):
    page = write_report([typed(hostile)], tmp_path / "page.html").read_text()
    text = base64.b64decode(re.search(r"text/csv;base64,([^\"]+)", page)[1]).decode("utf-8-sig")
    assert {row["target"] for row in csv.DictReader(io.StringIO(text))} == {f"'{HOSTILE}"}


@pytest.mark.slow
def test_a_runs_profile_stays_with_that_run(hostile, tmp_path):
    earlier = hostile | {"profiles": [], "created": "2020-01-01T00:00:00+00:00"}
    answer = write_report([typed(earlier), typed(hostile)], tmp_path / "page.html").read_text().split("</section>")[0]
    _, first, second = answer.split("<h2>")
    assert ("run, 2020-01-01" in first, "hottest" in first, "hottest" in second) == (True, False, True)


@pytest.mark.slow
def test_many_targets_stay_under_five_megabytes(hostile, tmp_path):
    files = [typed(hostile) for _ in range(32)]
    assert len(json.dumps(hostile["cases"][0]["pictures"])) < 30_000
    assert write_report(files, tmp_path / "page.html").stat().st_size < 5e6


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.slow
def test_in_a_browser_it_is_offline_inert_and_fits(width, hostile, tmp_path):
    from playwright.sync_api import sync_playwright

    path = write_report(
        [*map(typed, [hostile, *map(results.load, SAVED)])], tmp_path / "page.html", "javascript:alert(1)"
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests, messages = browser.new_page(viewport={"width": width, "height": 800}, offline=True), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(path.as_uri())
        assert (requests, messages) == ([path.as_uri()], [])
        assert page.locator("script, img, a[href^='javascript:']").count() == 0
        assert HOSTILE[:60] in page.inner_text("#answer")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert all(each.bounding_box()["width"] > 200 for each in page.locator("svg").all())
        assert page.locator("svg").count() >= 11
        with page.expect_download() as download:
            page.click("text=Download CSV")
        assert download.value.path().read_text("utf-8-sig").startswith("command,target,sampler")
