"""The single measurements that lead.py puts together. Each side goes through `sample()`, and the same estimators."""

import copy
import math
import statistics
import sys
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

from chainmark.cases.table import make_case
from chainmark.measure.prepared_case import prepare_subject
from chainmark_samplers import targets

ESS, COLD_ESS = 50_000, 10_000
LONGEST_RUN_SECONDS = 3.0


class Contender(NamedTuple):
    implementation: str
    sampler: str
    variant: str | None = None
    chains: int = 64
    tune: int | None = None

    def __str__(self):
        return f"{self.implementation} {self.sampler}, {self.variant}, {self.chains} chains"


# The likeliest winners come first, as the best so far decides which others are worth a full run.
CONTENDERS = [
    Contender("nutpie", "nuts", "low-rank", 2, 300),
    Contender("blackjax", "hmc", "dense+gradient", 64, 400),
    Contender("blackjax", "hmc", "dense", 128, 300),
    Contender("blackjax", "hmc", "low-rank+gradient", 64, 300),
    Contender("blackjax", "nuts", "dense+gradient", 128, 300),
    Contender("blackjax", "nuts", "low-rank+gradient", 2, 300),
    Contender("nutpie", "nuts", "diagonal", 2, 300),
    Contender("blackjax", "chees", "diagonal+gradient", 128, 200),
    Contender("blackjax", "metropolis", "dense", 256, 400),
    Contender("emcee", "ensemble", "differential", 128, 1500),
]


@dataclass
class Trial:
    contender: Contender
    draws: int
    ess: float
    #: Zero if it did not converge.
    rate: float
    compile_seconds: float
    verdict: str = ""


def garch_by_scan(x, data):
    """As a JAX user would write it. The Python loop takes a minute to compile there, and runs slowly."""
    from jax import lax
    from jax import numpy as jnp

    squares, beta1 = (data["y"] - x[0]) ** 2, x[3] * (1 - x[2])
    _, variances = lax.scan(lambda old, square: (x[1] + x[2] * square + beta1 * old, old), data["sigma1"] ** 2, squares)
    return jnp.log(1 - x[2]) - 0.5 * (jnp.log(variances) + squares / variances).sum()


def subject_for(name, contender, *, gradient=True):
    target = copy.copy(targets.get(name))
    if (name, contender.implementation) == ("garch", "blackjax"):
        import chainmark.peers.jax_density  # noqa: F401  (it turns on 64 bits)

        target.log_density, gradient = garch_by_scan, False
    target.gradient = target.gradient if gradient else None
    settings = {"variant": contender.variant} if contender.variant else {}
    sizes = {"chains": contender.chains, "tune": contender.tune, "settings": settings}
    return prepare_subject(make_case(name, contender.sampler, contender.implementation, **sizes), target)


def timed(subject, draws, seed):
    began = time.perf_counter()
    result = subject.sample(chains=subject.case.chains, tune=subject.case.tune, draws=draws, rng=seed)
    return result, time.perf_counter() - began


def typical_seconds(subject, draws, seed, first):
    """The median of a second's worth of runs, as a stall of the machine can outlast a few short ones."""
    repeats = max(2, int(1 / first)) if first < LONGEST_RUN_SECONDS else 1
    return statistics.median_low([first, *(timed(subject, draws, seed)[1] for _ in range(repeats))])


def run_once(name, contender, draws):
    timed(subject_for(name, contender), draws, 1)


def worth(result, most_r_hat):
    """The smaller of bulk and tail ESS on the worst quantity, or zero if the run has not converged."""
    from chainmark.measure.efficiency import Excerpt, diagnose

    found = diagnose(Excerpt.of(result.draws))
    return found.ess if found.r_hat < most_r_hat and found.ess > 0 else 0.0


def draws_for_goal(subject, longest=math.inf):
    """From a short run. Zero if none converges, or if it alone takes more than `longest` seconds."""
    is_walk = subject.case.sampler in ("metropolis", "ensemble")
    draws = 100 * max(subject.target.dim, 10) if is_walk else max(200, 10_000 // subject.case.chains)
    for seed in range(3):
        result, seconds = timed(subject, draws, seed)
        if ess := worth(result, 1.1):
            wanted = math.ceil(draws * ESS / ess)
            if seconds < longest:
                return min(wanted, int(draws * max(LONGEST_RUN_SECONDS / seconds, 5))), seed
        if seconds > longest:
            break
    return 0, 0


def verdict(subject):
    from chainmark.verify.judge import judge

    return judge(subject, budget=10).verdict


def own_trial(name, sampler, *, gradient):
    """The median of three seeds, where one that has not converged counts as zero."""
    contender = Contender("simd", sampler)
    subject = subject_for(name, contender, gradient=gradient)
    draws, _ = draws_for_goal(subject)
    draws, trials = math.ceil(draws * ESS / (worth(timed(subject, draws, 0)[0], 1.05) or ESS)), []
    for seed in range(1, 4):
        result, first = timed(subject, draws, seed)
        ess, seconds = worth(result, 1.01), typical_seconds(subject, draws, seed, first)
        trials.append(Trial(contender, draws, ess, ess / seconds, subject.compile_seconds))
    return sorted(trials, key=lambda trial: trial.rate)[1], subject


def ours(name):
    """With the gradient, and without it: by HMC's differences, which is what `HMC()` then does."""
    trials = [own_trial(name, "hmc", gradient=each) for each in (True, False)]
    return [replace(trial, verdict=verdict(subject)) for trial, subject in trials]


def peers_on(name):
    """A peer gets a looser R-hat than we do, and up to three seeds to meet it."""
    trials, best = [], (0.0, None, None)
    for contender in CONTENDERS:
        if name in ("logistic", "ill-conditioned"):
            # A walk cannot compete in so many dimensions, and ChEES has no dense metric.
            if contender.sampler in ("metropolis", "ensemble") or (contender.sampler, name[0]) == ("chees", "i"):
                continue
            contender = contender._replace(tune=1000) if name == "ill-conditioned" else contender
        subject = subject_for(name, contender)
        draws, seed = draws_for_goal(subject, 3 * ESS / best[0] if best[0] and contender[0] != "emcee" else 5.0)
        ess, seconds = 0.0, 1.0
        if draws:
            result, seconds = timed(subject, draws, seed)
            ess = worth(result, 1.05)
            if ess / seconds > 0.5 * best[0]:
                seconds = typical_seconds(subject, draws, seed, seconds)
        trials.append(Trial(contender, draws, ess, ess / seconds, subject.compile_seconds))
        print(name, trials[-1], file=sys.stderr)
        best = max(best, (ess / seconds, trials[-1], subject), key=lambda each: each[0])
    best[1].verdict = verdict(best[2])
    return trials


def steps_a_second(name):
    """Of simd with 64 chains, and of BlackJAX at its best count. Both record every draw."""

    def rate(implementation, chains, steps):
        subject = prepare_subject(make_case(name, "metropolis", implementation, chains=chains, tune=0))
        return steps / statistics.median(timed(subject, steps // chains, 0)[1] for _ in range(15))

    return rate("simd", 64, 3_000_000), max(rate("blackjax", chains, 3_000_000) for chains in (128, 1024, 8192))


def seeds_on(name, draws, seeds):
    """How many converge and pass, how many warn of divergences, and how many are wrong with no warning."""
    from chainmark.verify.judgement import LEVEL, needed_resolution
    from chainmark.verify.reference import reference_for
    from chainmark.verify.whole_runs import compare

    subject, counts = subject_for(name, Contender("simd", "hmc")), []
    for seed in range(100, 100 + seeds):
        result, _ = timed(subject, draws, seed)
        found = compare(result.draws, result.names, reference_for(subject.target), LEVEL, stationary=False)
        passes = not found.fault and found.resolution <= needed_resolution(found.best_resolution)
        has_converged = worth(result, 1.01) > 0 and not any("converged" in each for each in result.warnings)
        diverged = result.stats["divergences"].any()
        counts.append((passes and has_converged, diverged, bool(found.fault) and not result.warnings))
    return [int(sum(each)) for each in zip(*counts)]
