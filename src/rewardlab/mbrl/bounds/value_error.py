"""The value error of a tabular model, and every bound on it: Lemma 2 and Theorems 3 to 6."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rewardlab.mbrl.bounds.distributions import compute_joint_distribution, compute_l1_distances
from rewardlab.mbrl.bounds.sums import sum_compounded_misses, sum_discounted, sum_discounted_misses
from rewardlab.mbrl.bounds.tabular import MDP, BlindPolicy, Model, resolve_rollout_policy
from rewardlab.mbrl.config import PAPER_CONFIG, TrainConfig


class Bounds(NamedTuple):
    """A model's value error and its bounds. `bound_n` is the right-hand side of inequality (n)."""

    value_error: float
    hallucinated_reward_error: float  # Theorem 5
    bound_4: float  # Theorem 4
    bound_5: float  # also the right-hand side of Theorem 6
    bound_6: float
    bound_5_sharp: float  # with M instead of 2M, which is what Theorem 6's proof gives
    real_reward_error: float  # the first term of (4), (5) and (6)

    known_reward_value_error: float  # of the model's dynamics with the true rewards
    lemma_2: float
    bound_1: float  # Theorem 3
    bound_2: float
    bound_3: float


def exact(
    mdp: MDP,
    model: Model,
    starts: ArrayLike,
    config: TrainConfig = PAPER_CONFIG,
    policy: BlindPolicy | None = None,
) -> Bounds:
    """Compute the value error of `model` and every bound on it, by dynamic programming.

    Args:
        mdp: The environment.
        model: The model whose error is bounded.
        starts: The paper's xi: the distribution [state, action] of a rollout's first step.
        config: Supplies `discount`, `rollout_depth` and `rollout_policy`.
        policy: A rollout policy to use instead of `config.rollout_policy`.

    Returns:
        The value error and its bounds.

    Raises:
        ValueError: If `model`, `starts` or the rollout policy does not fit `mdp`, or the problem
            exceeds `MAX_ELEMENT_COUNT`.
    """
    mdp.check_model(model)
    starts = mdp.validate_distribution("starts", starts)
    policy = resolve_rollout_policy(mdp, config, policy)
    depth, max_reward = config.rollout_depth, mdp.max_reward
    hallucinated = compute_joint_distribution(mdp, model, starts, policy, depth)
    real = hallucinated.use_real_states()

    one_step_distances = [
        (visits * np.abs(mdp.transitions - model.get_transitions(step)).sum(axis=2)).sum()
        for step, visits in enumerate(real.probabilities.sum(axis=2))
    ]
    rollout_distances = compute_l1_distances(mdp, model, starts, policy, depth)
    hallucinated_misses = hallucinated.compute_model_misses(model)
    bound_1 = max_reward * sum_discounted(rollout_distances, config)
    bound_2 = 2 * max_reward * sum_discounted_misses(hallucinated_misses, config)
    bound_3 = 2 * max_reward * sum_compounded_misses(real.compute_model_misses(model), config)
    real_error = sum_discounted(real.compute_reward_errors(model.rewards), config)
    hallucinated_error = sum_discounted(hallucinated.compute_reward_errors(model.rewards), config)
    true_reward_model = model.replace_rewards(mdp.rewards)
    known_reward_error = compute_value_error(mdp, true_reward_model, starts, config, policy)
    return Bounds(
        value_error=compute_value_error(mdp, model, starts, config, policy),
        hallucinated_reward_error=float(hallucinated_error),
        bound_4=float(real_error + bound_1),
        bound_5=float(real_error + bound_2),
        bound_6=float(real_error + bound_3),
        bound_5_sharp=float(real_error + bound_2 / 2),
        real_reward_error=float(real_error),
        known_reward_value_error=known_reward_error,
        lemma_2=float(max_reward * sum_compounded_misses(np.array(one_step_distances), config)),
        bound_1=float(bound_1),
        bound_2=float(bound_2),
        bound_3=float(bound_3),
    )


def compute_action_values(
    mdp: MDP, model: Model, config: TrainConfig = PAPER_CONFIG, policy: BlindPolicy | None = None
) -> np.ndarray:
    """Return the rollout policy's T-step action values [state, action] under `model`.

    The arguments and errors are those of `exact`.
    """
    mdp.check_model(model)
    policy = resolve_rollout_policy(mdp, config, policy)
    values = np.zeros((mdp.state_count, *policy.probabilities.shape))  # [state, memory, action]
    for step in reversed(range(config.rollout_depth)):
        next_values = (values * policy.probabilities).sum(axis=2)[:, policy.next_memory]
        expected_values = np.einsum("saz,zma->sma", model.get_transitions(step), next_values)
        values = model.rewards[:, None] + config.discount * expected_values
    return values[:, 0]


def compute_value_error(
    mdp: MDP,
    model: Model,
    starts: np.ndarray,
    config: TrainConfig,
    policy: BlindPolicy | None = None,
) -> float:
    """Return the absolute error of the action values of `model`, averaged over `starts`.

    The arguments are those of `exact`, but `starts` must already be validated.
    """
    true_values = compute_action_values(mdp, mdp.make_perfect_model(), config, policy)
    model_values = compute_action_values(mdp, model, config, policy)
    return float((starts * np.abs(true_values - model_values)).sum())


def fit_reward(
    mdp: MDP,
    model: Model,
    starts: ArrayLike,
    config: TrainConfig = PAPER_CONFIG,
    *,
    hallucinated: bool = True,
) -> Model:
    """Fit a tabular reward by Algorithm 1's weighted least squares, in the limit of infinite data.

    Args:
        mdp: The environment, which supplies the targets.
        model: Supplies the dynamics.
        starts: The distribution [state, action] of a rollout's first step.
        config: Supplies `discount`, `rollout_depth` and `rollout_policy`.
        hallucinated: Whether the inputs are the model's states, and not the environment's.

    Returns:
        `model` with the fitted rewards. A state-action pair that is never visited gets 0.

    Raises:
        ValueError: As in `exact`.
    """
    mdp.check_model(model)
    starts = mdp.validate_distribution("starts", starts)
    policy = resolve_rollout_policy(mdp, config)
    joint = compute_joint_distribution(mdp, model, starts, policy, config.rollout_depth)
    if not hallucinated:
        joint = joint.use_real_states()
    weights = sum_discounted(joint.probabilities, config)
    reward_sums = (weights * mdp.rewards[:, None]).sum(axis=0)
    weight_sums = weights.sum(axis=0)
    means = np.divide(reward_sums, weight_sums, out=np.zeros(mdp.shape), where=weight_sums > 0)
    return model.replace_rewards(np.minimum(means, mdp.max_reward))  # Rounding can exceed it.
