"""Whether the compiled profile gives a planted line the share that timing with and without it does.

    python benchmarks/studies/calibrate_profile.py

Run nothing else meanwhile. It exits with 1 if the profiler falls short.
"""

import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from chainmark.cases.table import make_case
from chainmark.measure.prepared_case import prepare_subject

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from planted_lines import PLANTS, write_models


def step_seconds(subject, steps):
    began = time.perf_counter()
    subject.sample(draws=steps, tune=0, chains=subject.case.chains, rng=0)
    return (time.perf_counter() - began) / (steps * subject.case.chains)


def share_by_timing(target, implementation, threads):
    subjects = [
        prepare_subject(make_case(f"planted.py:{name}", None, implementation, threads=threads))
        for name in ("plain", target)
    ]
    steps = int(0.05 / (subjects[1].case.chains * step_seconds(subjects[1], 50)))
    return statistics.median(1 - step_seconds(subjects[0], steps) / step_seconds(subjects[1], steps) for _ in range(15))


def profile(target, implementation, threads):
    options = f"profile {target} --implementation {implementation} --threads {threads} --json profile.json"
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "chainmark", *options.split()], stdout=subprocess.DEVNULL, check=True)
    return json.loads(Path("profile.json").read_text())["cases"][0], time.perf_counter() - began


def main():
    met = []
    print("| planted in | run by | threads | by timing | by profile | on a line | slowdown | took |")
    print("|---|---|---:|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_models(Path(folder))
        for target, implementation, threads in PLANTS:
            case, seconds = profile(f"planted.py:{target}", implementation, threads)
            expected, first = share_by_timing(target, implementation, threads), case["lines"][0]
            found = first["share"] if first["source"].endswith("# planted") else 0.0
            attributed = 1 - case["split"]["not attributed"]["share"]
            met.append(abs(found - expected) < 0.1 and attributed >= 0.9 and case["slowdown"] < 1.15 and seconds < 20)
            shares = " | ".join(f"{each:.0%}" for each in (expected, found, attributed))
            name = implementation.rpartition(":")[2]
            print(
                f"| {target} | {name} | {threads} | {shares} | {case['slowdown']:.2f}× | {seconds:.0f} s |", flush=True
            )
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
