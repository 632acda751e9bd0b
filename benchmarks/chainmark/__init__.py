"""Benchmark, verify and profile MCMC samplers."""

__version__ = "0.1.0"
