"""The paper's planner."""

from typing import NamedTuple

import numpy as np

from rewardlab.mbrl.protocols import Simulator
from rewardlab.mbrl.rollouts import BlindPolicy


class OnePlyMonteCarlo(NamedTuple):
    """A `Planner` that follows each action with blind rollouts, and maximises the mean return."""

    blind_policy: BlindPolicy
    rollouts_per_action: int

    def estimate_action_values(
        self, model: Simulator, observation: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return each action's mean simulated return [action_count]."""
        count = self.rollouts_per_action
        first_actions = np.arange(model.n_actions).repeat(count)
        actions = self.blind_policy.sample_action_sequences(first_actions, rng)
        return model.returns(observation, actions, rng).reshape(-1, count).sum(axis=1) / count

    def choose(
        self,
        model: Simulator,
        observation: np.ndarray,
        rng: np.random.Generator,
        action_mask: np.ndarray | None = None,
    ) -> int:
        """Return the allowed action with the highest value."""
        values = self.estimate_action_values(model, observation, rng)
        return select_greedy_action(values, model.tie_tolerance, rng, action_mask)


def select_greedy_action(
    values: np.ndarray,
    tie_tolerance: float,
    rng: np.random.Generator,
    action_mask: np.ndarray | None,
) -> int:
    """Return the allowed action with the highest of `values`, breaking ties at random."""
    if action_mask is not None:
        values = np.where(action_mask, values, -np.inf)
    (best_actions,) = (values >= values.max() - tie_tolerance).nonzero()
    return best_actions[rng.integers(len(best_actions))]
