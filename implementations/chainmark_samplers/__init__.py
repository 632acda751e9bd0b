"""Metropolis, Metropolis-Hastings and HMC, from interpreted SciPy to SIMD lanes, on one unchanged density."""

from . import backends, diagnostics, instrumentation, lending, targets
from .convergence import Finding, Trouble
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
    "Finding",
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
    "Trouble",
    "Truth",
    "Unsupported",
    "available_threads",
    "backends",
    "diagnostics",
    "instrumentation",
    "lending",
    "log_densities",
    "prepare",
    "reported",
    "reported_names",
    "sample",
    "targets",
]
