"""Metropolis, Metropolis-Hastings and HMC, from interpreted SciPy to SIMD lanes, on one unchanged density."""

from . import backends, instrumentation, lending, targets
from .backends.plain_function import FunctionSampler
from .errors import ConvergenceWarning, DroppedDraws, Mismatch, Unsupported
from .model.many_points import log_densities, reported, reported_names
from .model.originals import Proposal
from .model.target import Target
from .model.truth import Truth
from .protocol import Chains, Implementation, Prepared, Trace
from .samplers.contract import Sampler
from .samplers.hmc import HMC
from .samplers.metrics import Metric
from .samplers.metropolis import Metropolis
from .samplers.metropolis_hastings import MetropolisHastings
from .samplers.proposals import IndependenceProposal, LogNormalProposal, NormalProposal
from .sampling import diagnostics
from .sampling.choice import prepare
from .sampling.convergence import Finding, Trouble
from .sampling.machine_limits import available_threads
from .sampling.result import Result
from .sampling.sample import sample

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
