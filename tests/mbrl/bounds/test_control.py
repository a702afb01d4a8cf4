import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mbrl.bounds.oracle import (
    compute_brute_force_bounds,
    draw_problem,
    is_ascending,
    limit_examples,
    sample_distributions,
)

from rewardlab import TrainConfig
from rewardlab.mbrl import bounds
from rewardlab.mbrl.bounds.control import compute_start_distribution, occupancy
from rewardlab.mbrl.bounds.tabular import resolve_rollout_policy

generators = st.integers(0, 2**32).map(np.random.default_rng)


def compute_optimal_policy(mdp, discount):
    values = np.zeros(mdp.shape)
    for _ in range(100):
        values = mdp.rewards + discount * values.max(axis=1)[mdp.next_states]
    return bounds.make_greedy_policy(values)


def sample_model_classes(mdp, model, rng):
    others = sample_distributions(rng, 2, *mdp.transitions.shape)
    return [model.get_transitions(0), *others], [
        model.rewards,
        *mdp.max_reward * rng.random((2, *mdp.shape)),
    ]


@limit_examples(30)
@given(draw_problem(), generators)
def test_occupancy_and_return_match_their_series(problem, rng):
    mdp, config = problem.mdp, TrainConfig(discount=0.7)
    policy, state_distribution, series = sample_distributions(rng, *mdp.shape), mdp.start, 0
    for t in range(100):
        pairs = state_distribution[:, None] * policy
        series += 0.7**t * pairs
        state_distribution = np.bincount(mdp.next_states.ravel(), pairs.ravel(), mdp.state_count)
    assert occupancy(mdp, policy, config) == pytest.approx(0.3 * series, abs=1e-12)
    assert bounds.compute_policy_return(mdp, policy, config) == pytest.approx(
        (series * mdp.rewards).sum()
    )


def test_lemma_1_matches_closed_form():
    """One state: the greedy action has reward 0, which the model predicts as 1."""
    mdp = bounds.MDP([[0, 0]], [[0.5, 0]], [1], max_reward=1)
    model = mdp.make_perfect_model().replace_rewards([[0.5, 1]])
    config = TrainConfig(discount=0.5, rollout_depth=1)
    # xi is (1/4, 3/4). V = 1/4 and BV = 1/2 + 1/8.
    printed = bounds.control_bound(mdp, model, [[1, 0]], config)
    assert printed == pytest.approx((1, 8 * 3 / 4 + 4 * 3 / 8, 3 / 4, 4 * 3 / 8))
    # xi is (3/8, 5/8). V = 0 and BV = 1/2. One estimate is off by 1/10.
    repaired = bounds.control_bound(
        mdp, model, [[1, 0]], config, estimates=[[0.6, 1]], repaired=True
    )
    assert repaired == pytest.approx((1, 8 * 5 / 8 + 1.3, 5 / 8, 8 / 10 + 1 / 2))


@limit_examples(150)
@given(draw_problem(max_depth=30), generators, st.sampled_from([0, 0.01, 1]))
def test_repaired_lemma_1(problem, rng, noise):
    mdp, model, _, config, _ = problem
    estimates = bounds.compute_action_values(mdp, model, config) + rng.normal(0, noise, mdp.shape)
    best = compute_optimal_policy(mdp, config.discount)
    lemma = bounds.control_bound(mdp, model, best, config, estimates=estimates, repaired=True)
    assert is_ascending(lemma.gap, lemma.bound)


@limit_examples(100)
@given(draw_problem(max_depth=30))
def test_printed_lemma_1_holds_on_random_problems(problem):
    mdp, model, _, config, _ = problem
    lemma = bounds.control_bound(mdp, model, compute_optimal_policy(mdp, config.discount), config)
    assert is_ascending(lemma.gap, lemma.bound)


def test_printed_lemma_1_fails_on_trap_with_paper_config():
    printed = bounds.control_bound(*bounds.examples.trap())
    assert printed.gap == pytest.approx(9 * (1 - 0.04))
    assert printed.value_error == pytest.approx(0)
    # BV - V is largest in the safe state, where a random step earns 3/4 and the best one 1.
    assert printed.bound == pytest.approx(20 * (0.25 + 0.75 * 0.9**20))
    assert printed.gap > printed.bound + 1
    assert bounds.control_bound(*bounds.examples.trap(), repaired=True).bound > printed.gap


def test_printed_lemmas_1_and_7_fail_with_one_model_for_all_depths():
    """Rollouts from the fork pass through state 3, an exact copy of the underestimated state 2."""
    next_states = np.array([[1, 2, 2, 2], [1] * 4, [2] * 4, [3] * 4])
    rewards = np.array([[0, 1, 1, 1], [0.85] * 4, [0.1, 1, 1, 1], [0.1, 1, 1, 1]])
    predicted = rewards.copy()
    predicted[2, 1:] = 0
    mdp = bounds.MDP(next_states, rewards, [1, 0, 0, 0], max_reward=1)
    model = bounds.Model(np.eye(4)[np.where(next_states == 2, 3, next_states)], predicted)
    safe, config = np.eye(4)[[0, 0, 0, 0]], TrainConfig(rollout_depth=40, iterations=2)
    printed = bounds.control_bound(mdp, model, safe, config)
    assert printed.gap == pytest.approx(0.85 * 9 - (1 + 0.1 * 9))
    assert printed.bound == pytest.approx(20 * (0.225 + 0.775 * 0.9**40))
    assert printed.gap > printed.bound + 1

    problem = mdp, [model.get_transitions(0)], [model.rewards], safe, config
    assert bounds.h_dagger_mc(*problem)[-1].lemma_7_first < printed.gap - 1
    assert bounds.h_dagger_mc(*problem, repaired=True)[-1].lemma_7_first > printed.gap


def test_repaired_lemma_1_is_tight_and_needs_rewards_of_at_least_0():
    """A depth-1 planner takes an extra 0.001, and then earns 0 a step where it could earn 2.

    With every reward 1 lower, the gap would stay near 18 and the bound would fall to 9.
    """
    next_states, rewards = [[1, 2], [1, 1], [2, 2]], np.array([[1, 1.001], [2, 2], [0, 0]])
    mdp = bounds.MDP(next_states, rewards, [1, 0, 0], max_reward=2)
    config = TrainConfig(rollout_depth=1)
    lemma = bounds.control_bound(mdp, mdp.make_perfect_model(), [[1, 0]] * 3, config, repaired=True)
    assert (lemma.gap, lemma.bound) == pytest.approx((17.999, 18))
    with pytest.raises(ValueError, match="as the proofs assume"):
        bounds.MDP(next_states, rewards - 1, [1, 0, 0], max_reward=2)


@limit_examples(40)
@given(draw_problem(max_depth=6), generators, st.booleans())
def test_lemma_7_and_theorem_8(problem, rng, repaired):
    mdp, model, starts, config, _ = problem
    run = bounds.h_dagger_mc(
        mdp,
        *sample_model_classes(mdp, model, rng),
        compute_optimal_policy(mdp, config.discount),
        config.replace(iterations=4),
        exploration=(starts + 1 / starts.size) / 2,
        repaired=repaired,
    )
    for guarantee in run:
        assert is_ascending(
            guarantee.gap, guarantee.lemma_1, guarantee.lemma_7_first, guarantee.lemma_7_second
        )
        assert is_ascending(guarantee.lemma_7_second, guarantee.lemma_7_second_printed)
        scale = 4 / (1 - config.discount) * guarantee.mismatch
        first = guarantee.best_reward_error + guarantee.reward_regret
        second = guarantee.real_reward_error + 2 * mdp.max_reward * (
            guarantee.best_dynamics_error + guarantee.dynamics_regret
        )
        assert scale * first + guarantee.planner_error == pytest.approx(guarantee.lemma_7_first)
        assert scale * second + guarantee.planner_error == pytest.approx(guarantee.lemma_7_second)


@limit_examples(20)
@given(draw_problem(max_states=3, max_actions=2, max_depth=3), generators)
def test_first_iteration_matches_brute_force(problem, rng):
    mdp, model, _, config, _ = problem
    dynamics, rewards = sample_model_classes(mdp, model, rng)
    comparison, rollout_policy = (
        sample_distributions(rng, *mdp.shape),
        resolve_rollout_policy(mdp, config),
    )
    (first,) = bounds.h_dagger_mc(mdp, dynamics, rewards, comparison, config.replace(iterations=1))
    mean = bounds.Model(np.mean(dynamics, axis=0), np.mean(rewards, axis=0))
    policy = bounds.make_greedy_policy(bounds.compute_action_values(mdp, mean, config))
    starts = compute_start_distribution(
        mdp, policy, occupancy(mdp, comparison, config), config, False
    )
    expected, *members = (
        compute_brute_force_bounds(mdp, mean.replace_rewards(table), starts, config, rollout_policy)
        for table in (mean.rewards, *rewards)
    )
    best = min(member["hallucinated_reward_error"] for member in members)
    assert first.hallucinated_reward_error == pytest.approx(expected["hallucinated_reward_error"])
    assert first.real_reward_error == pytest.approx(expected["real_reward_error"])
    assert first.best_reward_error == pytest.approx(best)
    assert 2 * mdp.max_reward * first.dynamics_error == pytest.approx(expected["bound_2"])


def test_regrets_and_gap_decrease_on_one_target():
    mdp, _, expert = bounds.examples.one_target()
    config = TrainConfig(iterations=100, rollout_depth=8)
    classes = bounds.examples.make_one_target_classes()
    run = bounds.h_dagger_mc(mdp, *classes, expert, config, learning_rate=30)
    first, last = run[0], run[-1]
    for name in ("gap", "reward_regret", "dynamics_regret", "worst_depth_regret"):
        assert 0 <= getattr(last, name) < getattr(first, name) / 10
    assert last.best_dynamics_error > 0.5  # the class is misspecified


def test_invalid_input_raises_with_cause():
    mdp, model, expert = bounds.examples.one_target()
    dynamics, rewards = bounds.examples.make_one_target_classes()
    with pytest.raises(ValueError, match="exploration is 0 at state 0 and action 1"):
        bounds.h_dagger_mc(mdp, dynamics, rewards, expert, exploration=(1 - expert) / 4)
    with pytest.raises(ValueError, match="must each have a member"):
        bounds.h_dagger_mc(mdp, dynamics, [], expert)
    with pytest.raises(ValueError, match="learning_rate"):
        bounds.h_dagger_mc(mdp, dynamics, rewards, expert, learning_rate=0)
    with pytest.raises(ValueError, match="estimates must be finite"):
        bounds.control_bound(mdp, model, expert, estimates=[1, 2])
