import pickle

import numpy as np
import pytest

from rewardlab.appraisal import AgentConfig, RoomsWorld, generate_world, train
from rewardlab.appraisal.agent.training import MAX_RENDERED_STEPS
from rewardlab.appraisal.envs import rendering

TWO_ROOMS = RoomsWorld(plan="a-b", start="a", storage="b", blocks=[("a", -1, 2)])


def get_colour(image, x, y):
    """Return the colour at the map coordinates (x, y), in cells."""
    column, row = (
        (value + rendering.WALL_SIZE) * rendering.MAX_PIXELS_PER_CELL for value in (x, y)
    )
    return tuple(image[int(row), int(column)])


def test_images_show_layout_agent_and_delivery():
    images, _ = train(TWO_ROOMS).render_episode()
    first, last = images[0], images[-1]
    assert images.dtype == np.uint8 and first.shape == (84, 156, 3)
    assert get_colour(first, 0, 0) == rendering.AGENT_COLOUR
    assert get_colour(first, 3, 0) == rendering.DOOR_COLOUR
    assert get_colour(first, 3, 2) == rendering.WALL_COLOUR
    assert get_colour(first, 6, 0) == rendering.STORAGE_COLOUR
    assert get_colour(first, -1, 2) == get_colour(last, 6, 0) == rendering.BLOCK_COLOUR
    assert get_colour(last, -1, 2) == rendering.FLOOR_COLOUR
    assert get_colour(last, 4, 0) == rendering.AGENT_COLOUR


def test_rewards_match_last_episode_and_run_is_unchanged():
    run = train(TWO_ROOMS)
    state = pickle.dumps(run)
    images, rewards = run.render_episode()
    assert pickle.dumps(run) == state
    assert rewards.tolist() == train(TWO_ROOMS, record=[15]).steps.reward.tolist()
    assert len(images) == len(rewards) + 1


def test_long_truncated_episode_on_large_map_is_subsampled():
    env = generate_world(0, grid=(10, 5), blocks=20)
    run = train(env, AgentConfig(episodes=1, cap=1))
    images, rewards = run.render_episode()
    assert not run.history.completed.item()
    assert len(images) - 1 == len(rewards) == MAX_RENDERED_STEPS
    assert images[0, ..., 0].size <= rendering.MAX_PIXEL_COUNT
    assert rewards.sum() == pytest.approx(run.history.total_reward.item())
