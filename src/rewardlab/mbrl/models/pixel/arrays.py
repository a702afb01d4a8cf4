"""Array operations that the pixel models share."""

import numpy as np

from rewardlab.mbrl.models.pixel.kernels.hashing import KeySet, look_up_keys


def ensure_capacity(array: np.ndarray, length: int) -> np.ndarray:
    """Return `array` if it has at least `length` rows, or else a copy extended with zero rows."""
    if length <= len(array):
        return array
    larger = np.zeros((max(length, len(array) * 3 // 2), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def pack_bits(bits: np.ndarray) -> np.ndarray:
    """Pack the last axis of `bits` into uint64 words, from the low bit up."""
    padding = [(0, 0)] * (bits.ndim - 1) + [(0, -bits.shape[-1] % 64)]
    packed = np.packbits(np.pad(bits, padding), axis=-1, bitorder="little")
    return np.ascontiguousarray(packed).view(np.uint64)


def find_distinct_examples(
    actions: np.ndarray, *frame_batches: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Group the examples that have the same action and the same frames.

    Args:
        actions: [batch].
        *frame_batches: Binary frames, each [batch, ...].

    Returns:
        The index of each group's first example [groups], in increasing order, and the group of
        each example [batch].
    """
    packed = [pack_bits(frames.reshape(len(frames), -1)) for frames in frame_batches]
    keys = np.column_stack([*packed, actions.astype(np.uint64)])
    ids = np.empty(len(keys), np.uint32)
    look_up_keys(KeySet.allocate(keys.shape[1], len(keys)), keys, ids, insert_missing=True)
    return np.flatnonzero(np.diff(np.maximum.accumulate(ids), prepend=0)), ids - 1
