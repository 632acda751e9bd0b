"""Benchmark, verify and profile MCMC samplers."""
