"""The ladder's headline figures, each a ratio from one run, through `sample()` on `gaussian-mean`.

    python benchmarks/studies/speed_claims.py

Run nothing else meanwhile. It exits with 1 if a figure misses its floor.
"""

import json
import subprocess
import sys
import threading
import time
import warnings
from functools import partial
from unittest.mock import patch

import numba
import numpy as np

from chainmark.results.machine import describe_machine, imported_versions
from chainmark_samplers import ConvergenceWarning, Metropolis, Target, sample, targets
from chainmark_samplers.model.checks.audit import Audit

warnings.simplefilter("ignore", ConvergenceWarning)
ROUNDS = 21
TARGET = targets.get("gaussian-mean")
COMPILED = ("njit", "parallel", "simd")


@numba.njit
def normal_density(x, mean, sd):
    return np.exp(-0.5 * ((x - mean) / sd) ** 2) / (sd * np.sqrt(2 * np.pi))


@numba.njit
def textbook(observations, steps):
    """Metropolis as it is usually taught: products of densities, both points evaluated at every step."""
    draws, current = np.empty(steps), 1.0
    for step in range(steps):
        proposal = np.random.normal(current, 0.5)  # noqa: NPY002
        here = normal_density(observations, current, 1.0).prod() * normal_density(current, 0.0, 1.0)
        there = normal_density(observations, proposal, 1.0).prod() * normal_density(proposal, 0.0, 1.0)
        if np.random.rand() < there / here:  # noqa: NPY002
            current = proposal
        draws[step] = current
    return draws


def run(implementation, draws, chains=64, threads=1, tune=500, target=TARGET):
    options = {"draws": draws, "tune": tune, "chains": chains, "threads": threads, "rng": 1, "progress": False}
    return partial(sample, target, Metropolis(0.5), implementation=implementation, **options)


def seconds(*calls, rounds=ROUNDS):
    """(round, call), taken in turn so that a slow spell of the machine falls on all of them."""
    times, held = np.empty((rounds + 1, len(calls))), []
    for index in np.ndindex(times.shape):
        began = time.perf_counter()
        # Held until the next is made, as in a user's loop, so that the memory has to be new.
        held.append(calls[index[1]]())
        times[index] = time.perf_counter() - began
        del held[:-1]
    return times[1:]


def ratio(slow, fast, rounds=ROUNDS):
    times = seconds(slow, fast, rounds=rounds)
    return float(np.median(times[:, 0] / times[:, 1]))


@numba.njit(nogil=True, fastmath=True)
def vector_arithmetic():
    values = np.zeros(2048)
    for _ in range(20_000):
        for i in range(len(values)):
            total = values[i]
            for _ in range(16):
                total = total * values[i] + 0.1
            values[i] = 0.5 * total
    return values


def vector_arithmetic_twice():
    other = threading.Thread(target=vector_arithmetic)
    other.start()
    vector_arithmetic()
    other.join()


def thread_gains(one, two):
    """The gain in each round, and whether the machine then had two cores to give.

    A virtual machine's two processors are at times two halves of one core, which share its vector units.
    So a loop of bare arithmetic, which shares nothing else, is timed on both sides of each round.
    """
    gains, on_two_cores = [], []
    while sum(on_two_cores) < ROUNDS and len(gains) < 8 * ROUNDS:
        calls = vector_arithmetic, vector_arithmetic_twice, two, vector_arithmetic_twice, one
        alone, before, threaded, after, single = seconds(*calls, rounds=4).T
        gains.extend(single / threaded)
        on_two_cores.extend(np.maximum(before, after) < 1.15 * alone)
    return np.array(gains), np.array(on_two_cores)


def audit_share(implementation):
    """Of a run of about a second, on data that it has not seen, which is when the audit does the most."""
    draws = 10_000
    thin = round(1 / np.median(seconds(run(implementation, draws), rounds=3)))
    spent, shares = [], []

    def timed(method):
        def wrapper(*arguments):
            began = time.perf_counter()
            method(*arguments)
            spent.append(time.perf_counter() - began)

        return wrapper

    with patch.multiple(Audit, admit=timed(Audit.admit), review=timed(Audit.review)):
        for seed in range(5):
            target = Target(TARGET.log_density, TARGET.init, data=np.random.default_rng(seed).normal(size=20))
            began = time.perf_counter()
            run(implementation, draws, target=target)(thin=thin)
            shares.append(sum(spent) / (time.perf_counter() - began))
            spent.clear()
    return np.median(shares)


COLD_PROCESS = """
import json, resource, sys, time
import psutil
from chainmark_samplers import Metropolis, sample, targets
target, options = targets.get("gaussian-mean"), {"implementation": sys.argv[1], "chains": 64, "rng": 1}
began = time.perf_counter()
sample(target, Metropolis(0.5), draws=1, tune=0, **options)
cold, before = time.perf_counter() - began, psutil.Process().memory_info().rss
result = sample(target, Metropolis(0.5), draws=500_000, **options)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([cold, (peak - before) / result.draws.nbytes]))
"""


def claims():
    """What is measured, its value, and the least and the most that it may be."""
    # First, because a child starts with its parent's peak memory as its own.
    for name in COMPILED:
        cold, memory = json.loads(subprocess.check_output([sys.executable, "-c", COLD_PROCESS, name]))
        yield f"{name}: first call, with importing Numba and compiling, in seconds", cold, 0, 4
        yield f"{name}: peak memory above start-up, over the draws returned", memory, 0, 1.3

    lanes_floor = 80 if describe_machine().vectors == "avx512f" else 40
    for name, draws, floor in (("simd", 15_000, lanes_floor), ("simd", 150_000, lanes_floor), ("njit", 15_000, 3)):
        gain = ratio(partial(textbook, TARGET.data, 15_500), run(name, draws)) * 64 * (draws + 500) / 15_500
        yield f"{name}, one thread, 64 × {draws:,}: speed over the textbook njit sampler", gain, floor, np.inf
    gain = ratio(run("parallel", 100_000), run("parallel", 100_000, threads=2))
    yield "parallel, 64 × 100,000: two threads over one", gain, 1.7, np.inf
    gains, on_two_cores = thread_gains(run("simd", 500_000), run("simd", 500_000, threads=2))
    what = "simd, 64 × 500,000: two threads over one"
    yield f"{what}, in all {len(gains)} rounds", np.median(gains), 0, np.inf
    gain = np.median(gains[on_two_cores]) if on_two_cores.any() else np.nan
    yield f"{what}, in the {on_two_cores.sum()} rounds on two whole cores", gain, 1.7, np.inf

    for name in COMPILED:
        warm = 1e3 * np.median(seconds(run(name, 1, chains=4, threads=None, tune=0), rounds=200))
        yield f"{name}: a warm call for one draw on 4 chains, in milliseconds", warm, 0, 1

    for name in ("njit", "simd"):
        yield f"{name}: the audit, in percent of a run of a second on new data", 100 * audit_share(name), 0, 5

    small, large = (targets.get("gaussian-mean", n=n) for n in (2000, 20_000))
    for name in ("njit", "simd"):
        usual = run(name, 15_000)
        for what, smaller, larger in (
            ("draws", usual, run(name, 150_000, tune=5000)),
            ("chains", usual, run(name, 15_000, chains=640)),
            ("data, 20 to 200", usual, run(name, 15_000, target=targets.get("gaussian-mean", n=200))),
            ("data, 2,000 to 20,000", run(name, 500, target=small), run(name, 500, target=large)),
        ):
            yield f"{name}: time for ten times the {what}", ratio(larger, smaller, rounds=5), 0, 12


def main():
    print("| figure | measured | bound |\n|---|---:|---|")
    met = []
    for what, value, least, most in claims():
        met.append(least <= value <= most)
        bound = f"at least {least}" if least else f"at most {most}" if most < np.inf else ""
        print(f"| {what} | {value:.3g} | {bound}{'' if met[-1] else ': MISSED'} |", flush=True)
    print(
        "\n"
        + ", ".join(f"{key} {value}" for key, value in (describe_machine().to_json() | imported_versions()).items())
    )
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
