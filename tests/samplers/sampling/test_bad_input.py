import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from scipy import stats

from chainmark_samplers import HMC, LogNormalProposal, Metropolis, MetropolisHastings, Target, sample, targets


def normal(x):
    return -0.5 * (x @ x)


NORMAL = Target(normal, [0.5, 0.5])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Target(normal, [np.nan]), "init must be finite"),
        (lambda: Target(normal, [[1.0, 2.0]]), r"shape \(1, 2\)"),
        (lambda: Target(normal, []), "non-empty"),
        (lambda: Target("normal", [0.0]), "must be a function"),
        (lambda: Target(normal, [-1.0], bounds=[(0, None)]), r"init\[0\] is -1.0, outside"),
        (lambda: Target(normal, [1.0], bounds=(0, None)), "pair for each dimension"),
        (lambda: Target(normal, [1.0], bounds=[(2, 0)]), "low must be below high"),
        (lambda: Target(normal, [1.0], names=["a", "b"]), "names has 2"),
        (lambda: Target(normal, [1.0], data={"y": [[1, 2], [3]]}), r"data\['y'\] is ragged"),
        (lambda: Metropolis(0), "scale must be positive, not 0"),
        (lambda: Metropolis(np.nan), "scale must be finite"),
        (lambda: HMC(-0.1, 3), "step_size must be positive, not -0.1"),
        (lambda: HMC(0.1, 2.5), "steps must be a whole number"),
        (lambda: LogNormalProposal(-1), "not -1"),
        (lambda: MetropolisHastings(normal), "draw"),
        (lambda: targets.get("gausian"), "unknown target 'gausian'"),
        (lambda: targets.get("gamma", size=1), "no parameter 'size'"),
        (lambda: sample(normal), "must be a Target"),
        (lambda: sample(NORMAL, Metropolis), "sampler must be"),
        (lambda: sample(NORMAL, Metropolis([1, 2, 3])), "scale has 3 values"),
        (lambda: sample(NORMAL, draws=0), "draws must be"),
        (lambda: sample(NORMAL, threads=0), "threads must be"),
        (lambda: sample(NORMAL, rng=-1), "rng must be"),
        (lambda: sample(NORMAL, implementation="gpu"), "unknown implementation 'gpu'"),
        (lambda: sample(NORMAL, draws=10**12), r"draws=1000000000000 .* thin"),
        (lambda: sample(Target(lambda x: stats.expon.logpdf(x[0]), [-2.0])), r"-inf .* x = \[-2\]"),
        (lambda: sample(Target(lambda x: np.log(x[0]), [-2.0])), r"nan at the start, x = \[-2\]"),
        (lambda: sample(Target(lambda x: np.inf, [0.0])), r"\+inf"),
        (lambda: sample(Target(lambda x: -(x**2), [0.0, 1.0])), r"returned shape \(2,\)"),
        (lambda: sample(Target(lambda x: None, [0.0])), "returned None"),
        (lambda: sample(Target(lambda x: x[2], [0.0, 1.0])), r"length 2. IndexError.*test_bad_input.py:\d+"),
        (lambda: sample(Target(lambda x: -(x[0] ** 2), [0.0, 1.0])), r"ignores x\[1\]"),
        (lambda: sample(Target(normal, [0.0], data=np.ones(3))), "TypeError"),
        (lambda: sample(Target(normal, [0.0], data=(1, 2))), "TypeError"),
        (
            lambda: sample(Target(lambda x, d: -(d[0] - d[1] * x).sum(), [0.0], data=([1, 2], [1, 2, 3]))),
            "broadcast",
        ),
        (lambda: sample(Target(normal, [0.0, 0.0], gradient=lambda x: x[:1]), HMC()), r"shape \(1,\)"),
        (
            lambda: sample(Target(normal, [0.0, 0.0], gradient=lambda x: -x * [1, 1.05]), HMC()),
            r"gradient\[1\] is",
        ),
        (
            lambda: sample(Target(normal, np.zeros(100), gradient=lambda x: np.append(-x[:99], 0)), HMC()),
            r"gradient\[99\]",
        ),
    ],
)
def test_the_error_names_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("scale", [1e-6, 1.0, 1e6])
def test_a_right_gradient_is_accepted_at_any_scale(scale):
    target = Target(
        lambda x: 1e5 - np.log1p((x / scale) ** 2).sum(),
        [scale, 0.0],
        gradient=lambda x: -2 * x / (scale**2 + x**2),
    )
    assert (
        sample(target, HMC(scale / 10, 3), implementation="numpy", draws=20, tune=0, rng=0)
        .stats["acceptance_rate"]
        .mean()
        > 0.9
    )


@pytest.mark.parametrize("implementation", ["numpy", "simd"])
def test_infinite_density_met_on_the_way(implementation):
    target = Target(lambda x: np.where(x[0] > 20, np.inf, -abs(x[0])), [0.0])
    with pytest.raises(ValueError, match=r"\+inf at x = \[\d\d"):
        sample(target, Metropolis(15), implementation=implementation, rng=0)


@pytest.mark.parametrize("implementation", ["numpy", "njit", "parallel", "simd"])
@pytest.mark.slow
def test_an_index_error_met_on_the_way_shows_the_users_line(implementation):
    def lookup(x, table):
        return table[int(abs(x[0]))]

    with pytest.raises(ValueError, match=r"IndexError.*return table\[int"):
        sample(Target(lookup, [0.0], data=np.zeros(30)), Metropolis(5), implementation=implementation, rng=0)


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.slow
def test_ctrl_c_stops_a_compiled_run_that_would_never_end():
    script = """if True:
        import signal
        from chainmark_samplers import sample, targets
        signal.signal(signal.SIGINT, signal.default_int_handler)
        target = targets.get("gaussian-mean")
        sample(target, chains=64)
        print("compiled", flush=True)
        sample(target, chains=64, thin=10**12)
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()
