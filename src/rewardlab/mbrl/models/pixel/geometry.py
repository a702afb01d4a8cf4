"""The frame sizes that the paper's models support, and the layout of frames in their buffers.

A *cell* is one channel of one position, as (row, column, channel) relative to a pixel.
"""

import numpy as np
from numpy.typing import ArrayLike

from rewardlab.mbrl.models.pixel.kernels.neighbours import TILE_SIDE, CodeOffsets, PaddedBuffer
from rewardlab.mbrl.validation import Shape, validate_actions, validate_frames

# Large enough to amortise each loop's set-up, and small enough to stay in the CPU cache. Random
# numbers are generated a chunk at a time, so another size would change each seed's samples.
CHUNK_PIXEL_COUNT = 8192
VECTOR_PADDING = 64  # elements that a vectorised loop may access after the last pixel
MAX_SIDE, MAX_CHANNELS, MAX_ACTIONS = 64, 8, 18


def get_channel_count(frame_shape: Shape) -> int:
    """Return the channels of a frame of shape (height, width) or (height, width, channels)."""
    return frame_shape[2] if len(frame_shape) == 3 else 1


def check_frame_shape(shape: Shape) -> None:
    """Raise ValueError unless the paper's models support frames of this `shape`."""
    if len(shape) not in (2, 3) or 0 in shape:
        raise ValueError(
            "the paper's models need frames of shape (height, width) or (height, width, channels), "
            f"not {shape}: call `train` with no config, and it selects models for the environment"
        )
    if max(shape[:2]) > MAX_SIDE or get_channel_count(shape) > MAX_CHANNELS:
        raise ValueError(
            f"frames of shape {shape} exceed the limit of the paper's models, {MAX_SIDE} x "
            f"{MAX_SIDE} x {MAX_CHANNELS} (channels last): crop them, or merge channels"
        )


def check_action_count(action_count: int) -> None:
    """Raise ValueError unless `action_count` is an integer from 1 to `MAX_ACTIONS`."""
    if not isinstance(action_count, int | np.integer) or not 1 <= action_count <= MAX_ACTIONS:
        raise ValueError(
            f"the number of actions must be from 1 to {MAX_ACTIONS}, not {action_count!r}"
        )


def validate_batch(
    frames: ArrayLike,
    actions: ArrayLike,
    action_count: int,
    frame_shape: Shape | None,
    step_shape: Shape = (),
) -> tuple[np.ndarray, np.ndarray]:
    """Return `frames` and `actions` as the contiguous uint8 and int64 arrays that kernels take.

    Args:
        frames: Binary frames [batch, *frame_shape].
        actions: [*step_shape, batch].
        action_count: The number of actions.
        frame_shape: The expected shape of a frame, or None for any supported shape.
        step_shape: (steps,) if `actions` holds sequences.

    Raises:
        ValueError: If a shape differs, a pixel is not binary, or an action is out of range.
    """
    if frame_shape is None:
        frame_shape = np.shape(frames)[1:]
        check_frame_shape(frame_shape)
    frames = validate_frames(frames, frame_shape)
    return frames, validate_actions(actions, (*step_shape, len(frames)), action_count)


def allocate_buffer(frame_shape: Shape, cells: np.ndarray) -> PaddedBuffer:
    """Return a buffer with enough padding to read `cells` [cells, 3] around any pixel."""
    height, width = frame_shape[:2]
    channel_count = get_channel_count(frame_shape)
    chunk_size = max(1, CHUNK_PIXEL_COUNT // (height * width))
    padding = int(cells[:, 0].max() + TILE_SIDE) * width + int(cells[:, 1].max()) + VECTOR_PADDING
    plane_size = chunk_size * height * width + 2 * padding
    return PaddedBuffer(
        pixels=np.zeros(channel_count * plane_size, np.uint8),
        channel_count=channel_count,
        plane_size=plane_size,
        padding=padding,
        frame_width=width,
        frame_area=height * width,
        chunk_size=chunk_size,
    )


def compute_cell_offsets(buffer: PaddedBuffer, cells: np.ndarray) -> np.ndarray:
    """Return the index in `buffer.pixels` of each of the first pixel's `cells` [cells, 3]."""
    return buffer.padding + cells @ (buffer.frame_width, 1, buffer.plane_size)


def compute_inside_mask(buffer: PaddedBuffer, cells: np.ndarray) -> np.ndarray:
    """Return whether each of a position's `cells` is inside the frame, as [frame_area, cells]."""
    height, width = buffer.frame_area // buffer.frame_width, buffer.frame_width
    rows, columns = np.divmod(np.arange(buffer.frame_area)[:, None], width)
    rows, columns = rows + cells[:, 0], columns + cells[:, 1]
    return (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)


def build_code_layout(buffer: PaddedBuffer, cells: np.ndarray) -> tuple[CodeOffsets, np.ndarray]:
    """Lay out a code whose bit k is `cells[k]`, for at most 16 cells.

    Returns:
        The offsets for `read_code_bytes`, and each pixel's mask of the bits that are inside the
        frame, uint32 [chunk pixels].
    """
    masks = compute_inside_mask(buffer, cells) @ (1 << np.arange(len(cells)))
    offsets = np.resize(compute_cell_offsets(buffer, cells), 16)[::-1].tolist()
    code_offsets = CodeOffsets(high_byte=tuple(offsets[:8]), low_byte=tuple(offsets[8:]))
    return code_offsets, np.tile(masks, buffer.chunk_size).astype(np.uint32)
