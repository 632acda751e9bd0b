import numpy as np


def assert_moments(draws, mean, sd):
    """Within five standard errors, which come from the spread between independent chains."""
    standardised = (draws - np.asarray(mean)) / np.asarray(sd)
    for per_chain, expected in ((standardised.mean(axis=1), 0), ((standardised**2).mean(axis=1), 1)):
        error = per_chain.std(axis=0, ddof=1) / np.sqrt(len(draws))
        assert (error < 0.1).all(), "too noisy to tell anything"
        assert (np.abs(per_chain.mean(axis=0) - expected) < 5 * error).all(), (per_chain.mean(axis=0), error)
