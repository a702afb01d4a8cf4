"""The sparse design matrix of patch features, for least squares."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from rewardlab.mbrl.jit import entry
from rewardlab.mbrl.models.pixel.kernels.hashing import KeySet
from rewardlab.mbrl.models.pixel.kernels.neighbours import PaddedBuffer
from rewardlab.mbrl.models.pixel.kernels.patches import PatchLayout, find_row_offsets, sum_weights


class BinaryMatrix(NamedTuple):
    """A matrix of 0s and 1s, in compressed sparse row form."""

    columns: np.ndarray  # uint32: the column of each 1, row by row
    row_ends: np.ndarray  # int64 [rows]: the index in `columns` at which each row ends


@entry
def list_active_weights(
    buffer: PaddedBuffer,
    layout: PatchLayout,
    key_set: KeySet,
    pixels: np.ndarray,
    actions: np.ndarray,
    blank_row_offsets: np.ndarray,
    counts: np.ndarray,
    indices: np.ndarray,
) -> int:
    """List each example's bias, which is in row 0, and the weights of its nonzero patches.

    Args:
        buffer: Storage for a chunk of frames.
        layout: The mapping from patches to rows of weights.
        key_set: Receives unknown patches if `layout.is_hashed`, and needs spare capacity for them.
        pixels: uint8, at most a chunk of flattened frames.
        actions: int64 [batch].
        blank_row_offsets: uint32 [area]: the row offsets of an all-zero frame.
        counts: Output, int64 [batch]: the number of indices for each example.
        indices: Output, uint32 [at least batch x (area + 1) + 1]: into the flattened weights.

    Returns:
        The number of indices written.
    """
    find_row_offsets(buffer, layout, key_set, pixels, len(actions), insert_missing=True)
    area, total_count = len(blank_row_offsets), uint64(0)
    for example in range(len(actions)):
        start, example_offsets = total_count, layout.row_offsets[example * area :]
        indices[total_count] = actions[example]
        total_count += uint64(1)
        for position in range(area):  # branch-free: a blank patch's index is overwritten
            indices[total_count] = example_offsets[position] + actions[example]
            total_count += uint64(example_offsets[position] != blank_row_offsets[position])
        counts[example] = total_count - start
    return int(total_count)


@entry
def compact_columns(columns: np.ndarray, ids: np.ndarray, distinct_columns: np.ndarray) -> int:
    """Overwrite `columns` with indices from 0, in order of first occurrence.

    Args:
        columns: uint32.
        ids: A temporary uint32 array of zeros, longer than the largest column.
        distinct_columns: Output, uint32: the original column for each new one.

    Returns:
        The number of distinct columns.
    """
    count = 0
    for index in range(len(columns)):
        column = columns[index]
        if not ids[column]:
            distinct_columns[count] = column
            count += 1
            ids[column] = count
        columns[index] = ids[column] - 1
    return count


@entry
def add_gram_product(
    matrix: BinaryMatrix,
    row_weights: np.ndarray,
    offsets: np.ndarray,
    vector: np.ndarray,
    result: np.ndarray,
) -> None:
    """Add X' (offsets + row_weights * (X vector)) to `result`, where X is `matrix`.

    `row_weights` and `offsets` are float64 [rows]. `vector` and `result` are float64 [columns].
    """
    start = 0
    for row in range(len(matrix.row_ends)):
        columns = matrix.columns[start : matrix.row_ends[row]]
        increment = offsets[row] + row_weights[row] * sum_weights(vector, columns)
        for column in columns:
            result[column] += increment
        start = matrix.row_ends[row]
