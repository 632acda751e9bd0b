"""Metropolis, Metropolis-Hastings and HMC, from interpreted SciPy to SIMD lanes, on one unchanged density."""

from . import diagnostics, lending, origins, targets
from .errors import ConvergenceWarning, DroppedDraws, Mismatch, Unsupported
from .functions import FunctionSampler
from .limits import available_threads
from .metrics import Metric
from .pointwise import log_densities, reported, reported_names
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
    "ConvergenceWarning",
    "DroppedDraws",
    "FunctionSampler",
    "Implementation",
    "IndependenceProposal",
    "LogNormalProposal",
    "Metric",
    "Metropolis",
    "MetropolisHastings",
    "Mismatch",
    "NormalProposal",
    "Prepared",
    "Proposal",
    "Result",
    "Sampler",
    "Target",
    "Trace",
    "Truth",
    "Unsupported",
    "available_threads",
    "diagnostics",
    "lending",
    "log_densities",
    "origins",
    "prepare",
    "reported",
    "reported_names",
    "sample",
    "targets",
]
