"""Models with one expensive line that has no effect on the draws, for the profiler to find."""

HELPER = """
import numpy as np

def waste(x, y):
    total = 0.0
    for value in y:
        total += np.log1p(np.exp(np.sin(value * x[0])))  # planted
    return total
"""
MODEL = """
import math

import numba
import numpy as np
from scipy import stats

from chainmark_samplers import Target
from planted_helper import waste

Y = np.random.default_rng(0).normal(size=400)

def likelihood(x, y):
    return stats.t.logpdf(y, 4.0, x[0]).sum()

def with_helper(x, y):
    extra = waste(x, y)
    return likelihood(x, y) + 1e-300 * extra

def with_libm(x, y):
    extra = 0.0
    for i in range(40):
        extra += math.tan(1e9 * x[0] + y[i])  # planted
    return likelihood(x, y) + 1e-300 * extra

def with_expression(x, y):
    extra = np.tanh(np.cos(y * x[0]))  # planted
    density = likelihood(x, y)
    return density + 1e-300 * extra.sum()

densities = likelihood, with_helper, with_libm, with_expression
plain, helper, libm, expression = (Target(f, [0.0], data=Y) for f in densities)

@numba.njit
def own_sampler(log_density, start, draws, rng):
    chain, x, current = np.empty((draws, 1)), start, log_density(start)
    for draw in range(draws):
        proposal = x + 0.1 * rng.standard_normal()
        proposed = log_density(proposal)
        if proposed - current > -rng.standard_exponential():
            x, current = proposal, proposed
        chain[draw, 0] = x[0]
    return chain
"""
#: Target, implementation and threads.
PLANTS = [
    ("helper", "njit", 1),
    ("libm", "njit", 1),
    ("helper", "parallel", 2),
    ("helper", "simd", 2),
    ("expression", "njit", 1),
    ("expression", "simd", 1),
    ("libm", "planted.py:own_sampler", 1),
]


def write_models(folder):
    (folder / "planted_helper.py").write_text(HELPER)
    (folder / "planted.py").write_text(MODEL)
