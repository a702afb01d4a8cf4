"""The environments, the control and the pooled interval of the study of rewards."""

import numpy as np
import pytest

import rewardlab as rl
from rewardlab.report.stats import mean_interval
from study.pooling import pool_environments, simulate_coverage
from study.random_mdps import make_random_mdp
from study.rewards import RealTerminationRun
from study.stochastic_envs import ExactDynamics, StickyShooter

RIGHT, SHOOT = 2, 3


@pytest.mark.parametrize("probability", [0, 0.25])
def test_sticky_shooter_repeats_actions_independently(probability):
    game, count = StickyShooter(probability), 20_000
    states, first_rewards = game.step(game.start(count, np.random.default_rng(0)), [SHOOT] * count)
    _, second_rewards = game.step(states, [RIGHT] * count)
    has_shot = first_rewards < 0
    assert has_shot.mean() == pytest.approx(1 - probability, abs=0.01)
    assert (second_rewards[has_shot] < 0).mean() == pytest.approx(probability, abs=0.01)


def test_exact_dynamics_sample_the_successors_of_continuing_episodes():
    mdp, zeros = make_random_mdp("discrete", seed=1), np.zeros(20_000, int)
    state, action = np.argwhere(mdp.transitions[..., -1] > 0)[0]
    samples = ExactDynamics(mdp).sample(zeros + state, zeros + action, np.random.default_rng(0))
    *weights, termination_probability = mdp.transitions[state, action]
    frequencies = np.bincount(samples, minlength=len(weights)) / len(samples)
    np.testing.assert_allclose(frequencies * (1 - termination_probability), weights, atol=0.01)


def test_control_has_hallucinated_reward_and_real_termination():
    options = {"steps": 600, "iterations": 1, "discount": 0.7, "eval_episodes": 0}
    control, hallucinated, usual = (
        run_class(make_random_mdp("discrete", seed=1), reward=reward, **options).train().model
        for run_class, reward in (
            (RealTerminationRun, "hallucinated"),
            (rl.Run, "hallucinated"),
            (rl.Run, "env"),
        )
    )
    pairs = np.divmod(np.arange(18), 3)
    assert (control.predict_rewards(*pairs) == hallucinated.predict_rewards(*pairs)).all()
    assert (control.predict_terminations(*pairs) == usual.predict_terminations(*pairs)).all()
    assert (control.predict_terminations(*pairs) != hallucinated.predict_terminations(*pairs)).any()


def test_pooled_interval_is_students_for_normal_means_without_seed_noise():
    means = np.random.default_rng(0).normal(size=(8, 1))
    np.testing.assert_allclose(pool_environments(means), mean_interval(means[:, 0]), atol=0.1)


def test_pooled_interval_covers_the_mean():
    rng = np.random.default_rng(0)
    population = rng.normal(size=(8, 1)) + rng.normal(size=(8, 10))
    assert 0.92 < simulate_coverage(population, experiment_count=300).estimate < 0.995
