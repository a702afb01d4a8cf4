"""A reward model for frames that generalises from little data, as it mostly ignores position."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
lazy from scipy import sparse
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.linear_model import Lasso, LogisticRegression

from rewardlab.mbrl.models.base import BuiltinModel, read_array
from rewardlab.mbrl.models.pair_reward_kernels import (
    FeatureLayout,
    RowSumCache,
    count_features,
    list_features,
    sum_feature_weights,
)
from rewardlab.mbrl.validation import (
    Shape,
    flatten_reward_examples,
    validate_actions,
    validate_frames,
)

L1_PENALTY = 0.5  # a feature must explain this many rewards of typical size to get any weight
MIN_SCALE_RATIO = 0.8  # of that size over all examples, to that over the examples of depth 0
MAX_FEATURE_COUNT = 2**25  # in one fit, over all examples: dense frames have very many pairs
MAX_CONVERGED_SIZE = 2**16  # nonzero inputs of a lasso that is run to convergence
MAX_LOGIT = 50.0
MAX_LOGISTIC_FEATURE_COUNT = 300


class PairReward(BuiltinModel):
    """Lasso regression on a binary frame's nonzero cells, and on nearby pairs of them.

    A cell is one channel of one position. Its features are its channel with its row, its column or
    both, and a pair's feature is its channels and offset. A feature has a weight for each action,
    and one that all actions share. Most stay at 0, so that noise does not mask a rare reward.

    Args:
        frame_shape: (height, width) or (height, width, channels).
        n_actions: The number of actions.
        is_logistic: Use logistic regression on targets of 0 and 1, which can predict a probability
            very close to 0. This suits termination.
    """

    refits = supports_rollback = True

    def __init__(self, frame_shape: Shape, n_actions: int, is_logistic: bool = False) -> None:
        self.frame_shape, self.n_actions = tuple(frame_shape), n_actions
        self.is_logistic = is_logistic
        self.restore({})

    def update(
        self, frames: np.ndarray, actions: np.ndarray, rewards: np.ndarray, weights: np.ndarray
    ) -> None:
        """Refit to these examples, or to the last ones that have `MAX_FEATURE_COUNT` features.

        Args:
            frames: [*batch, *frame_shape], where `batch` is [examples] or [rollouts, depth].
            actions: [*batch].
            rewards: The targets, [*batch].
            weights: Non-negative example weights, which broadcast to [*batch].

        Raises:
            ValueError: If an array has the wrong shape or a value out of range.
        """
        frames, actions, rewards, weights = flatten_reward_examples(
            frames, actions, rewards, weights
        )
        frames, actions = self._validate_batch(frames, actions)
        counts = np.empty(len(frames), np.int64)
        count_features(self._layout, frames, counts)
        example_count = max(1, int((counts[::-1].cumsum() <= MAX_FEATURE_COUNT).sum()))
        latest = slice(-example_count, None)
        inputs = self._build_design_matrix(frames[latest], actions[latest], counts[latest])
        fit_coefficients = _fit_logistic if self.is_logistic else _fit_lasso
        coefficients = fit_coefficients(inputs, rewards[latest], weights[latest])
        coefficients = coefficients.reshape(1 + self.n_actions, self._layout.feature_count)
        self._set_weights(coefficients[1:] + coefficients[0])

    def predict(self, frames: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Predict for `frames` [batch, *frame_shape] and `actions` [batch].

        Returns:
            Rewards [batch], or probabilities if `is_logistic`.

        Raises:
            ValueError: If an array has the wrong shape or a value out of range.
        """
        frames, actions = self._validate_batch(frames, actions)
        sums = np.empty(len(frames))
        sum_feature_weights(self._layout, self._cache, frames, actions, self._weights, sums)
        return (1 + np.tanh(sums / 2)) / 2 if self.is_logistic else sums

    def state(self) -> dict[str, np.ndarray]:
        """Return the weights [action, feature]."""
        return {"weights": self._weights}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Load the result of `state`, or raise ValueError if its weights have the wrong shape."""
        height, width = self.frame_shape[:2]
        self._layout = FeatureLayout.build(height, width, math.prod(self.frame_shape[2:]))
        shape = (self.n_actions, self._layout.feature_count)
        weights = read_array(state, "weights", *shape) if state else np.zeros(shape)
        self._set_weights(weights.astype(float))

    def _set_weights(self, weights: np.ndarray) -> None:
        self._weights, self._cache = weights, RowSumCache.allocate(self._layout.height)

    def _validate_batch(
        self, frames: np.ndarray, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return frames as uint8 [batch, cells], and actions as int64 [batch]."""
        frames = validate_frames(frames, self.frame_shape)
        actions = validate_actions(actions, (len(frames),), self.n_actions)
        return frames.reshape(len(frames), len(self._layout.coordinates)), actions

    def _build_design_matrix(
        self, frames: np.ndarray, actions: np.ndarray, counts: np.ndarray
    ) -> Any:
        """Return a sparse matrix with a block of shared features, and then a block per action."""
        feature_count = self._layout.feature_count
        row_starts = np.r_[0, counts.cumsum()].astype(np.int32)
        features = np.empty(row_starts[-1], np.int32)
        list_features(self._layout, frames, features)
        action_features = features + (feature_count * actions).astype(np.int32).repeat(counts)
        ones = np.ones(len(features))
        shared_block = sparse.csr_array((ones, features, row_starts), (len(frames), feature_count))
        action_blocks = sparse.csr_array(
            (ones, action_features, row_starts), (len(frames), self.n_actions * feature_count)
        )
        inputs = sparse.hstack([shared_block, action_blocks], "csr")
        inputs.sum_duplicates()
        return inputs


def _compute_mean_magnitude(rewards: np.ndarray) -> float:
    """Return the mean absolute value of the nonzero `rewards`, or 0 if there are none."""
    return float(np.abs(rewards).sum() / max(1, np.count_nonzero(rewards)))


def _fit_lasso(
    inputs: Any, rewards: np.ndarray, weights: np.ndarray, max_iter: int = 100
) -> np.ndarray:
    """Return the coefficients, with the intercept added to that of column 0, the bias."""
    # Subtracting the median makes the weights invariant to a constant added to all rewards.
    offset = np.quantile(rewards, 0.5, method="lower")
    rewards = rewards - offset
    # Calibration adds a small correction to many targets, which would shrink the scale and so the
    # penalty. It leaves the examples of depth 0, whose weight is 1, unchanged.
    min_scale = MIN_SCALE_RATIO * _compute_mean_magnitude(rewards[weights == 1])
    scale = max(_compute_mean_magnitude(rewards), min_scale) or 1.0
    # An unconverged fit leaves small rewards near a true one, which a planner would collect for
    # ever. But on large inputs convergence takes too long.
    tolerance, max_iter = (1e-5, 1000) if inputs.nnz <= MAX_CONVERGED_SIZE else (1e-2, max_iter)
    lasso = Lasso(L1_PENALTY / weights.sum(), tol=tolerance, max_iter=max_iter, copy_X=False)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        lasso.fit(inputs.tocsc(), rewards / scale, sample_weight=weights)
    return np.r_[offset + scale * (lasso.intercept_ + lasso.coef_[0]), scale * lasso.coef_[1:]]


def _fit_logistic(inputs: Any, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the coefficients. If all labels are equal, only the bias is nonzero."""
    coefficients = np.zeros(inputs.shape[1])
    if len(np.unique(labels)) < 2:
        coefficients[0] = MAX_LOGIT if labels.any() else -MAX_LOGIT
        return coefficients
    # The solver is slow for thousands of features, so the lasso selects those that it gets.
    magnitudes = np.abs(_fit_lasso(inputs, labels, weights, max_iter=20))
    largest = np.argsort(-magnitudes, kind="stable")[:MAX_LOGISTIC_FEATURE_COUNT]
    selected = np.union1d(0, largest[magnitudes[largest] > 0])
    estimator = LogisticRegression(
        alpha=L1_PENALTY, l1_ratio=1, solver="newton-cd-gram", fit_intercept=False, max_iter=12
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        estimator.fit(inputs[:, selected], labels, sample_weight=weights)
    coefficients[selected] = estimator.coef_.ravel()
    return coefficients
