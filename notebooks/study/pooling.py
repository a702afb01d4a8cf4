"""A 95% interval for a mean over environments, which treats the environments as a sample too."""

import numpy as np
from scipy import stats

from rewardlab.report.stats import CONFIDENCE_LEVEL, Interval, mean_interval


def resample_trials(values: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` resamples of `values` [environment, seed]: environments, then their seeds."""
    env_count, seed_count = values.shape
    env_indices = rng.integers(env_count, size=(count, env_count, 1))
    return values[env_indices, rng.integers(seed_count, size=(count, *values.shape))]


def pool_environments(values: np.ndarray, resample_count: int = 100_000) -> Interval:
    """Return the mean of `values` [environment, seed], with a hierarchical bootstrap interval.

    A percentile interval is too narrow for few environments. So it is taken at the more extreme
    percentiles that would give Student's interval for normal data.
    """
    env_count = len(values)
    if env_count < 2:
        return Interval(values.mean() if env_count else np.nan, np.nan, np.nan)
    means = resample_trials(values, resample_count, np.random.default_rng(0)).mean(axis=(1, 2))
    t_quantile = stats.t.ppf((1 - CONFIDENCE_LEVEL) / 2, env_count - 1)
    tail = stats.norm.cdf(t_quantile * np.sqrt(env_count / (env_count - 1)))
    return Interval(values.mean(), *np.quantile(means, [tail, 1 - tail]))


def simulate_coverage(population: np.ndarray, experiment_count: int = 1000) -> Interval:
    """Return how often the interval of a resample of `population` contains its true mean."""
    experiments = resample_trials(population, experiment_count, np.random.default_rng(1))
    intervals = [pool_environments(values, resample_count=2000) for values in experiments]
    return mean_interval([low <= population.mean() <= high for _, low, high in intervals])
