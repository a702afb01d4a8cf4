"""Reading arrays a 64-bit word at a time, and packing bytes into bits."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import uint64

from rewardlab.mbrl.jit import inline

WORD_TYPE = ir.IntType(64)


def _emit_word_load(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = cgutils.create_struct_proxy(array_type)(context, builder, value=array).data
    address = builder.gep(data, [index])
    return builder.load(builder.bitcast(address, WORD_TYPE.as_pointer()), align=1)


def _define_read_word(typing_context: Any, array: Any, index: Any) -> Any:
    """Return the eight bytes that start at `array[index]`, which need not be aligned."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _emit_word_load(context, builder, array, *arguments)

    return types.uint64(array, types.uint64), generate_code


def _define_read_bits(typing_context: Any, array: Any, start: Any, stride: Any) -> Any:
    """Return a word whose bit 8j + k is the low bit of the byte `array[start + j * stride + k]`.

    Processors do this in a few instructions, which LLVM selects only for vector types.
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array_value, start_value, stride_value = arguments
        rows = ir.VectorType(WORD_TYPE, 8)(None)
        for row in map(WORD_TYPE, range(8)):
            index = builder.add(start_value, builder.mul(row, stride_value))
            word = _emit_word_load(context, builder, array, array_value, index)
            rows = builder.insert_element(rows, word, row)
        byte_vector = builder.bitcast(rows, ir.VectorType(ir.IntType(8), 64))
        bit_vector = builder.trunc(byte_vector, ir.VectorType(ir.IntType(1), 64))
        return builder.bitcast(bit_vector, WORD_TYPE)

    return types.uint64(array, types.uint64, types.uint64), generate_code


def _define_count_trailing_zeros(typing_context: Any, word: Any) -> Any:
    """Return the index of the lowest set bit of `word` as an int64, or 64 if `word` is 0."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_zero_undefined = ir.IntType(1)(0)
        return builder.cttz(arguments[0], is_zero_undefined)

    return types.int64(types.uint64), generate_code


read_word: Any = intrinsic(_define_read_word)
read_bits: Any = intrinsic(_define_read_bits)
count_trailing_zeros: Any = intrinsic(_define_count_trailing_zeros)


@inline
def find_odd_indices(values: np.ndarray, count: int, indices: np.ndarray) -> int:
    """Find the odd elements of `values[:count]`. It is fastest when few are odd.

    Args:
        values: uint8 [at least count + 64]. The 64 elements after `count` are set to 0.
        count: The number of elements to scan.
        indices: Output, uint32 [at least count + 1].

    Returns:
        The number of indices written.
    """
    for index in range(count, count + 64):
        values[index] = 0
    odd_count = uint64(0)
    for start in range(0, count, 64):
        bits = read_bits(values, start, 8)
        while True:
            for _ in range(4):  # unconditional, to avoid branch mispredictions
                indices[odd_count] = start + count_trailing_zeros(bits)
                odd_count += uint64(bits != 0)
                bits &= bits - uint64(1)
            if not bits:
                break
    return np.int64(odd_count)
