import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from numpy.lib.stride_tricks import sliding_window_view
from toy_problems import DATA_DIRECTORY, collect_random_transitions

import rewardlab as rl
from rewardlab.mbrl.adapters.env import adapt_env
from rewardlab.mbrl.rollouts import execute_actions


@pytest.mark.parametrize("moving", [False, True])
def test_replays_the_authors_episodes(moving):
    data, world = (
        np.load(DATA_DIRECTORY / "shooter_episodes.npz"),
        rl.Shooter(moving_bullseyes=moving),
    )
    chosen = data["moving_bullseyes"] == moving
    assert chosen.any()
    states, actions = world.start(chosen.sum()), data["actions"][chosen].T
    actual = execute_actions(adapt_env(world), states, actions, None)
    np.testing.assert_array_equal(actual.observations, np.concatenate(data["frames"][chosen]))
    np.testing.assert_array_equal(actual.rewards, data["rewards"][chosen].ravel())


@pytest.mark.parametrize(
    ("moving", "height", "rows"), [(False, 7, set()), (True, 7, {2, 3, 4}), (False, 5, {2})]
)
def test_rows_that_a_window_cannot_determine(moving, height, rows):
    frames, actions, after = collect_random_transitions(rl.Shooter(moving), 150, 60)
    padded = np.pad(frames, ((0, 0), (height // 2,) * 2, (3, 3)), constant_values=2)
    windows = sliding_window_view(padded, (height, 7), axis=(1, 2))
    keys = np.broadcast_to(actions[:, None, None], frames.shape).astype(np.uint64)
    for y, x in np.ndindex(height, 7):  # a hash, since 49 ternary digits overflow a word
        keys = keys * np.uint64(0x9E3779B97F4A7C15) + windows[..., y, x]
    pixels = pd.DataFrame({"key": keys.ravel(), "row": np.indices(keys.shape)[1].ravel()})
    outcomes = pd.Series(after.ravel()).groupby([pixels["key"], pixels["row"]]).nunique()
    assert set(outcomes[outcomes > 1].index.get_level_values("row")) == rows
    if not rows:  # one model serves all rows, so they must also agree with each other
        assert pd.Series(after.ravel()).groupby(pixels["key"]).nunique().max() == 1


def test_perfect_reward_needs_all_nine_pixels():
    frames = np.zeros((3, 15, 15), np.uint8)
    frames[:, 2:5, 1:4] = [[1, 0, 1], [0, 1, 0], [1, 0, 1]]
    frames[1:, 2:5, 11:14] = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    frames[2, 2, 12] = 0
    assert rl.Shooter().perfect_reward(frames, [0, 3, 1]).tolist() == [10, 29, 10]


@pytest.mark.parametrize(
    ("policy", "moving", "mean", "sd"),
    [
        ("perfect_model", False, 9.90, 1.8),
        ("perfect_model", True, 9.15, 2.8),
        ("random", False, 1.22, 1.5),
        ("random", True, 1.41, 1.5),
    ],
)
def test_baselines_match_the_authors_1000_episodes(policy, moving, mean, sd):
    count = 60 if policy == "perfect_model" else 400
    returns = [rl.baseline_return(rl.Shooter(moving), policy, seed=seed) for seed in range(count)]
    assert abs(np.mean(returns) - mean) < 3 * sd * np.sqrt(1 / count + 1 / 1000)


@pytest.mark.parametrize("moving", [False, True])
def test_expert_return(moving):
    assert rl.baseline_return(rl.Shooter(moving), "expert") == pytest.approx(11.0167, abs=1e-4)


@pytest.mark.parametrize("moving", [False, True])
def test_gymnasium_version_passes_the_env_checker(moving):
    env = gymnasium.make("rewardlab/Shooter-v0", moving_bullseyes=moving, render_mode="rgb_array")
    check_env(env.unwrapped)
    frame, _ = env.reset()
    np.testing.assert_array_equal(env.render()[::16, ::16, 0] == 0, frame)
