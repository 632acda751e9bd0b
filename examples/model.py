"""A straight line through noisy points, written with plain NumPy and scipy.stats.

chainmark run examples/model.py:log_density --init 0,0,1 --bounds :,:,0: --data examples/data.csv
chainmark run examples/model.py:target
"""

import numpy as np
from scipy import stats

from chainmark_samplers import HMC, Target, sample

rng = np.random.default_rng(1)
t = rng.normal(size=100)
data = {"t": t, "y": 1.0 + 2.0 * t + rng.normal(scale=0.7, size=100)}


def log_density(x, data):
    intercept, slope, sigma = x
    prior = stats.norm.logpdf(x[:2], 0, 10).sum() + stats.halfcauchy.logpdf(sigma)
    return prior + stats.norm(intercept + slope * data["t"], sigma).logpdf(data["y"]).sum()


target = Target(
    log_density,
    init=[0, 0, 1],
    data=data,
    bounds=[(None, None), (None, None), (0, None)],
    names=["intercept", "slope", "sigma"],
)

if __name__ == "__main__":
    print(sample(target, HMC(), rng=1).summary())
