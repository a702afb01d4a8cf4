"""The look-up tables with which kernels convert a pixel's window to a context."""

import itertools

import numpy as np

from rewardlab.mbrl.models.pixel import geometry
from rewardlab.mbrl.models.pixel.arrays import pack_bits
from rewardlab.mbrl.models.pixel.kernels.contexts import Scratch, WindowLayout
from rewardlab.mbrl.models.pixel.kernels.neighbours import CODE_BITS, TILE_SIDE, PaddedBuffer


def list_window_cells(width: int, height: int, channel_count: int) -> np.ndarray:
    """Return a window's cells [cells, (row, column, channel)] in context order, nearest first."""
    cells = itertools.product(
        range(-(height // 2), height // 2 + 1),
        range(-(width // 2), width // 2 + 1),
        range(channel_count),
    )
    return np.array(sorted(cells, key=lambda cell: (abs(cell[0]) + abs(cell[1]), cell)))


def compute_context_depth(action_count: int, cells: np.ndarray) -> int:
    """Return the bits in a context: the channel's, the action's, and two for each of `cells`."""
    return int(cells[:, 2].max()).bit_length() + (action_count - 1).bit_length() + 2 * len(cells)


def build_window_layout(buffer: PaddedBuffer, cells: np.ndarray, action_count: int) -> WindowLayout:
    """Return the tables for a window of `cells`, from `list_window_cells`, read from `buffer`."""
    depth = compute_context_depth(action_count, cells)
    prefix_length = depth - 2 * len(cells)
    # A cell's first bit says whether it is inside the frame, and its second is its value.
    inside_bit_indices = prefix_length + 2 * np.arange(len(cells))
    value_bit_indices = inside_bit_indices + 1

    channels, actions = np.divmod(np.arange(buffer.channel_count * action_count), action_count)
    prefixes = channels | actions << (buffer.channel_count - 1).bit_length()
    prefix_bits = np.zeros((len(prefixes), depth), bool)
    prefix_bits[:, :prefix_length] = prefixes[:, None] >> np.arange(prefix_length) & 1

    is_inside = geometry.compute_inside_mask(buffer, cells)
    _, first_positions, border_classes = np.unique(
        pack_bits(is_inside), axis=0, return_index=True, return_inverse=True
    )
    border_bits = np.zeros((len(first_positions), depth), bool)
    border_bits[:, inside_bit_indices] = is_inside[first_positions]
    tile_rows = np.arange(TILE_SIDE)
    border_tags = (border_classes[:, None] >> tile_rows & 1) @ (0x80 << 8 * tile_rows)

    cells_in_tile = (cells - cells.min(axis=0)) % (TILE_SIDE, TILE_SIDE, 1)
    tile_corners, tile_indices = np.unique(cells - cells_in_tile, axis=0, return_inverse=True)
    tile_masks = np.zeros((len(tile_corners), buffer.frame_area), np.uint64)
    row_bits = np.zeros((len(tile_corners), TILE_SIDE, 2**TILE_SIDE, depth), bool)
    for cell, (tile, (row, column, _)) in enumerate(zip(tile_indices, cells_in_tile, strict=True)):
        tile_masks[tile, is_inside[:, cell]] |= np.uint64(1 << int(8 * row + column))
        row_bits[tile, row, :, value_bit_indices[cell]] = np.arange(2**TILE_SIDE) >> column & 1

    # A code's cells outside the frame are set to 1, whatever was read there.
    code_cells = cells[:CODE_BITS]
    code_offsets, code_masks = geometry.build_code_layout(buffer, code_cells)
    distinct_masks, code_border_classes = np.unique(code_masks, return_inverse=True)
    code_borders = code_border_classes << CODE_BITS | ~code_masks % 2**CODE_BITS
    return WindowLayout(
        action_count=action_count,
        code_depth=prefix_length + 2 * len(code_cells),
        code_offsets=code_offsets,
        code_borders=code_borders.astype(np.uint32),
        threshold_count=len(distinct_masks) * 2**CODE_BITS * len(prefixes),
        tile_offsets=geometry.compute_cell_offsets(buffer, tile_corners).astype(np.uint64),
        tile_masks=tile_masks,
        border_tags=border_tags.astype(np.uint64),
        prefix_bits=pack_bits(prefix_bits),
        border_bits=pack_bits(border_bits),
        row_bits=pack_bits(row_bits),
    )


def allocate_scratch(buffer: PaddedBuffer, window: WindowLayout) -> Scratch:
    """Return the temporary arrays for one chunk of `buffer`."""
    pixel_count = buffer.chunk_size * buffer.frame_area
    padded_count = pixel_count + geometry.VECTOR_PADDING
    threshold_pairs = np.zeros(pixel_count, np.uint32)
    draw_pairs = np.zeros(pixel_count // 2 + 1, np.uint32)
    return Scratch(
        high_code_bytes=np.zeros(padded_count, np.uint8),
        low_code_bytes=np.zeros(padded_count, np.uint8),
        table_offsets=np.zeros(pixel_count, np.uint32),
        threshold_pairs=threshold_pairs,
        thresholds=threshold_pairs.view(np.int16),
        draw_pairs=draw_pairs,
        draws=draw_pairs.view(np.int16),
        pixel_states=np.zeros(padded_count, np.uint8),
        undecided_pixels=np.zeros(pixel_count + 1, np.uint32),
        frame_indices=np.arange(pixel_count, dtype=np.uint32) // buffer.frame_area,
        prefixes=np.zeros(buffer.chunk_size, np.uint32),
        keys=np.zeros((pixel_count, len(window.tile_offsets)), np.uint64),
        key_ids=np.zeros(pixel_count, np.uint32),
        contexts=np.zeros((pixel_count, window.prefix_bits.shape[1]), np.uint64),
        nodes=np.zeros(pixel_count, np.uint32),
    )
