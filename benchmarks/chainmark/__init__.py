"""Benchmark, verify and profile MCMC samplers."""

import importlib

# The first import of a folder binds its name here. These three share their names with functions, so they go first.
for _folder in ("profile", "run", "verify"):
    importlib.import_module(f"{__name__}.{_folder}")

from .api import Results, profile, report, run, verify  # noqa: E402

__version__ = "0.2.0"
__all__ = ["Results", "profile", "report", "run", "verify"]
