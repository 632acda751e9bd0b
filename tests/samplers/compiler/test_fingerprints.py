"""The key of the compile cache changes whenever the meaning could."""

import numpy as np
import pandas as pd
import pytest
from scipy import interpolate, stats

from chainmark_samplers import Target, sample
from chainmark_samplers.compiler.user_code.fingerprints import fingerprint
from monte_carlo import assert_moments


def _frame(**columns):
    return pd.DataFrame({"y": [1.0, 2.0], **columns})


@pytest.mark.parametrize(
    ("make", "first", "second"),
    [
        (lambda codes: _frame(g=pd.Categorical(codes)), [0, 1], [1, 0]),
        (lambda names: _frame(g=names), ["a", "b"], ["b", "a"]),
        (lambda index: _frame().set_axis(index), [0, 1], [1, 0]),
        (lambda knots: interpolate.CubicSpline([0, 1], knots), [0, 1], [0, 2]),
        (lambda mask: np.ma.array([1.0, 2.0], mask=mask), [0, 1], [1, 0]),
        (lambda mean: stats.multivariate_normal(mean), [0, 1], [1, 0]),
    ],
)
def test_the_cache_key_sees_the_whole_state(make, first, second):
    assert fingerprint(make(first)) == fingerprint(make(first)) != fingerprint(make(second))


def test_the_cache_key_sees_a_change_in_place_and_never_matches_what_it_cannot_read():
    chosen, unreadable = {1}, (each for each in range(3))
    before = fingerprint(chosen)
    chosen.add(2)
    assert fingerprint(chosen) != before
    assert fingerprint(unreadable) != fingerprint(unreadable)


def test_new_labels_take_effect():
    frame = pd.DataFrame({"y": [0.0, 10.0], "g": pd.Categorical([0, 1])})
    target = Target(lambda x: -0.5 * np.sum((frame["y"] - x[frame["g"]]) ** 2), [0.0, 0.0])
    assert_moments(sample(target, chains=16, rng=0).draws, [0, 10], [1, 1])
    frame["g"] = pd.Categorical([1, 0])
    assert_moments(sample(target, chains=16, rng=0).draws, [10, 0], [1, 1])
