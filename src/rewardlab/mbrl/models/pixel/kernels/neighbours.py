"""Reading the neighbours of every pixel, in loops that the compiler vectorises.

A chunk of frames is stored contiguously in one flat plane per channel, so a neighbour is at a fixed
offset. An offset that leaves the frame reads an unrelated pixel, which a mask then clears. A
pixel's *code* is an integer with one bit for each of its nearest neighbours.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from rewardlab.mbrl.jit import inline

CODE_BITS = 13  # the cells within Manhattan distance 2 of a pixel, if there is one channel
TILE_SIDE = 7  # a tile of 7 x 7 cells fits in a word, with a row in each byte


class PaddedBuffer(NamedTuple):
    """Storage for a chunk of frames."""

    pixels: np.ndarray  # uint8 [channel_count x plane_size]
    channel_count: int
    plane_size: int  # including the padding at both ends
    padding: int
    frame_width: int
    frame_area: int  # height x width
    chunk_size: int  # frames in a full chunk


class CodeOffsets(NamedTuple):
    """The offsets in a `PaddedBuffer` of a code's cells: eight per byte, from its top bit."""

    high_byte: tuple[int, ...]
    low_byte: tuple[int, ...]


@inline
def load_frames(buffer: PaddedBuffer, pixels: np.ndarray, first_frame: int, count: int) -> None:
    """Copy `count` frames, from `first_frame` on, out of the flattened batch `pixels`."""
    channel_count = buffer.channel_count
    for channel in range(channel_count):
        source = uint64(first_frame * buffer.frame_area * channel_count + channel)
        destination = uint64(channel * buffer.plane_size + buffer.padding)
        for index in range(uint64(count * buffer.frame_area)):
            buffer.pixels[destination + index] = pixels[source + index * uint64(channel_count)]


@inline
def read_code_bytes(
    pixels: np.ndarray, offsets: tuple[int, ...], count: int, code_bytes: np.ndarray
) -> None:
    """Pack the eight pixels at `offsets` + i into `code_bytes[i]`, from its top bit.

    Here i runs up to `count`, rounded up to a multiple of 64.
    """
    for index in range(uint64((count + 63) // 64 * 64)):
        code = 0
        for offset in offsets:
            code += code + pixels[uint64(offset) + index]
        code_bytes[index] = code
