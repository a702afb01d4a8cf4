"""Single calls through the public interface, on random frames."""

import copy
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from envs import RandomImageEnv

import rewardlab as rl

# Frame shape, window side and typical batch size, which is a plan's 200 rollouts for small frames.
SHAPES = [((15, 15), 7, 200), ((64, 64), 7, 20), ((10, 10, 4), 5, 200)]
DENSITIES = {"sparse": 0.03, "dense": 0.5}
MINIMAL_SETTINGS = {
    "rollouts_per_action": 1,
    "rollout_depth": 2,
    "episode_length": 1,
    "iterations": 1,
}


def measure_call(
    prepare: Callable[[], Callable[[], object]], min_seconds: float = 0.1
) -> np.ndarray:
    """Return the mean CPU seconds and the peak megabytes of the call that `prepare` returns."""
    times, deadline = [], time.process_time() + min_seconds
    while not times or time.process_time() < deadline:
        call, start = prepare(), time.process_time()
        call()
        times.append(time.process_time() - start)
    call = prepare()
    tracemalloc.start()  # it sees every array, since kernels allocate none
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([np.mean(times), peak / 1e6])


def format_usage(seconds: float, megabytes: float) -> str:
    """Return milliseconds to two significant digits, and megabytes in brackets."""
    return f"{float(f'{1000 * seconds:.2g}'):g} ({megabytes:.0f})"


def measure_model_calls(
    env: RandomImageEnv, window_side: int, training_size: int, batch_size: int, path: Path
) -> dict[str, np.ndarray]:
    """Return `measure_call` of each call of the paper's models, by name.

    Args:
        env: The source of frames.
        window_side: The context tree's window width and height.
        training_size: The number of training rollouts before the calls.
        batch_size: The size of each call.
        path: A temporary file for saving and loading.
    """
    rng = np.random.default_rng(0)
    config = rl.TrainConfig(
        window_width=window_side,
        window_height=window_side,
        diagnostic_rollouts=0,
        **MINIMAL_SETTINGS,
    )
    run, saved_run = (
        rl.train(env, config.replace(starts=count)) for count in (training_size, batch_size)
    )
    planner_settings = {"rollouts_per_action": max(1, batch_size // 4), "rollout_depth": 20}
    planning_run = rl.Run(
        env, config.replace(**planner_settings), dynamics=run.dynamics, reward_model=run.reward
    )
    saved_run.save(path)

    def measure_on_new_frames(call):
        def prepare():
            frames, actions = env.start(batch_size, rng), rng.integers(4, size=batch_size)
            return lambda: call(frames, actions)

        return measure_call(prepare)

    def prepare_update():
        model = copy.deepcopy(run.dynamics)
        frames, actions = env.start(batch_size, rng), rng.integers(4, size=batch_size)
        next_frames, _ = env.step(frames, actions)
        return lambda: model.update(frames, actions, next_frames)

    return {
        "predict": measure_on_new_frames(run.dynamics.predict),
        "sample": measure_on_new_frames(lambda *pair: run.dynamics.sample(*pair, rng)),
        "update": measure_call(prepare_update),
        "reward": measure_on_new_frames(run.reward.predict),
        "plan": measure_on_new_frames(
            lambda frames, _: planning_run.planner.choose(planning_run.model, frames[0], rng)
        ),
        "save": measure_call(lambda: lambda: saved_run.save(path)),
        "load": measure_call(lambda: lambda: rl.load(path)),
    }


def tabulate_calls() -> pd.DataFrame:
    """Return a table of CPU milliseconds, and in brackets peak megabytes."""
    rows, shooter = [], rl.Shooter()
    with TemporaryDirectory() as directory:
        path = Path(directory) / "run"
        measure_model_calls(RandomImageEnv((4, 4), 0.5), 3, 1, 1, path)  # loads the kernels
        for shape, window_side, training_size in SHAPES:
            for name, density in DENSITIES.items():
                for batch in (1, training_size, 10 * training_size):
                    label = {"frames": f"{' x '.join(map(str, shape))}, {name}", "batch": batch}
                    usages = measure_model_calls(
                        RandomImageEnv(shape, density), window_side, training_size, batch, path
                    )
                    rows.append(label | {call: format_usage(*usages[call]) for call in usages})
    shooter.step(shooter.start(1), [0])
    for batch in (1, 200, 2000):
        arguments = shooter.start(batch), np.full(batch, 3)
        step = format_usage(
            *measure_call(lambda arguments=arguments: lambda: shooter.step(*arguments))
        )
        rows.append({"frames": "Shooter", "batch": batch, "step": step})
    return pd.DataFrame(rows).fillna("")
