import gymnasium
import numpy as np
import pytest
from toy_problems import TOY_CONFIG, BlankDynamics, Corridor, StepCounterWorld

import rewardlab as rl

FRAMES, ACTIONS = np.zeros((2, 15, 15), np.uint8), np.array([0, 1])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"stepsize": 0.1}, "did you mean 'step_size'"),
        ({"gamma": 0.9}, "did you mean 'discount'"),
        ({"leaves": 8}, "leaves has no effect with dynamics_type='context_tree'"),
        ({"algorithm": "hdagger"}, "h_dagger_mc"),
        ({"window_width": 6}, "window_width must be odd"),
        ({"window_width": 13, "window_height": 11}, "143 cells, past the limit"),
        ({"discount": 1}, "discount"),
        ({"discount": 0}, "discount"),
        ({"step_size": 2}, "diverges"),
        ({"step_size": float("nan")}, "step_size"),
        ({"rollout_policy": (0.5, 0.6)}, "sum to 1"),
        ({"algorithm": "dagger_mc", "unrolled": True}, "unrolled needs"),
    ],
)
def test_invalid_config_is_rejected(fields, message):
    with pytest.raises(ValueError, match=message):
        rl.TrainConfig(**fields)


@pytest.mark.parametrize(
    ("frames", "actions", "message"),
    [
        (FRAMES[0], ACTIONS, "shape"),
        (FRAMES[:, 1:], ACTIONS, "shape"),
        (FRAMES + 2, ACTIONS, "only 0 and 1, not 2"),
        (FRAMES + 0.5, ACTIONS, "only 0 and 1, not 0.5"),
        (FRAMES.astype(int) + 256, ACTIONS, "only 0 and 1, not 256"),
        (FRAMES + np.nan, ACTIONS, "only 0 and 1, not nan"),
        (FRAMES, [0, 4], "action 4 is out of range"),
        (FRAMES, [-1, 0], "action -1 is out of range"),
        (FRAMES, [0.5, 1], "integers"),
        (FRAMES, [0], "actions"),
    ],
)
def test_invalid_arrays_are_rejected(frames, actions, message):
    dynamics, reward = rl.PixelCTS(4), rl.PatchReward(4)
    dynamics.update(FRAMES, ACTIONS, FRAMES)
    reward.update(FRAMES, ACTIONS, [0, 1])
    for call in (
        dynamics.predict,
        lambda *pair: dynamics.sample(*pair, np.random.default_rng(0)),
        lambda *pair: dynamics.update(*pair, frames),
        reward.predict,
        lambda *pair: reward.update(*pair, [0, 1]),
        rl.Shooter().perfect_reward,
    ):
        with pytest.raises(ValueError, match=message):
            call(frames, actions)


class LogitDynamics(BlankDynamics):
    def predict(self, frames, actions, depth=0):
        return frames * 10.0 - 5


class GreyscaleDynamics(BlankDynamics):
    def sample(self, frames, actions, rng, depth=0):
        return frames / 2


class InvalidActionPlanner:
    def choose(self, model, frame, rng):
        return 4


class OversizedEnv(Corridor):
    observation_space = gymnasium.spaces.MultiBinary((64, 64, 8))
    action_space = gymnasium.spaces.Discrete(18)


class OutdatedWorld(StepCounterWorld):
    def ended(self, states):
        return states > 3


PERFECT = TOY_CONFIG.replace(reward="perfect")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rl.Shooter(moving=True), "moving"),
        (lambda: rl.Shooter().step(rl.Shooter().start(1), [4]), "action 4"),
        (lambda: rl.Shooter().step(np.zeros((1, 3), np.uint8), [0]), "states must be"),
        (lambda: rl.PixelCTS(4).update(FRAMES, ACTIONS, FRAMES + 3), "not 3"),
        (lambda: rl.PixelCTS(4).update(FRAMES, ACTIONS, FRAMES[:1]), "next_frames"),
        (lambda: rl.PatchReward(4).update(FRAMES, ACTIONS, [0, np.inf]), "finite"),
        (lambda: rl.PatchReward(4).update(FRAMES, ACTIONS, [0, 1], [1, 30]), "diverges"),
        (lambda: rl.train(3), "int is not an environment"),
        (lambda: rl.train(gymnasium.make_vec("CartPole-v1", 2)), "pass a single environment"),
        (lambda: rl.train(OutdatedWorld()), "name it is_terminated"),
        (lambda: rl.train(rl.Shooter(), TOY_CONFIG, seed=-1), "seed"),
        (lambda: rl.train(rl.Shooter(), TOY_CONFIG.replace(rollout_policy=(1,))), "all 4 actions"),
        (lambda: rl.train(rl.Shooter(), TOY_CONFIG, reward=len), "reward_model=function"),
        (
            lambda: rl.train(rl.Shooter(), TOY_CONFIG, exploration=lambda f, *_: [9] * len(f)),
            "action 9",
        ),
        (
            lambda: rl.train(rl.Shooter(), PERFECT, reward=lambda f, a: 0),
            "one reward per observation",
        ),
        (lambda: rl.train(rl.Shooter(), PERFECT, reward=lambda f, a: a * np.nan), "NaN"),
        (lambda: rl.train(rl.GymWorld(Corridor), PERFECT), "needs a function"),
        (lambda: rl.train(rl.GymWorld(Corridor), TOY_CONFIG, exploration="expert"), "no expert"),
        (lambda: rl.train(rl.GymWorld(Corridor), TOY_CONFIG.replace(window_width=11)), "154 cells"),
        (
            lambda: rl.train(rl.Shooter(), TOY_CONFIG, dynamics=LogitDynamics()),
            "probabilities from 0 to 1",
        ),
        (
            lambda: rl.train(rl.Shooter(), TOY_CONFIG, dynamics=GreyscaleDynamics()),
            "only 0 and 1, not 0.5",
        ),
        (lambda: rl.train(rl.Shooter(), TOY_CONFIG, planner=InvalidActionPlanner()), "action 4"),
        (
            lambda: rl.train(rl.Shooter(), TOY_CONFIG, planner=BlankDynamics),
            "planner must be an object",
        ),
        (lambda: rl.train(rl.Shooter(), discount=0.999999), "discount must be at most"),
        (lambda: rl.train(rl.Shooter(), unrolled=True, hallucination_interval=0), "raise halluc"),
        (lambda: rl.train(OversizedEnv, rl.TrainConfig(), window=3), "lower rollouts_per_action"),
        (lambda: rl.train(OversizedEnv, steps=10**6), "steps must be at most"),
        (lambda: rl.train("CartPole-v1", TOY_CONFIG), "does not support vector observations"),
        (lambda: rl.train("CartPole-v1", step_size=0.5), "step_size has no effect"),
        (lambda: rl.train("CartPole-v1", steps=5), "twice iterations=10"),
        (lambda: rl.train("CartPole-v1", exploration="perfect_model"), "budget"),
        (lambda: rl.train("CartPole-v1", gamma=0.9), "did you mean 'discount'"),
        (lambda: rl.train("CartPole-v1", total_timesteps=9), "did you mean 'steps'"),
        (lambda: rl.train("CartPole-v1", horizon=9), "did you mean 'rollout_depth'"),
        (lambda: rl.train("CartPole-v1", callback=[]), "callback must be a function"),
        (lambda: rl.train(rl.Shooter(), eval_episodes=3), "no effect with steps=None"),
        (lambda: rl.train(rl.Shooter(), dynamics=rl.PixelCTS), "only `spec` and `seed`.*n_actions"),
        (lambda: rl.train(Corridor, TOY_CONFIG, exploration="perfect_model"), "needs a batched"),
        (lambda: rl.evaluate("perfect_model", world="CartPole-v1"), "needs a batched World"),
        (lambda: rl.evaluate(lambda frame: 1, world=Corridor), "observations, step, rng"),
        (
            lambda: rl.evaluate(rl.Run("CliffWalking-v1"), world="FrozenLake-v1"),
            "another environment",
        ),
        (lambda: rl.evaluate(rl.Run("CartPole-v1"), Corridor()), "as `world=`"),
        (lambda: rl.train("CartPole-v1", lr=0.1), "only with a reward_type of 'patch'"),
        (lambda: rl.evaluate("random"), "pass `world=`"),
    ],
)
def test_invalid_calls_are_rejected(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_act_rejects_the_result_of_reset():
    run = rl.Run("CartPole-v1")
    with pytest.raises(ValueError, match="pass only the observation"):
        run.act(gymnasium.make("CartPole-v1").reset(seed=0))
