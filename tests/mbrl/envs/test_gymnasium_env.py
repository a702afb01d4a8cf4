import gc
import threading
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from toy_problems import TOY_CONFIG, BanditEnv, Corridor, collect_random_transitions

import rewardlab as rl
from rewardlab.mbrl import bounds
from rewardlab.mbrl.adapters.env import adapt_env
from rewardlab.mbrl.inspection import render_episode
from rewardlab.mbrl.rollouts import execute_actions

make_shooter = partial(gymnasium.make, "rewardlab/Shooter-v0")


def test_shooter_has_the_same_transitions_through_gymnasium():
    expected = collect_random_transitions(rl.Shooter(True), 5, 30)
    actual = collect_random_transitions(make_shooter(moving_bullseyes=True), 5, 30)
    for columns in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(*columns)


def test_termination_is_the_last_step_and_an_old_state_is_rejected():
    env, rng = adapt_env(Corridor), np.random.default_rng(0)
    states = env.reset(1, rng)
    episode = execute_actions(env, states, np.ones((7, 1), int), rng)
    assert episode.terminated.nonzero()[0].tolist() == [len(episode.actions) - 1]
    assert episode.next_observations[-1, 0, 4].all()
    with pytest.raises(RuntimeError, match="latest state"):
        env.step(states, np.array([1]))


def test_truncation_is_not_learned_as_termination():
    world = partial(make_shooter, max_episode_steps=3)
    run = rl.train(world, TOY_CONFIG, algorithm="dagger_mc", reward="env")
    frames, actions, after = collect_random_transitions(world, 20, 10)
    assert len(frames) == 60
    assert abs(run.dynamics.predict(frames, actions) - after).mean() < 0.002
    assert not run.model.ending.predict(frames, actions).any()


def test_paper_models_learn_channels_and_termination():
    sizes = {"window_width": 9, "window_height": 3, "starts": 80, "rollouts_per_action": 60}
    run = rl.train(Corridor, TOY_CONFIG, iterations=12, step_size=0.5, **sizes)
    assert (rl.evaluate(run, 10)["length"] <= 4).all()
    before_coin = np.zeros((2, 2, 5, 2), np.uint8)
    before_coin[:, 0, 3, 0] = before_coin[:, 0, 4, 1] = 1
    assert run.model.ending.predict(before_coin, [0, 1]) == pytest.approx([0, 1], abs=0.1)


def test_bounds_are_measured_on_a_gymnasium_environment():
    run = rl.train(make_shooter, TOY_CONFIG)
    result = bounds.measure(run, (-1, 20), starts=4, rollouts=3)
    assert 0 < result.value_error.mean <= result.hallucinated_reward_error.mean


class CountingWrapper(gymnasium.Wrapper):
    step_count, is_closed = 0, False

    def step(self, action):
        self.step_count += 1
        return super().step(action)

    def close(self):
        self.is_closed = True


@pytest.mark.parametrize(
    ("settings", "instance_count"),
    [
        ({"config": TOY_CONFIG}, 1),
        ({"config": TOY_CONFIG, "steps": 203}, 2),
        ({"steps": 203, "episode_length": 20}, 2),
    ],
)
def test_one_instance_takes_all_training_steps_and_is_closed(settings, instance_count):
    instances = []

    def make_env():
        instances.append(CountingWrapper(Corridor()))
        return instances[-1]

    run = rl.train(make_env, **settings)
    step_count = run.env.instance.step_count
    assert run.history["env_steps"].iloc[-1] == step_count == settings.get("steps", step_count)
    assert sum(env.step_count > 0 for env in instances) == instance_count
    del run
    gc.collect()
    assert all(env.is_closed for env in instances)


def test_given_instance_is_trained_on_and_neither_evaluated_on_nor_closed():
    env = CountingWrapper(gymnasium.make("FrozenLake-v1"))
    run = rl.train(env, steps=60, iterations=3)
    rl.evaluate(run, 2)
    rl.diagnose(run, 2)
    del run
    gc.collect()
    assert (env.step_count, env.is_closed) == (60, False)


def test_evaluation_copy_keeps_edited_attributes_of_an_ezpickle_environment():
    class EzPickleCorridor(Corridor, gymnasium.utils.EzPickle):
        def __init__(self):
            gymnasium.utils.EzPickle.__init__(self)
            Corridor.__init__(self)
            self.gravity = -10.0

    env = EzPickleCorridor()
    env.gravity = -3.0
    assert rl.Run(env).env.make_eval_env().instance.gravity == -3


def test_environment_without_a_second_instance_is_rejected_before_training():
    env = CountingWrapper(Corridor())
    with pytest.raises(ValueError, match="pass the instance itself"):
        rl.train(lambda: env)
    env.lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot be copied"):
        rl.train(env)
    assert env.step_count == 0


@pytest.mark.parametrize("wrapper", [wrappers.NormalizeObservation, wrappers.NormalizeReward])
def test_running_statistics_are_rejected_by_name(wrapper):
    with pytest.raises(ValueError, match=wrapper.__name__):
        rl.Run(wrappers.TimeLimit(wrapper(gymnasium.make("CartPole-v1")), 5))


@pytest.mark.parametrize(
    ("make_env", "shape"), [(make_shooter, (15, 15, 3)), (Corridor, (2, 5, 6))]
)
def test_stacked_frames_become_channels(make_env, shape):
    env = wrappers.FrameStackObservation(
        wrappers.TransformObservation(make_env(), np.copy, None), 3
    )
    frames, _, after = collect_random_transitions(env, 5, 3)
    assert frames.shape[1:] == shape
    np.testing.assert_array_equal(after[..., 1::3], frames[..., 2::3])


@pytest.mark.parametrize("space", [spaces.Box(0, 1, (6,)), spaces.Box(0, 255, (6,), np.uint8)])
def test_stacked_vectors_are_a_vector(space):
    env = wrappers.FrameStackObservation(BanditEnv(space, None, None), 5)
    assert rl.GymWorld(env).spec.observation_shape == (30,)


@pytest.mark.parametrize(
    ("env_id", "shape"),
    [
        ("Pendulum-v1", (3,)),
        ("FrozenLake-v1", ()),
        ("Blackjack-v1", (45,)),
        ("MinAtar/Seaquest-v1", (10, 10, 10)),
    ],
)
def test_act_uses_the_formats_of_the_environment(env_id, shape):
    run, env = rl.train(env_id, steps=40, iterations=2, eval_episodes=0), gymnasium.make(env_id)
    assert run.spec.observation_shape == shape
    assert env.action_space.contains(run.act(env.reset(seed=0)[0]))


@pytest.mark.parametrize(
    ("space", "levels", "expected"),
    [
        (spaces.Box(-2, 2, (1,)), 5, [[-2], [-1], [0], [1], [2]]),
        (spaces.Box(-2, 2, (1,)), None, [[-2], [0], [2]]),
        (spaces.Box(1, 4, (1,), np.int64), None, [[1], [2], [3], [4]]),
        (spaces.Box(0, 1, (2,), np.int8), None, [[0, 0], [0, 1], [1, 0], [1, 1]]),
    ],
)
def test_box_actions_are_enumerated(space, levels, expected):
    actions = rl.GymWorld(BanditEnv(spaces.Discrete(1), None, None, space), levels=levels).actions
    assert np.array(actions).tolist() == expected
    assert all(map(space.contains, actions))


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"),
    [(1e-8, 0, np.float32), (1e-8, 0, float), (1, 1e9, float), (1e9, 0, float), (5, 1e12, int)],
)
def test_agent_is_invariant_to_observation_scale_and_offset(scale, offset, dtype):
    env = BanditEnv(
        spaces.Box(-np.inf, np.inf, (1,), dtype),
        lambda rng: (offset + scale * rng.uniform(-1, 1, 1)).astype(dtype),
        lambda observation, action: (observation[0] > offset) == action,
    )
    run = rl.train(env, steps=200, iterations=2, rollout_depth=2)
    assert rl.evaluate(run, 50)["score"].mean() > 0.9


def test_integer_grid_has_a_channel_per_value_above_the_lowest():
    env = BanditEnv(
        spaces.Box(-1, 2, (2, 3), np.int8),
        lambda rng: rng.integers(-1, 3, (2, 3), np.int8),
        lambda grid, action: (grid[0, 1] == 1) == action,
    )
    run = rl.train(env, steps=400, iterations=2, rollout_depth=2)
    frame = run.env.encode_observation(np.array([[-1, 0, 1], [2, 2, -1]]))
    assert frame.reshape(6, 3).tolist() == np.eye(4)[[0, 1, 2, 3, 3, 0], 1:].tolist()
    assert rl.evaluate(run, 50)["score"].mean() > 0.9
    with pytest.raises(ValueError, match="contains 3"):
        run.act(np.full((2, 3), 3))


def test_minigrid_image_is_a_grid_in_spite_of_its_bounds():
    env_class = type("MiniGridEnv", (BanditEnv,), {"__module__": "minigrid.minigrid_env"})
    env = env_class(spaces.Box(0, 255, (7, 7, 3), np.uint8), None, None)
    assert rl.GymWorld(env).spec.observation_shape == (7, 7, 18)


class MaskedEnv(gymnasium.Env):
    """Action 0 leads to a state whose one allowed action costs 5. Action 1 costs 1 at once."""

    action_space = spaces.Discrete(3)
    MASKS = np.array([[1, 1, 0], [0, 0, 1]], np.int8)

    def __init__(self, observation_space):
        self.observation_space = observation_space

    def reset(self, *, seed=None, options=None):
        self.state = 0
        return self.get_observation(), {"action_mask": self.MASKS[0]}

    def step(self, action):
        assert self.MASKS[self.state, action], "a masked action was taken"
        self.state = 1
        info = {"action_mask": self.MASKS[1] * (action == 0)}
        return self.get_observation(), [0, -1, -5][action], action != 0, False, info

    def get_observation(self):
        space = self.observation_space
        return np.full(space.shape, self.state, space.dtype)[()]


class MaskIgnoringPlanner:
    def choose(self, model, observation, rng):
        return 1


@pytest.mark.parametrize(
    ("space", "settings"),
    [
        (spaces.Box(0, 1, (1,)), {"steps": 40}),
        (spaces.Box(0, 1, (1,)), {"steps": 40, "exploration": lambda *_: [2]}),
        (spaces.Discrete(2), {"steps": 40, "planner": MaskIgnoringPlanner}),
        (spaces.MultiBinary((2, 2)), {"config": TOY_CONFIG}),
    ],
)
def test_no_masked_action_is_taken(space, settings):
    run = rl.train(MaskedEnv(space), iterations=2, **settings)
    assert rl.evaluate(run, 5)["score"].isin([-1, -5]).all()
    assert set(rl.evaluate("random", 20, world=MaskedEnv(space))["score"]) == {-1, -5}
    observation, _ = MaskedEnv(space).reset()
    assert run.act(observation, action_mask=[0, 0, 1]) == 2


def test_value_iteration_ignores_masked_actions_in_later_states():
    run = rl.train(MaskedEnv(spaces.Discrete(2)), steps=60, iterations=2)
    assert rl.evaluate(run, 3)["score"].tolist() == [-1, -1, -1]


@pytest.mark.parametrize("world", ["rewardlab/Shooter-v0", "MinAtar/Breakout-v1"])
def test_episode_is_rendered_as_rgb(world):
    run = rl.train(world, steps=4, iterations=1, eval_episodes=0)
    images, rewards = render_episode(run, seed=0, steps=3)
    assert (len(images), images.shape[3], images.dtype) == (len(rewards) + 1, 3, np.uint8)
    assert images.max() > 100


def make_step_method(reward, info=None):
    return lambda self, action: (self.get_observation(), reward, False, False, info or {})


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"observation_space": spaces.Box(0, 1, (8, 8))}, "grey.*TransformObservation"),
        ({"observation_space": spaces.Box(0, 255, (2, 5, 3), np.uint8)}, "RGB.*threshold"),
        ({"observation_space": spaces.Box(np.arange(500), 999, dtype=int)}, "space says"),
        ({"observation_space": spaces.MultiBinary((65, 5))}, "limit.*downsample"),
        ({"observation_space": spaces.MultiBinary((5, 5, 33))}, "limit.*channels last"),
        ({"observation_space": spaces.MultiBinary((5, 5))}, "observation_space says"),
        ({"observation_space": spaces.Sequence(spaces.Discrete(2))}, "FilterObservation"),
        ({"get_observation": lambda self: np.full((2, 5, 2), 7)}, "only 0 and 1, not 7"),
        ({"reset": lambda self, seed: self.screen}, "reset must return"),
        ({"step": lambda self, action: (self.screen, 0, False, {})}, "terminated, truncated"),
        ({"step": make_step_method(np.ones(500))}, "reward must be one number"),
        ({"step": make_step_method(np.nan)}, "reward of NaN"),
        ({"step": make_step_method(0, {"action_mask": [0, 0]})}, "allow at least one"),
        ({"step": make_step_method(0, {"action_mask": [1]})}, "action_mask must have shape"),
        ({"action_space": spaces.Box(-np.arange(1.0, 500), 1, dtype=float)}, "TransformAction"),
        ({"action_space": spaces.Discrete(19)}, "from 1 to 18.*subset"),
    ],
)
def test_unsupported_environment_gets_a_short_error(attributes, message):
    with pytest.raises(ValueError, match=message) as error:
        rl.train(type("ModifiedCorridor", (Corridor,), attributes))
    assert len(str(error.value)) < 500
