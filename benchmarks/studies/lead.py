"""Effective draws a second beside BlackJAX, nutpie and emcee, on real posteriors from rough starts.

    POSTERIORDB=path/to/posteriordb python benchmarks/studies/lead.py > reports/lead.md

It takes about half an hour; run nothing else meanwhile. It exits with 1 if a figure misses its floor.
"""

import math
import multiprocessing
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from lead_trials import COLD_ESS, ESS, Contender, ours, peers_on, seeds_on, steps_a_second

from chainmark.cases.table import PEERS, TARGETS
from chainmark.results.machine import describe_machine
from chainmark.views.numbers import amount, figures

POSTERIORS = [name for name, row in TARGETS.items() if row.get("posteriordb")]
OTHERS = ["logistic", "ill-conditioned"]
SEEDS = 20
missed = []


def apart(function, *arguments):
    """In a process of its own, so that no side inherits another's threads."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def held(claim, is_met):
    missed.extend([] if is_met else [claim])
    print(f"\n{'Met' if is_met else 'MISSED'}: {claim}.", flush=True)


def table(title, headings, rows):
    print(f"\n## {title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def steps():
    rates = {name: apart(steps_a_second, name) for name in ("gaussian-mean", "cauchy")}
    rows = [(name, amount(simd), amount(jax), f"{figures(simd / jax)}×") for name, (simd, jax) in rates.items()]
    table("Metropolis steps a second", ["target", "simd", "BlackJAX's best", "ratio"], rows)
    floor = 10 if describe_machine().vectors == "avx512f" else 5
    held(f"at least {floor}× on both", all(simd >= floor * jax for simd, jax in rates.values()))


def effective_draws(own, peers):
    best = {name: max(trials, key=lambda trial: trial.rate) for name, trials in peers.items()}
    ratios = {name: [each.rate / best[name].rate for each in own[name]] for name in own}
    rows = [
        (
            *(name, amount(with_gradient.rate), with_gradient.verdict, amount(best[name].rate), best[name].contender),
            *(best[name].verdict, f"{figures(ratios[name][0])}×", amount(without.rate), without.contender.sampler),
            *(without.verdict, f"{figures(ratios[name][1])}×"),
        )
        for name, (with_gradient, without) in own.items()
    ]
    headings = ["target", "simd HMC", "verdict", "best peer", "which", "its verdict", "ratio"]
    table(f"ESS a second, to an ESS of {ESS:,}", [*headings, "simd, no gradient", "by", "verdict", "ratio"], rows)
    mean, mean_without = (statistics.geometric_mean(ratios[name][n] for name in POSTERIORS) for n in (0, 1))
    print(f"\nGeometric mean of the six posteriors: {figures(mean)}×, and {figures(mean_without)}× with no gradient.")
    held("every verdict on them is pass", all(own[name][0].verdict == "pass" for name in POSTERIORS))
    held("at least 5× in that mean, and 2× on each", mean >= 5 and all(ratios[name][0] >= 2 for name in POSTERIORS))


def cold_seconds(name, trial):
    draws = math.ceil(trial.draws * COLD_ESS / trial.ess)
    script = f"from lead_trials import *; run_once({name!r}, {trial.contender!r}, {draws})"
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, check=True)
    return time.perf_counter() - began


def cold(own, peers):
    rows, is_ahead = [], True
    for name in POSTERIORS:
        quickest = [
            min(converged, key=lambda trial: trial.compile_seconds + COLD_ESS / trial.rate, default=None)
            for peer in PEERS
            for converged in [[each for each in peers[name] if each.contender.implementation == peer and each.rate]]
        ]
        rounds = [[each and cold_seconds(name, each) for each in (own[name][0], *quickest)] for _ in range(2)]
        seconds = [pair[0] and min(pair) for pair in zip(*rounds)]
        is_ahead &= all(seconds[0] < each for each in seconds[1:] if each)
        rows.append((name, *(f"{each:.1f}" if each else "did not converge" for each in seconds)))
    table(f"Seconds from a cold process to an ESS of {COLD_ESS:,}", ["target", "simd HMC", *PEERS], rows)
    held("sooner than every peer", is_ahead)


def reliability(own):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        counts = list(pool.map(seeds_on, POSTERIORS, [own[name][0].draws for name in POSTERIORS], [SEEDS] * 6))
    headings = ["target", "converge and pass", "warned of divergences", "wrong and unflagged"]
    table(f"Of {SEEDS} seeds", headings, [(name, *each) for name, each in zip(POSTERIORS, counts)])
    held("at least 19 on each, and none wrong and unflagged", all(good >= 19 and not bad for good, _, bad in counts))


def every_trial(peers):
    contenders: list[Contender] = [trial.contender for trial in peers[POSTERIORS[0]]]
    rates = {(name, trial.contender[:4]): trial.rate for name, trials in peers.items() for trial in trials}
    cells = {key: amount(rate) if rate else "×" for key, rate in rates.items()}
    rows = [(each, *(cells.get((name, each[:4]), "") for name in peers)) for each in contenders]
    table("Every peer's ESS a second", ["peer", *peers], rows)
    print("\n× did not converge, or was dropped because a short run already took three times the best one's time.")


if __name__ == "__main__":
    machine = describe_machine()
    print("# The lead over other samplers\n\n    python benchmarks/studies/lead.py > reports/lead.md\n")
    print(f"On {machine.cores} processors ({machine.processor}, {machine.vectors}), all used by both sides.")
    print("[The figures](../docs/figures.md#beside-other-samplers) give the method.")
    steps()
    own = {name: apart(ours, name) for name in POSTERIORS + OTHERS}
    peers = {name: apart(peers_on, name) for name in own}
    effective_draws(own, peers)
    cold(own, peers)
    reliability(own)
    every_trial(peers)
    sys.exit(bool(missed))
