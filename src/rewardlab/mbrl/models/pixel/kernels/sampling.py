"""Predicting and sampling whole frames, with as few queries of the context tree as possible."""

from typing import NamedTuple

import numpy as np
from numpy import int16, uint8, uint32, uint64

from rewardlab.mbrl.jit import entry, inline
from rewardlab.mbrl.models.pixel.kernels.bits import find_odd_indices, read_word
from rewardlab.mbrl.models.pixel.kernels.contexts import (
    Scratch,
    WindowLayout,
    convert_keys,
    read_all_keys,
    read_key,
    set_prefixes,
)
from rewardlab.mbrl.models.pixel.kernels.hashing import (
    DRAW_RANGE,
    KeySet,
    generate_draw_pairs,
    generate_random_word,
    look_up_keys,
)
from rewardlab.mbrl.models.pixel.kernels.neighbours import (
    CODE_BITS,
    PaddedBuffer,
    load_frames,
    read_code_bytes,
)
from rewardlab.mbrl.models.pixel.kernels.tree import (
    TreeArrays,
    compute_probability,
    compute_probability_bounds,
    descend_tree,
)

# A threshold pair is two int16 in a uint32. A draw below the lower threshold makes the pixel 1, and
# a draw above the upper one makes it 0. These two sentinel pairs leave every draw undecided.
NOT_COMPUTED, PENDING = np.array([-1, DRAW_RANGE - 1, 0, DRAW_RANGE - 1], np.int16).view(uint32)
OFF, UNDECIDED, ON = range(3)  # a pixel's state: the number of thresholds above its draw
ROUNDING_MARGIN = 1e-12  # widens probability bounds


class PredictionCache(NamedTuple):
    """The results of queries since the tree's last update."""

    threshold_table: np.ndarray  # uint32 [border classes x codes x prefixes]: threshold pairs
    key_set: KeySet
    probabilities: np.ndarray  # float64, by key ID


@inline
def _cache_probabilities(
    tree: TreeArrays, window: WindowLayout, scratch: Scratch, cache: PredictionCache, count: int
) -> None:
    """Fill `scratch.key_ids` for `scratch.keys[:count]`, and query the tree for uncached keys."""
    key_set = cache.key_set
    if key_set.size[0] + count >= len(key_set.keys):  # it might overflow, so evict every key
        key_set.size[0] = 0
        for slot in range(len(key_set.slots)):
            key_set.slots[slot] = 0
    first_new_id = key_set.size[0] + 1
    look_up_keys(key_set, scratch.keys[:count], scratch.key_ids, insert_missing=True)
    new_keys = key_set.keys[first_new_id : key_set.size[0] + 1]
    contexts = scratch.contexts[: len(new_keys)]
    convert_keys(window, new_keys, contexts)
    descend_tree(tree, contexts, tree.depth, scratch.nodes)
    for index in range(len(contexts)):
        probability = compute_probability(tree, contexts[index], scratch.nodes[index])
        cache.probabilities[first_new_id + index] = probability


@entry
def predict_pixels(
    tree: TreeArrays,
    buffer: PaddedBuffer,
    window: WindowLayout,
    scratch: Scratch,
    cache: PredictionCache,
    pixels: np.ndarray,
    actions: np.ndarray,
    probabilities: np.ndarray,
) -> None:
    """Compute the probability that each next pixel is 1.

    Args:
        tree: The context tree.
        buffer: Storage for a chunk of frames.
        window: The window's layout in `buffer`.
        scratch: Temporary arrays.
        cache: Earlier queries of this tree, which is extended.
        pixels: uint8, the flattened frames.
        actions: int64 [batch].
        probabilities: Output, float64, with the shape of `pixels`.
    """
    area, channel_count = buffer.frame_area, buffer.channel_count
    for first in range(0, len(actions), buffer.chunk_size):
        frame_count = min(buffer.chunk_size, len(actions) - first)
        load_frames(buffer, pixels, first, frame_count)
        for channel in range(channel_count):
            read_all_keys(buffer, window, scratch, actions[first : first + frame_count], channel)
            _cache_probabilities(tree, window, scratch, cache, frame_count * area)
            output = probabilities[first * area * channel_count + channel :]
            for pixel in range(frame_count * area):
                output[uint64(pixel * channel_count)] = cache.probabilities[scratch.key_ids[pixel]]


@inline
def _pack_thresholds(lower_bound: float, upper_bound: float) -> uint32:
    """Return the threshold pair for a probability between the two bounds."""
    on_draw_count = int(max(lower_bound - ROUNDING_MARGIN, 0.0) * DRAW_RANGE)
    off_draw_count = int(max(1 - upper_bound - ROUNDING_MARGIN, 0.0) * DRAW_RANGE)
    return uint32(on_draw_count | (DRAW_RANGE - 1 - off_draw_count) << 16)


@inline
def _classify_draw(draw: int16, lower_threshold: int16, upper_threshold: int16) -> int:
    """Return OFF, UNDECIDED or ON, without a branch."""
    return uint8(draw < lower_threshold) + uint8(draw <= upper_threshold)


@inline
def _compute_table_offsets(
    buffer: PaddedBuffer, window: WindowLayout, scratch: Scratch, pixel_count: int
) -> None:
    """Fill `scratch.table_offsets` from each pixel's code and border class."""
    high_bytes, low_bytes = scratch.high_code_bytes, scratch.low_code_bytes
    read_code_bytes(buffer.pixels, window.code_offsets.high_byte, pixel_count, high_bytes)
    read_code_bytes(buffer.pixels, window.code_offsets.low_byte, pixel_count, low_bytes)
    prefix_count = uint32(len(window.prefix_bits))
    for pixel in range(pixel_count):
        code = low_bytes[pixel] | (high_bytes[pixel] << 8) % 2**CODE_BITS
        scratch.table_offsets[pixel] = (code | window.code_borders[pixel]) * prefix_count


@inline
def _apply_thresholds(scratch: Scratch, table: np.ndarray, frame_count: int, area: int) -> int:
    """Fill `scratch.pixel_states` and `scratch.undecided_pixels`. Return the undecided count."""
    for frame in range(frame_count):
        prefix_table, first = table[scratch.prefixes[frame] :], frame * area
        pairs = scratch.threshold_pairs[first:]
        for index in range(area // 2):
            two_offsets = read_word(scratch.table_offsets, first + 2 * index)  # halves the loads
            even_pair = prefix_table[uint32(two_offsets)]
            odd_pair = prefix_table[two_offsets >> uint64(32)]
            pairs[2 * index], pairs[2 * index + 1] = even_pair, odd_pair
        pairs[area - 1] = prefix_table[scratch.table_offsets[first + area - 1]]
    for pixel in range(frame_count * area):
        lower, upper = scratch.thresholds[2 * pixel], scratch.thresholds[2 * pixel + 1]
        scratch.pixel_states[pixel] = _classify_draw(scratch.draws[pixel], lower, upper)
    return find_odd_indices(scratch.pixel_states, frame_count * area, scratch.undecided_pixels)


@inline
def _get_table_index(scratch: Scratch, pixel: uint32) -> uint64:
    return scratch.table_offsets[pixel] + scratch.prefixes[scratch.frame_indices[pixel]]


@inline
def _read_keys(
    buffer: PaddedBuffer, window: WindowLayout, scratch: Scratch, pixels: np.ndarray
) -> None:
    """Write the keys of the pixels with indices `pixels` to the start of `scratch.keys`."""
    for index in range(len(pixels)):
        pixel = uint64(pixels[index])
        frame = scratch.frame_indices[pixel]
        position = pixel - frame * uint64(buffer.frame_area)
        read_key(buffer, window, pixel, position, scratch.prefixes[frame], scratch.keys[index])


@inline
def _compute_missing_thresholds(
    tree: TreeArrays,
    buffer: PaddedBuffer,
    window: WindowLayout,
    scratch: Scratch,
    table: np.ndarray,
    undecided_count: int,
) -> int:
    """Add the undecided pixels' missing thresholds to `table`, and classify those pixels again.

    Returns:
        The number of pixels that remain in `scratch.undecided_pixels`.
    """
    query_pixels, query_count = scratch.key_ids, 0  # that array is unused until the next phase
    for pixel in scratch.undecided_pixels[:undecided_count]:
        if scratch.threshold_pairs[pixel] != NOT_COMPUTED:
            continue
        table_index = _get_table_index(scratch, pixel)
        if table[table_index] == NOT_COMPUTED:
            table[table_index], query_pixels[query_count] = PENDING, pixel
            query_count += 1
    if not query_count:
        return undecided_count

    _read_keys(buffer, window, scratch, query_pixels[:query_count])
    convert_keys(window, scratch.keys[:query_count], scratch.contexts)
    descend_tree(tree, scratch.contexts[:query_count], window.code_depth, scratch.nodes)
    for index in range(query_count):
        context, node = scratch.contexts[index], scratch.nodes[index]
        lower, upper = compute_probability_bounds(tree, context, window.code_depth, node)
        table[_get_table_index(scratch, query_pixels[index])] = _pack_thresholds(lower, upper)

    remaining_count = 0
    for pixel in scratch.undecided_pixels[:undecided_count]:
        pair = table[_get_table_index(scratch, pixel)]
        state = _classify_draw(scratch.draws[pixel], int16(pair), int16(pair >> 16))
        scratch.pixel_states[pixel] = state
        scratch.undecided_pixels[uint64(remaining_count)] = pixel
        remaining_count += int(state == UNDECIDED)
    return remaining_count


@inline
def _sample_undecided_pixels(
    tree: TreeArrays,
    buffer: PaddedBuffer,
    window: WindowLayout,
    scratch: Scratch,
    cache: PredictionCache,
    undecided_count: int,
    seed: uint64,
) -> None:
    """Set the undecided pixels' states from their exact probabilities."""
    _read_keys(buffer, window, scratch, scratch.undecided_pixels[:undecided_count])
    _cache_probabilities(tree, window, scratch, cache, undecided_count)
    for index in range(undecided_count):
        pixel = scratch.undecided_pixels[index]
        margin = cache.probabilities[scratch.key_ids[index]] * DRAW_RANGE - scratch.draws[pixel]
        if abs(margin - 0.5) < 0.5:  # the draw's 15 bits tie, so generate 53 more
            margin -= (generate_random_word(seed, pixel) >> uint64(11)) * 2.0**-53
        scratch.pixel_states[pixel] = ON if margin > 0 else OFF


@entry
def sample_rollouts(
    tree: TreeArrays,
    buffer: PaddedBuffer,
    window: WindowLayout,
    scratch: Scratch,
    cache: PredictionCache,
    rollouts: np.ndarray,
    actions: np.ndarray,
    uniforms: np.ndarray,
) -> None:
    """Sample each step's frames from those of the step before.

    A pixel is 1 if a uniform random number is below its probability. The number's first 15 bits
    are compared with thresholds that depend only on the pixel's nearest cells. Only if they fall
    between the thresholds are the whole window and the number's other bits needed.

    Args:
        tree: The context tree.
        buffer: Storage for a chunk of frames.
        window: The window's layout in `buffer`.
        scratch: Temporary arrays.
        cache: Earlier queries of this tree, which is extended.
        rollouts: uint8 [steps + 1, batch x pixels]. Row 0 is the input, and the rest is output.
        actions: int64 [steps, batch].
        uniforms: float64 [steps] in [0, 1). Each seeds all the random numbers of its step.
    """
    area, channel_count, table = buffer.frame_area, buffer.channel_count, cache.threshold_table
    for step in range(len(actions)):
        seed = uint64(uniforms[step] * 2.0**53)
        pixels, next_pixels = rollouts[step], rollouts[step + 1]
        for first in range(0, actions.shape[1], buffer.chunk_size):
            frame_count = min(buffer.chunk_size, actions.shape[1] - first)
            pixel_count, output = frame_count * area, next_pixels[first * area * channel_count :]
            load_frames(buffer, pixels, first, frame_count)
            _compute_table_offsets(buffer, window, scratch, pixel_count)
            for channel in range(channel_count):
                seed = generate_random_word(seed, 0)
                tie_seed, draw_seed = generate_random_word(seed, 1), generate_random_word(seed, 2)
                generate_draw_pairs(draw_seed, scratch.draw_pairs[: (pixel_count + 1) // 2])
                set_prefixes(window, scratch, actions[step, first : first + frame_count], channel)
                count = _apply_thresholds(scratch, table, frame_count, area)
                count = _compute_missing_thresholds(tree, buffer, window, scratch, table, count)
                _sample_undecided_pixels(tree, buffer, window, scratch, cache, count, tie_seed)
                for pixel in range(pixel_count):
                    value = scratch.pixel_states[pixel] // ON
                    output[uint64(pixel * channel_count + channel)] = value
