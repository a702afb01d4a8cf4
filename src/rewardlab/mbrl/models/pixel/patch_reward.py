"""The paper's reward model: linear in 3 x 3 patches."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rewardlab.mbrl.config import check_step_size
from rewardlab.mbrl.models.base import BuiltinModel, read_array
from rewardlab.mbrl.models.pixel import geometry
from rewardlab.mbrl.models.pixel.arrays import ensure_capacity
from rewardlab.mbrl.models.pixel.geometry import validate_batch
from rewardlab.mbrl.models.pixel.kernels.hashing import KeySet, look_up_keys
from rewardlab.mbrl.models.pixel.kernels.patches import (
    PATCH_BITS,
    PATCHES_PER_WORD,
    POSITION_SHIFT,
    PatchLayout,
    predict_rewards,
    update_weights,
)
from rewardlab.mbrl.validation import Shape, flatten_reward_examples

MAX_DENSE_WEIGHTS = 2**24  # above this, patches are hashed, which is ten times as slow
PATCHES_PER_CALL = 2**17  # each kernel call needs the capacity for all of its patches to be new
PATCH_CELLS = np.argwhere(np.ones((3, 3, 1))) - (1, 1, 0)  # in row-major order
PATCH_SHIFTS = np.arange(PATCHES_PER_WORD, dtype=np.uint64) * PATCH_BITS


class PatchReward(BuiltinModel):
    """Per action, a bias plus a weight for each (position, 3 x 3 patch), learned by weighted SGD.

    A patch spans all channels. With channels, or large frames, only observed patches have weights.
    Frames are binary, as for `PixelCTS`, and the first update fixes their shape.

    Args:
        n_actions: The number of actions, at most 18.
        step_size: The fraction of an example's error that its update removes, in (0, 2).

    Raises:
        ValueError: If an argument is out of range. The methods raise it for an array of the wrong
            shape, a pixel that is not binary, or an action that is out of range.
    """

    def __init__(self, n_actions: int, step_size: float = 0.1) -> None:
        geometry.check_action_count(n_actions)
        check_step_size(step_size)
        self.n_actions, self.step_size = int(n_actions), float(step_size)
        self.frame_shape: Shape | None = None

    def update(
        self, frames: ArrayLike, actions: ArrayLike, rewards: ArrayLike, weights: ArrayLike = 1.0
    ) -> None:
        """Take one gradient step per example, in order.

        Args:
            frames: [*batch, *frame_shape], where `batch` is [examples] or [rollouts, depth].
            actions: [*batch].
            rewards: The targets, [*batch].
            weights: Non-negative factors of the step size, which broadcast to [*batch].

        Raises:
            ValueError: If a reward or weight is not finite, or `step_size` x weight is 2 or more.
        """
        frames, actions, rewards, weights = flatten_reward_examples(
            frames, actions, rewards, weights
        )
        frames, actions = validate_batch(frames, actions, self.n_actions, self.frame_shape)
        check_step_size(self.step_size * weights.max(initial=1.0))
        if not len(frames):
            return
        if self.frame_shape is None:
            self._allocate_arrays(frames.shape[1:])
        frames_per_call = max(1, PATCHES_PER_CALL // frames[0].size)
        for start in range(0, len(frames), frames_per_call):
            batch = slice(start, start + frames_per_call)
            self._reserve_rows(len(actions[batch]) * self._buffer.frame_area)
            update_weights(
                *self._get_kernel_arguments(),
                frames[batch].ravel(),
                actions[batch],
                rewards[batch],
                self.step_size * weights[batch],
            )

    def predict(self, frames: ArrayLike, actions: ArrayLike) -> np.ndarray:
        """Return the rewards [batch] of `frames` [batch, *frame_shape] and `actions` [batch]."""
        frames, actions = validate_batch(frames, actions, self.n_actions, self.frame_shape)
        rewards = np.zeros(len(frames))
        if self.frame_shape is not None:
            predict_rewards(*self._get_kernel_arguments(), frames.ravel(), actions, rewards)
        return rewards

    def state(self) -> dict[str, np.ndarray]:
        """Return a row per (position, patch) with a nonzero weight. A patch is 9 bits a channel."""
        if self.frame_shape is None:
            return {}
        rows = np.flatnonzero(self._weights.any(axis=1))
        if self._layout.is_hashed:
            keys = self._key_set.keys[rows]
            positions = (keys[:, -1] >> POSITION_SHIFT) // self.n_actions - 1
            codes = np.hstack([word[:, None] >> PATCH_SHIFTS for word in keys.T])
            patches = codes[:, : self._buffer.channel_count] % 2**PATCH_BITS
        else:
            codes, positions = np.divmod(rows - 1, self._buffer.frame_area)
            patches = codes[:, None]
        return {
            "frame_shape": np.array(self.frame_shape),
            "positions": positions.astype(np.uint16),
            "patches": patches.astype(np.uint16),
            "weights": self._weights[rows],
            "bias": self._bias,
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Load the result of `state`, or raise ValueError if its arrays are inconsistent."""
        if not state:
            return
        self._allocate_arrays(tuple(map(int, state["frame_shape"])))
        positions = state["positions"].astype(np.uint64)
        patches = state["patches"].astype(np.uint64)
        if (
            patches.shape != (len(positions), self._buffer.channel_count)
            or (patches >= 2**PATCH_BITS).any()
            or (positions >= self._buffer.frame_area).any()
        ):
            raise ValueError(
                f"a reward model's patches do not fit its frames of shape {self.frame_shape}"
            )
        if self._layout.is_hashed:
            keys = np.zeros((len(positions), self._layout.keys.shape[1]), np.uint64)
            for channel, codes in enumerate(patches.T):
                word, index_in_word = divmod(channel, PATCHES_PER_WORD)
                keys[:, word] |= codes << PATCH_SHIFTS[index_in_word]
            keys[:, -1] |= (positions + 1) * self.n_actions << POSITION_SHIFT
            self._reserve_rows(len(keys))
            rows = np.empty(len(keys), np.uint32)
            look_up_keys(self._key_set, keys, rows, insert_missing=True)
        else:
            rows = patches[:, 0] * self._buffer.frame_area + positions + 1
        self._weights[rows] = read_array(state, "weights", len(rows), self.n_actions)
        self._bias[:] = read_array(state, "bias", self.n_actions)

    def _allocate_arrays(self, frame_shape: Shape) -> None:
        geometry.check_frame_shape(frame_shape)
        self._buffer = buffer = geometry.allocate_buffer(frame_shape, PATCH_CELLS)
        pixel_count = buffer.chunk_size * buffer.frame_area
        word_count = math.ceil(buffer.channel_count / PATCHES_PER_WORD)
        dense_row_count = 2**PATCH_BITS * buffer.frame_area + 1
        is_hashed = buffer.channel_count > 1 or dense_row_count * self.n_actions > MAX_DENSE_WEIGHTS
        code_offsets, code_masks = geometry.build_code_layout(buffer, PATCH_CELLS)
        positions = np.arange(pixel_count, dtype=np.uint32) % buffer.frame_area
        self._layout = PatchLayout(
            code_offsets=code_offsets,
            code_masks=code_masks,
            position_offsets=(positions + 1) * self.n_actions,
            action_count=self.n_actions,
            is_hashed=is_hashed,
            code_bytes=np.zeros(pixel_count + geometry.VECTOR_PADDING, np.uint8),
            keys=np.zeros((pixel_count, word_count), np.uint64),
            row_offsets=np.zeros(pixel_count, np.uint32),
        )
        self._key_set = KeySet.allocate(word_count)
        self._weights = np.zeros((1 if is_hashed else dense_row_count, self.n_actions))
        self._bias = np.zeros(self.n_actions)
        self.frame_shape = frame_shape

    def _reserve_rows(self, new_row_count: int) -> None:
        if self._layout.is_hashed:
            self._key_set = self._key_set.reserve(new_row_count)
            self._weights = ensure_capacity(self._weights, len(self._key_set.keys))

    def _get_kernel_arguments(self) -> tuple[Any, ...]:
        return self._buffer, self._layout, self._key_set, self._weights.ravel(), self._bias
