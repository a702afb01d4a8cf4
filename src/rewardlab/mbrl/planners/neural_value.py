"""The terminal value for continuous actions: an MLP, fitted by value iteration in the model."""

from typing import Any

import numpy as np

from rewardlab.mbrl.models.network import BATCH_SIZE, AdamTrainer, Ensemble, Scaler
from rewardlab.mbrl.planners.value_function import simulate_returns
from rewardlab.mbrl.protocols import TransitionBatch
from rewardlab.mbrl.world_model import Model

MAX_START_COUNT = 3000
MAX_SUCCESSOR_CELLS = 2**22  # over all starts and actions
CENTRED_PAIR_COUNT = 6  # per start: opposite offsets from the centre of the action space
STORED_PAIR_COUNT = 2  # per start: opposite offsets from its stored action
ACTION_COUNT = 2 * (CENTRED_PAIR_COUNT + STORED_PAIR_COUNT)
MIN_ACTION_SCALE = 0.05  # in half ranges. The scales of the pairs rise from this to 1
ACTION_REPEAT_COUNT = 6
ELITE_COUNT = 3  # a backup takes the mean of the best few actions, since a maximum selects noise
BACKUP_COUNT = 20
STEPS_PER_BACKUP = 40  # gradient steps, if the starts are as many as MAX_START_COUNT
WIDTH, LEARNING_RATE = 64, 3e-3


def scale_actions(actions: np.ndarray, space: Any) -> np.ndarray:
    """Map actions from [-1, 1] to the bounds of the `Box` `space`, and clip them."""
    scaled = space.low + (actions + 1) / 2 * (space.high - space.low)
    return scaled.astype(space.dtype).clip(space.low, space.high)


def _sample_actions(stored_actions: np.ndarray, space: Any, rng: np.random.Generator) -> np.ndarray:
    """Return the actions [ACTION_COUNT, start, length] among which a backup selects.

    The stored actions matter where the useful ones lie far from the centre.
    """
    actions = []
    for centres, pair_count in (
        ((space.low + space.high) / 2, CENTRED_PAIR_COUNT),
        (stored_actions, STORED_PAIR_COUNT),
    ):
        for scale in np.geomspace(MIN_ACTION_SCALE, 1, pair_count):
            offsets = rng.normal(0, scale * (space.high - space.low) / 2, stored_actions.shape)
            actions += [centres + offsets, centres - offsets]
    return np.array(actions, space.dtype).clip(space.low, space.high)


class NeuralValueFunction:
    """State values, fitted from stored observations. The value after termination is 0.

    Each start has its own random actions, which are simulated once and serve every backup.

    Args:
        model: The world model.
        transitions: The replay buffer's transitions.
    """

    def __init__(self, model: Model, transitions: TransitionBatch) -> None:
        rng, observations = np.random.default_rng(0), transitions.observations
        max_count = MAX_SUCCESSOR_CELLS // (ACTION_COUNT * observations[0].size)
        start_rows = rng.permutation(len(observations))[: min(MAX_START_COUNT, max_count)]
        starts = observations[start_rows]
        actions = _sample_actions(transitions.actions[start_rows], model.spec.action_space, rng)
        options = simulate_returns(model, starts, np.stack([actions] * ACTION_REPEAT_COUNT), rng)

        first_guess = transitions.rewards.mean() / (1 - model.discount)
        final_values = np.full(options.returns.shape, first_guess)
        input_scaler, output_scaler = Scaler.fit(starts), Scaler.fit(np.array([[first_guess]]))
        self._network = Ensemble.initialise(input_scaler, output_scaler, (1, WIDTH), rng)
        trainer = AdamTrainer(self._network, 0, LEARNING_RATE)
        inputs = input_scaler.transform(starts)
        step_count = max(STEPS_PER_BACKUP // 4, STEPS_PER_BACKUP * len(starts) // MAX_START_COUNT)
        for _ in range(BACKUP_COUNT):
            action_values = options.returns + options.final_weights * final_values
            values = np.sort(action_values, axis=0)[-ELITE_COUNT:].mean(axis=0)
            self._bounds = values.min(), values.max()  # without them the fit could diverge
            rows = rng.integers(len(starts), size=BATCH_SIZE * step_count)
            # Standardised anew, since the values' differences can be far smaller than their mean.
            output_scaler = Scaler.fit(values[:, None])
            self._network = self._network._replace(output_scaler=output_scaler)
            trainer.fit_rows(inputs, output_scaler.transform(values[:, None]), rows)
            final_values = self.predict(options.final_observations).reshape(final_values.shape)

    def predict(self, observations: np.ndarray) -> np.ndarray:
        """Return the values [batch] of `observations` [batch, length]."""
        return self._network.predict(observations).ravel().clip(*self._bounds)
