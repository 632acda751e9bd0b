"""`sample`: the whole run, through the protocol."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import backends
from .errors import Mismatch, Unsupported
from .functions import FunctionSampler
from .pacing import Pacer
from .pointwise import reported, reported_names
from .protocol import Implementation, Prepared, Trace
from .result import Result, Stats
from .samplers import HMC, Metropolis, Sampler
from .target import Target
from .validation import whole_number

# Ordered by speed; `vectorize` is left out, as its compile outweighs its small gain.
_AUTO = ("simd", "numpy", "scipy")
_ALWAYS_FITS = 2**26

Choice = str | Implementation | Callable[..., Any]
Progress = bool | Callable[[int], None]
_Sizes = tuple[int, int, int]


def available_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def prepare(
    target: Target, sampler: Sampler, implementation: Choice, *, chains: int, threads: int
) -> tuple[str, Prepared, list[str]]:
    """The name of the implementation that will run, its prepared form, and notes on its speed."""
    if not isinstance(implementation, str | Implementation):
        implementation = FunctionSampler(implementation)
    candidates = _AUTO if implementation == "auto" else (implementation,)
    notes = []
    for candidate in candidates:
        chosen = backends.get(candidate) if isinstance(candidate, str) else candidate
        try:
            prepared = chosen.prepare(target, sampler, chains=chains, threads=threads)
        except (Unsupported, Mismatch) as reason:
            # Compiled code has other rules, but an interpreted copy differs only if the function is at fault.
            if candidate == candidates[-1] or (isinstance(reason, Mismatch) and candidate != "simd"):
                raise
            notes.append(f"{chosen.name} was passed over: {reason}")
        else:
            break
    return chosen.name, prepared, [*notes, *prepared.notes]


def _check_memory(chains: int, draws: int, dim: int, statistics: int) -> None:
    # Beside the draws, a chain has a few vectors of working state and a generator.
    needed = 8 * chains * (draws * (dim + statistics) + 8 * dim + 128)
    if needed > _ALWAYS_FITS:
        import psutil

        if needed > (free := psutil.virtual_memory().available):
            raise ValueError(
                f"draws={draws} on chains={chains} in {dim} dimensions needs {needed / 2**30:,.1f} GiB, but "
                f"{free / 2**30:.1f} GiB is free. Keep fewer draws, and use thin to take as many steps."
            )


def _counts(now: Mapping[str, np.ndarray], after_tuning: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Evaluations include warm-up, as the cost of the draws does."""
    return {key: (now[key] - after_tuning[key] * (key != "evaluations")).astype(np.int64) for key in now}


def _run_in_blocks(
    prepared: Prepared,
    sampler: Sampler,
    points: np.ndarray,
    rng: np.random.Generator,
    sizes: _Sizes,
    progress: Progress,
) -> tuple[Trace, dict[str, np.ndarray]]:
    tune, draws, thin = sizes
    trace = Trace.empty(len(points), draws, points.shape[1], len(prepared.statistics), thin)
    began = time.perf_counter()
    running = prepared.start(points, rng)
    # Starting evaluates the density and gradient once, which bounds the cost of a step.
    seconds_per_step = (time.perf_counter() - began) * (sampler.steps or 1 if isinstance(sampler, HMC) else 1)
    with Pacer(tune + draws * thin, max(seconds_per_step, 1e-9), progress=progress) as pacer:
        pacer.run(lambda steps: running.advance(steps, sampler), tune)
        after_tuning = running.totals
        pacer.run(lambda steps: running.advance(steps, sampler, trace), draws * thin)
    return trace, _counts(running.totals, after_tuning)


def _run_at_once(
    prepared: Prepared, sampler: Sampler, points: np.ndarray, rng: np.random.Generator, sizes: _Sizes
) -> tuple[Trace, dict[str, np.ndarray]]:
    tune, draws, thin = sizes
    trace = Trace.empty(len(points), draws, points.shape[1], len(prepared.statistics), thin)
    trace.steps = -tune
    running = prepared.start(points, rng)
    running.advance(tune + draws * thin, sampler, trace)
    return trace, {key: total.astype(np.int64) for key, total in running.totals.items()}


def _starting_points(target: Target, starts: Any, chains: int) -> np.ndarray:
    points = np.tile(target.init, (chains, 1)) if starts is None else np.asarray(starts, np.float64)
    if points.shape != (chains, target.dim):
        raise ValueError(f"starts must have shape ({chains}, {target.dim}), one row a chain, not {points.shape}")
    return points


def sample(
    target: Target,
    sampler: Sampler | None = None,
    *,
    implementation: Choice = "auto",
    draws: int = 1000,
    tune: int = 1000,
    chains: int = 4,
    threads: int | None = None,
    thin: int = 1,
    rng: Any = None,
    starts: Any = None,
    progress: Progress = True,
) -> Result:
    """Take `tune` steps on each chain and discard them, then keep `draws` draws, one every `thin` steps.

    `implementation="auto"` is `simd` if Numba can compile the target, and `numpy` if not. `threads`
    defaults to all available, and never changes the draws. `rng` is anything that
    `numpy.random.default_rng` takes. `starts` has one row a chain, in place of the target's `init`.
    `progress` shows a bar on a terminal once a run has lasted a second; a function is called with the
    number of steps taken instead.
    """
    if not isinstance(target, Target):
        raise ValueError(f"target must be a Target, not {target!r}; wrap a function as Target(log_density, init)")
    sampler = Metropolis() if sampler is None else sampler
    if not isinstance(sampler, Sampler):
        raise ValueError(f"sampler must be Metropolis(), MetropolisHastings() or HMC(), not {sampler!r}")
    draws, chains, thin = (
        whole_number("draws", draws),
        whole_number("chains", chains),
        whole_number("thin", thin),
    )
    tune = whole_number("tune", tune, 0)
    threads = available_threads() if threads is None else whole_number("threads", threads)
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise ValueError(f"rng must be a non-negative integer, a Generator or None, not {rng!r}") from None
    names, settings = reported_names(target), sampler.resolved(target)
    _check_memory(chains, draws, target.dim + len(names) * (target.quantities is not None), len(sampler.statistics))

    points = _starting_points(target, starts, chains)
    name, prepared, notes = prepare(target, settings, implementation, chains=chains, threads=threads)
    if getattr(prepared, "single_block", False):
        trace, counts = _run_at_once(prepared, settings, points, generator, (tune, draws, thin))
    else:
        trace, counts = _run_in_blocks(prepared, settings, points, generator, (tune, draws, thin), progress)

    stats = {key: trace.stats[:, :, n] for n, key in enumerate(prepared.statistics)}
    if "accepted" in counts and "acceptance_rate" not in stats:
        # Storing it for each draw would cost a fifth of the fastest sampler's time.
        stats["acceptance_rate"] = np.broadcast_to(counts["accepted"][:, None] / (draws * thin), (chains, draws))
    if "nans" in counts:
        stats["nan_proposals"] = counts["nans"]
    if "evaluations" in counts:
        stats["evaluations"] = counts["evaluations"]
    if "diverging" in stats:
        stats["diverging"], stats["divergences"] = stats["diverging"] > 0, counts["divergences"]
    recompute = getattr(prepared, "recompute_log_density", None)
    deferred = (
        {"lp": lambda: recompute(trace.draws.reshape(-1, target.dim)).reshape(chains, draws)} if recompute else {}
    )
    return Result(
        reported(target, trace.draws),
        trace.draws,
        Stats(stats, deferred),
        name,
        settings,
        names,
        prepared.threads,
        notes,
    )
