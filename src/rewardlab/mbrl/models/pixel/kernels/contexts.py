"""Converting frames to the contexts of the context tree.

A pixel's *key* is its window, as one word per tile. The first tile's spare bits hold the pixel's
*prefix* (channel x action_count + action) and its *border class* (which of the window's cells are
outside the frame). Keys are cheap to read and to hash. Only a new key is converted to a context,
which has the same information in the tree's bit order.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint32, uint64

from rewardlab.mbrl.jit import entry, inline, kernel
from rewardlab.mbrl.models.pixel.kernels.bits import read_bits
from rewardlab.mbrl.models.pixel.kernels.hashing import KeySet, look_up_keys
from rewardlab.mbrl.models.pixel.kernels.neighbours import (
    TILE_SIDE,
    CodeOffsets,
    PaddedBuffer,
    load_frames,
)

PREFIX_SHIFT = uint64(8 * TILE_SIDE)  # the prefix is the top byte
BORDER_MASK = uint64(0x80808080808080)  # the bit after each tile row belongs to the border class
BORDER_MULTIPLIER = uint64(0x0002040810204081)  # gathers those bits into the top byte


class WindowLayout(NamedTuple):
    """The offsets of a window's cells in a `PaddedBuffer`, and their bits in a context."""

    action_count: int
    code_depth: int  # the leading context bits that a pixel's prefix, border and code determine
    code_offsets: CodeOffsets
    code_borders: np.ndarray  # uint32 [chunk pixels]: a border class, above a bit per outside cell
    threshold_count: int  # border classes of a code x codes x prefixes
    tile_offsets: np.ndarray  # uint64 [tiles]
    tile_masks: np.ndarray  # uint64 [tiles, frame_area]
    border_tags: np.ndarray  # uint64 [frame_area]: the border class, spread over BORDER_MASK
    prefix_bits: np.ndarray  # uint64 [prefixes, words]
    border_bits: np.ndarray  # uint64 [border classes, words]
    row_bits: np.ndarray  # uint64 [tiles, TILE_SIDE, 2^TILE_SIDE, words]: by a tile row's value


class Scratch(NamedTuple):
    """Temporary arrays, with an element per pixel of a chunk unless noted."""

    high_code_bytes: np.ndarray  # uint8
    low_code_bytes: np.ndarray  # uint8
    table_offsets: np.ndarray  # uint32: plus the prefix, an index into the threshold table
    threshold_pairs: np.ndarray  # uint32
    thresholds: np.ndarray  # int16 [2 x pixels]: a view of threshold_pairs
    draw_pairs: np.ndarray  # uint32 [pixels / 2]
    draws: np.ndarray  # int16: a view of draw_pairs
    pixel_states: np.ndarray  # uint8
    undecided_pixels: np.ndarray  # uint32
    frame_indices: np.ndarray  # uint32, constant
    prefixes: np.ndarray  # uint32 [frames]
    keys: np.ndarray  # uint64 [pixels, tiles]
    key_ids: np.ndarray  # uint32
    contexts: np.ndarray  # uint64 [pixels, words]
    nodes: np.ndarray  # uint32


class WeightedTransitions(NamedTuple):
    """Distinct transitions, and how often each occurred."""

    pixels: np.ndarray  # uint8: the flattened frames
    actions: np.ndarray  # int64 [batch]
    next_pixels: np.ndarray  # uint8: the flattened next frames
    multiplicities: np.ndarray  # int64 [batch]


@inline
def read_key(
    buffer: PaddedBuffer,
    window: WindowLayout,
    pixel: uint64,
    position: uint64,
    prefix: uint32,
    key: np.ndarray,
) -> None:
    """Write to `key` [tiles] the key of the buffer's `pixel`, at `position` within its frame."""
    tag = window.border_tags[position] | uint64(prefix) << PREFIX_SHIFT
    for tile in range(len(key)):
        cells = read_bits(buffer.pixels, window.tile_offsets[tile] + pixel, buffer.frame_width)
        key[tile] = cells & window.tile_masks[tile, position] | tag
        tag = uint64(0)


@inline
def set_prefixes(window: WindowLayout, scratch: Scratch, actions: np.ndarray, channel: int) -> None:
    """Fill `scratch.prefixes` for one channel of a chunk with these `actions` [frames]."""
    for frame in range(len(actions)):
        scratch.prefixes[frame] = channel * window.action_count + actions[frame]


@inline
def read_all_keys(
    buffer: PaddedBuffer, window: WindowLayout, scratch: Scratch, actions: np.ndarray, channel: int
) -> None:
    """Fill `scratch.keys` for one channel of the loaded chunk, given its `actions` [frames]."""
    set_prefixes(window, scratch, actions, channel)
    for frame in range(len(actions)):
        for position in range(buffer.frame_area):
            pixel, prefix = uint64(frame * buffer.frame_area + position), scratch.prefixes[frame]
            read_key(buffer, window, pixel, uint64(position), prefix, scratch.keys[pixel])


@kernel
def convert_keys(window: WindowLayout, keys: np.ndarray, contexts: np.ndarray) -> None:
    """Convert `keys` [count, tiles] to `contexts` [at least count, words]."""
    for index in range(len(keys)):
        prefix = keys[index, 0] >> PREFIX_SHIFT
        border_class = (keys[index, 0] & BORDER_MASK) * BORDER_MULTIPLIER >> uint64(56)
        for word in range(contexts.shape[1]):
            bits = window.prefix_bits[prefix, word] | window.border_bits[border_class, word]
            for tile in range(keys.shape[1]):
                tile_bits = keys[index, tile]
                if tile_bits:  # most of a sparse frame's channels are all zero
                    for row in range(TILE_SIDE):
                        cells = tile_bits >> uint64(8 * row) & uint64(2**TILE_SIDE - 1)
                        bits |= window.row_bits[tile, row, cells, word]
            contexts[index, word] = bits


@entry
def count_contexts(
    buffer: PaddedBuffer,
    window: WindowLayout,
    scratch: Scratch,
    transitions: WeightedTransitions,
    key_set: KeySet,
    counts: np.ndarray,
    new_ids: np.ndarray,
) -> int:
    """Count how often each key is followed by a pixel value of 0 and of 1.

    Args:
        buffer: Storage for a chunk of frames.
        window: The window's layout in `buffer`.
        scratch: Temporary arrays.
        transitions: The data to count.
        key_set: Receives unknown keys, and needs spare capacity for one per pixel.
        counts: int64 [key ID, next value], which is incremented.
        new_ids: Output, uint32 [pixels]: the IDs whose counts were zero before.

    Returns:
        The number of IDs written to `new_ids`.
    """
    area, channel_count = buffer.frame_area, buffer.channel_count
    new_count = uint64(0)
    for first in range(0, len(transitions.actions), buffer.chunk_size):
        actions = transitions.actions[first : first + buffer.chunk_size]
        load_frames(buffer, transitions.pixels, first, len(actions))
        for channel in range(channel_count):
            read_all_keys(buffer, window, scratch, actions, channel)
            keys = scratch.keys[: len(actions) * area]
            look_up_keys(key_set, keys, scratch.key_ids, insert_missing=True)
            next_values = transitions.next_pixels[first * area * channel_count + channel :]
            for frame in range(len(actions)):
                multiplicity = transitions.multiplicities[first + frame]
                for pixel in range(uint64(frame * area), uint64((frame + 1) * area)):
                    key_id = scratch.key_ids[pixel]
                    if counts[key_id, 0] | counts[key_id, 1] == 0:
                        new_ids[new_count] = key_id
                        new_count += uint64(1)
                    counts[key_id, next_values[pixel * uint64(channel_count)]] += multiplicity
    return np.int64(new_count)
