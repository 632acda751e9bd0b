"""How often `verify` condemns a correct sampler, and how often it misses a faulty one.

    python benchmarks/studies/calibrate_verify.py --seeds 200

It judges the test suite's catalogue of samplers, and a few built-in cases, once for each seed. It exits
with 1 on any false alarm or miss.
"""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from chainmark.cases.table import make_case
from chainmark.measure.prepared_case import prepare_subject
from chainmark.verify.judge import judge
from chainmark_samplers import DroppedDraws

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from sampler_catalogue import CORRECT, FAULTY, subject_of

BUILT_IN = {
    f"simd-{target}-{sampler}": make_case(target, sampler, "simd", threads=1)
    for target, sampler in [("sine-cauchy", "metropolis"), ("gamma", "metropolis-hastings"), ("banana", "hmc")]
}


def verdicts(name, seeds, budget):
    try:
        subject = prepare_subject(BUILT_IN[name]) if name in BUILT_IN else subject_of(name)
    except DroppedDraws:  # Seen in the first trial call, before any seed is used.
        return Counter(wrong=seeds)
    return Counter(judge(subject, seed=seed, budget=budget).verdict for seed in range(seeds))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=200, help="for each correct sampler")
    parser.add_argument("--faulty-seeds", type=int, default=20, help="for each faulty sampler")
    parser.add_argument("--budget", type=float, help="seconds for one verdict on a correct sampler, if not the default")
    parser.add_argument("--jobs", type=int, default=None)
    options = parser.parse_args()
    mistakes = 0
    print("| sampler | is | verdicts |\n|---|---|---|")
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        runs = {name: pool.submit(verdicts, name, options.faulty_seeds, None) for name in FAULTY}
        runs |= {name: pool.submit(verdicts, name, options.seeds, options.budget) for name in (*CORRECT, *BUILT_IN)}
        for name, run in runs.items():
            counts = run.result()
            alarms = counts["wrong"] + counts["stuck"]
            mistakes += counts.total() - alarms if name in FAULTY else alarms
            tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
            print(f"| {name} | {'faulty' if name in FAULTY else 'correct'} | {tally} |", flush=True)
    print(f"\n{mistakes} false alarms or misses")
    return int(mistakes > 0)


if __name__ == "__main__":
    sys.exit(main())
