"""Every command and Python function on small and large inputs, and `auto` beside the best implementation.

    python benchmarks/studies/sizes.py

Run nothing else meanwhile. It exits with 1 if `auto` takes more than 1.2 times the best one's time.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import chainmark
from chainmark.cases.user_code import load_object
from chainmark_samplers import HMC, Metropolis, Target, sample

MODELS = """
    import numpy as np
    from scipy import stats

    def counts(x, data):
        return stats.norm.logpdf(x, 0, 5).sum() + stats.poisson.logpmf(data["k"], np.exp(x[0] + x[1] * data["t"])).sum()

    def line(x, data):
        return stats.norm.logpdf(x, 0, 5).sum() + stats.norm.logpdf(data["y"], x[0] + x[1] * data["t"], 2).sum()

    def guarded(x, data):
        if x[1] <= 0:
            return -np.inf
        return stats.t.logpdf(data["y"], 4, x[0], x[1]).sum() - np.log(x[1])

    def branching(x, data):
        scale = 1 + x[1] if x[1] > 0 else np.exp(x[1])
        return stats.t.logpdf(data["y"], 4, x[0], scale).sum() - 0.5 * x[1] ** 2

    def wide(x, data):
        return stats.laplace.logpdf(x, 0, 2).sum() - 0.5 * (np.diff(x) ** 2).sum()
"""
#: A model, its dimensions, rows and chains.
SIZES = [
    ("wide", 1, 10, 64),
    ("wide", 1000, 10, 64),
    ("line", 2, 10, 64),
    ("line", 2, 10**6, 4),
    ("counts", 2, 100, 1),
    ("counts", 2, 100, 4096),
]
MORE_FOR_AUTO = [
    *(("wide", dim, 10, chains) for dim in (1, 1000) for chains in (1, 4, 4096)),
    *(
        (name, 2, rows, chains)
        for name in ("line", "counts", "guarded", "branching")
        for rows in (10, 10**6)
        for chains in (1, 4, 64)
    ),
]
MOST_OVER_BEST = 1.2


def table_of(rows):
    rng = np.random.default_rng(rows)
    t = rng.normal(size=rows)
    return {"t": t, "y": 1 + t + 2 * rng.normal(size=rows), "k": rng.poisson(np.exp(1 + t / 2))}


def seconds(call):
    # After `parallel`, OpenMP's idle threads spin for a while, and would take a core from whatever runs next.
    time.sleep(0.02)
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def row(cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*names):
    print()
    row(("model", "dimensions", "rows", "chains", *names))
    row(["---"] * (4 + len(names)))


def auto_over_best(name, dim, rows, chains, sampler):
    target = Target(load_object(f"model.py:{name}"), np.ones(dim), data=table_of(rows))
    # Interpreted code has a chance only where one evaluation is a lot of work.
    names = ["auto", "njit", "parallel", "simd", *["numpy", "vectorize"] * (rows > 10**5 and chains <= 4)]
    calls = {
        each: partial(sample, target, sampler, implementation=each, chains=chains, tune=0, rng=1) for each in names
    }
    compiled = {each: call(draws=1) for each, call in calls.items()}
    ran_as, draws = compiled["auto"].implementation, 4
    while seconds(partial(calls["auto"], draws=draws)) < 0.03 and draws * chains * dim < 2**23:
        draws *= 4
    times = {each: [seconds(partial(call, draws=draws))] for each, call in calls.items()}
    close = [each for each in names if each == "auto" or times[each][0] < 3 * times["auto"][0]]
    for each in close * (8 if times["auto"][0] < 0.5 else 2):
        times[each].append(seconds(partial(calls[each], draws=draws)))
    medians = {each: statistics.median(values) for each, values in times.items()}
    best = min(names[1:], key=medians.__getitem__)
    return ran_as, best, medians["auto"] / medians[best]


def auto():
    heading("sampler", "`auto` runs", "the best", "time over the best's")
    trials = [(size, Metropolis(1e-3)) for size in dict.fromkeys(SIZES + MORE_FOR_AUTO)]
    trials += [(size, HMC(1e-4, 2)) for size in SIZES if size[1] < 1000]
    ratios = []
    for size, sampler in trials:
        ran_as, best, ratio = auto_over_best(*size, sampler)
        row((*size, sampler.name, ran_as, best, f"{ratio:.2f}"))
        ratios.append(ratio)
    return max(ratios) <= MOST_OVER_BEST


def command(line):
    status = subprocess.run([sys.executable, "-m", "chainmark", *line.split()], stdout=subprocess.DEVNULL).returncode
    assert status in (0, 3), f"chainmark {line} exited with {status}"


def interfaces(name, dim, rows, chains):
    data = table_of(rows)
    np.savetxt("data.csv", np.column_stack([*data.values()]), "%.6g", ",", header=",".join(data), comments="")
    case = f"model.py:{name} --init {','.join('1' * dim)} --data data.csv --chains {chains} --implementation auto"
    lines = [f"run {case} --json run.json", "report run.json", f"verify {case}", f"profile {case}", f"gate HEAD {case}"]
    options = {"init": np.ones(dim), "data": data, "chains": chains, "implementation": "auto"}
    functions = (chainmark.run, chainmark.verify, chainmark.profile)
    calls = [partial(command, each) for each in lines] + [
        partial(each, f"model.py:{name}", **options) for each in functions
    ]
    return [f"{seconds(call):.1f}" for call in calls]


def commands():
    heading("run", "report", "verify", "profile", "gate", "`run()`", "`verify()`", "`profile()`")
    for line in (
        "init -q",
        "add model.py",
        "-c user.name=chainmark -c user.email=chainmark@localhost commit -qm Model",
    ):
        subprocess.run(["git", *line.split()], check=True)
    for size in SIZES:
        row((*size, *interfaces(*size)))
    helps = [seconds(partial(command, "--help")) for _ in range(9)]
    print(f"\n`--help` takes {statistics.median(helps):.2f} s, and `list` {seconds(partial(command, 'list')):.1f} s.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("model.py").write_text(textwrap.dedent(MODELS))
        is_close = "commands" in sys.argv or auto()
        if "auto" not in sys.argv:
            commands()
    sys.exit(not is_close)
