import numpy as np
import pytest
from mbrl.bounds.oracle import sample_distributions

import rewardlab as rl
from rewardlab.mbrl import bounds
from rewardlab.mbrl.adapters.env import adapt_env
from rewardlab.mbrl.algorithm import Starts
from rewardlab.mbrl.models.wrappers import FixedReward
from rewardlab.mbrl.world_model import Model

PIXELS = np.array([[[n & 1, n >> 1 & 1, n >> 2]] for n in range(8)], np.uint8)
LOW, HIGH = REWARD_RANGE = (-1, 20)
CONFIG = rl.TrainConfig(rollout_depth=6, rollout_policy=(0.3, 0.7))


def decode_states(frames):
    return frames[:, 0] @ [1, 2, 4]


class ThreePixelProblem:
    """An environment of eight states, and an unrolled model with independent pixels."""

    n_actions, frame_shape = 2, (1, 3)

    def __init__(self, seed, model_error):
        rng = self.rng = np.random.default_rng(seed)
        self.next_states = rng.integers(8, size=(8, 2))
        self.rewards = rng.uniform(LOW, HIGH, (8, 2))
        self.predicted_rewards = self.rewards + 40 * model_error * rng.normal(size=(8, 2))
        self.pixel_probabilities = np.abs(
            PIXELS[self.next_states] - model_error * rng.random((6, 8, 2, 1, 3))
        )
        self.starts = sample_distributions(rng, 16).reshape(8, 2)

    def start(self, count, rng):
        return np.zeros(count, int)

    def step(self, states, actions):
        return self.next_states[states, actions], self.rewards[states, actions]

    def observe(self, states):
        return PIXELS[states]

    def predict(self, frames, actions, depth=0):
        return self.pixel_probabilities[depth, decode_states(frames), actions]

    def sample(self, frames, actions, rng, depth=0):
        return (rng.random(frames.shape) < self.predict(frames, actions, depth)).astype(np.uint8)

    def make_tables(self):
        mdp = bounds.MDP(self.next_states, self.rewards - LOW, np.eye(8)[0], HIGH - LOW)
        transitions = np.abs(1.0 - PIXELS[:, 0] - self.pixel_probabilities).prod(axis=-1)
        return mdp, bounds.Model(transitions, self.predicted_rewards.clip(LOW, HIGH) - LOW)

    def compute_exact(self):
        return bounds.exact(*self.make_tables(), self.starts, CONFIG)

    def estimate(self, count, reward_range=REWARD_RANGE, **sizes):
        starts = Starts(*np.divmod(self.rng.choice(16, count, p=self.starts.ravel()), 2))
        reward = FixedReward(
            lambda frames, actions: self.predicted_rewards[decode_states(frames), actions]
        )
        model = Model(adapt_env(self).spec, CONFIG.discount, self, reward)
        return bounds.estimate(self, model, starts, CONFIG, reward_range, self.rng, **sizes)


@pytest.mark.parametrize("model_error", [0.03, 0.3, 1])
@pytest.mark.parametrize("seed", range(3))
def test_estimates_match_exact_values_within_four_standard_errors(seed, model_error):
    problem = ThreePixelProblem(seed, model_error)
    exact, estimates = (
        problem.compute_exact(),
        problem.estimate(1000, rollouts=64, dynamics_rollouts=4),
    )
    for name in set(estimates._fields) & set(exact._fields):
        (mean, error), expected = getattr(estimates, name), getattr(exact, name)
        bias = estimates.value_error_bias if name == "value_error" else 0
        assert -4 * error <= mean - expected <= 4 * error + bias, name
        assert 0 < error < 0.05 * expected, name


def test_value_error_bias_is_positive_and_bounded():
    problem = ThreePixelProblem(0, 0.3)
    estimates = problem.estimate(4000, rollouts=2)
    excess = estimates.value_error.mean - problem.compute_exact().value_error
    assert 4 * estimates.value_error.standard_error < excess < estimates.value_error_bias


def test_standard_errors_match_standard_deviation_of_repeats():
    problem = ThreePixelProblem(1, 0.3)
    repeats = [problem.estimate(30, rollouts=8)[:8] for _ in range(150)]
    means, errors = np.transpose(repeats)
    assert means.std(axis=1) == pytest.approx(errors.mean(axis=1), rel=0.2)


def test_out_of_range_predictions_affect_only_unclipped_value_error():
    problem = ThreePixelProblem(0, model_error=0)
    problem.rewards[:], problem.predicted_rewards[:] = HIGH, HIGH + 1
    estimates = problem.estimate(5)
    assert estimates.value_error == estimates.bound_6 == (0, 0)
    assert estimates.unclipped_value_error.mean == pytest.approx((1 - 0.9**6) / 0.1)
    assert estimates.trivial_bound == pytest.approx(21 * (1 - 0.9**6) / 0.1)


def test_measure_is_deterministic_and_does_not_modify_run():
    config = rl.TrainConfig(iterations=3, starts=10, rollouts_per_action=2, rollout_depth=12)
    run = rl.Run(rl.Shooter(), config)
    for _ in run.iterate():
        estimates = bounds.measure(run, REWARD_RANGE, starts=15, rollouts=4)
        assert (
            estimates.value_error.mean
            <= estimates.hallucinated_reward_error.mean
            < estimates.bound_5.mean
        )
    unmeasured = rl.train(rl.Shooter(), config)
    assert run.history.equals(unmeasured.history)
    assert estimates == bounds.measure(unmeasured, REWARD_RANGE, starts=15, rollouts=4)
    assert estimates.row()["bound_5_se"] == estimates.bound_5.standard_error


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"count": 1}, "starts must number at least 2"),
        ({"rollouts": 1}, "rollouts must number at least 2"),
        ({"dynamics_rollouts": 0}, "dynamics_rollouts must number at least 1"),
        ({"reward_range": (20, -1)}, "reward_range must be finite"),
        ({"reward_range": (0, 1)}, "outside reward_range"),
    ],
)
def test_invalid_input_raises_with_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        ThreePixelProblem(0, 0.3).estimate(**{"count": 5, **arguments})
