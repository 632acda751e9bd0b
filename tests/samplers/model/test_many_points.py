import sys

import numpy as np

from chainmark_samplers import Target, reported, sample


def derived(x):
    return [x[0], x[0] + np.exp(x[1]), 1]


TARGET = Target(lambda x: -0.5 * (x @ x), [0.0, 0.0], quantities=derived, names=["a", "b", "c"])


def test_quantities_are_what_is_reported():
    result = sample(TARGET, implementation="numpy", draws=10, tune=0, rng=0)
    np.testing.assert_allclose(result.draws[..., 1], result.positions[..., 0] + np.exp(result.positions[..., 1]))
    assert list(result.summary().index) == ["a", "b", "c"]


def test_many_points_go_through_a_compiled_copy():
    """A failed compile falls back to Python with the same values, so only the count of its calls can tell."""
    points, calls = np.random.default_rng(0).normal(size=(50_000, 2)), []
    sys.setprofile(lambda frame, event, _: event == "call" and frame.f_code.co_name == "derived" and calls.append(1))
    try:
        values = reported(TARGET, points)
    finally:
        sys.setprofile(None)
    np.testing.assert_allclose(values.T, [points[:, 0], points[:, 0] + np.exp(points[:, 1]), np.ones(len(points))])
    assert 0 < len(calls) < len(points) / 2
