import itertools

import numpy as np
import pytest
from scipy import stats

from lane_tools import from_streams

MASK = 2**64 - 1


def seeds(count):
    return np.random.default_rng(0).integers(2**64, size=(count, 4), dtype=np.uint64)


def xoshiro_words(state):
    """xoshiro256++ in Python's own integers."""

    def rotated(word, count):
        return (word << count | word >> (64 - count)) & MASK

    s = list(map(int, state))
    while True:
        yield (rotated((s[0] + s[3]) & MASK, 23) + s[0]) & MASK
        shifted = s[1] << 17 & MASK
        s[2] ^= s[0]
        s[3] ^= s[1]
        s[1] ^= s[2]
        s[0] ^= s[3]
        s[2] ^= shifted
        s[3] = rotated(s[3], 45)


@pytest.fixture(scope="module")
def normals():
    return from_streams(lambda rng, count: rng.standard_normal(count), width=32)(seeds(64), 2**18)


def test_known_answers():
    published = [41943041, 58720359, 3588806011781223, 3591011842654386, 9228616714210784205, 9973669472204895162]
    assert list(itertools.islice(xoshiro_words([1, 2, 3, 4]), 6)) == published
    states = [[1, 2, 3, 4], *seeds(10).tolist()]
    expected = [[(word >> 12) / 2**52 for word in itertools.islice(xoshiro_words(state), 100)] for state in states]
    assert from_streams(lambda rng, count: rng.random(count))(states, 100).tolist() == expected


def test_tails_of_the_normal(normals):
    for cut, side in itertools.product((0.5, 2, 3, 4, 4.5, 5), (normals, -normals)):
        assert stats.binomtest(int((side > cut).sum()), side.size, stats.norm.sf(cut)).pvalue > 1e-4


@pytest.mark.parametrize("power", [1, 2])
def test_lanes_are_independent(normals, power):
    correlations = np.corrcoef(normals**power)[np.triu_indices(len(normals), 1)]
    assert stats.kstest(correlations * np.sqrt(normals.shape[1]), "norm").pvalue > 1e-3
    assert np.abs(correlations).max() * np.sqrt(normals.shape[1]) < 5


def assert_uncorrelated_in_time(values):
    standardised = (values - values.mean()) / values.std()
    for lag in (1, 2, 16, 32):  # The two halves of a batch are made from the same words.
        assert abs((standardised[:, lag:] * standardised[:, :-lag]).mean()) * np.sqrt(values.size) < 4.5


def test_successive_normals_are_independent(normals):
    assert_uncorrelated_in_time(normals[:16])
    assert_uncorrelated_in_time(normals[:16] ** 2)


@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        (lambda rng, count: rng.normal(1, scale=2, size=count), stats.norm(1, 2)),
        (lambda rng, count: rng.exponential(3.0, count), stats.expon(0, 3)),
        (lambda rng, count: rng.uniform(-1, 4, (count,)), stats.uniform(-1, 5)),
        (lambda rng, count: rng.lognormal(np.zeros(count), 0.5), stats.lognorm(0.5)),
        (lambda rng, count: rng.standard_cauchy(count), stats.cauchy()),
    ],
    ids=["normal", "exponential", "uniform", "lognormal", "cauchy"],
)
def test_distributions(draw, truth):
    uniforms = truth.cdf(from_streams(draw)(seeds(8), 2**17))
    assert stats.kstest(uniforms.ravel(), "uniform").pvalue > 1e-3
    assert stats.binomtest(int((uniforms > 1 - 1e-4).sum()), uniforms.size, 1e-4).pvalue > 1e-3
    assert_uncorrelated_in_time(uniforms)


def test_a_stream_does_not_depend_on_the_width(normals):
    narrow = from_streams(lambda rng, count: rng.standard_normal(count), width=1)(seeds(64)[:3], 1000)
    np.testing.assert_array_equal(narrow, normals[:3, :1000])
