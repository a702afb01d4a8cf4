"""From value error to lost return: Lemma 1, as printed and repaired (see docs/bounds.md).

A policy in this module is closed-loop: an array [state, action] of action probabilities.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rewardlab.mbrl.bounds.tabular import MDP, Model, resolve_rollout_policy, validate_probabilities
from rewardlab.mbrl.bounds.value_error import compute_action_values, compute_value_error
from rewardlab.mbrl.config import PAPER_CONFIG, TrainConfig

RELATIVE_TIE_TOLERANCE = 1e-11  # Equal action values can differ by rounding error.


class ControlBound(NamedTuple):
    """Lemma 1 states that gap <= bound = 4 / (1 - discount) x value_error + planner_error."""

    gap: float  # the comparison policy's return minus the greedy policy's
    bound: float
    value_error: float
    planner_error: float  # the paper's epsilon_mc


def control_bound(
    mdp: MDP,
    model: Model,
    comparison: ArrayLike,
    config: TrainConfig = PAPER_CONFIG,
    *,
    estimates: ArrayLike | None = None,
    repaired: bool = False,
) -> ControlBound:
    """Compute both sides of Lemma 1, for the policy that is greedy in `estimates`.

    Args:
        mdp: The environment.
        model: The model that the planner uses.
        comparison: The policy [state, action] against which the lost return is measured.
        config: Supplies `discount`, `rollout_depth` and `rollout_policy`.
        estimates: The planner's Monte Carlo action values [state, action]. The default is the
            model's exact values.
        repaired: Whether to use the repaired lemma. The printed one can fail. The repaired one
            holds if no reward is negative, which `MDP` enforces.

    Returns:
        The lost return, its bound and the bound's two terms.

    Raises:
        ValueError: If `model`, `comparison` or `estimates` does not fit `mdp`, or the problem
            exceeds `MAX_ELEMENT_COUNT`.
    """
    comparison = validate_probabilities("comparison", comparison, mdp.shape)
    values = compute_action_values(mdp, model, config)
    estimates = values if estimates is None else np.asarray(estimates, float)
    if estimates.shape != mdp.shape or not np.isfinite(estimates).all():
        raise ValueError(f"estimates must be finite, and have shape {mdp.shape}")
    greedy_policy = make_greedy_policy(estimates)
    exploration = occupancy(mdp, comparison, config)
    starts = compute_start_distribution(mdp, greedy_policy, exploration, config, repaired)
    value_error = compute_value_error(mdp, model, starts, config)

    sampling_error = np.abs(estimates - values)[mdp.find_reachable_states()].max()
    depth, horizon = config.rollout_depth, 1 / (1 - config.discount)
    if repaired:
        residual = config.discount * _compute_bellman_residual(mdp, config, depth - 1)
    else:
        residual = 2 * _compute_bellman_residual(mdp, config, depth)
    planner_error = float(horizon * (4 * sampling_error + residual))
    comparison_return = compute_policy_return(mdp, comparison, config)
    gap = comparison_return - compute_policy_return(mdp, greedy_policy, config)
    return ControlBound(gap, 4 * horizon * value_error + planner_error, value_error, planner_error)


def make_greedy_policy(values: np.ndarray) -> np.ndarray:
    """Return the policy that is uniform over the maximisers of `values` [state, action]."""
    tolerance = RELATIVE_TIE_TOLERANCE * np.abs(values).max()
    is_best = values >= values.max(axis=1, keepdims=True) - tolerance
    return is_best / is_best.sum(axis=1, keepdims=True)


def occupancy(mdp: MDP, policy: ArrayLike, config: TrainConfig = PAPER_CONFIG) -> np.ndarray:
    """Compute a policy's discounted occupancy measure.

    Args:
        mdp: The environment.
        policy: Action probabilities [state, action].
        config: Supplies `discount`.

    Returns:
        The paper's D [state, action], multiplied by 1 - discount so that it sums to 1.

    Raises:
        ValueError: If `policy` is not a distribution over the actions for each state.
    """
    policy = validate_probabilities("policy", policy, mdp.shape)
    state_transitions = np.einsum("sa,saz->zs", policy, mdp.transitions)
    identity = np.eye(mdp.state_count)
    visits = np.linalg.solve(identity - config.discount * state_transitions, mdp.start)
    visits[~mdp.find_reachable_states(policy)] = 0  # The solver can leave rounding error here.
    return (1 - config.discount) * np.maximum(visits, 0)[:, None] * policy


def compute_policy_return(mdp: MDP, policy: ArrayLike, config: TrainConfig = PAPER_CONFIG) -> float:
    """Return the expected infinite-horizon discounted return. The arguments are `occupancy`'s."""
    return float((occupancy(mdp, policy, config) * mdp.rewards).sum() / (1 - config.discount))


def compute_start_distribution(
    mdp: MDP, policy: np.ndarray, exploration: np.ndarray, config: TrainConfig, repaired: bool
) -> np.ndarray:
    """Compute Lemma 1's xi, which lines 7 to 12 of Algorithm 1 sample.

    Args:
        mdp: The environment.
        policy: The planner's policy [state, action].
        exploration: The paper's nu [state, action]. In Lemma 1 it is the comparison policy's D.
        config: Supplies `discount` and `rollout_policy`.
        repaired: Whether half of the starts in the states of `policy` take the rollout policy's
            action.

    Returns:
        The distribution [state, action] of a rollout's first step.
    """
    on_policy = occupancy(mdp, policy, config)
    second_quarter = on_policy
    if repaired:
        action_probabilities = resolve_rollout_policy(mdp, config).probabilities
        second_quarter = on_policy.sum(axis=1, keepdims=True) * action_probabilities
    successors = np.einsum("sa,saz->z", exploration, mdp.transitions)
    explored_states = (1 - config.discount) * mdp.start + config.discount * successors
    return (on_policy + second_quarter + exploration + explored_states[:, None] * policy) / 4


def _compute_bellman_residual(mdp: MDP, config: TrainConfig, depth: int) -> float:
    """Return max |BV - V| over reachable states, for the rollout policy's `depth`-step V."""
    values = np.zeros(mdp.state_count)
    if depth:
        depth_config = config.replace(rollout_depth=depth)
        action_values = compute_action_values(mdp, mdp.make_perfect_model(), depth_config)
        values = (action_values * resolve_rollout_policy(mdp, config).probabilities).sum(axis=1)
    backed_up = (mdp.rewards + config.discount * values[mdp.next_states]).max(axis=1)
    return float(np.abs(backed_up - values)[mdp.find_reachable_states()].max())
