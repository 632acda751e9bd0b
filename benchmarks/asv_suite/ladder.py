"""Lower is better in every one, because asv assumes so.

`version` is pinned, or editing a benchmark would drop its history. Raise it when the work changes.
"""

import importlib
import time

import numpy as np

from ._table import LADDERS, cases, sampling, warmed

COMPILED = [name for name in cases.IMPLEMENTATIONS if name not in cases.INTERPRETED]


class _Timed:
    version = "1"
    number, repeat, warmup_time = 1, 7, 0.0

    def time_sample(self, *_):
        self.call()


class SteadyState(_Timed):
    """A fixed number of steps on one thread, after compiling."""

    params, param_names = [LADDERS, cases.IMPLEMENTATIONS], ["case", "implementation"]

    def setup(self, ladder, implementation):
        self.call = warmed(ladder, implementation)


class DataSize(_Timed):
    params, param_names = [[20, 2000, 200_000], ["njit", "simd"]], ["observations", "implementation"]

    def setup(self, observations, implementation):
        self.call = warmed(LADDERS[0], implementation, {"n": observations}, draws=100)


class Chains(_Timed):
    params, param_names = [[1, 16, 256], ["njit", "simd"]], ["chains", "implementation"]

    def setup(self, chains, implementation):
        self.call = warmed(LADDERS[0], implementation, chains=chains, draws=10_000)


class Threads(_Timed):
    params, param_names = [[1, 2, 4], ["parallel", "simd"]], ["threads", "implementation"]

    def setup(self, threads, implementation):
        self.call = warmed(LADDERS[0], implementation, threads=threads, chains=128, draws=20_000)


class Compile:
    version = "1"
    params, param_names, unit = [LADDERS, COMPILED], ["case", "implementation"], "seconds"

    def setup(self, ladder, implementation):
        self.call = sampling(ladder, implementation, draws=1)
        importlib.import_module("numba")

    def track_first_call(self, *_):
        began = time.perf_counter()
        self.call()
        return time.perf_counter() - began


class Import:
    version = "1"

    def setup(self):
        sampling(LADDERS[0], "numpy")

    def timeraw_import(self):
        return "import chainmark_samplers"


class Memory:
    version = "1"
    params, param_names = [COMPILED], ["implementation"]

    def setup(self, implementation):
        self.call = warmed(LADDERS[0], implementation, chains=64, draws=400_000)

    def peakmem_200_megabytes_of_draws(self, _):
        self.call()


class Efficiency:
    """Not `cauchy`, whose ESS does not settle."""

    version = "1"
    params = [[each for each in LADDERS if not each.startswith("cauchy")], ["njit", "simd"]]
    param_names, unit = ["case", "implementation"], "seconds"

    def setup(self, ladder, implementation):
        case = cases.make_case(*ladder.split("/"), implementation)
        self.call = warmed(ladder, implementation, draws=case.draws, tune=case.tune)

    def track_seconds_per_effective_draw(self, *_):
        from arviz_stats.base import array_stats

        seconds = []
        for _ in range(9):
            began = time.perf_counter()
            draws = self.call().draws
            seconds.append(time.perf_counter() - began)
        axes = {"chain_axis": 0, "draw_axis": 1}
        sizes = array_stats.ess(draws, **axes), array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **axes)
        # ArviZ gives a chain that never moves a full sample size.
        moves = np.diff(draws, axis=1).any(axis=2).sum()
        return float(np.median(seconds) / min(np.min(sizes), 1 + 10 * moves))
