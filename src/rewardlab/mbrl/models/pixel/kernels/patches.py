"""A linear function of the 3 x 3 patch at every position.

Each (patch, position) has a row of weights, one per action. Row 0 stays zero. Kernels see the
weights flattened, and identify a row by the offset at which it starts.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint32, uint64

from rewardlab.mbrl.jit import entry, inline
from rewardlab.mbrl.models.pixel.kernels.bits import read_word
from rewardlab.mbrl.models.pixel.kernels.hashing import KeySet, look_up_keys
from rewardlab.mbrl.models.pixel.kernels.neighbours import (
    CodeOffsets,
    PaddedBuffer,
    load_frames,
    read_code_bytes,
)

PATCH_BITS = 9
PATCHES_PER_WORD = 5
POSITION_SHIFT = uint64(PATCH_BITS * PATCHES_PER_WORD)


class PatchLayout(NamedTuple):
    """The mapping from patches to rows of weights, and temporary arrays for a chunk of frames."""

    code_offsets: CodeOffsets
    code_masks: np.ndarray  # uint32 [chunk pixels]: a bit per patch cell inside the frame
    position_offsets: np.ndarray  # uint32 [chunk pixels]: (position + 1) x action_count
    action_count: int
    is_hashed: bool  # whether a row is an ID in a KeySet, or patch x area + position + 1
    code_bytes: np.ndarray  # uint8 [chunk pixels + padding]
    keys: np.ndarray  # uint64 [chunk pixels, words]: each channel's patch, then the position
    row_offsets: np.ndarray  # uint32 [chunk pixels]


@inline
def _read_patch(layout: PatchLayout, ninth_cells: np.ndarray, pixel: int) -> int:
    return (layout.code_bytes[pixel] | ninth_cells[pixel] << 8) & layout.code_masks[pixel]


@inline
def find_row_offsets(
    buffer: PaddedBuffer,
    layout: PatchLayout,
    key_set: KeySet,
    pixels: np.ndarray,
    frame_count: int,
    insert_missing: bool,
) -> None:
    """Fill `layout.row_offsets` for one chunk.

    Args:
        buffer: Storage for the chunk.
        layout: The mapping from patches to rows.
        key_set: The patches that have a row, if `layout.is_hashed`.
        pixels: uint8, flattened frames.
        frame_count: The number of frames to read, at most `buffer.chunk_size`.
        insert_missing: Whether a patch that is not in `key_set` gets a new row, or row 0.
    """
    pixel_count = frame_count * buffer.frame_area
    row_offsets, position_offsets = layout.row_offsets, layout.position_offsets
    low_offsets, ninth_offset = layout.code_offsets.low_byte, layout.code_offsets.high_byte[-1]
    load_frames(buffer, pixels, 0, frame_count)

    if not layout.is_hashed:  # which implies a single channel
        read_code_bytes(buffer.pixels, low_offsets, pixel_count, layout.code_bytes)
        ninth_cells = buffer.pixels[ninth_offset:]
        # Rows are in patch-major order, since position-major strides collide in the CPU cache.
        stride = uint32(buffer.frame_area * layout.action_count)
        for pixel in range(pixel_count):
            patch = _read_patch(layout, ninth_cells, pixel)
            row_offsets[pixel] = uint32(patch * stride) + position_offsets[pixel]
        return

    keys, last_word = layout.keys[:pixel_count], layout.keys.shape[1] - 1
    for pixel in range(pixel_count):
        keys[pixel, 0] = 0  # a key has one or two words
        keys[pixel, last_word] = uint64(position_offsets[pixel]) << POSITION_SHIFT
    for channel in range(buffer.channel_count):
        plane = buffer.pixels[channel * buffer.plane_size :]
        read_code_bytes(plane, low_offsets, pixel_count, layout.code_bytes)
        ninth_cells = plane[ninth_offset:]
        word, shift = channel // PATCHES_PER_WORD, uint64(channel % PATCHES_PER_WORD * PATCH_BITS)
        for pixel in range(pixel_count):
            keys[pixel, word] |= uint64(_read_patch(layout, ninth_cells, pixel)) << shift
    look_up_keys(key_set, keys, row_offsets, insert_missing=insert_missing)
    for pixel in range(pixel_count):
        row_offsets[pixel] *= layout.action_count


@inline
def sum_weights(weights: np.ndarray, indices: np.ndarray) -> float:
    """Return the sum of `weights[indices]`, where `indices` is uint32.

    Four partial sums in a fixed order are fast, and round the same on every processor.
    """
    sum_0 = sum_1 = sum_2 = sum_3 = 0.0
    for group in range(len(indices) // 4):
        first_pair = read_word(indices, 4 * group)  # halves the loads
        second_pair = read_word(indices, 4 * group + 2)
        sum_0 += weights[uint32(first_pair)]
        sum_1 += weights[first_pair >> uint64(32)]
        sum_2 += weights[uint32(second_pair)]
        sum_3 += weights[second_pair >> uint64(32)]
    for index in indices[len(indices) // 4 * 4 :]:
        sum_0 += weights[index]
    return (sum_0 + sum_1) + (sum_2 + sum_3)


@entry
def predict_rewards(
    buffer: PaddedBuffer,
    layout: PatchLayout,
    key_set: KeySet,
    weights: np.ndarray,
    bias: np.ndarray,
    pixels: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
) -> None:
    """Predict each example's reward.

    Args:
        buffer: Storage for a chunk of frames.
        layout: The mapping from patches to rows.
        key_set: The patches that have a row, if `layout.is_hashed`.
        weights: float64 [rows x action_count].
        bias: float64 [action_count].
        pixels: uint8, the flattened frames.
        actions: int64 [batch].
        rewards: Output, float64 [batch].
    """
    area = buffer.frame_area
    for first in range(0, len(actions), buffer.chunk_size):
        frame_count = min(buffer.chunk_size, len(actions) - first)
        chunk = pixels[first * area * buffer.channel_count :]
        find_row_offsets(buffer, layout, key_set, chunk, frame_count, insert_missing=False)
        for frame in range(frame_count):
            action = actions[first + frame]
            row_offsets = layout.row_offsets[frame * area : (frame + 1) * area]
            rewards[first + frame] = bias[action] + sum_weights(weights[action:], row_offsets)


@entry
def update_weights(
    buffer: PaddedBuffer,
    layout: PatchLayout,
    key_set: KeySet,
    weights: np.ndarray,
    bias: np.ndarray,
    pixels: np.ndarray,
    actions: np.ndarray,
    targets: np.ndarray,
    step_sizes: np.ndarray,
) -> None:
    """Take a gradient step per example, in order, divided equally among its active weights.

    `targets` and `step_sizes` are float64 [batch], and the other arguments are those of
    `predict_rewards`. If patches are hashed, `key_set` and `weights` need a spare row per pixel.
    """
    area = buffer.frame_area
    for first in range(0, len(actions), buffer.chunk_size):
        frame_count = min(buffer.chunk_size, len(actions) - first)
        chunk = pixels[first * area * buffer.channel_count :]
        find_row_offsets(buffer, layout, key_set, chunk, frame_count, insert_missing=True)
        for frame in range(frame_count):
            example = first + frame
            action = actions[example]
            action_weights = weights[action:]
            row_offsets = layout.row_offsets[frame * area : (frame + 1) * area]
            error = targets[example] - bias[action] - sum_weights(action_weights, row_offsets)
            increment = step_sizes[example] * error / (area + 1)
            bias[action] += increment
            for row_offset in row_offsets:
                action_weights[row_offset] += increment
