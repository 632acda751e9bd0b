from chainmark.cases.table import make_case
from chainmark.results import load
from chainmark.results.file_records import Command, RunResults
from chainmark.results.run_records import RunCase
from chainmark.workers.case_loop import Progress, take_cases


def test_each_case_is_saved_before_the_next_begins_and_ctrl_c_keeps_them(tmp_path):
    path, on_disk = tmp_path / "results.json", []
    cases = [make_case("gamma", None, name) for name in ("numpy", "njit", "simd", "scipy")]

    def take(case):
        on_disk.append(len(load(path)["cases"]) if path.exists() else 0)
        if case is cases[2]:
            raise KeyboardInterrupt
        return RunCase.blank(case, versions={"library": "1.0"})

    take_cases(RunResults.begin(Command.VERIFY), cases, take, Progress([path]))
    saved = load(path)
    assert (on_disk, saved["complete"], saved["versions"]["library"]) == ([0, 1, 2], False, "1.0")
    assert [(case["implementation"], "versions" in case) for case in saved["cases"]] == [
        ("numpy", False),
        ("njit", False),
    ]
