"""Metropolis, Metropolis-Hastings and HMC, from interpreted SciPy to SIMD lanes, on one unchanged density."""

from . import targets
from .errors import Unsupported
from .proposals import IndependenceProposal, LogNormalProposal, NormalProposal, Proposal
from .protocol import Chains, Implementation, Prepared, Trace
from .result import Result
from .samplers import HMC, Metropolis, MetropolisHastings, Sampler
from .sampling import prepare, sample
from .target import Target
from .truth import Truth

__all__ = [
    "HMC",
    "Chains",
    "Implementation",
    "IndependenceProposal",
    "LogNormalProposal",
    "Metropolis",
    "MetropolisHastings",
    "NormalProposal",
    "Prepared",
    "Proposal",
    "Result",
    "Sampler",
    "Target",
    "Trace",
    "Truth",
    "Unsupported",
    "prepare",
    "sample",
    "targets",
]
