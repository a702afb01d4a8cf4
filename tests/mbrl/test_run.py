"""Config resolution, custom components, callbacks and interrupts."""

import signal

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from toy_problems import TOY_CONFIG, BlankDynamics, Corridor, RecordingReward, StepCounterWorld

import rewardlab as rl
from rewardlab.mbrl import collectors
from rewardlab.mbrl.models.pair_reward import PairReward


def get_used_settings(run):
    return {name for name, value in run.config if value is not None}


def test_step_budget_changes_only_the_collection_settings():
    default, budgeted = rl.Run(rl.Shooter()), rl.Run(rl.Shooter(), steps=1000)
    changed = {name for name, value in default.config if getattr(budgeted.config, name) != value}
    assert changed == {"steps", "eval_episodes", "starts", "growth", "reward_delay"}


@pytest.mark.parametrize(
    ("world", "expected"),
    [
        (rl.Shooter(), {"window_width", "step_size", "starts", "rollouts_per_action"}),
        ("rewardlab/Catch-v0", {"window_width", "leaves", "best_share", "rollouts_per_action"}),
        ("Pendulum-v1", {"features", "best_share", "rollouts_per_action"}),
        ("FrozenLake-v1", set()),
    ],
)
def test_config_lists_only_used_settings_and_can_be_passed_again(world, expected):
    run = rl.Run(world)
    optional = {"window_width", "step_size", "starts", "leaves", "features", "best_share"}
    assert get_used_settings(run) & {*optional, "rollouts_per_action"} == expected
    assert rl.Run(world, run.config).config == run.config


def test_config_names_the_components():
    run = rl.Run(rl.Shooter(), dynamics_type="pixel_trees", reward_type="pair", leaves=8)
    assert (type(run.dynamics).__name__, run.dynamics.leaves) == ("PixelTrees", 8)
    assert isinstance(run.reward, PairReward)
    custom = rl.Run(rl.Shooter(), dynamics=BlankDynamics())
    assert not get_used_settings(custom) & {"dynamics_type", "window_width"}


def test_factory_and_update_receive_seeds_from_the_run():
    class SeededReward(RecordingReward):
        def __init__(self, spec, seed):
            self.draws = [spec.action_count, seed]

        def update(self, frames, actions, rewards, weights, rng):
            self.draws.append(rng.random())

    def get_draws(seed):
        options = {"dynamics": BlankDynamics, "reward_model": SeededReward}
        return rl.train(StepCounterWorld(), TOY_CONFIG, seed, **options).reward.draws

    draws = get_draws(0)
    assert draws == get_draws(0)
    assert set(draws) & set(get_draws(1)) == {2}
    assert len(set(draws)) == 2 + TOY_CONFIG.iterations


def test_callback_receives_a_copy_of_each_row():
    rows = []
    run = rl.train(Corridor, steps=40, iterations=2, episode_length=9, callback=rows.append)
    assert rows == run.history.to_dict("records")
    rows[-1].clear()
    assert run.train(3).history["env_steps"].tolist() == [20, 40, 60]


def test_untrained_run_warns_and_says_so_in_its_repr():
    run = rl.Run("FrozenLake-v1")
    assert "FrozenLake-v1" in repr(run)
    assert "0 of 10 iterations" in repr(run)
    with pytest.warns(UserWarning, match="untrained"):
        run.act(0)
    with pytest.warns(UserWarning, match="untrained"):
        rl.evaluate(run, 1)


@pytest.fixture
def interrupt_call(monkeypatch):
    """Return a function that makes call number `index` of a method raise SIGINT, and go on."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)

    def patch(owner, name, index, signal_count=1):
        method, calls = getattr(owner, name), []

        def interrupted_method(*arguments, **options):
            calls.append(name)
            for _ in range(signal_count if len(calls) == index + 1 else 0):
                signal.raise_signal(signal.SIGINT)
            return method(*arguments, **options)

        monkeypatch.setattr(owner, name, interrupted_method)

    yield patch
    signal.signal(signal.SIGINT, previous_handler)


GYMNASIUM_SETTINGS = {
    "steps": 120,
    "iterations": 4,
    "episode_length": 15,
    "algorithm": "h_dagger_mc",
}


@pytest.mark.parametrize(
    ("world", "settings", "owner", "name", "index"),
    [
        (rl.Shooter(), {"config": TOY_CONFIG}, rl.PatchReward, "update", 2),
        (rl.Shooter(), {"config": TOY_CONFIG}, collectors, "run_episode", 2),
        (Corridor, GYMNASIUM_SETTINGS, PairReward, "update", 5),
        (Corridor, GYMNASIUM_SETTINGS, collectors.ContinuingCollector, "_run_eval_episodes", 2),
        (Corridor, GYMNASIUM_SETTINGS, Corridor, "step", 100),
    ],
)
def test_interrupted_run_saves_and_continues_exactly(
    world, settings, owner, name, index, interrupt_call, tmp_path
):
    expected = rl.train(world, **settings).history
    interrupt_call(owner, name, index)
    with pytest.raises(KeyboardInterrupt) as interrupt:
        rl.train(world, **settings)
    run = interrupt.value.run
    assert 0 < len(run.history) < len(expected)
    run.save(tmp_path / "run")
    assert_frame_equal(rl.load(tmp_path / "run", world).train().history, expected)
    assert_frame_equal(run.train().history, expected)


def test_second_interrupt_stops_an_incremental_update_and_the_run_says_so(interrupt_call):
    run = rl.Run(rl.Shooter(), TOY_CONFIG)
    interrupt_call(rl.PatchReward, "update", 2, signal_count=2)
    with pytest.raises(KeyboardInterrupt):
        run.train()
    with pytest.raises(RuntimeError, match="iteration 2 failed partway"):
        run.train()


def test_batched_world_can_terminate():
    class TerminatingWorld(StepCounterWorld):
        def is_terminated(self, states):
            return states >= 3

    run = rl.train(TerminatingWorld(), TOY_CONFIG, reward="env", reward_type="pair")
    assert rl.evaluate(run, 1)["length"].item() == 3
    frames = run.world.observe(np.array([0, 2]))
    first, last = run.model.ending.predict(frames, np.zeros(2, int))
    assert first < 0.5 < last


def test_explicit_window_side_overrides_window():
    assert rl.Run(rl.Shooter(), window=5, window_width=3).config.window == (3, 5)
