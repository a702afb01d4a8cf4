"""The CPU time per action of the agent for continuous actions, and of SAC."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import rewardlab as rl
from rewardlab.pipeline import read_yaml

STEP_COUNT = 300  # of training, and of timing. The networks' sizes do not depend on it


def time_actions(act: Callable[[np.ndarray], object], observations: np.ndarray) -> float:
    """Return the mean CPU milliseconds of `act` on consecutive `observations`."""
    act(observations[0])
    start = time.process_time()
    for observation in observations:
        act(observation)
    return 1000 * (time.process_time() - start) / len(observations)


def tabulate_action_times() -> pd.DataFrame:
    """Time both agents on each task of the stage `run_continuous`."""
    import torch
    from baselines import make_sac

    torch.set_num_threads(1)
    rows = []
    for env_id in read_yaml("params.yaml")["continuous"]["worlds"]:
        world = rl.GymWorld(env_id, continuous=True)
        run = rl.train(world, steps=2 * STEP_COUNT, iterations=1, eval_episodes=0)
        observations = run.replay_buffer.transitions.observations
        sac = make_sac(world.make_env(), STEP_COUNT, device="cpu")
        rows.append(
            {
                "environment": env_id,
                "CPU ms": time_actions(run.act, observations),
                "SAC's CPU ms": time_actions(
                    partial(sac.predict, deterministic=True), observations
                ),
            }
        )
    return pd.DataFrame(rows)
