"""The decision rule, on simulated machines."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chainmark.gate import decision
from chainmark.gate.decision import Ratio


def simulated_pair(rng, slowdown, noise, blocks=40):
    """Each process has a bias of its own, now and then a large one. The machine drifts, and has spikes."""
    bias = noise * rng.standard_normal() * (3 if rng.random() < 0.1 else 1)
    machine = np.exp(np.cumsum(rng.normal(0, 0.02, 2 * blocks)) + rng.normal(0, 0.01, 2 * blocks))
    machine *= np.where(rng.random(2 * blocks) < 0.05, rng.uniform(1, 4, 2 * blocks), 1)
    base, head = rng.permuted(machine.reshape(blocks, 2), axis=1).T
    return base, head * slowdown * np.exp(bias)


def verdicts(runs, slowdown, noise=0.012, threshold=0.02, cases=1):
    rng = np.random.default_rng(0)
    return Counter(
        decision.measure_cost(lambda: simulated_pair(rng, slowdown, noise), threshold, cases).verdict(
            threshold, decision.COST_MARGIN
        )
        for _ in range(runs)
    )


def test_identical_code_is_the_same():
    counts = verdicts(2000, 1.0)
    assert counts["slower"] <= 2
    assert counts["same"] >= 0.98 * 2000


def test_a_five_percent_slowdown_is_caught():
    counts = verdicts(1000, 1.05)
    assert counts["slower"] >= 0.98 * 1000
    assert counts["same"] <= 10


def test_a_five_percent_gain_is_faster():
    assert verdicts(300, 1 / 1.05)["faster"] >= 0.7 * 300


@pytest.mark.slow
def test_a_very_noisy_machine_gives_inconclusive_and_not_false_alarms():
    counts = verdicts(2000, 1.0, noise=0.15)
    assert counts["inconclusive"] > 0.7 * 2000
    assert counts["slower"] <= decision.FALSE_ALARM_RATE * 2000 + 3 * np.sqrt(decision.FALSE_ALARM_RATE * 2000)


@pytest.mark.slow
def test_the_error_rate_is_shared_among_cases():
    assert verdicts(2000, 1.0, noise=0.15, cases=50)["slower"] == 0


def test_a_slowdown_within_the_threshold_is_the_same():
    assert verdicts(200, 1.05, threshold=0.1)["same"] >= 198


def test_a_cost_that_falls_in_few_blocks_counts():
    base = np.ones(50)
    head = np.where(np.arange(50) % 10 == 0, 6.0, 1.0)
    assert decision.pair_ratios([(base, head)] * 6) == pytest.approx([1.5] * 6)


@given(st.lists(st.floats(0.1, 10), min_size=6, max_size=14))
def test_swapping_the_sides_inverts_the_interval(ratios):
    forward, backward = Ratio.of(ratios, 0.01), Ratio.of(1 / np.array(ratios), 0.01)
    assert forward.low <= forward.estimate <= forward.high
    assert (forward.low, forward.estimate) == pytest.approx((1 / backward.high, 1 / backward.estimate))


def about(value, error):
    return Ratio(value, value / (1 + error), value * (1 + error))


@pytest.mark.parametrize(
    ("cost", "steps_per_draw", "verdict"),
    [
        (1.0, 1.0, "same"),
        (1.0, 1.15, "same"),
        (1.0, 2.0, "slower"),
        (1.0, 0.5, "faster"),
        (1.1, 1.0, "slower"),
        (1.5, 0.3, "faster"),
        (2.0, 0.5, "same"),
        (3.0, 0.7, "slower"),
        (0.5, 1.0, "faster"),
        (0.5, 2.0, "same"),
        (0.8, 3.0, "slower"),
    ],
)
def test_cost_and_efficiency_together(cost, steps_per_draw, verdict):
    assert decision.overall(about(cost, 0.01), about(steps_per_draw, 0.1), 0.02) == verdict


def test_efficiency_that_is_not_pinned_down_is_inconclusive():
    assert decision.overall(about(1.0, 0.01), about(1.0, 1.0), 0.02) == "inconclusive"
