"""Estimates with 95% confidence intervals. Every sample has one value per independent trial."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

CONFIDENCE_LEVEL = 0.95
RELATIVE_TIE_TOLERANCE = 1e-12  # an interval this narrow is floating-point rounding error


class Interval(NamedTuple):
    """An estimate and its 95% interval, whose bounds are NaN for a single trial."""

    estimate: float
    low: float
    high: float

    @property
    def is_degenerate(self) -> bool:
        """Whether the width is 0 or NaN. Equal values say nothing about the population variance."""
        return not self.high - self.low > RELATIVE_TIE_TOLERANCE * abs(self.estimate)

    def __format__(self, spec: str) -> str:
        spec = spec or ".2f"
        if self.is_degenerate:
            return f"{self.estimate:{spec}} (no interval)"
        return f"{self.estimate:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"

    def __str__(self) -> str:
        return format(self)


type IntervalFunction = Callable[[pd.Series], Interval]


def mean_interval(values: ArrayLike) -> Interval:
    """The mean, with Student's t interval. For a paired comparison, pass the differences."""
    series = pd.Series(np.asarray(values, dtype=float))
    margin = stats.t.ppf((1 + CONFIDENCE_LEVEL) / 2, series.count() - 1) * series.sem()
    return Interval(series.mean(), series.mean() - margin, series.mean() + margin)


def difference_interval(first: ArrayLike, second: ArrayLike) -> Interval:
    """The mean of `first` minus the mean of independent `second`, with Welch's interval."""
    first, second = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    difference = float(first.mean() - second.mean())
    if min(len(first), len(second)) < 2:
        return Interval(difference, np.nan, np.nan)
    if np.ptp(first) == np.ptp(second) == 0:
        return Interval(difference, difference, difference)
    bounds = stats.ttest_ind(first, second, equal_var=False).confidence_interval(CONFIDENCE_LEVEL)
    return Interval(difference, *map(float, bounds))


def bootstrap_interval(
    statistic: Callable[..., float | np.ndarray], *samples: ArrayLike, paired: bool = False
) -> Interval:
    """`statistic(*samples)`, with a seeded percentile bootstrap. `paired` resamples jointly."""
    arrays = [np.asarray(sample) for sample in samples]
    estimate = float(statistic(*arrays))
    if min(map(len, arrays)) < 2 or np.isnan(estimate):
        return Interval(estimate, np.nan, np.nan)
    result = stats.bootstrap(
        arrays,
        statistic,
        n_resamples=2000,
        paired=paired,
        confidence_level=CONFIDENCE_LEVEL,
        method="percentile",
        rng=0,
    )
    return Interval(estimate, *map(float, result.confidence_interval))


def median_interval(values: ArrayLike) -> Interval:
    """The median, with a bootstrap interval."""
    return bootstrap_interval(np.median, values)


def ratio_interval(numerator: ArrayLike, denominator: ArrayLike) -> Interval:
    """The ratio of the sums of paired samples, with a bootstrap interval. NaN for a zero sum."""

    def divide_sums(numerator: np.ndarray, denominator: np.ndarray, axis: int = -1) -> np.ndarray:
        total = denominator.sum(axis)
        return numerator.sum(axis) / np.where(total == 0, np.nan, total)

    return bootstrap_interval(divide_sums, numerator, denominator, paired=True)


def geometric_ratio_interval(numerator: ArrayLike, denominator: ArrayLike) -> Interval:
    """The geometric mean of paired ratios, with Student's t interval on their logarithms."""
    logs = np.log(np.asarray(numerator, dtype=float) / np.asarray(denominator, dtype=float))
    return Interval(*map(float, np.exp(mean_interval(logs))))


def as_errorbar(interval: IntervalFunction) -> Callable[[pd.Series], tuple[float, float]]:
    """Adapt an interval function, such as `mean_interval`, to seaborn's `errorbar=` argument."""
    return lambda values: interval(values)[1:]


def summarise(
    table: pd.DataFrame, by: Sequence[str], column: str, interval: IntervalFunction = mean_interval
) -> pd.DataFrame:
    """Return `by`, `estimate`, `low`, `high` and `trials` of `column` per group, in table order."""
    groups = table.groupby(list(by), sort=False, dropna=False)[column]
    rows = [(*key, *interval(values), len(values)) for key, values in groups]
    return pd.DataFrame(rows, columns=[*by, *Interval._fields, "trials"])
