"""Updating a context tree's counts and weights, from a block of symbols at a time."""

import math

import numpy as np
from numpy import uint32

from rewardlab.mbrl.jit import inline, kernel
from rewardlab.mbrl.models.pixel.kernels.tree import compute_node_bounds

PSEUDOCOUNT = 1 / 16
MAX_PRODUCT_LENGTH = 16  # a longer block's likelihood is computed by lgamma

ACCUMULATOR_DTYPE = np.dtype(
    [
        ("zero_count", np.float64),
        ("one_count", np.float64),
        ("child_log_likelihood", np.float64),
        ("pending_child_count", np.int64),
    ]
)


@inline
def _compute_log_rising_factorial(start: float, count: float) -> float:
    """Return log(start x (start + 1) x ... x (start + count - 1))."""
    return math.lgamma(start + count) - math.lgamma(start) if count else 0.0


@inline
def _compute_log_likelihood(counts: np.ndarray, zero_count: float, one_count: float) -> float:
    """Return the log-likelihood of a block of symbols, under the estimator with `counts` [2]."""
    alpha_zero, alpha_one = counts[0] + PSEUDOCOUNT, counts[1] + PSEUDOCOUNT
    if zero_count + one_count > MAX_PRODUCT_LENGTH:
        return (
            _compute_log_rising_factorial(alpha_zero, zero_count)
            + _compute_log_rising_factorial(alpha_one, one_count)
            - _compute_log_rising_factorial(alpha_zero + alpha_one, zero_count + one_count)
        )
    numerator = denominator = 1.0
    for step in range(int(zero_count + one_count)):
        numerator *= alpha_zero + step if step < zero_count else alpha_one + step - zero_count
        denominator *= alpha_zero + alpha_one + step
    return math.log(numerator / denominator)


@inline
def _mix_log_likelihoods(
    weight: float, stop_log_likelihood: float, child_log_likelihood: float
) -> tuple[float, float]:
    """Return the mixture's log-likelihood, and the posterior of stopping, given its `weight`."""
    ratio = math.exp(-abs(stop_log_likelihood - child_log_likelihood))
    is_stop_likelier = stop_log_likelihood > child_log_likelihood
    stop_mass = weight * (1.0 if is_stop_likelier else ratio)
    total_mass = stop_mass + (1 - weight) * (ratio if is_stop_likelier else 1.0)
    log_scale = max(stop_log_likelihood, child_log_likelihood)
    return log_scale + math.log(total_mass), stop_mass / total_mass


@inline
def _refresh_node(nodes: np.ndarray, node: uint32) -> None:
    """Recompute a node's estimate and its children's bounds."""
    record = nodes[node]
    total_count = record.counts[0] + record.counts[1]
    record.estimate = (record.counts[1] + PSEUDOCOUNT) / (total_count + 2 * PSEUDOCOUNT)
    if record.children[0]:
        for side in range(2):  # both, because a split shortens a chain that gets no data
            child = record.children[side]
            lower, upper = compute_node_bounds(nodes, child, record.depth + 1)
            nodes[child].lower_bound, nodes[child].upper_bound = lower, upper


@kernel
def refresh_nodes(nodes: np.ndarray, indices: np.ndarray) -> None:
    """Recompute the estimates and bounds of the nodes at `indices`, given deepest first."""
    for node in indices:
        _refresh_node(nodes, node)


@inline
def _clear_accumulator(accumulators: np.ndarray, node: uint32) -> None:
    accumulator = accumulators[node]
    accumulator.zero_count = accumulator.one_count = accumulator.child_log_likelihood = 0.0
    accumulator.pending_child_count = 0


@kernel
def update_nodes(
    nodes: np.ndarray,
    leaves: np.ndarray,
    counts: np.ndarray,
    switch_rate: float,
    accumulators: np.ndarray,
) -> None:
    """Update the given leaves and their ancestors from one block of symbols, and switch once.

    Args:
        nodes: The tree's nodes.
        leaves: uint32 [count], distinct.
        counts: int64 [count, 2]: the block's 0s and 1s at each leaf.
        switch_rate: The probability of switching between stopping and descending.
        accumulators: ACCUMULATOR_DTYPE [at least len(nodes)], all zero before and after the call.
    """
    for node in leaves:
        while node:
            node = nodes[node].parent
            accumulators[node].pending_child_count += 1
            if accumulators[node].pending_child_count > 1:
                break
    for index in range(len(leaves)):
        node = leaves[index]
        accumulators[node].zero_count = counts[index, 0]
        accumulators[node].one_count = counts[index, 1]
        while node and accumulators[node].pending_child_count == 0:
            record, accumulator = nodes[node], accumulators[node]
            zero_count, one_count = accumulator.zero_count, accumulator.one_count
            log_likelihood = _compute_log_likelihood(record.counts, zero_count, one_count)
            posterior = record.weight
            if record.children[0]:
                log_likelihood, posterior = _mix_log_likelihoods(
                    record.weight, log_likelihood, accumulator.child_log_likelihood
                )
            record.weight = switch_rate + (1 - 2 * switch_rate) * posterior
            record.counts[0] += zero_count
            record.counts[1] += one_count
            _refresh_node(nodes, node)
            _clear_accumulator(accumulators, node)

            node = record.parent
            parent_accumulator = accumulators[node]
            parent_accumulator.zero_count += zero_count
            parent_accumulator.one_count += one_count
            parent_accumulator.child_log_likelihood += log_likelihood
            parent_accumulator.pending_child_count -= 1
    _clear_accumulator(accumulators, uint32(0))
