import pickle

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from toy_problems import TOY_CONFIG, TOY_SETTINGS, BlankDynamics, RecordingReward, StepCounterWorld

import rewardlab as rl
from rewardlab.mbrl import algorithm, world_model


def train_recording_models(**changes):
    config = TOY_CONFIG.replace(diagnostic_rollouts=0, **changes)
    return rl.train(StepCounterWorld(), config, dynamics=BlankDynamics(), reward=RecordingReward())


def test_h_dagger_mc_trains_on_hallucinated_frames_on_schedule():
    updates = train_recording_models(
        hallucination_interval=2, hallucination_depth=2, iterations=7
    ).dynamics.updates
    assert [len(inputs) // 30 for _, inputs, _ in updates] == [1, 1, 2, 2, 3, 3, 3]
    _, inputs, targets = updates[-1]
    inputs, targets = inputs.reshape(30, 3), targets.reshape(30, 3)
    assert not inputs[:, 1:].any()
    np.testing.assert_array_equal(targets, np.minimum(inputs[:, :1] + np.r_[1:4], 64))


def test_default_hallucination_schedules():
    paper, unrolled = rl.TrainConfig(), rl.TrainConfig(unrolled=True)
    assert [paper.get_hallucination_depth(n) for n in (1, 9, 10, 49)] == [0, 0, 1, 1]
    assert [unrolled.get_hallucination_depth(n) for n in (1, 35)] == [0, 3]
    assert unrolled.replace(hallucination_interval=0).get_hallucination_depth(1) == 18


def test_unrolled_dynamics_receive_the_depth():
    updates = train_recording_models(
        unrolled=True, hallucination_interval=0, iterations=2
    ).dynamics.updates
    assert [depth for depth, _, _ in updates] == [0, 0, 1, 2, 3, 4]


@pytest.mark.parametrize(("name", "depth"), [("dagger_mc", 6), ("dagger", 1)])
def test_other_algorithms_train_on_real_frames(name, depth):
    _, inputs, targets = train_recording_models(algorithm=name).dynamics.updates[-1]
    assert len(inputs) == 30 * depth
    np.testing.assert_array_equal(targets, np.minimum(inputs + 1, 64))


def test_reward_models_get_whole_rollouts_and_real_rewards():
    real, hallucinated = (
        train_recording_models(reward="env").reward,
        train_recording_models(reward="hallucinated").reward,
    )
    np.testing.assert_array_equal(real.pixel_counts, np.minimum(real.rewards, 64))
    np.testing.assert_array_equal(hallucinated.rewards, real.rewards)
    np.testing.assert_array_equal(hallucinated.pixel_counts, real.pixel_counts * [1, 0, 0, 0, 0, 0])
    np.testing.assert_allclose(hallucinated.weights, np.tile(0.9 ** np.arange(6), (30, 1)))
    assert train_recording_models(reward_delay=3).reward.pixel_counts.shape == (30, 1)
    assert train_recording_models(reward_delay=2).reward.pixel_counts.shape == (30, 6)


def test_rollout_policy_selects_the_blind_actions():
    assert train_recording_models(rollout_policy=(0, 1)).reward.actions[:, 1:].all()


def test_every_step_is_counted():
    run = train_recording_models()
    assert run.history["env_steps"].iloc[-1] == run.world.step_count


class ActionCounterWorld(StepCounterWorld):
    """A state counts its steps by action 0 in ones, and those by action 1 in thousands."""

    def step(self, states, actions):
        return states + np.where(actions, 1000, 1), states * 0.0


class ConstantPlanner:
    def choose(self, model, frame, rng):
        return 1


@pytest.mark.parametrize(
    ("name", "iteration", "expected"),
    [
        ("h_dagger_mc", 0, [0, 0, 0.9]),
        ("h_dagger_mc", 1, [0.45, 0.225, 0.225]),
        ("dagger", 1, [0.45, 0, 0.45]),
    ],
)
def test_starts_follow_the_roll_in_weights(name, iteration, expected):
    run = rl.Run(
        ActionCounterWorld(), planner=ConstantPlanner, exploration=lambda f, *_: [0] * len(f)
    )
    policies = run.plan.act, run.exploration_policy.act
    weights, rng = algorithm.get_roll_in_weights(name, iteration), np.random.default_rng(0)
    starts = algorithm.sample_starts(run.env, *policies, weights, 20000, 0.9, rng)
    by_planner, by_exploration = np.divmod(starts.states, 1000)
    assert not (by_planner * by_exploration).any()
    assert starts.actions[by_planner > 0].all()
    fractions = [
        by_planner > 0,
        *((by_exploration > 0) & (starts.actions == last) for last in (1, 0)),
    ]
    np.testing.assert_allclose(np.mean(fractions, axis=1), expected, atol=0.012)
    assert (by_planner + by_exploration).reshape(2, -1).mean(1) == pytest.approx([9, 9], abs=0.35)


def test_run_depends_on_seed_and_not_on_diagnostics():
    run = rl.train(rl.Shooter(), TOY_CONFIG, seed=3)
    assert run.history.notna().all(axis=None)
    assert_frame_equal(run.history, rl.train(rl.Shooter(), TOY_CONFIG, seed=3).history)
    assert not run.history.equals(rl.train(rl.Shooter(), TOY_CONFIG, seed=4).history)
    undiagnosed = rl.train(rl.Shooter(), TOY_CONFIG.replace(diagnostic_rollouts=0), seed=3)
    assert_frame_equal(run.history.iloc[:, :3], undiagnosed.history.iloc[:, :3])
    np.testing.assert_array_equal(
        run.reward.state()["weights"], undiagnosed.reward.state()["weights"]
    )


def test_reward_errors_match_exact_values():
    class PixelCountReward(RecordingReward):
        def predict(self, frames, actions):
            return frames.sum((1, 2))

    config = TOY_CONFIG.replace(
        discount=0.5, rollout_depth=2, starts=2000, diagnostic_rollouts=2000
    )
    row = rl.train(
        StepCounterWorld(), config, dynamics=BlankDynamics(), reward=PixelCountReward()
    ).history_rows[-1]
    assert row["reward_error_real"] == 0
    assert row["reward_error_hallucinated"] == pytest.approx(0.5 * 2, abs=0.06)


def test_progress_bar_is_opt_in(capsys):
    rl.train(rl.Shooter(), TOY_CONFIG)
    assert "4/4" not in capsys.readouterr().err
    rl.train(rl.Shooter(), TOY_CONFIG, progress=True)
    assert "4/4" in capsys.readouterr().err
    rl.train("FrozenLake-v1", steps=123, iterations=2, progress=True)
    assert "123/123" in capsys.readouterr().err


def test_hallucinated_reward_beats_perfect_reward_with_flawed_dynamics():
    config = rl.TrainConfig(window_height=5, iterations=26, hallucination_interval=2, step_size=0.3)
    final_returns = {
        reward: rl.train(rl.Shooter(), config.replace(reward=reward))
        .history["discounted_return"][-6:]
        .mean()
        for reward in ("hallucinated", "perfect")
    }
    assert final_returns["hallucinated"] > 6
    assert final_returns["perfect"] < 1


@pytest.mark.parametrize("unrolled", [False, True])
def test_action_values_are_independent_of_chunk_length(unrolled, monkeypatch):
    config = rl.TrainConfig(iterations=2, starts=20, rollouts_per_action=2, unrolled=unrolled)
    run = rl.train(rl.Shooter(), config.replace(rollout_depth=7, episode_length=2))
    state, values = run.world.start(1), []
    for depths in (7, 3, 1):
        monkeypatch.setattr(world_model, "BYTES_PER_CALL", depths * 8 * 15 * 15)
        rng = np.random.default_rng(0)
        values.append(
            run.planner.estimate_action_values(run.model, run.world.observe(state)[0], rng)
        )
    assert values[0].any()
    np.testing.assert_array_equal(values[1:], [values[0]] * 2)


class ArgumentMutatingModel:
    """Wraps a model, and zeroes every array argument after each call."""

    def __init__(self, inner):
        self.inner = inner

    def update(self, *arrays, **depth):
        return self._call_and_zero(self.inner.update, arrays, depth)

    def predict(self, *arrays, **depth):
        return self._call_and_zero(self.inner.predict, arrays, depth)

    def sample(self, *arrays, **depth):
        return self._call_and_zero(self.inner.sample, arrays, depth)

    def _call_and_zero(self, method, arrays, depth):
        result = method(*arrays, **depth)
        for array in arrays:
            if isinstance(array, np.ndarray):
                array[:] = 0
        return result


@pytest.mark.parametrize("make_world", [rl.Shooter, lambda: "rewardlab/Catch-v0"])
def test_mutating_arguments_changes_no_result(make_world):
    def explore(frames, step, rng):
        frames[:] = 0
        return rng.integers(action_count, size=len(frames))

    world = make_world()
    action_count = rl.Run(world).spec.action_count
    dynamics, reward = (
        ArgumentMutatingModel(rl.PixelCTS(action_count)),
        ArgumentMutatingModel(rl.PatchReward(action_count)),
    )
    mutated = rl.train(world, TOY_CONFIG, dynamics=dynamics, reward=reward, exploration=explore)
    assert_frame_equal(mutated.history, rl.train(world, TOY_CONFIG, exploration="random").history)


@pytest.mark.parametrize(
    ("world", "settings"),
    [(rl.Shooter(), TOY_SETTINGS), ("CartPole-v1", {"steps": 40, "iterations": 4})],
)
def test_pickled_run_continues_exactly(world, settings):
    run = rl.train(world, **settings)
    copy = pickle.loads(pickle.dumps(run))
    assert_frame_equal(copy.train(6).history, run.train(6).history)
