"""Unrolled H-DAgger-MC on a tabular problem, with infinite data: Lemma 7 and Theorem 8."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rewardlab.mbrl.bounds.control import (
    compute_start_distribution,
    control_bound,
    make_greedy_policy,
    occupancy,
)
from rewardlab.mbrl.bounds.distributions import compute_joint_distribution
from rewardlab.mbrl.bounds.sums import sum_discounted, sum_discounted_misses
from rewardlab.mbrl.bounds.tabular import MDP, Model, resolve_rollout_policy, validate_probabilities
from rewardlab.mbrl.bounds.value_error import compute_action_values
from rewardlab.mbrl.config import PAPER_CONFIG, TrainConfig


class Guarantee(NamedTuple):
    """Averages over the first `iterations`. Dynamics errors are summed with weights gamma^t.

    Theorem 8 is Lemma 7 with each error split into the best member's error and the regret.
    """

    iterations: int
    gap: float  # the left-hand side of Lemmas 1 and 7
    lemma_1: float
    lemma_7_first: float
    lemma_7_second: float  # with Theorem 6's gamma^t
    lemma_7_second_printed: float  # with gamma^(t-1)
    planner_error: float
    mismatch: float  # the paper's c: the largest ratio of the comparison policy's D to nu
    real_reward_error: float
    hallucinated_reward_error: float
    best_reward_error: float
    reward_regret: float
    dynamics_error: float
    best_dynamics_error: float
    dynamics_regret: float
    worst_depth_regret: float  # the largest dynamics regret of any one depth


def h_dagger_mc(
    mdp: MDP,
    dynamics_class: Sequence[ArrayLike],
    reward_class: Sequence[ArrayLike],
    comparison: ArrayLike,
    config: TrainConfig = PAPER_CONFIG,
    *,
    exploration: ArrayLike | None = None,
    learning_rate: float = 1.0,
    repaired: bool = False,
) -> list[Guarantee]:
    """Run Algorithm 1 with exact losses and an exact planner.

    Both learners use exponential weights, a no-regret algorithm: the model of iteration n is the
    mean of its class, weighted by exp(-learning_rate x cumulative loss / sqrt(n)).

    Args:
        mdp: The environment.
        dynamics_class: Candidate transition probabilities, each [state, action, next state].
        reward_class: Candidate rewards, each [state, action].
        comparison: The policy [state, action] against which the lost return is measured.
        config: Supplies `iterations`, `discount`, `rollout_depth` and `rollout_policy`.
        exploration: The paper's nu [state, action]. The default is the comparison policy's D.
        learning_rate: The scale of the exponent above.
        repaired: Whether to use the repaired Lemma 1, as in `control_bound`.

    Returns:
        One `Guarantee` per iteration, averaged over the iterations so far.

    Raises:
        ValueError: If a class is empty, an array does not fit `mdp`, `learning_rate` is not
            positive and finite, or `exploration` is 0 for a pair that `comparison` visits.
    """
    if not (len(dynamics_class) and len(reward_class)):
        raise ValueError("dynamics_class and reward_class must each have a member")
    if not 0 < learning_rate < np.inf:
        raise ValueError(f"learning_rate must be positive and finite, not {learning_rate}")
    dynamics = np.array(
        [
            validate_probabilities(f"dynamics_class[{index}]", member, mdp.transitions.shape)
            for index, member in enumerate(dynamics_class)
        ]
    )
    rewards = np.array(
        [
            mdp.validate_rewards(f"reward_class[{index}]", member)
            for index, member in enumerate(reward_class)
        ]
    )
    rollout_policy, depth = resolve_rollout_policy(mdp, config), config.rollout_depth
    comparison_occupancy = occupancy(mdp, comparison, config)
    if exploration is None:
        exploration = comparison_occupancy
    else:
        exploration = mdp.validate_distribution("exploration", exploration)
    mismatch = _compute_mismatch(comparison_occupancy, exploration)
    scale = 4 / (1 - config.discount) * mismatch

    # Cumulative losses of each member of the two classes, and of the learners' own models.
    member_misses, member_errors = np.zeros((depth, len(dynamics))), np.zeros(len(rewards))
    learner_misses, totals = np.zeros(depth), np.zeros(5)
    guarantees = []
    for iteration in range(1, config.iterations + 1):
        rate = learning_rate / np.sqrt(iteration)
        model = Model(
            _average_members(dynamics, rate * member_misses),
            np.minimum(_average_members(rewards, rate * member_errors), mdp.max_reward),
        )
        policy = make_greedy_policy(compute_action_values(mdp, model, config))
        starts = compute_start_distribution(mdp, policy, exploration, config, repaired)
        joint = compute_joint_distribution(mdp, model, starts, rollout_policy, depth)
        member_misses += np.transpose([joint.compute_misses(member) for member in dynamics])
        member_errors += [
            sum_discounted(joint.compute_reward_errors(member), config) for member in rewards
        ]

        lemma_1 = control_bound(mdp, model, comparison, config, repaired=repaired)
        reward_errors = [
            sum_discounted(distribution.compute_reward_errors(model.rewards), config)
            for distribution in (joint.use_real_states(), joint)
        ]
        learner_misses += joint.compute_model_misses(model)
        totals += np.array([lemma_1.gap, lemma_1.bound, lemma_1.planner_error, *reward_errors])

        gap, bound, planner_error, real_error, hallucinated_error = (totals / iteration).tolist()
        misses, best_misses = learner_misses / iteration, member_misses.min(axis=1) / iteration
        dynamics_error = float(sum_discounted_misses(misses, config))
        best_dynamics_error = float(sum_discounted_misses(best_misses, config))
        best_reward_error = float(member_errors.min() / iteration)
        dynamics_term = 2 * mdp.max_reward * dynamics_error
        printed_term = dynamics_term / config.discount
        guarantees.append(
            Guarantee(
                iterations=iteration,
                gap=gap,
                lemma_1=bound,
                lemma_7_first=scale * hallucinated_error + planner_error,
                lemma_7_second=scale * (real_error + dynamics_term) + planner_error,
                lemma_7_second_printed=scale * (real_error + printed_term) + planner_error,
                planner_error=planner_error,
                mismatch=mismatch,
                real_reward_error=real_error,
                hallucinated_reward_error=hallucinated_error,
                best_reward_error=best_reward_error,
                reward_regret=hallucinated_error - best_reward_error,
                dynamics_error=dynamics_error,
                best_dynamics_error=best_dynamics_error,
                dynamics_regret=dynamics_error - best_dynamics_error,
                worst_depth_regret=float((misses - best_misses)[:-1].max(initial=0)),
            )
        )
    return guarantees


def _average_members(members: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """Return the mean of `members` under softmax(-losses), for each row of [..., member]."""
    weights = np.exp(losses.min(axis=-1, keepdims=True) - losses)
    return np.tensordot(weights / weights.sum(axis=-1, keepdims=True), members, axes=1)


def _compute_mismatch(comparison_occupancy: np.ndarray, exploration: np.ndarray) -> float:
    visited = comparison_occupancy > 0
    if len(unexplored := np.argwhere(visited & (exploration == 0))):
        state, action = unexplored[0]
        raise ValueError(
            f"exploration is 0 at state {state} and action {action}, which the comparison "
            "policy visits, so Lemma 7's bound is infinite"
        )
    return float((comparison_occupancy[visited] / exploration[visited]).max())
