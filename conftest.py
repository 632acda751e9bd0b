"""`pytest` runs the tests and times nothing; `pytest --benchmark` runs the benchmarks and nothing else."""

from pathlib import Path

_ROOT = Path(__file__).parent
_IMPLYING = (
    "benchmark",
    "benchmark_only",
    "benchmark_save",
    "benchmark_autosave",
    "benchmark_compare",
    "benchmark_json",
)


def pytest_addoption(parser):
    parser.addoption("--benchmark", action="store_true", help="run the benchmarks in place of the tests")


def pytest_ignore_collect(collection_path, config):
    is_benchmarking = any(config.getoption(name, None) for name in _IMPLYING)
    return collection_path.is_relative_to(_ROOT / ("tests" if is_benchmarking else "benchmarks")) or None
