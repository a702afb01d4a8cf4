"""Each public call with the default agent, for each kind of space, at two sizes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import pandas as pd
from envs import CoupledVectorEnv, RandomImageEnv, RingEnv, SingleEnv

import rewardlab as rl
from rewardlab.mbrl.logs import LOG_KEYS

STEP_COUNT = 1000  # of training, and of the smaller log
ACTION_COUNT = 100
ENVS = {
    "image, 10 x 10 x 4": partial(SingleEnv, RandomImageEnv((10, 10, 4))),
    "image, 32 x 32 x 4": partial(SingleEnv, RandomImageEnv((32, 32, 4))),
    "vector, 40": partial(SingleEnv, CoupledVectorEnv((40,))),
    "vector, 400": partial(SingleEnv, CoupledVectorEnv((400,))),
    "vector, 40, Box actions": partial(SingleEnv, CoupledVectorEnv((40,)), is_continuous=True),
    "vector, 400, Box actions": partial(SingleEnv, CoupledVectorEnv((400,)), is_continuous=True),
    "discrete, 2,000": partial(SingleEnv, RingEnv(2000)),
    "discrete, 20,000": partial(SingleEnv, RingEnv(20_000)),
}


def record_random_play(env: SingleEnv, step_count: int) -> dict[str, np.ndarray]:
    """Return a log of `step_count` transitions."""
    env.action_space.seed(0)
    observation, rows = env.reset(seed=0)[0], []
    for _ in range(step_count):
        action = env.action_space.sample()
        next_observation, reward, terminated, truncated, _ = env.step(action)
        rows.append((observation, action, reward, next_observation, terminated, truncated))
        observation = env.reset()[0] if truncated else next_observation
    return dict(zip(LOG_KEYS, map(np.array, zip(*rows, strict=True)), strict=True))


def _measure_calls(name: str, step_count: int) -> dict[str, float]:
    make_env, seconds, rng = ENVS[name], {}, np.random.default_rng(0)

    @contextmanager
    def measure(call: str) -> Iterator[None]:
        start = time.process_time()
        yield
        seconds[call] = time.process_time() - start

    log, long_log = (record_random_play(make_env(), n * step_count) for n in (1, 10))
    with measure("train"):
        run = rl.train(make_env, steps=step_count, iterations=2, eval_episodes=0)
    with measure("act"):
        for observation in log["observations"][:ACTION_COUNT]:
            run.act(observation)
    with measure("evaluate"):
        rl.evaluate(run, episodes=2)
    with TemporaryDirectory() as directory:
        with measure("save"):
            run.save(path := Path(directory) / "run")
        with measure("load"):
            rl.load(path, make_env)
    with measure("filmstrip"):
        rl.filmstrip(run).savefig(BytesIO())
    with measure("examples"):
        rl.make_reward_examples(log, partial(run.dynamics.sample, rng=rng))
    for call, transitions in (("log", log), ("10 x log", long_log)):
        with measure(call):
            rl.train(make_env, data=transitions, steps=0)
    return seconds


def _measure_row(name: str, warm_up_name: str) -> dict[str, object]:
    _measure_calls(warm_up_name, step_count=10)  # loads the kernels and the libraries
    return {"observations": name} | _measure_calls(name, STEP_COUNT)


def tabulate_interfaces(jobs: int) -> pd.DataFrame:
    """Return the CPU seconds of each call, measured on `jobs` workers."""
    names = list(ENVS)
    smaller_names = np.repeat(names[::2], 2)
    tasks = map(joblib.delayed(_measure_row), names, smaller_names, strict=True)
    return pd.DataFrame(joblib.Parallel(jobs)(tasks))
