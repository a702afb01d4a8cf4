"""Hash functions: counter-based random numbers, and a hash set that assigns IDs to its keys."""

from typing import NamedTuple

import numpy as np
from numpy import uint32, uint64

from rewardlab.mbrl.jit import inline, kernel
from rewardlab.mbrl.models.pixel.kernels.bits import count_trailing_zeros

GOLDEN_RATIO = uint64(0x9E3779B97F4A7C15)  # 2^64 / phi, the multiplier of Fibonacci hashing
DRAW_RANGE = 2**15  # a draw is a uniform integer in [0, DRAW_RANGE)


@inline
def generate_random_word(seed: uint64, counter: int) -> uint64:
    """Return word `counter` of the SplitMix64 stream that starts at `seed` (Steele et al. 2014)."""
    word = seed + uint64(counter) * GOLDEN_RATIO
    word = (word ^ (word >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> uint64(27))) * uint64(0x94D049BB133111EB)
    return word ^ (word >> uint64(31))


@inline
def _xorshift(word: uint32, shift: uint32) -> uint32:
    return np.bitwise_xor(word, np.right_shift(word, shift))


@inline
def generate_draw_pairs(seed: uint64, pairs: np.ndarray) -> None:
    """Fill `pairs` (uint32) with two draws per element: Wellons's triple32 hash of a keyed counter.

    NumPy's functions keep 32-bit vector lanes, where operators would widen them to 64 bits.
    """
    start, key = uint32(seed), uint32(seed >> uint64(32))
    for index in range(len(pairs)):
        word = np.add(start, uint32(index))
        word = np.multiply(_xorshift(word, uint32(17)), uint32(0xED5AD4BB))
        word = np.multiply(_xorshift(np.bitwise_xor(word, key), uint32(11)), uint32(0xAC4C1B51))
        word = np.multiply(_xorshift(word, uint32(15)), uint32(0x31848BAB))
        word = _xorshift(word, uint32(14))
        pairs[index] = np.bitwise_and(word, uint32((DRAW_RANGE - 1) * 0x10001))


class KeySet(NamedTuple):
    """A hash set of multi-word keys, with IDs from 1 in insertion order. ID 0 means absent."""

    slots: np.ndarray  # uint32 [a power of two]: key IDs, by open addressing
    keys: np.ndarray  # uint64 [capacity + 1, words], by ID
    size: np.ndarray  # int64 [1]: the number of keys

    @classmethod
    def allocate(cls, word_count: int, capacity: int = 0) -> KeySet:
        """Return an empty set that can hold `capacity` keys of `word_count` words."""
        slots = np.zeros(2 << capacity.bit_length(), np.uint32)
        return cls(slots, np.zeros((capacity + 1, word_count), uint64), np.zeros(1, np.int64))

    def reserve(self, new_key_count: int) -> KeySet:
        """Return this set, or a larger copy with the same IDs, that can take that many new keys."""
        size = int(self.size[0])
        if size + new_key_count < len(self.keys):
            return self
        larger = KeySet.allocate(self.keys.shape[1], 2 * (size + new_key_count))
        look_up_keys(
            larger, self.keys[1 : size + 1], np.empty(size, np.uint32), insert_missing=True
        )
        return larger


@kernel
def look_up_keys(key_set: KeySet, keys: np.ndarray, ids: np.ndarray, insert_missing: bool) -> None:
    """Find the ID of each key.

    Args:
        key_set: The set to search.
        keys: uint64 [count, words].
        ids: Output, uint32 [at least count].
        insert_missing: Whether an absent key is inserted, which needs spare capacity, or gets ID 0.
    """
    slots, stored_keys = key_set.slots, key_set.keys
    slot_mask = uint64(len(slots) - 1)
    word_count, shift = keys.shape[1], uint64(64 - count_trailing_zeros(len(slots)))
    for index in range(len(keys)):
        first_word = keys[index, 0]
        key_hash = (first_word ^ (first_word >> uint64(29))) * GOLDEN_RATIO
        for word in range(1, word_count):
            key_hash = (key_hash ^ (key_hash >> uint64(29)) ^ keys[index, word]) * GOLDEN_RATIO
        slot = key_hash >> shift
        while True:
            key_id = slots[slot]
            if key_id == 0:
                if insert_missing:
                    key_set.size[0] += 1
                    key_id = slots[slot] = np.uint32(key_set.size[0])
                    for word in range(word_count):
                        stored_keys[key_id, word] = keys[index, word]
                break
            if stored_keys[key_id, 0] == first_word:
                word = 1
                while word < word_count and stored_keys[key_id, word] == keys[index, word]:
                    word += 1
                if word == word_count:
                    break
            slot = (slot + uint64(1)) & slot_mask
        ids[index] = key_id
