import json
from typing import NamedTuple

import pytest

from chainmark.cli import main


class Outcome(NamedTuple):
    status: int
    text: str
    results: dict

    @property
    def verdicts(self):
        return [case["verdict"] for case in self.results["cases"]]


@pytest.fixture
def chainmark(tmp_path, monkeypatch, capfd):
    """Run the command in the test's folder. The text has its line breaks and padding taken out."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        saved = tmp_path / "saved" / "last.json"
        saved.unlink(missing_ok=True)
        saves = line.split()[0] in ("run", "verify", "gate", "profile")
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *(["--json", str(saved)] if saves else [])])
        text = " ".join("".join(capfd.readouterr()).split())
        return Outcome(stop.value.code, text, json.loads(saved.read_text()) if saved.exists() else {})

    return run
