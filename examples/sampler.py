"""A sampler of your own is a plain function.

chainmark verify gaussian-mean --implementation examples/sampler.py:random_walk
"""

import numpy as np


def random_walk(log_density, start, draws, rng):
    chain = np.empty((draws, len(start)))
    position, current = start, log_density(start)
    for draw in range(draws):
        proposal = position + 0.5 * rng.standard_normal(len(start))
        proposed = log_density(proposal)
        if np.log(rng.random()) < proposed - current:
            position, current = proposal, proposed
        chain[draw] = position
    return chain
