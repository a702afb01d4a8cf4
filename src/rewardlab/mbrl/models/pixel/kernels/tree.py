"""The context tree of Context Tree Switching (Veness et al. 2012): its structure and predictions.

A context is a string of bits, packed into words from the low bit up. The tree is path-compressed:
an unbranched *chain* of the paper's nodes is one node here, from its parent's depth + 1 to its own
depth. Node 0 is a sentinel, whose first child is the root.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint32, uint64

from rewardlab.mbrl.jit import inline, kernel
from rewardlab.mbrl.models.pixel.kernels.bits import count_trailing_zeros

PRIOR_STOP_PROBABILITY = 0.075
MAX_DEPTH = 320
INTERLEAVED_CONTEXT_COUNT = 16
# Element k is the prior probability of stopping within a chain of k nodes.
CHAIN_STOP_PRIORS = 1 - np.cumprod(np.r_[1.0, np.full(MAX_DEPTH + 1, 1 - PRIOR_STOP_PROBABILITY)])

NODE_DTYPE = np.dtype(
    [
        ("children", np.uint32, 2),  # by the context's bit at `depth`; zeros in a leaf
        ("parent", np.uint32),
        ("depth", np.int32),
        ("weight", np.float64),  # the probability of stopping in this chain
        ("estimate", np.float64),  # the probability of a 1, from `counts` alone
        ("counts", np.float64, 2),
        ("lower_bound", np.float64),  # on this subtree's prediction for any context
        ("upper_bound", np.float64),
    ]
)


class TreeArrays(NamedTuple):
    """The storage of a context tree."""

    nodes: np.ndarray  # NODE_DTYPE [capacity]
    contexts: np.ndarray  # uint64 [capacity, words]: one that passes through each node
    size: np.ndarray  # int64 [1]: the nodes in use, including the sentinel
    depth: int  # bits in a context


@inline
def _get_bit(context: np.ndarray, depth: int) -> uint64:
    return (context[uint64(depth) >> uint64(6)] >> uint64(depth & 63)) & uint64(1)


@inline
def descend_tree(
    tree: TreeArrays, contexts: np.ndarray, max_depth: int, reached_nodes: np.ndarray
) -> None:
    """Follow each of `contexts` [count, words] to `max_depth`, and fill `reached_nodes` [count].

    Only the bits at branches are read, so a context may have left a chain above the node that it
    reaches. Several traversals are interleaved, so that their cache misses overlap.
    """
    nodes = tree.nodes
    for index in range(len(contexts)):
        reached_nodes[index] = nodes[0].children[0]
    for start in range(0, len(contexts), INTERLEAVED_CONTEXT_COUNT):
        stop = min(start + INTERLEAVED_CONTEXT_COUNT, len(contexts))
        has_advanced = True
        while has_advanced:
            has_advanced = False
            for index in range(uint64(start), uint64(stop)):
                record = nodes[reached_nodes[index]]
                if record.depth < max_depth:
                    reached_nodes[index] = record.children[_get_bit(contexts[index], record.depth)]
                    has_advanced = True


@inline
def _find_last_match(
    tree: TreeArrays, context: np.ndarray, max_depth: int, node: uint32
) -> tuple[uint32, int]:
    """Backtrack from the `node` that `descend_tree` reached.

    Returns:
        The last node that `context` really enters, and the number of its bits that match.
    """
    nodes = tree.nodes
    match_length = max_depth
    for word in range(len(context)):
        difference = context[word] ^ tree.contexts[node, word]
        if difference:
            match_length = min(max_depth, 64 * word + count_trailing_zeros(difference))
            break
    while nodes[nodes[node].parent].depth >= match_length:
        node = nodes[node].parent
    return node, match_length


@inline
def _compute_partial_weight(nodes: np.ndarray, node: uint32, depth: int) -> float:
    """Return the part of a chain's weight that belongs to its nodes down to `depth`."""
    parent_depth = nodes[nodes[node].parent].depth
    partial_prior = CHAIN_STOP_PRIORS[uint64(depth - parent_depth)]
    fraction = partial_prior / CHAIN_STOP_PRIORS[uint64(nodes[node].depth - parent_depth)]
    return nodes[node].weight * fraction


@inline
def _mix_predictions(weight: float, estimate: float, child_prediction: float) -> float:
    return weight * estimate + (1 - weight) * child_prediction


@inline
def _predict_on_mismatch(nodes: np.ndarray, node: uint32, depth: int) -> float:
    """Return a node's prediction for a context that leaves its chain at `depth`."""
    return _mix_predictions(_compute_partial_weight(nodes, node, depth), nodes[node].estimate, 0.5)


@inline
def _propagate_to_root(
    nodes: np.ndarray, node: uint32, lower: float, upper: float
) -> tuple[float, float]:
    """Return the root's prediction if `node` predicts `lower`, and if it predicts `upper`."""
    node = nodes[node].parent
    while node:
        record = nodes[node]
        lower = _mix_predictions(record.weight, record.estimate, lower)
        upper = _mix_predictions(record.weight, record.estimate, upper)
        node = record.parent
    return lower, upper


@inline
def compute_node_bounds(nodes: np.ndarray, node: uint32, match_length: int) -> tuple[float, float]:
    """Return a node's lowest and highest prediction for contexts that match that many bits."""
    record = nodes[node]
    lower = upper = record.estimate
    if record.children[0]:
        left, right = nodes[record.children[0]], nodes[record.children[1]]
        child_lower = min(left.lower_bound, right.lower_bound)
        child_upper = max(left.upper_bound, right.upper_bound)
        lower = _mix_predictions(record.weight, record.estimate, child_lower)
        upper = _mix_predictions(record.weight, record.estimate, child_upper)
    if match_length < record.depth:
        shallowest = _predict_on_mismatch(nodes, node, match_length)
        deepest = _predict_on_mismatch(nodes, node, record.depth - 1)
        lower, upper = min(lower, shallowest, deepest), max(upper, shallowest, deepest)
    return lower, upper


@inline
def compute_probability(tree: TreeArrays, context: np.ndarray, reached_node: uint32) -> float:
    """Return the probability of a 1 after `context`, given the node that `descend_tree` reached."""
    nodes = tree.nodes
    node, match_length = _find_last_match(tree, context, tree.depth, reached_node)
    if match_length == tree.depth:
        prediction = nodes[node].estimate
    else:
        prediction = _predict_on_mismatch(nodes, node, match_length)
    return _propagate_to_root(nodes, node, prediction, prediction)[0]


@inline
def compute_probability_bounds(
    tree: TreeArrays, context: np.ndarray, known_bit_count: int, reached_node: uint32
) -> tuple[float, float]:
    """Bound `compute_probability` over all contexts with the same first `known_bit_count` bits."""
    nodes = tree.nodes
    node, match_length = _find_last_match(tree, context, known_bit_count, reached_node)
    if match_length < known_bit_count:
        lower = upper = _predict_on_mismatch(nodes, node, match_length)
    else:
        lower, upper = compute_node_bounds(nodes, node, known_bit_count)
    return _propagate_to_root(nodes, node, lower, upper)


@inline
def _add_node(tree: TreeArrays, parent: uint32, depth: int, context: np.ndarray) -> uint32:
    nodes = tree.nodes
    node = uint32(tree.size[0])
    tree.size[0] += 1
    nodes[node].parent, nodes[node].depth = parent, depth
    nodes[node].weight = CHAIN_STOP_PRIORS[depth - nodes[parent].depth]
    nodes[parent].children[_get_bit(context, nodes[parent].depth) if parent else uint64(0)] = node
    for word in range(len(context)):
        tree.contexts[node, word] = context[word]
    return node


@kernel
def insert_contexts(tree: TreeArrays, contexts: np.ndarray, leaves: np.ndarray) -> None:
    """Find or create each context's leaf.

    Args:
        tree: Needs spare capacity for two nodes per context.
        contexts: uint64 [count, words].
        leaves: Output, uint32 [count].
    """
    nodes = tree.nodes
    for index in range(len(contexts)):
        context, parent = contexts[index], uint32(0)
        if tree.size[0] > 1:
            descend_tree(tree, contexts[index : index + 1], tree.depth, leaves[index:])
            node, match_length = _find_last_match(tree, context, tree.depth, leaves[index])
            if match_length == tree.depth:
                leaves[index] = node
                continue
            # Split the chain: `parent` takes its upper part, and `node` keeps the rest.
            upper_weight = _compute_partial_weight(nodes, node, match_length)
            parent = _add_node(tree, nodes[node].parent, match_length, context)
            upper, lower = nodes[parent], nodes[node]
            upper.weight = upper_weight
            upper.counts[0], upper.counts[1] = lower.counts[0], lower.counts[1]
            upper.children[uint64(1) - _get_bit(context, match_length)] = node
            lower.parent = parent
            lower.weight = (lower.weight - upper_weight) / (1 - upper_weight)
        leaves[index] = _add_node(tree, parent, tree.depth, context)


@kernel
def find_nodes(
    tree: TreeArrays, contexts: np.ndarray, depths: np.ndarray, nodes: np.ndarray
) -> None:
    """Fill `nodes` [count] with the node of each of `contexts` [count, words] at its depth."""
    for index in range(len(contexts)):
        descend_tree(tree, contexts[index : index + 1], depths[index], nodes[index:])
        nodes[index] = _find_last_match(tree, contexts[index], depths[index], nodes[index])[0]
