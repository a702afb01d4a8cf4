"""Models composed of something else: a function, or one dynamics model per depth."""

from collections.abc import Callable

import numpy as np

from rewardlab.mbrl.adapters.components import adapt_dynamics
from rewardlab.mbrl.protocols import Dynamics, RewardFunction


class FixedReward:
    """A `Reward` that calls a known `function` of (observations, actions), and learns nothing."""

    supports_rollback = True

    def __init__(self, function: RewardFunction) -> None:
        self.function = function

    def update(
        self,
        observations: np.ndarray,
        actions: np.ndarray,
        rewards: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        """Do nothing."""

    def predict(self, observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Return the function's rewards [batch]."""
        return self.function(observations, actions)


class Unrolled:
    """Algorithm 1's `Dynamics`: one model per rollout depth.

    A depth that has not been trained uses the deepest model that has.

    Args:
        make_model: A class or function that returns a new dynamics model.
    """

    def __init__(self, make_model: Callable[[], Dynamics]) -> None:
        self.make_model = make_model
        self.models = [make_model()]

    @property
    def refits(self) -> bool:
        """Whether the models need the whole replay buffer."""
        return adapt_dynamics(self.models[0]).refits

    def update(
        self,
        observations: np.ndarray,
        actions: np.ndarray,
        next_observations: np.ndarray,
        depth: int = 0,
        rng: np.random.Generator | None = None,
    ) -> None:
        """Fit the model of `depth`, or raise ValueError if a shallower one does not exist yet."""
        if not 0 <= depth <= len(self.models):
            raise ValueError(
                f"depth must be from 0 to {len(self.models)}, not {depth}: train depths in order"
            )
        model = self.models[depth] if depth < len(self.models) else self.make_model()
        rng = rng or np.random.default_rng(depth)
        adapt_dynamics(model).update(observations, actions, next_observations, depth=depth, rng=rng)
        self.models[depth : depth + 1] = [model]

    def predict(self, observations: np.ndarray, actions: np.ndarray, depth: int = 0) -> np.ndarray:
        """Return the prediction of the model of `depth`."""
        return self._get_model(depth).predict(observations, actions, depth=depth)

    def sample(
        self,
        observations: np.ndarray,
        actions: np.ndarray,
        rng: np.random.Generator,
        depth: int = 0,
    ) -> np.ndarray:
        """Return a sample from the model of `depth`."""
        return self._get_model(depth).sample(observations, actions, rng, depth=depth)

    def _get_model(self, depth: int) -> Dynamics:
        return self.models[min(depth, len(self.models) - 1)]
