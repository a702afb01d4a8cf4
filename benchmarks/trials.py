"""Whole trials: compared with the author's program, by preset, and repeated in one process."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from processes import ProcessUsage, measure_process

import rewardlab as rl

VARIANTS = {"no_limits": (False, 7), "moving_bullseyes": (True, 7), "small_window": (False, 5)}
REWARDS = ["perfect", "env", "hallucinated"]  # in the order of the author's numbers
METHODS = list(product(VARIANTS, ["dagger_mc", "h_dagger_mc"], REWARDS))
ITERATIONS = 8
WARM_UP = """
import pathlib, time, rewardlab as rl
rl.train(rl.Shooter(), iterations=2, starts=5, rollouts_per_action=1).history
"""
# The delay is the author's, so that both programs do the same work.
TIMED_TRIALS = """
config = rl.TrainConfig(
    algorithm={!r}, reward={!r}, iterations={}, window_height={}, reward_delay=10
)
start = time.process_time()
for seed in {}:
    rl.train(rl.Shooter({}), config, seed).history
print((time.process_time() - start) / 3)
"""
# Linux's own high-water mark, since getrusage would report the parent's if that is higher.
REPEATED_TRIALS = """
for _ in range(8):
    rl.train(rl.Shooter(True), rl.TrainConfig(algorithm="dagger_mc"), seed=0).history
    print(int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1024)
"""


def tabulate_trials(reference: Path | None, jobs: int) -> pd.DataFrame:
    """Time the 18 methods of Figure 3, `jobs` at once, and the `reference` program if given."""

    def measure_method(method: tuple[str, str, str]) -> dict[str, object]:
        variant, algorithm, reward = method
        moving, height = VARIANTS[variant]

        def measure_seeds(seeds: range) -> ProcessUsage:
            program = TIMED_TRIALS.format(algorithm, reward, ITERATIONS, height, seeds, moving)
            return measure_process(sys.executable, "-c", WARM_UP + program)

        before, reference_usage = measure_seeds(range(3)), None
        if reference:
            method_arguments = 1 + (algorithm == "h_dagger_mc"), 1, REWARDS.index(reward)
            size_arguments = (0.1, 50, 20, 0, ITERATIONS, 500, 7, height, int(moving), 1)
            with TemporaryDirectory() as directory:  # it writes a results file
                reference_usage = measure_process(
                    reference.resolve(), *method_arguments, *size_arguments, cwd=directory
                )
        our_usages = (
            before,
            measure_seeds(range(3, 6)),
        )  # before and after it, since CPU speed drifts
        row = dict(zip(("variant", "algorithm", "reward"), method, strict=True))
        row["CPU s"] = np.mean([float(usage.output) for usage in our_usages])
        row["MB"] = max(usage.peak_megabytes for usage in our_usages)
        if reference_usage:
            row |= {
                "author's CPU s": reference_usage.cpu_seconds,
                "author's MB": reference_usage.peak_megabytes,
            }
            row["ratio"] = reference_usage.cpu_seconds / row["CPU s"]
        return row

    measure_process(sys.executable, "-c", WARM_UP)  # fills the cache of compiled kernels
    with ThreadPoolExecutor(jobs) as pool:
        table = pd.DataFrame(pool.map(measure_method, METHODS))
    mean = np.exp(np.log(table.filter(regex="CPU|^ratio")).mean())
    table.loc[len(table)] = {"variant": "geometric mean", **mean}
    return table.astype(object).where(table.notna(), None)


def tabulate_presets() -> pd.DataFrame:
    """Time whole trials of both presets, which take equally many environment steps."""
    rl.train(rl.Shooter(), rl.preset("efficient", iterations=2))  # loads the kernels
    rl.train(rl.Shooter(), rl.preset("paper", iterations=2))
    rows = []
    for variant, (moving, height) in VARIANTS.items():
        row: dict[str, object] = {"variant": variant}
        for name in ("paper", "efficient"):
            start = time.process_time()
            for seed in range(2):
                rl.train(rl.Shooter(moving), rl.preset(name, window_height=height), seed)
            row[name] = (time.process_time() - start) / 2
        rows.append(row)
    return pd.DataFrame(rows).eval("ratio = efficient / paper")


def tabulate_peak_memory() -> pd.DataFrame:
    """Return the peak memory after each repeat of the trial that sees the most contexts."""
    peaks = measure_process(sys.executable, "-c", WARM_UP + REPEATED_TRIALS).output.split()
    return pd.DataFrame(enumerate(map(int, peaks), 1), columns=["trials so far", "peak MB"])
