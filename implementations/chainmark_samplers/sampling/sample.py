"""`sample`: the whole run, through the protocol."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import ConvergenceWarning, Mismatch
from ..model.density import Density
from ..model.many_points import reported, reported_names
from ..model.target import Target
from ..model.validation import whole_number
from ..protocol import Prepared
from ..samplers.contract import Sampler
from ..samplers.metropolis import Metropolis
from .choice import Choice, Fallbacks
from .convergence import diagnose
from .machine_limits import available_threads, free_memory
from .result import Result, Stats
from .runs import Progress, Run, Sizes, run_chains

_ALWAYS_FITS = 2**26


def _audited_run(prepared: Prepared, target: Target, sampler: Sampler, run_with: Callable[[Prepared], Run]) -> Run:
    """Raises `Mismatch` if a copy of the user's functions differs from the original where the chains went."""
    own = getattr(prepared, "audited", None)
    audited = own(sampler) if own else Density(target).lent()
    if audited is None:
        return run_with(prepared)
    began = time.perf_counter()
    with audited.audit.noting_faults():
        run = run_with(prepared)
    check = own(run.sampler).check if own else audited.check
    suspects = np.empty((0, target.dim)) if run.ruled_out is None else run.ruled_out
    audited.audit.review(check, run.trace.draws, lambda _: suspects, time.perf_counter() - began)
    return run


def _check_memory(chains: int, draws: int, dim: int, statistics: int) -> None:
    # Beside the draws, a chain has a few vectors of working state and a generator.
    needed = 8 * chains * (draws * (dim + statistics) + 8 * dim + 128)
    if needed > _ALWAYS_FITS and needed > (free := free_memory()):
        raise ValueError(
            f"draws={draws} on chains={chains} in {dim} dimensions needs {needed / 2**30:,.1f} GiB, but "
            f"{free / 2**30:.1f} GiB is free. Keep fewer draws, and use thin to take as many steps."
        )


def _checked_starts(target: Target, starts: Any, chains: int) -> np.ndarray:
    points = np.array(starts, np.float64)
    if points.shape != (chains, target.dim):
        raise ValueError(f"starts must have shape ({chains}, {target.dim}), one row a chain, not {points.shape}")
    return points


def _stats(run: Run) -> Stats:
    trace, counts = run.trace, run.counts
    chains, draws, _ = trace.draws.shape
    stats = {key: trace.stats[:, :, n] for n, key in enumerate(run.statistics)}
    if "accepted" in counts and "acceptance_rate" not in stats:
        # Storing it for each draw would cost a fifth of the fastest sampler's time.
        stats["acceptance_rate"] = np.broadcast_to(counts["accepted"][:, None] / run.counted_steps, (chains, draws))
    if "nans" in counts:
        stats["nan_proposals"] = counts["nans"]
    stats |= {key: counts[key] for key in ("evaluations", *run.sampler.layout.counts) if key in counts}
    if "diverging" in stats:
        stats["diverging"] = stats["diverging"] > 0
        stats.setdefault("divergences", stats["diverging"].sum(axis=1))
    return Stats(stats, {"lp": run.replay} if run.replay else {})


def sample(
    target: Target,
    sampler: Sampler | None = None,
    *,
    implementation: Choice = "auto",
    draws: int = 1000,
    tune: int | None = None,
    chains: int = 4,
    threads: int | None = None,
    thin: int = 1,
    rng: Any = None,
    starts: Any = None,
    progress: Progress = True,
) -> Result:
    """Take `tune` steps on each chain and discard them, then keep `draws` draws, one every `thin` steps.

    A sampler with no settings is tuned in those steps, from starts that are spread around `init`. By default
    that takes as long as it needs, and any other sampler takes 1,000 steps. A run that has not converged
    gives a `ConvergenceWarning`.

    `implementation="auto"` is `simd` if the target compiles to code that agrees with Python, and `numpy` if not.
    `threads` defaults to all available, and never changes the draws. `rng` is anything that
    `numpy.random.default_rng` takes. `starts` has one row a chain, in place of the target's `init`.
    `progress` shows a bar on a terminal once a run has lasted a second; a function is called with the
    number of steps taken instead.
    """
    if not isinstance(target, Target):
        raise ValueError(f"target must be a Target, not {target!r}; wrap a function as Target(log_density, init)")
    sampler = Metropolis() if sampler is None else sampler
    if not isinstance(sampler, Sampler):
        raise ValueError(f"sampler must be an instance of a sampler, such as Metropolis() or HMC(), not {sampler!r}")
    draws, chains, thin = (
        whole_number("draws", draws),
        whole_number("chains", chains),
        whole_number("thin", thin),
    )
    tune = None if tune is None else whole_number("tune", tune, 0)
    threads = available_threads() if threads is None else whole_number("threads", threads)
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise ValueError(f"rng must be a non-negative integer, a Generator or None, not {rng!r}") from None
    names, settings = reported_names(target), sampler.resolved(target)
    _check_memory(chains, draws, target.dim + len(names) * (target.quantities is not None), len(sampler.statistics))

    points = None if starts is None else _checked_starts(target, starts, chains)
    fallbacks, unused = Fallbacks(implementation), generator.bit_generator.state

    def run_with(prepared: Prepared) -> Run:
        return run_chains(prepared, target, sampler, points, generator, Sizes(chains, tune, draws, thin), progress)

    while True:
        prepared = fallbacks.prepare(target, settings, chains=chains, threads=threads)
        try:
            # A harness may ask for the steps alone, of a copy that it has had audited.
            is_audited = getattr(fallbacks.current, "is_audited", True)
            run = _audited_run(prepared, target, settings, run_with) if is_audited else run_with(prepared)
            break
        except Mismatch as reason:
            fallbacks.pass_over(reason)
            generator.bit_generator.state = unused
    values = reported(target, run.trace.draws)
    troubles = diagnose(target, values, names, run)
    if troubles:
        warnings.warn(" ".join(map(str, troubles)), ConvergenceWarning, stacklevel=2)
    stats = _stats(run)
    return Result(
        values,
        run.trace.draws,
        stats,
        fallbacks.current.name,
        run.sampler,
        names,
        prepared.threads,
        [*fallbacks.notes, *prepared.notes],
        run.tuning,
        troubles,
    )
