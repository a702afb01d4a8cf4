"""The paper's reward features, fitted by regularised least squares, which needs no step size."""

import numpy as np
from numpy.typing import ArrayLike

from rewardlab.mbrl.models.pixel.arrays import find_distinct_examples
from rewardlab.mbrl.models.pixel.geometry import validate_batch
from rewardlab.mbrl.models.pixel.kernels.design_matrix import (
    BinaryMatrix,
    add_gram_product,
    compact_columns,
    list_active_weights,
)
from rewardlab.mbrl.models.pixel.patch_reward import PatchReward
from rewardlab.mbrl.validation import flatten_reward_examples

RELATIVE_TOLERANCE = 1e-30  # of the squared residual, at which conjugate gradients stop early


class LeastSquaresReward(PatchReward):
    """A `PatchReward` whose `update` refits it to the given examples, and to those alone.

    It minimises weighted squared error + penalty x squared weights. All-zero patches keep a weight
    of 0. That loses no generality, since the bias can replace them, and makes the features sparse.

    Args:
        n_actions: The number of actions, at most 18.
        penalty: The L2 regularisation coefficient, above 0.
        steps: Conjugate gradient iterations per update, starting from the previous fit.

    Raises:
        ValueError: If an argument is out of range.
    """

    def __init__(self, n_actions: int, penalty: float = 3.0, steps: int = 10) -> None:
        super().__init__(n_actions)
        if not (0 < penalty < np.inf and steps >= 1):
            raise ValueError(f"penalty and steps must be positive, not {penalty} and {steps}")
        self.penalty, self.steps = float(penalty), int(steps)

    def update(
        self, frames: ArrayLike, actions: ArrayLike, rewards: ArrayLike, weights: ArrayLike = 1.0
    ) -> None:
        """Refit the model.

        Args:
            frames: [*batch, *frame_shape], where `batch` is [examples] or [rollouts, depth].
            actions: [*batch].
            rewards: The targets, [*batch].
            weights: Non-negative factors of the squared errors, which broadcast to [*batch].

        Raises:
            ValueError: If an array has the wrong shape or a value out of range.
        """
        frames, actions, rewards, weights = flatten_reward_examples(
            frames, actions, rewards, weights
        )
        frames, actions = validate_batch(frames, actions, self.n_actions, self.frame_shape)
        if not len(frames):
            return
        if self.frame_shape is None:
            self._allocate_arrays(frames.shape[1:])
        rows, groups = find_distinct_examples(actions, frames)
        matrix, weight_indices = self._build_design_matrix(frames[rows], actions[rows])
        self._weights[0] = self._bias  # no patch uses row 0, so it holds the bias during the fit
        solution = self._solve_normal_equations(
            matrix,
            row_weights=np.bincount(groups, weights),
            weighted_targets=np.bincount(groups, weights * rewards),
            solution=self._weights.ravel()[weight_indices],
        )
        self._weights.fill(0)
        self._weights.ravel()[weight_indices] = solution
        self._bias[:], self._weights[0] = self._weights[0], 0

    def _build_design_matrix(
        self, frames: np.ndarray, actions: np.ndarray
    ) -> tuple[BinaryMatrix, np.ndarray]:
        """Return a matrix [examples, active weights], and each column's flat weight index."""
        area, chunk_size = self._buffer.frame_area, self._buffer.chunk_size
        # With nothing excluded, an all-zero frame lists its bias and then every blank patch.
        blank_indices, _ = self._list_active_weights(
            np.zeros_like(frames[:1]), np.zeros_like(actions[:1]), np.zeros(area, np.uint32)
        )
        chunks = [
            self._list_active_weights(
                frames[start : start + chunk_size],
                actions[start : start + chunk_size],
                blank_indices[1:],
            )
            for start in range(0, len(frames), chunk_size)
        ]
        columns, row_lengths = map(np.concatenate, zip(*chunks, strict=True))
        ids, weight_indices = np.zeros((2, self._weights.size), np.uint32)
        column_count = compact_columns(columns, ids, weight_indices)
        return BinaryMatrix(columns, row_lengths.cumsum()), weight_indices[:column_count]

    def _list_active_weights(
        self, frames: np.ndarray, actions: np.ndarray, blank_row_offsets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the flat indices of one chunk's active weights, and their count per example."""
        area = self._buffer.frame_area
        self._reserve_rows(len(frames) * area)
        indices = np.empty(len(frames) * (area + 1) + 1, np.uint32)
        counts = np.empty(len(frames), np.int64)
        index_count = list_active_weights(
            self._buffer,
            self._layout,
            self._key_set,
            frames.ravel(),
            actions,
            blank_row_offsets,
            counts,
            indices,
        )
        return indices[:index_count].copy(), counts

    def _solve_normal_equations(
        self,
        matrix: BinaryMatrix,
        row_weights: np.ndarray,
        weighted_targets: np.ndarray,
        solution: np.ndarray,
    ) -> np.ndarray:
        """Return `solution` improved by conjugate gradients, with a Jacobi preconditioner.

        SciPy's solver takes its dot products from BLAS, whose rounding differs between processors.
        """

        def compute_product(vector: np.ndarray, offsets: np.ndarray) -> np.ndarray:
            """Return (X' W X + penalty) vector + X' offsets."""
            result = self.penalty * vector
            add_gram_product(matrix, row_weights, offsets, vector, result)
            return result

        diagonal = compute_product(np.zeros(len(solution)), row_weights) + self.penalty
        residual = compute_product(-solution, weighted_targets)
        zero_offsets = np.zeros(len(row_weights))
        tolerance = RELATIVE_TOLERANCE * (weighted_targets**2).sum()
        direction, previous_norm = np.zeros(len(solution)), np.inf
        for _ in range(self.steps):
            preconditioned = residual / diagonal
            squared_norm = (residual * preconditioned).sum()
            if squared_norm <= tolerance:
                break
            direction = preconditioned + squared_norm / previous_norm * direction
            product = compute_product(direction, zero_offsets)
            step_size = squared_norm / (direction * product).sum()
            solution = solution + step_size * direction
            residual = residual - step_size * product
            previous_norm = squared_norm
        return solution
