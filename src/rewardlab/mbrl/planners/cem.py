"""The planner for continuous actions: the cross-entropy method (CEM), with a value function."""

from copy import copy
from math import ceil
from typing import Any, NamedTuple, Self

import numpy as np

from rewardlab.mbrl.planners.neural_value import NeuralValueFunction, scale_actions
from rewardlab.mbrl.planners.value_function import simulate_returns
from rewardlab.mbrl.replay_buffer import ReplayBuffer
from rewardlab.mbrl.rollouts import BlindPolicy
from rewardlab.mbrl.world_model import Model

FIRST_STEP_ROUND_COUNT = 4  # each later step of an episode continues with one round
PARTICLE_COUNT = 2  # rollouts of each candidate, with common random numbers
NOISE_LIMITS = (0.02, 1.0)  # of the noise's standard deviation
NOISE_FACTORS = (0.5, 2.0)  # the range of that, relative to the elites' root mean square
CENTRED_STRIDE = 8  # one candidate in this many ignores the plan


class _SearchDistribution(NamedTuple):
    """The source of a round's candidates, in half ranges from the centre of the action space."""

    plan: np.ndarray  # [depth, length]
    noise_range: tuple[float, float]  # the candidates' standard deviations span this


class CEMPlanner:
    """A `Planner` that moves its plan to the mean of the best perturbed plans, the *elites*.

    The search continues from one step to the next. Its noise follows the size of the elites'
    actions, so it is small in a task that needs fine control, and large in one that needs force.

    Args:
        blind_policy: Its depth is the horizon, and its repeat probability is the correlation of the
            noise from step to step.
        rollout_count: The number of candidate sequences in a round.
        elite_fraction: The fraction of the candidates that are elites.
        terminal_value_weight: The weight of the value function. With 0 there is none.
    """

    def __init__(
        self,
        blind_policy: BlindPolicy,
        rollout_count: int,
        elite_fraction: float,
        terminal_value_weight: float,
    ) -> None:
        self.blind_policy, self.rollout_count = blind_policy, rollout_count
        self.elite_count = ceil(elite_fraction * rollout_count)
        self.terminal_value_weight = terminal_value_weight
        self.value_function: NeuralValueFunction | None = None
        self._distribution: _SearchDistribution | None = None

    def prepare(self, model: Model, replay_buffer: ReplayBuffer) -> None:
        """Fit the value function in `model`, from the observations in `replay_buffer`."""
        self.value_function = None
        if self.terminal_value_weight and replay_buffer.transitions is not None:
            self.value_function = NeuralValueFunction(model, replay_buffer.transitions)

    def start_episode(self) -> Self:
        """Return a copy without a previous plan."""
        planner = copy(self)
        planner._distribution = None
        return planner

    def choose(self, model: Any, observation: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the first action of the improved plan, and keep the rest for the next step."""
        distribution, round_count = self._distribution, 1
        if distribution is None:
            plan = np.zeros((self.blind_policy.depth, *model.spec.action_shape))
            distribution = _SearchDistribution(plan, NOISE_LIMITS)
            round_count = FIRST_STEP_ROUND_COUNT
        for _ in range(round_count):
            distribution = self._refit(distribution, model, observation, rng)
        plan = distribution.plan
        self._distribution = distribution._replace(plan=np.r_[plan[1:], plan[-1:]])
        return scale_actions(plan[0], model.spec.action_space)

    def _refit(
        self,
        distribution: _SearchDistribution,
        model: Model,
        observation: np.ndarray,
        rng: np.random.Generator,
    ) -> _SearchDistribution:
        """Run one round: sample candidates, and return the distribution of their elites."""
        means = distribution.plan[:, None].repeat(self.rollout_count, axis=1)
        means[:, CENTRED_STRIDE - 1 :: CENTRED_STRIDE] = 0
        stds = np.geomspace(*distribution.noise_range, self.rollout_count)[:, None]
        candidates = (means + stds * self._sample_noise(means.shape, rng)).clip(-1, 1)
        actions = scale_actions(candidates, model.spec.action_space)
        scores = self._score(model, observation, actions, rng)
        elites = candidates[:, np.argsort(-scores, kind="stable")[: self.elite_count]]
        low, high = np.multiply(NOISE_FACTORS, np.mean(elites**2) ** 0.5).clip(*NOISE_LIMITS)
        return _SearchDistribution(elites.mean(axis=1), (low, high))

    def _sample_noise(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Return a stationary autoregressive process [depth, candidate, length] of variance 1."""
        correlation = self.blind_policy.repeat_probability
        noise = rng.standard_normal(shape)
        noise[1:] *= (1 - correlation**2) ** 0.5
        for depth in range(1, len(noise)):
            noise[depth] += correlation * noise[depth - 1]
        return noise

    def _score(
        self, model: Model, observation: np.ndarray, actions: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return the mean return of each candidate in `actions` [depth, candidate, length]."""
        observations = observation[None].repeat(PARTICLE_COUNT, axis=0)
        actions = actions[:, :, None].repeat(PARTICLE_COUNT, axis=2)
        rollouts = simulate_returns(model, observations, actions, rng)
        returns = rollouts.returns
        if self.value_function is not None:
            values = self.value_function.predict(rollouts.final_observations)
            terminal_values = rollouts.final_weights * values.reshape(returns.shape)
            returns = returns + self.terminal_value_weight * terminal_values
        return returns.mean(axis=1)
