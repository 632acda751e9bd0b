"""Samplers as plain functions: faulty ones that must be caught, and correct ones that must not be.

Each is listed with a target on which its fault matters. They are compiled only to keep the tests short.
"""

import itertools

import numpy as np
from numba import njit

from chainmark.cases.table import make_case
from chainmark.measure.prepared_case import prepare_subject
from chainmark_samplers import FunctionSampler, Target

FAULTY, CORRECT = {}, {}


def small_far_mode(x):
    """A hundredth of the mass is where no chain will walk."""
    return np.logaddexp(-2 * x[0] ** 2, np.log(0.01) - 2 * (x[0] - 20) ** 2)


def subject_of(name):
    target, function, *_, options = (FAULTY | CORRECT)[name]
    own = Target(small_far_mode, [0.0]) if target == "two-modes" else None
    return prepare_subject(make_case(target, "own", name), own, FunctionSampler(function, **options))


def faulty(target, verdict="wrong", **options):
    def register(function):
        FAULTY[function.__name__] = target, function, verdict, options
        return function

    return register


def correct(*targets, **options):
    def register(function):
        for target in targets:
            CORRECT[f"{function.__name__}-{target}"] = target, function, options
        return function

    return register


@njit
def walk(log_density, start, draws, rng, scale=0.5, power=1.0, prior_weight=0.0, fault=""):
    chain = np.empty((draws, len(start)))
    x, current = start, power * log_density(start) + prior_weight * start[0] ** 2
    always, skip, stale, reuse = fault == "always", fault == "skip", fault == "stale", fault == "reuse"
    draw = 0
    while draw < draws:
        uniform = rng.random()
        step = np.full(len(x), 4 * (uniform - 0.5)) if reuse else rng.standard_normal(len(x))
        proposal = x + scale * step
        proposed = power * log_density(proposal) + prior_weight * proposal[0] ** 2
        if always or np.log(uniform) < proposed - current:
            x = proposal
            if not stale:
                current = proposed
        elif skip:
            continue
        chain[draw] = x
        draw += 1
    return chain


@njit
def multiplicative(log_density, start, draws, rng, hastings):
    chain = np.empty((draws, 1))
    x, current = start, log_density(start)
    for draw in range(draws):
        step = rng.standard_normal()
        proposal = x * np.exp(step)
        proposed = log_density(proposal)
        if np.log(rng.random()) < proposed - current + hastings * step:
            x, current = proposal, proposed
        chain[draw] = x
    return chain


@njit
def hamiltonian(log_density, start, draws, rng, angle, steps, last_kick=0.5, accept_all=False):
    """For `gaussian-mean`, where `angle` is how far round its ellipse a trajectory goes."""
    mean, precision = 0.10896926852884785, 21.0
    size = angle / steps / np.sqrt(precision)
    chain = np.empty((draws, 1))
    x = start
    for draw in range(draws):
        momentum = rng.standard_normal()
        energy = momentum**2 / 2 - log_density(x)
        proposal = x.copy()
        momentum -= 0.5 * size * precision * (proposal[0] - mean)
        for step in range(steps):
            proposal[0] += size * momentum
            momentum -= (1.0 if step < steps - 1 else last_kick) * size * precision * (proposal[0] - mean)
        if accept_all or np.log(rng.random()) < energy - momentum**2 / 2 + log_density(proposal):
            x = proposal
        chain[draw] = x
    return chain


@faulty("gamma")
def hastings_term_missing(*arguments):
    return multiplicative(*arguments, 0.0)


@faulty("gamma")
def hastings_term_reversed(*arguments):
    return multiplicative(*arguments, -1.0)


@faulty("gaussian-mean")
def always_accepts(*arguments):
    return walk(*arguments, 0.5, 1.0, 0.0, "always")


@faulty("cauchy")
def always_accepts_on_heavy_tails(*arguments):
    return walk(*arguments, 1.0, 1.0, 0.0, "always")


@faulty("gaussian-mean", adaptive=True)
def always_accepts_and_says_it_adapts(*arguments):
    return walk(*arguments, 0.5, 1.0, 0.0, "always")


@faulty("gaussian-mean")
def rejected_steps_are_retried(*arguments):
    return walk(*arguments, 0.5, 1.0, 0.0, "skip")


@faulty("gaussian-mean")
def rejected_steps_are_left_out(*arguments):
    chain = random_walk(*arguments)
    return chain[np.diff(chain, axis=0, prepend=arguments[1][None]).any(axis=1)]


@faulty("gaussian-mean")
def stale_current_density(*arguments):
    return walk(*arguments, 0.5, 1.0, 0.0, "stale")


@faulty("gaussian-mean")
def leapfrog_without_last_half_step(*arguments):
    return hamiltonian(*arguments, 1.5, 3, 0.0, False)


@faulty("gaussian-mean")
def hmc_without_accept_step(*arguments):
    return hamiltonian(*arguments, 1.5, 3, 0.5, True)


@faulty("gaussian-mean")
def density_to_the_power_095(*arguments):
    return walk(*arguments, 0.5, 0.95, 0.0, "")


@faulty("cauchy")
def heavy_tails_to_the_power_095(*arguments):
    return walk(*arguments, 1.0, 0.95, 0.0, "")


@faulty("gaussian")
def ten_dimensions_to_the_power_095(*arguments):
    return walk(*arguments, 0.6, 0.95, 0.0, "")


@faulty("gaussian-mean", adaptive=True)
def power_095_and_says_it_adapts(*arguments):
    return walk(*arguments, 0.5, 0.95, 0.0, "")


@faulty("gaussian-mean")
def prior_left_out(*arguments):
    return walk(*arguments, 0.5, 1.0, 0.5, "")


@faulty("gaussian-mean")
def one_uniform_proposes_and_accepts(*arguments):
    return walk(*arguments, 0.25, 1.0, 0.0, "reuse")


@faulty("gaussian-mean")
def one_stream_for_all_chains(log_density, start, draws, rng):
    return random_walk(log_density, start, draws, np.random.default_rng(1))


@faulty("gaussian-mean", "stuck")
def never_moves(log_density, start, draws, rng):
    return np.tile(start, (draws, 1))


_calls = itertools.count()


@faulty("gaussian-mean", "stuck")
def one_stuck_chain_in_four(*arguments):
    return (random_walk if next(_calls) % 4 else never_moves)(*arguments)


@faulty("gaussian-mean", "stuck")
def freezes_after_a_while(*arguments):
    chain = random_walk(*arguments)
    chain[400:] = chain[min(400, len(chain) - 1)]
    return chain


@faulty("banana", "stuck")
def one_coordinate_never_moves(log_density, start, draws, rng):
    chain = random_walk(log_density, start, draws, rng)
    chain[:, 1] = start[1]
    return chain


@faulty("gaussian-mean", "stuck")
def hmc_that_maps_x_to_minus_x(*arguments):
    return hamiltonian(*arguments, np.pi, 100, 0.5, False)


@faulty("banana")
def coordinates_recorded_out_of_step(*arguments):
    chain = walk(*arguments, 1.3, 1.0, 0.0, "")
    chain[:, 1] = chain[np.arange(len(chain)) // 2, 1]
    return chain


@correct("gaussian-mean", "cauchy", "sine-cauchy", "gamma", "banana", "two-modes")
def random_walk(*arguments):
    return walk(*arguments, 0.5, 1.0, 0.0, "")


@correct("gaussian-mean", "cauchy")
def tiny_steps(*arguments):
    return walk(*arguments, 0.002, 1.0, 0.0, "")


@correct("gaussian-mean")
def huge_steps(*arguments):
    return walk(*arguments, 200.0, 1.0, 0.0, "")


@correct("gamma")
def log_normal_steps(*arguments):
    return multiplicative(*arguments, 1.0)


@correct("gaussian-mean")
def nearly_antithetic_hmc(*arguments):
    return hamiltonian(*arguments, 3.0, 10, 0.5, False)


@correct("gaussian-mean", adaptive=True)
def tunes_its_scale(log_density, start, draws, rng):
    blocks, scale = [start[None]], 10.0
    for number, first in enumerate(range(0, draws, 200), 1):
        blocks.append(walk(log_density, blocks[-1][-1].copy(), min(200, draws - first), rng, scale, 1.0, 0.0, ""))
        scale *= np.exp(3 * (len(np.unique(blocks[-1])) / 200 - 0.44) / number**0.6)
    return np.vstack(blocks[1:])


def _scale_of(start):
    return 0.02 + 0.5 * np.abs(start).max()


@correct("gamma")
def step_sized_from_the_start(log_density, start, draws, rng):
    return walk(log_density, start, draws, rng, _scale_of(start), 1.0, 0.0, "")


@faulty("gamma")
def step_from_the_start_and_power_09(log_density, start, draws, rng):
    return walk(log_density, start, draws, rng, _scale_of(start), 0.9, 0.0, "")


@faulty("gaussian-mean")
def step_from_the_start_and_always_accepts(log_density, start, draws, rng):
    return walk(log_density, start, draws, rng, 10 * _scale_of(start), 1.0, 0.0, "always")


@faulty("cauchy")
def stale_current_density_on_heavy_tails(*arguments):
    return walk(*arguments, 1.0, 1.0, 0.0, "stale")
