"""How often the gate is right on this machine, with `asv continuous` beside it.

    python benchmarks/studies/calibrate_gate.py

A scratch repository has a regression model in three commits: the original, an identical one, and one that
passes over 5% more rows with no effect on the result. Run nothing else meanwhile; it takes about half an hour.
It exits with 1 if the gate falls short.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from scratch_repository import Repository

MODEL = """
import numpy as np
from scipy import stats
from chainmark_samplers import Target

EXTRA = 0.0

def log_density(x, data):
    y, t, weights = data
    total = 0.0
    for i in range(len(y)):
        total += weights[i] * stats.norm.logpdf(y[i], x[0] + x[1] * t[i])
    return total

def target(rows):
    count = round(rows * (1 + EXTRA))
    y, t = np.random.default_rng(0).normal(size=(count, 2)).T
    return Target(log_density, [0.0, 0.0], data=(y, t, 1.0 * (np.arange(count) < rows)))

numpy, simd = target(100), target(2000)
"""
ASV_SUITE = """
import model
from chainmark_samplers import Metropolis, sample

class Suite:
    params = ["numpy", "simd"]

    def setup(self, name):
        self.time_sample(name)

    def time_sample(self, name):
        sizes = {"numpy": {"chains": 4, "draws": 10}, "simd": {"chains": 64, "draws": 1000}}[name]
        sample(getattr(model, name), Metropolis(0.05), implementation=name, tune=0, threads=1, rng=0, **sizes)
"""
ASV_CONFIGURATION = {
    "version": 1,
    "repo": ".",
    "branches": ["HEAD"],
    "environment_type": "virtualenv",
    "build_command": [],
    "install_command": [
        f"python -c \"import shutil, sysconfig; shutil.copy('{name}', sysconfig.get_path('purelib'))\""
        for name in ("model.py", "borrowed.pth")
    ],
    "uninstall_command": [],
    **{f"{name}_dir": f"../asv/{name}" for name in ("env", "results", "html")},
}


def gate(repository, base, head, name):
    saved = repository.folder.with_name("gate.json")
    options = f"gate {base} model.py:{name} --head {head} --implementation {name} --scale 0.05 --json {saved}"
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "chainmark", *options.split()], cwd=repository.folder, stdout=subprocess.DEVNULL
    )
    (case,) = json.loads(saved.read_text())["cases"]
    saved.unlink()
    return case["verdict"], case["ratio"], time.perf_counter() - began


def asv(repository, *arguments):
    environment = os.environ | {"HOME": str(repository.folder.parent)}
    command = [sys.executable, "-m", "asv", *arguments]
    return subprocess.run(command, cwd=repository.folder, env=environment, capture_output=True, text=True)


def continuous(repository, base, head, name):
    began = time.perf_counter()
    done = asv(repository, "continuous", "--bench", name, base, head)
    endings = {"DECREASED": "slower", "INCREASED": "faster", "NOT SIGNIFICANTLY CHANGED": "same"}
    verdict = next((verdict for ending, verdict in endings.items() if ending in done.stdout), None)
    if verdict is None or done.returncode > 1:
        raise RuntimeError(f"asv failed:\n{done.stdout}{done.stderr}")
    return verdict, None, time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--identical", type=int, default=30, help="runs on identical code")
    parser.add_argument("--planted", type=int, default=20, help="runs on the planted slowdown")
    parser.add_argument("--asv", type=int, default=4, help="runs of asv on each")
    options = parser.parse_args()
    met = []
    print("| tool | case | head | verdicts | median ratio | median time | longest |\n|---|---|---|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as scratch:
        files = {"model.py": MODEL, "benchmarks/__init__.py": "", "benchmarks/suite.py": ASV_SUITE}
        # asv's environment borrows this one's packages, so that both tools time the same libraries.
        files["borrowed.pth"] = "\n".join(sys.path[2:])
        repository = Repository(Path(scratch, "repository"), files | {"asv.conf.json": json.dumps(ASV_CONFIGURATION)})
        base = repository.commit()
        heads = {
            "identical": repository.commit(),
            "planted": repository.commit({"model.py": MODEL.replace("EXTRA = 0.0", "EXTRA = 0.05")}),
        }
        asv(repository, "machine", "--yes")
        asv(repository, "setup")
        for tool in (gate, continuous):
            for name in ("simd", "numpy"):
                for kind, head in heads.items():
                    runs = getattr(options, kind) if tool is gate else options.asv
                    if runs:
                        met.append(report(tool, name, kind, [tool(repository, base, head, name) for _ in range(runs)]))
    return 0 if all(met) else 1


def report(tool, name, kind, runs):
    verdicts, ratios, seconds = zip(*runs)
    counts = Counter(verdicts)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    ratio = f"{statistics.median(ratios):.3f}" if all(ratios) else ""
    cells = "gate" if tool is gate else "asv continuous", name, kind, tally, ratio
    print(f"| {' | '.join(cells)} | {statistics.median(seconds):.0f} s | {max(seconds):.0f} s |", flush=True)
    if kind == "planted":
        is_right = counts["slower"] >= 0.95 * len(runs)
    else:
        is_right = counts["slower"] + counts["broken"] == 0 and counts["inconclusive"] <= len(runs) / 15
    return tool is not gate or (is_right and max(seconds) < 60)


if __name__ == "__main__":
    sys.exit(main())
