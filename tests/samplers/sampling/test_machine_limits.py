"""Containers, too many threads, and forks."""

import multiprocessing

import numpy as np
import pytest

from chainmark_samplers import Metropolis, available_threads, sample, targets
from chainmark_samplers.sampling import machine_limits

VERSIONS = {
    "2": {
        "membership": "0::/pod/job",
        "groups/pod/job/cpu.max": "max 100000",
        "groups/pod/cpu.max": "50000 100000",
        "groups/pod/job/memory.max": "max",
        "groups/pod/memory.max": str(2**28),
        "groups/pod/memory.current": str(2**27),
        "groups/pod/memory.stat": f"anon 5\ninactive_file {2**26}",
    },
    "1": {
        "membership": "4:memory:/job\n2:cpu,cpuacct:/job",
        "groups/cpu,cpuacct/job/cpu.cfs_quota_us": "100000",
        "groups/cpu,cpuacct/job/cpu.cfs_period_us": "100000",
        "groups/memory/memory.limit_in_bytes": str(2**28),
        "groups/memory/memory.usage_in_bytes": str(2**27),
        "groups/memory/memory.stat": f"total_inactive_file {2**26}",
    },
}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_containers_limits_are_heeded(version, write, tmp_path, monkeypatch):
    for name, text in VERSIONS[version].items():
        write(name, text)
    monkeypatch.setattr(machine_limits, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine_limits, "_GROUPS", tmp_path / "groups")
    monkeypatch.setattr(machine_limits, "_processor_quota", machine_limits._processor_quota.__wrapped__)
    assert (available_threads(), machine_limits.free_memory()) == (1, 3 * 2**26)
    with pytest.raises(ValueError, match=r"0\.2 GiB is free"):
        sample(targets.get("gaussian-mean"), draws=10**7)


def _draws(implementation, threads=2):
    options = {"implementation": implementation, "chains": 64, "draws": 5000, "threads": threads, "rng": 0}
    return sample(targets.get("gaussian-mean"), Metropolis(0.5), **options)


def test_no_more_threads_run_than_there_are_processors():
    assert _draws("parallel", 10_000).threads == min(available_threads(), 64)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="forks")
@pytest.mark.parametrize("implementation", ["parallel", "simd"])
def test_a_forked_child_gives_the_same_draws(implementation):
    expected = _draws(implementation).draws
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(_draws, [implementation]).get(60).draws, expected)
