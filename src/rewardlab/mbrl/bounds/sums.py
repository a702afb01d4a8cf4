"""The discounted sums on the right-hand side of the theorems, for exact and sampled errors.

Each function reduces an array [depth, ...], whose row 0 is the paper's t = 1, to an array [...],
with `config.discount` as gamma. A miss is the probability that the model does not sample the
environment's next state. A miss at the last depth affects no reward, so it has weight 0.
"""

import numpy as np

from rewardlab.mbrl.config import TrainConfig
from rewardlab.mbrl.rollouts import compute_discounts


def sum_discounted(errors: np.ndarray, config: TrainConfig) -> np.ndarray:
    """Return the sum over t = 1..T of gamma^(t-1) x errors[t]."""
    return (errors.T * compute_discounts(config.discount, len(errors))).T.sum(axis=0)


def sum_discounted_misses(misses: np.ndarray, config: TrainConfig) -> np.ndarray:
    """Return the sum over t = 1..T-1 of gamma^t x misses[t]: a miss affects the next reward."""
    return sum_discounted(np.concatenate([np.zeros_like(misses[:1]), misses[:-1]]), config)


def sum_compounded_misses(misses: np.ndarray, config: TrainConfig) -> np.ndarray:
    """Return the sum over t = 1..T-1 of (gamma^t - gamma^T) / (1 - gamma) x misses[t].

    This weighting assumes that a miss affects every later reward.
    """
    return sum_discounted_misses(misses.cumsum(axis=0), config)
