"""Comparing the kinds of learned reward by their errors, which takes no planning."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from rewardlab.mbrl.algorithm import hallucinate_observations
from rewardlab.mbrl.diagnostics import compute_step_errors, sum_discounted_errors
from rewardlab.mbrl.factories import check_resource_limits
from rewardlab.mbrl.protocols import TransitionBatch
from rewardlab.mbrl.rng import RngStream, make_rng
from rewardlab.mbrl.rollouts import compute_discounts, sample_uniform_actions
from rewardlab.mbrl.run import Run
from rewardlab.mbrl.world_model import Model

MAX_PROBE_ITERATIONS = 2  # under a step budget: one to fit the dynamics, one to hallucinate with it
VALUE_SAMPLE_COUNT = 8  # hallucinated rollouts whose mean return is compared with a real one
LEARNED_REWARDS = ("env", "hallucinated", "calibrated")


class HeldOutErrors(NamedTuple):
    """A model's errors on new rollouts."""

    reward_error: float  # the hallucinated reward error of Theorem 5
    zero_reward_error: float  # the same for a reward model that always predicts 0
    one_step_loss: float  # the mean loss of the dynamics on real observations
    value_error: float  # the root mean square of a rollout's predicted minus its real return
    zero_value_error: float  # the same for a reward model that always predicts 0


class _RandomPlanner:
    def choose(self, model: Any, observation: np.ndarray, rng: np.random.Generator) -> Any:
        if not model.n_actions:
            return sample_uniform_actions(model.spec.action_space, (), rng)
        return int(rng.integers(model.n_actions))


def diagnose(run: Run, rollouts: int = 100) -> dict[str, float]:
    """Train copies of a run's models on random play, once with each kind of reward.

    Args:
        run: The run, which does not change. It must be untrained, unless all its models refit.
        rollouts: The number of held-out rollouts on which errors are measured.

    Returns:
        The errors on hallucinated rollouts of the `env` reward and of the `hallucinated` reward,
        and `fall`, the fraction of the first error that the second removes. Then come
        `value_error_env`, `value_error_hallucinated`, `value_error_calibrated` and
        `value_error_zero`, the root mean squared errors of a rollout's predicted return.

    Raises:
        ValueError: If the run's reward is "perfect", or its models would keep their training.
    """
    if run.config.reward == "perfect":
        raise ValueError("diagnose compares learned rewards, but this run's is 'perfect'")
    if run.update_count and not all(part.refits for part in run.model.get_components()):
        raise ValueError("these models would keep what they have learned: pass an untrained rl.Run")
    if rollouts < 1:
        raise ValueError(f"rollouts must be at least 1, not {rollouts}")
    check_resource_limits(run.spec, run.config)
    errors = {reward: compute_held_out_errors(run, reward, rollouts) for reward in LEARNED_REWARDS}
    env_error, hallucinated_error = errors["env"].reward_error, errors["hallucinated"].reward_error
    fall = 1 - hallucinated_error / env_error if env_error else 0.0
    return {
        "env": env_error,
        "hallucinated": hallucinated_error,
        "fall": fall,
        **{f"value_error_{reward}": errors[reward].value_error for reward in errors},
        "value_error_zero": errors["env"].zero_value_error,
    }


def compute_held_out_errors(run: Run, reward: str, rollout_count: int) -> HeldOutErrors:
    """Train copies of the run's models with this kind of `reward` on random play, and test them."""
    config = run.config.replace(reward=reward, diagnostic_rollouts=0)
    if config.steps == 0:
        raise ValueError("diagnose plays in the environment, so it needs steps above 0")
    if config.steps:
        iterations = min(MAX_PROBE_ITERATIONS, config.iterations)
        config = config.replace(iterations=iterations, eval_episodes=0)
    model = deepcopy(run.model)
    probe = Run(
        run.env.make_eval_env(),
        config,
        run.seed,
        dynamics=model.dynamics,
        reward_model=model.reward,
        planner=_RandomPlanner(),
        exploration=deepcopy(run.exploration),
    )
    probe.model = model  # with its termination model
    probe.train()

    rng = make_rng(run.seed, RngStream.MODEL_UPDATE)
    real = probe.collector.sample_rollouts(
        probe.env, probe.plan, probe.update_count, rollout_count, rng
    )
    return compute_model_errors(model, real, rng)


def compute_model_errors(
    model: Model, real: TransitionBatch, rng: np.random.Generator
) -> HeldOutErrors:
    """Return the errors of `model` on the `real` rollouts, which it must not have trained on."""
    max_depth = int(real.depths.max())
    hallucinated = hallucinate_observations(model, real, max_depth, rng)
    _, errors = compute_step_errors(model, hallucinated, real)
    one_step_losses, _ = compute_step_errors(model, real.observations, real)
    predicted_rewards = [
        model.predict_rewards(hallucinate_observations(model, real, max_depth, rng), real.actions)
        for _ in range(VALUE_SAMPLE_COUNT)
    ]
    return HeldOutErrors(
        reward_error=sum_discounted_errors(errors, real.depths, model.discount),
        zero_reward_error=sum_discounted_errors(abs(real.rewards), real.depths, model.discount),
        one_step_loss=float(one_step_losses.mean()),
        value_error=_compute_value_error(model, real, np.mean(predicted_rewards, axis=0)),
        zero_value_error=_compute_value_error(model, real, np.zeros_like(real.rewards)),
    )


def _compute_value_error(model: Model, real: TransitionBatch, rewards: np.ndarray) -> float:
    """Compare discounted returns over the rollouts in `real`, leaving out the roll-in steps."""
    discounts = compute_discounts(model.discount, real.depths.max() + 1)[real.depths]
    rollout_indices = np.cumsum(real.depths == 0) - 1
    errors = np.bincount(rollout_indices, discounts * (rewards - real.rewards))
    is_rollout = np.bincount(rollout_indices) > min(1, real.depths.max())
    return float(np.sqrt(np.mean(errors[is_rollout] ** 2)))
