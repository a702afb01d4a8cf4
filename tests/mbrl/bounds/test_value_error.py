import numpy as np
import pytest
from hypothesis import given
from mbrl.bounds.oracle import (
    compute_brute_force_bounds,
    draw_problem,
    is_ascending,
    limit_examples,
)

from rewardlab import TrainConfig
from rewardlab.mbrl import bounds
from rewardlab.mbrl.bounds.examples import EXPLOSION, READY, SHOOT, SMUDGE

UNIFORM_REAL_STARTS = np.array([[1, 1], [1, 1], [1, 1], [0, 0]]) / 6


@limit_examples(60)
@given(draw_problem(max_states=3, max_actions=3, max_depth=4))
def test_exact_values_match_brute_force(problem):
    assert bounds.exact(*problem)._asdict() == pytest.approx(
        compute_brute_force_bounds(*problem), abs=1e-9
    )


@limit_examples(100)
@given(draw_problem())
def test_lemma_2_and_theorem_3(problem):
    result = bounds.exact(*problem)
    assert is_ascending(
        result.known_reward_value_error, result.bound_1, result.bound_2, result.bound_3
    )
    assert result.lemma_2 == pytest.approx(result.bound_3, abs=1e-9)


@limit_examples(100)
@given(draw_problem())
def test_theorem_4(problem):
    result = bounds.exact(*problem)
    assert is_ascending(result.value_error, result.bound_4, result.bound_5, result.bound_6)


@limit_examples(100)
@given(draw_problem())
def test_theorems_5_and_6(problem):
    result = bounds.exact(*problem)
    assert is_ascending(
        result.value_error, result.hallucinated_reward_error, result.bound_5_sharp, result.bound_5
    )


def test_theorem_5_is_tight_when_errors_have_one_sign():
    mdp, model, _ = bounds.examples.one_target()
    result = bounds.exact(mdp, model, UNIFORM_REAL_STARTS)
    assert result.value_error > 30
    assert result.hallucinated_reward_error == pytest.approx(result.value_error)


def test_theorem_5_is_far_below_theorem_4_when_smudge_reward_is_accurate():
    mdp, model, _ = bounds.examples.one_target()
    rewards = mdp.rewards.copy()
    rewards[SMUDGE] = rewards[EXPLOSION] - 0.1
    result = bounds.exact(mdp, model.replace_rewards(rewards), UNIFORM_REAL_STARTS)
    assert 0 < result.hallucinated_reward_error < result.bound_4 / 100


def test_theorem_5_can_exceed_bound_4_when_errors_cancel():
    """The model and the environment have equal state distributions, but on opposite actions."""
    mdp = bounds.MDP([[1, 1], [2, 3], [2, 2], [3, 3]], [[0, 0]] * 3 + [[1, 1]], [1, 0, 0, 0], 1)
    model = bounds.Model(np.eye(4)[[[1, 1], [3, 2], [2, 2], [3, 3]]], mdp.rewards)
    result = bounds.exact(
        mdp, model, [[1, 0], [0, 0], [0, 0], [0, 0]], TrainConfig(rollout_depth=3)
    )
    assert result.bound_4 == pytest.approx(0)
    assert result.hallucinated_reward_error == pytest.approx(0.9**2)


def test_theorem_6_is_tight_with_m_and_gamma_to_the_t():
    """One miss of probability 1 costs the whole range of reward, one step later."""
    mdp = bounds.MDP([[0], [1]], [[1], [0]], [1, 0], max_reward=1)
    model = bounds.Model([[[0, 1]], [[0, 1]]], mdp.rewards)
    result = bounds.exact(mdp, model, [[1], [0]], TrainConfig(rollout_depth=2))
    assert (result.value_error, result.bound_5_sharp, result.bound_5) == pytest.approx(
        (0.9, 0.9, 1.8)
    )


def test_only_the_hallucinated_reward_makes_the_planner_shoot():
    mdp, perfect, _ = bounds.examples.one_target()
    env = bounds.fit_reward(mdp, perfect, UNIFORM_REAL_STARTS, hallucinated=False)
    hallucinated = bounds.fit_reward(mdp, perfect, UNIFORM_REAL_STARTS)
    policies = [
        bounds.make_greedy_policy(bounds.compute_action_values(mdp, m))
        for m in (perfect, env, hallucinated)
    ]
    assert [policy[READY, SHOOT] for policy in policies] == [0, 0, 1]
    assert env.rewards[SMUDGE].tolist() == [0, 0]
    assert hallucinated.rewards[SMUDGE] == pytest.approx(mdp.rewards[EXPLOSION])


MDP, MODEL, _ = bounds.examples.one_target()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bounds.MDP([[1]], [[0]], [1], 1), "next_states must hold indices from 0 to 0"),
        (lambda: bounds.MDP([[0.0]], [[0]], [1], 1), "array of integers"),
        (lambda: bounds.MDP([[0]], [[-1]], [1], 1), r"must lie in \[0, 1\]"),
        (lambda: bounds.MDP([[0]], [[np.nan]], [1], 1), "must lie in"),
        (lambda: bounds.MDP([[0]], [[0]], [2], 1), "start must hold probabilities"),
        (lambda: bounds.MDP([[0]], [[0]], [1], 0), "max_reward must be positive"),
        (lambda: bounds.MDP([[0]] * 10**5, [[0]], [1], 1), "above the limit"),
        (lambda: bounds.Model([[[0.5]]], [[0]]), "transitions must hold probabilities"),
        (
            lambda: bounds.exact(MDP, MODEL.replace_rewards(MDP.rewards + 1), UNIFORM_REAL_STARTS),
            "clip",
        ),
        (
            lambda: bounds.exact(MDP, bounds.Model([[[1]]], [[0]]), UNIFORM_REAL_STARTS),
            "must have shape",
        ),
        (
            lambda: bounds.exact(MDP, MODEL, 2 * UNIFORM_REAL_STARTS),
            "starts must hold probabilities",
        ),
        (
            lambda: bounds.compute_action_values(MDP, MODEL, TrainConfig(rollout_policy=[1])),
            "2 actions",
        ),
        (
            lambda: bounds.compute_action_values(MDP, MODEL, TrainConfig(rollout_depth=10**7)),
            "the limit",
        ),
    ],
)
def test_invalid_input_raises_with_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
