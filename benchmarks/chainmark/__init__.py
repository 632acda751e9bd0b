"""Benchmark, verify and profile MCMC samplers."""

from .api import Results, profile, report, run, verify

__version__ = "0.2.0"
__all__ = ["Results", "profile", "report", "run", "verify"]
