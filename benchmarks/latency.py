"""Wall-clock latency: compiling, importing, and a comparison on one worker or two."""

import sys
from tempfile import TemporaryDirectory

import pandas as pd
from processes import measure_process

FIRST_RUNS = {
    "Shooter": "rl.Shooter(), iterations=2, starts=5, rollouts_per_action=1",
    "Gymnasium images": "'rewardlab/Catch-v0', steps=20, iterations=1, eval_episodes=0",
    "Gymnasium vectors": "'CartPole-v1', steps=20, iterations=1, eval_episodes=0",
}
# The first comparison also starts the workers. A trial is meant to take about two seconds.
COMPARISON_PROGRAM = """
import time, rewardlab as rl
compare = rl.compare
for _ in range(2):
    start = time.perf_counter()
    compare({}, reward=["env", "hallucinated"], seeds=range(5), episodes=1, workers={})
    print(time.perf_counter() - start)
"""
COMPARISON_ARGUMENTS = {
    "Shooter": "rl.Shooter(), iterations=19",
    "Pendulum": "'Pendulum-v1', steps=900, eval_episodes=0",
}


def time_program(program: str, **variables: str) -> float:
    """Return the wall seconds of a Python `program`, with the environment `variables` added."""
    return measure_process(sys.executable, "-c", program, **variables).wall_seconds


def tabulate_startup() -> pd.DataFrame:
    """Time short commands, with an empty kernel cache and with a full one."""
    rows = [("import rewardlab", None, time_program("import rewardlab"))]
    for name, arguments in FIRST_RUNS.items():
        program = f"import rewardlab as rl; rl.train({arguments})"
        with TemporaryDirectory() as cache:
            durations = [time_program(program, NUMBA_CACHE_DIR=cache) for _ in range(2)]
        rows.append((f"import and a tiny run, {name}", *durations))
    rows.append(
        ("dvc repro --dry", None, measure_process("dvc", "repro", "--dry").wall_seconds)
    )  # never trains
    table = pd.DataFrame(rows, columns=["command", "wall s, compiling", "wall s, from the cache"])
    return table.astype(object).where(table.notna(), None)


def tabulate_worker_speedup() -> pd.DataFrame:
    """Time two consecutive calls of `rl.compare`, on one worker and on two."""
    rows = []
    for name, arguments in COMPARISON_ARGUMENTS.items():
        time_program(f"import rewardlab as rl; rl.train({arguments})")  # fills the cache
        timings = []
        for worker_count in (1, 2):
            usage = measure_process(
                sys.executable, "-c", COMPARISON_PROGRAM.format(arguments, worker_count)
            )
            timings.append(map(float, usage.output.split()))
        for call, serial, parallel in zip(("first", "second"), *timings, strict=True):
            rows.append((name, call, serial, parallel, serial / parallel))
    columns = ["ten trials of", "call", "wall s, one worker", "wall s, two", "speed-up"]
    return pd.DataFrame(rows, columns=columns)
