"""The paper's dynamics model: one context tree for all pixels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rewardlab.mbrl.config import check_window
from rewardlab.mbrl.models.base import BuiltinModel
from rewardlab.mbrl.models.pixel import geometry, window
from rewardlab.mbrl.models.pixel.arrays import ensure_capacity, find_distinct_examples
from rewardlab.mbrl.models.pixel.context_tree import ContextTree
from rewardlab.mbrl.models.pixel.geometry import validate_batch
from rewardlab.mbrl.models.pixel.kernels import sampling
from rewardlab.mbrl.models.pixel.kernels.contexts import (
    WeightedTransitions,
    convert_keys,
    count_contexts,
)
from rewardlab.mbrl.models.pixel.kernels.hashing import KeySet
from rewardlab.mbrl.validation import Shape

CACHE_CAPACITY = 2**17 - 1  # windows whose probability is cached between updates
PIXELS_PER_CALL = 2**15  # each kernel call needs the capacity for all of its contexts to be new


class PixelCTS(BuiltinModel):
    """Predicts each next pixel from the action and a window around it, by Context Tree Switching.

    All positions share one tree, and pixels are sampled independently. Frames are
    [batch, height, width] or [batch, height, width, channels] of 0 and 1, and the first update
    fixes their shape. Until then every probability is 0.5. The methods ignore `depth`, since one
    model serves every step of a rollout.

    Args:
        n_actions: The number of actions, at most 18.
        window_width: The window's width in pixels, which must be odd.
        window_height: Its height, which must be odd.

    Raises:
        ValueError: If an argument is out of range. The methods raise it for an array of the wrong
            shape, a pixel that is not binary, or an action that is out of range.
    """

    def __init__(self, n_actions: int, window_width: int = 7, window_height: int = 7) -> None:
        geometry.check_action_count(n_actions)
        check_window(window_width, window_height)
        self.n_actions = int(n_actions)
        self.window_width, self.window_height = int(window_width), int(window_height)
        self.frame_shape: Shape | None = None

    def update(
        self, frames: ArrayLike, actions: ArrayLike, next_frames: ArrayLike, depth: int = 0
    ) -> None:
        """Learn from transitions as one block, whose order does not matter.

        Args:
            frames: [batch, *frame_shape].
            actions: [batch].
            next_frames: [batch, *frame_shape].
            depth: Ignored.
        """
        frames, actions = validate_batch(frames, actions, self.n_actions, self.frame_shape)
        if np.shape(next_frames) != frames.shape:
            raise ValueError(
                f"next_frames must have the shape of frames, {frames.shape}, "
                f"not {np.shape(next_frames)}"
            )
        next_frames, _ = validate_batch(next_frames, actions, self.n_actions, self.frame_shape)
        if not len(frames):
            return
        if self.frame_shape is None:
            self._allocate_arrays(frames.shape[1:])
        key_ids, counts = self._count_keys(frames, actions, next_frames)
        self._tree.update(self._find_leaves(key_ids), counts)
        self._is_cache_stale = True

    def predict(self, frames: ArrayLike, actions: ArrayLike, depth: int = 0) -> np.ndarray:
        """Return the probability that each next pixel is 1, as float64 in the shape of `frames`."""
        frames, actions = validate_batch(frames, actions, self.n_actions, self.frame_shape)
        probabilities = np.full(frames.shape, 0.5)
        if self.frame_shape is not None:
            arguments = self._prepare_kernel_arguments()
            sampling.predict_pixels(*arguments, frames.ravel(), actions, probabilities.ravel())
        return probabilities

    def sample(
        self, frames: ArrayLike, actions: ArrayLike, rng: np.random.Generator, depth: int = 0
    ) -> np.ndarray:
        """Return uint8 next frames, each pixel 1 with exactly the probability from `predict`."""
        return self.sample_rollouts(frames, np.asarray(actions)[None], rng)[1]

    def sample_rollouts(
        self, frames: ArrayLike, actions: ArrayLike, rng: np.random.Generator
    ) -> np.ndarray:
        """Sample several steps in one call, with the same result as repeated calls of `sample`.

        Args:
            frames: The first frames, [batch, *frame_shape].
            actions: [steps, batch].
            rng: The source of random numbers.

        Returns:
            uint8 [steps + 1, batch, *frame_shape], starting with `frames`.
        """
        frames, actions = validate_batch(
            frames, actions, self.n_actions, self.frame_shape, step_shape=np.shape(actions)[:1]
        )
        rollouts = np.empty((len(actions) + 1, *frames.shape), np.uint8)
        rollouts[0] = frames
        if self.frame_shape is None:
            for next_frames in rollouts[1:]:
                next_frames[:] = rng.integers(2, size=frames.shape, dtype=np.uint8)
        else:
            pixels, uniforms = rollouts.reshape(len(rollouts), -1), rng.random(len(actions))
            sampling.sample_rollouts(*self._prepare_kernel_arguments(), pixels, actions, uniforms)
        return rollouts

    def state(self) -> dict[str, np.ndarray]:
        """Return the frame shape and the tree's arrays, or nothing before the first update."""
        if self.frame_shape is None:
            return {}
        return {"frame_shape": np.array(self.frame_shape), **self._tree.state()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Load the result of `state`, or raise ValueError if it is not a valid tree."""
        if state:
            self._allocate_arrays(tuple(map(int, state["frame_shape"])))
            self._tree.restore(state)

    def _allocate_arrays(self, frame_shape: Shape) -> None:
        geometry.check_frame_shape(frame_shape)
        channel_count = geometry.get_channel_count(frame_shape)
        check_window(self.window_width, self.window_height, channel_count)
        cells = window.list_window_cells(self.window_width, self.window_height, channel_count)
        self._buffer = geometry.allocate_buffer(frame_shape, cells)
        self._window = window.build_window_layout(self._buffer, cells, self.n_actions)
        self._scratch = window.allocate_scratch(self._buffer, self._window)
        tile_count = len(self._window.tile_offsets)
        self._cache = sampling.PredictionCache(
            threshold_table=np.empty(self._window.threshold_count, np.uint32),
            key_set=KeySet.allocate(tile_count, CACHE_CAPACITY),
            probabilities=np.empty(CACHE_CAPACITY + 1),
        )
        self._is_cache_stale = True
        # The keys of the training data, and by key ID their leaves and one block's counts.
        self._training_keys = KeySet.allocate(tile_count)
        self._leaves = np.zeros(0, np.uint32)
        self._block_counts = np.zeros((0, 2), np.int64)
        self._tree: ContextTree = ContextTree(window.compute_context_depth(self.n_actions, cells))
        self.frame_shape = frame_shape

    def _prepare_kernel_arguments(self) -> tuple[Any, ...]:
        """Clear the cache if it is stale, and return the sampling kernels' leading arguments."""
        if self._is_cache_stale:
            self._cache.threshold_table.fill(sampling.NOT_COMPUTED)
            self._cache.key_set.slots.fill(0)
            self._cache.key_set.size[0] = 0
            self._is_cache_stale = False
        return self._tree.arrays, self._buffer, self._window, self._scratch, self._cache

    def _count_keys(
        self, frames: np.ndarray, actions: np.ndarray, next_frames: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the IDs [keys] of the distinct keys, and the 0s and 1s after each [keys, 2]."""
        rows, groups = find_distinct_examples(actions, frames, next_frames)
        multiplicities = np.bincount(groups)
        frames, actions, next_frames = frames[rows], actions[rows], next_frames[rows]
        # The array is detached until it is zero again, so that an interrupt leaves no stale counts.
        block_counts, self._block_counts = self._block_counts, np.zeros((0, 2), np.int64)
        frames_per_call = max(1, PIXELS_PER_CALL // frames[0].size)
        new_ids, id_batches = np.empty(frames_per_call * frames[0].size, np.uint32), []
        for start in range(0, len(frames), frames_per_call):
            batch = slice(start, start + frames_per_call)
            self._training_keys = self._training_keys.reserve(len(new_ids))
            block_counts = ensure_capacity(block_counts, len(self._training_keys.keys))
            transitions = WeightedTransitions(
                pixels=frames[batch].ravel(),
                actions=actions[batch],
                next_pixels=next_frames[batch].ravel(),
                multiplicities=multiplicities[batch],
            )
            new_count = count_contexts(
                self._buffer,
                self._window,
                self._scratch,
                transitions,
                self._training_keys,
                block_counts,
                new_ids,
            )
            id_batches.append(new_ids[:new_count].copy())
        key_ids = np.concatenate(id_batches)
        counts = block_counts.take(key_ids, axis=0)
        block_counts[key_ids, 0] = block_counts[key_ids, 1] = 0
        self._block_counts = block_counts
        return key_ids, counts

    def _find_leaves(self, key_ids: np.ndarray) -> np.ndarray:
        """Return each key's leaf, after inserting the keys that have none into the tree."""
        self._leaves = ensure_capacity(self._leaves, len(self._training_keys.keys))
        missing_ids = key_ids[self._leaves[key_ids] == 0]
        contexts = np.empty((len(missing_ids), self._scratch.contexts.shape[1]), np.uint64)
        convert_keys(self._window, self._training_keys.keys[missing_ids], contexts)
        self._leaves[missing_ids] = self._tree.insert_contexts(contexts)
        return self._leaves[key_ids]
