"""Multilayer perceptrons (MLPs): fitted by scikit-learn, and stored as arrays."""

import warnings
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
lazy from sklearn.neural_network import MLPClassifier, MLPRegressor

from rewardlab.mbrl.models.base import read_array

BATCH_SIZE = 256
LEARNING_RATES = (3e-3, 1.5e-3, 3e-4)  # each for an equal part of a fit
MIN_STEP_COUNT, MAX_STEP_COUNT = 300, 6000  # gradient steps of one fit
EXAMPLES_PER_STEP = 8  # in a fit that continues the one before it
FIRST_FIT_STEP_FACTOR = 5
MAX_RESAMPLED_ELEMENTS = 2**24  # of the inputs to one call of scikit-learn


class Scaler(NamedTuple):
    """Standardises the columns of a matrix. A constant column has a `std` of 0, and maps to 0."""

    mean: np.ndarray  # float64 [column]
    std: np.ndarray  # float64 [column]
    inverse_std: np.ndarray  # float64 [column]

    @staticmethod
    def from_moments(mean: np.ndarray, std: np.ndarray) -> Scaler:
        """Return the scaler with this mean and standard deviation."""
        return Scaler(mean, std, np.divide(1, std, out=np.zeros(len(std)), where=std > 0))

    @staticmethod
    def fit(values: np.ndarray) -> Scaler:
        """Return the scaler of `values` [example, column]."""
        std = values.std(axis=0, dtype=float) * (np.ptp(values, axis=0) > 0)
        return Scaler.from_moments(values.mean(axis=0, dtype=float), std)

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Return standardised float32 values [..., column]."""
        return ((values - self.mean) * self.inverse_std).astype(np.float32)


class Ensemble(NamedTuple):
    """MLPs of one shape, with rectified linear units, and with shared scalers."""

    input_scaler: Scaler
    output_scaler: Scaler
    weights: list[np.ndarray]  # per layer, float32 [member, input, output]
    biases: list[np.ndarray]  # per layer, float32 [member, 1, output]

    @staticmethod
    def initialise(
        input_scaler: Scaler,
        output_scaler: Scaler,
        shape: tuple[int, int],
        rng: np.random.Generator,
    ) -> Ensemble:
        """Return random networks. `shape` is their number, and the width of two hidden layers."""
        member_count, width = shape
        sizes, weights, biases = (
            [len(input_scaler.mean), width, width, len(output_scaler.mean)],
            [],
            [],
        )
        for input_count, output_count in pairwise(sizes):
            bound = input_count**-0.5
            layer = rng.uniform(-bound, bound, (member_count, input_count + 1, output_count))
            weights.append(layer[:, 1:].astype(np.float32))
            biases.append(layer[:, :1].astype(np.float32))
        return Ensemble(input_scaler, output_scaler, weights, biases)

    @staticmethod
    def fit(
        previous: Ensemble | None,
        inputs: np.ndarray,
        targets: np.ndarray,
        example_weights: np.ndarray,
        shape: tuple[int, int],
        rng: np.random.Generator,
    ) -> Ensemble:
        """Fit two hidden layers by Adam, starting from the function of `previous` if there is one.

        Args:
            previous: An earlier fit of the same shape. It does not change.
            inputs: [example, input].
            targets: [example, output]. For booleans the output is a logit.
            example_weights: Minibatches are sampled in proportion to these [example].
            shape: The number of members, and the width of a hidden layer.
            rng: The source of the initial weights and the minibatches.
        """
        input_scaler, output_scaler = Scaler.fit(inputs), Scaler.fit(targets.astype(float))
        if targets.dtype == bool:
            output_scaler = Scaler.from_moments(np.zeros(1), np.ones(1))
        else:
            targets = output_scaler.transform(targets)
        inputs, step_count = input_scaler.transform(inputs), len(inputs) // EXAMPLES_PER_STEP
        if previous is None:
            ensemble = Ensemble.initialise(input_scaler, output_scaler, shape, rng)
            step_count *= FIRST_FIT_STEP_FACTOR
        else:
            ensemble = previous._rescale(input_scaler, output_scaler)
        step_count = int(np.clip(step_count, MIN_STEP_COUNT, MAX_STEP_COUNT))
        probabilities = example_weights / example_weights.sum()
        for member in range(shape[0]):
            for learning_rate in LEARNING_RATES:
                row_count = BATCH_SIZE * (step_count // len(LEARNING_RATES))
                rows = rng.choice(len(inputs), row_count, p=probabilities)
                trainer = AdamTrainer(ensemble, member, learning_rate, targets.dtype == bool)
                trainer.fit_rows(inputs, targets, rows)
        return ensemble

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Map inputs [batch, input] or [member, batch, input] to [member, batch, output]."""
        outputs = self.predict_standardised(self.input_scaler.transform(inputs))
        return outputs * self.output_scaler.std + self.output_scaler.mean

    def predict_standardised(self, activations: np.ndarray) -> np.ndarray:
        """As `predict`, with both the inputs and the outputs standardised."""
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            activations = activations @ weights
            activations += biases
            np.maximum(activations, 0, out=activations)
        return activations @ self.weights[-1] + self.biases[-1]

    def to_state(self) -> dict[str, np.ndarray]:
        """Return the arrays under their keys in the file format."""
        state: dict[str, np.ndarray] = {}
        for name, scaler in (("input", self.input_scaler), ("output", self.output_scaler)):
            state |= {f"{name}_mean": scaler.mean, f"{name}_std": scaler.std}
        for index, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            state |= {f"weights{index}": weights, f"biases{index}": biases}
        return state

    @staticmethod
    def from_state(
        state: Mapping[str, np.ndarray], input_count: int, output_count: int
    ) -> Ensemble:
        """Invert `to_state`, or raise ValueError if an array has the wrong shape."""
        member_count, _, width = state["weights0"].shape
        input_scaler, output_scaler = (
            Scaler.from_moments(
                *(read_array(state, f"{name}_{key}", size) for key in ("mean", "std"))
            )
            for name, size in (("input", input_count), ("output", output_count))
        )
        weights, biases = [], []
        for index, sizes in enumerate(pairwise([input_count, width, width, output_count])):
            weights.append(read_array(state, f"weights{index}", member_count, *sizes))
            biases.append(read_array(state, f"biases{index}", member_count, 1, sizes[1]))
        return Ensemble(input_scaler, output_scaler, weights, biases)

    def _rescale(self, input_scaler: Scaler, output_scaler: Scaler) -> Ensemble:
        """Return a copy that computes the same function with other scalers."""
        weights, biases = ([layer.copy() for layer in each] for each in (self.weights, self.biases))
        biases[0] += self.input_scaler.transform(input_scaler.mean[None]) @ weights[0]
        weights[0] *= (input_scaler.std * self.input_scaler.inverse_std)[:, None]
        ratios = self.output_scaler.std * output_scaler.inverse_std
        weights[-1] *= ratios
        biases[-1] *= ratios
        biases[-1] += output_scaler.transform(self.output_scaler.mean)
        return Ensemble(input_scaler, output_scaler, weights, biases)


class AdamTrainer:
    """Updates one member of `ensemble` in place, and keeps Adam's moments between calls."""

    def __init__(
        self, ensemble: Ensemble, member: int, learning_rate: float, is_logistic: bool = False
    ) -> None:
        self._parameters = [layer[member] for layer in ensemble.weights]
        self._parameters += [layer[member, 0] for layer in ensemble.biases]
        input_count, width = self._parameters[0].shape
        self._estimator = (MLPClassifier if is_logistic else MLPRegressor)(
            hidden_layer_sizes=(width, width),
            alpha=0,
            batch_size=BATCH_SIZE,
            learning_rate_init=learning_rate,
            shuffle=False,
            random_state=0,
        )
        self._options = {"classes": [False, True]} if is_logistic else {}
        self._chunk_size = BATCH_SIZE * max(1, MAX_RESAMPLED_ELEMENTS // (BATCH_SIZE * input_count))
        self._is_started = False

    def fit_rows(self, inputs: np.ndarray, targets: np.ndarray, rows: np.ndarray) -> None:
        """Take a step per minibatch of `rows`, on standardised `inputs` and `targets`."""
        targets = targets.ravel() if targets.shape[1] == 1 else targets
        if not self._is_started:  # an estimator has no parameters to overwrite before a first step
            fitted = self._take_steps(inputs[rows[:BATCH_SIZE]], targets[rows[:BATCH_SIZE]])
            for estimated, parameter in zip(fitted, self._parameters, strict=True):
                estimated[:] = parameter
            self._is_started = True
        for first in range(0, len(rows), self._chunk_size):
            chunk = rows[first : first + self._chunk_size]
            fitted = self._take_steps(inputs[chunk], targets[chunk])
        for estimated, parameter in zip(fitted, self._parameters, strict=True):
            parameter[:] = estimated

    def _take_steps(self, inputs: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
        # scikit-learn turns Ctrl-C into this warning, and returns as if it had finished.
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Training interrupted by user")
            try:
                self._estimator.partial_fit(inputs, targets, **self._options)
            except UserWarning as warning:
                raise warning.__context__ or warning from None
        return [*self._estimator.coefs_, *self._estimator.intercepts_]
