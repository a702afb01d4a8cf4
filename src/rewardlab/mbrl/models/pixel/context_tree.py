"""A growable context tree, and its serialisation."""

from collections.abc import Mapping

import numpy as np

from rewardlab.mbrl.models.base import read_array
from rewardlab.mbrl.models.pixel.arrays import ensure_capacity, pack_bits
from rewardlab.mbrl.models.pixel.kernels.tree import (
    NODE_DTYPE,
    TreeArrays,
    find_nodes,
    insert_contexts,
)
from rewardlab.mbrl.models.pixel.kernels.tree_update import (
    ACCUMULATOR_DTYPE,
    refresh_nodes,
    update_nodes,
)


class ContextTree:
    """Context Tree Switching over contexts of `depth` bits. Kernels read it through `arrays`."""

    def __init__(self, depth: int) -> None:
        nodes = np.zeros(1, NODE_DTYPE)
        nodes["depth"] = -1
        contexts = pack_bits(np.zeros((1, depth), bool))
        self.arrays = TreeArrays(nodes, contexts, size=np.ones(1, np.int64), depth=depth)
        self._accumulators = np.zeros(0, ACCUMULATOR_DTYPE)

    @property
    def node_count(self) -> int:
        """The number of nodes, without the sentinel."""
        return int(self.arrays.size[0]) - 1

    def insert_contexts(self, contexts: np.ndarray) -> np.ndarray:
        """Return the leaves [count] of `contexts` [count, words], and create the missing ones."""
        capacity = self.node_count + 1 + 2 * len(contexts)
        self.arrays = self.arrays._replace(
            nodes=ensure_capacity(self.arrays.nodes, capacity),
            contexts=ensure_capacity(self.arrays.contexts, capacity),
        )
        # Sorted by their first bytes, so that a subtree's nodes are adjacent in memory.
        order = np.lexsort(contexts.byteswap().T[::-1])
        sorted_leaves, leaves = np.empty((2, len(contexts)), np.uint32)
        insert_contexts(self.arrays, contexts[order], sorted_leaves)
        leaves[order] = sorted_leaves
        return leaves

    def update(self, leaves: np.ndarray, counts: np.ndarray) -> None:
        """Learn one block of symbols.

        Args:
            leaves: Distinct leaves from `insert_contexts`, [count].
            counts: The number of 0s and of 1s that followed each, int64 [count, 2].
        """
        nodes = self.arrays.nodes
        root = nodes["children"][0, 0]
        symbol_count = nodes["counts"][root].sum() + counts.sum()
        switch_rate = 1 / (symbol_count + 2)
        self._accumulators = ensure_capacity(self._accumulators, len(nodes))
        order = np.argsort(leaves)  # for memory locality; the result does not depend on it
        sorted_counts = counts.take(order, axis=0)
        update_nodes(nodes, leaves[order], sorted_counts, switch_rate, self._accumulators)

    def state(self) -> dict[str, np.ndarray]:
        """Return a row per node: a context through it, its depth, its counts and its weight."""
        rows = slice(1, self.node_count + 1)
        nodes, byte_count = self.arrays.nodes[rows], (self.arrays.depth + 7) // 8
        return {
            "contexts": self.arrays.contexts[rows].view(np.uint8)[:, :byte_count],
            "depths": nodes["depth"],
            "counts": nodes["counts"].astype(np.int64),
            "weights": nodes["weight"],
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Load the result of `state` into an empty tree, rebuilding the links from the contexts.

        Raises:
            ValueError: If the arrays do not describe a valid tree of this depth.
        """
        max_depth, depths = self.arrays.depth, state["depths"].astype(np.int64)
        counts = read_array(state, "counts", len(depths), 2)
        weights = read_array(state, "weights", len(depths))
        context_bytes = read_array(state, "contexts", len(depths), (max_depth + 7) // 8)
        contexts = np.zeros((len(depths), self.arrays.contexts.shape[1]), np.uint64)
        contexts.view(np.uint8)[:, : context_bytes.shape[1]] = context_bytes
        contexts &= pack_bits(np.ones(max_depth, bool))
        if depths.ndim != 1 or ((depths < 0) | (depths > max_depth)).any():
            raise ValueError(f"a tree's depths do not fit its contexts of {max_depth} bits")
        if not ((counts >= 0).all() and ((weights >= 0) & (weights <= 1)).all()):
            raise ValueError("a tree's counts or weights are out of range")

        self.insert_contexts(contexts[depths == max_depth])
        if not 0 < self.node_count == len(depths):
            raise ValueError(
                f"a tree's {len(depths)} nodes do not fit its contexts, expected {self.node_count}"
            )
        nodes, indices = self.arrays.nodes, np.zeros(len(depths), np.uint32)
        find_nodes(self.arrays, contexts, depths, indices)
        has_duplicates = np.bincount(indices, minlength=1).max() > 1
        if has_duplicates or (nodes["depth"][indices] != depths).any():
            raise ValueError("a tree's depths do not fit the branches of its contexts")
        nodes["counts"][indices], nodes["weight"][indices] = counts, weights
        refresh_nodes(nodes, indices[np.argsort(-depths)])
