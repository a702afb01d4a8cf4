"""Each interval against values computed from printed tables of Student's t and of the binomial."""

import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib.figure import Figure
from pytest import approx

from rewardlab.report import stats

HALF_ONES = np.arange(100) % 2  # resampled, the number of ones is 40 to 60 in 95% of draws


def test_mean_interval():
    # The standard error is sqrt(2.5 / 5), and t with 4 degrees of freedom is 2.776.
    assert stats.mean_interval([1, 2, 3, 4, 5]) == approx((3, 1.037, 4.963), abs=1e-3)


def test_difference_is_first_minus_second():
    # The standard error is sqrt(1/3 + 1/3), and t with 4 degrees of freedom is 2.776.
    assert stats.difference_interval([9, 10, 11], [1, 2, 3]) == approx((8, 5.733, 10.267), abs=1e-3)


@pytest.mark.filterwarnings("ignore:Precision loss")
def test_difference_does_not_pool_the_variances():
    # Only the first sample varies, so t has its 2 degrees of freedom, and is 4.303.
    interval = stats.difference_interval([1, 2, 3], [5] * 50)
    assert interval == approx((-3, -5.484, -0.516), abs=1e-3)


def test_difference_of_constants_has_zero_width():
    assert stats.difference_interval([2, 2], [5, 5]) == (-3, -3, -3)


def test_bootstrap_interval():
    assert stats.bootstrap_interval(np.mean, HALF_ONES) == approx((0.5, 0.4, 0.6), abs=0.011)


def test_median_interval():
    # The 95% limits of the median of 101 values are the 41st and the 61st.
    values = [*range(1, 101), 10_000]
    assert stats.median_interval(values) == approx((51, 41, 61), abs=1.01)


def test_ratio_interval():
    assert stats.ratio_interval(HALF_ONES, np.full(100, 2)) == approx((0.25, 0.2, 0.3), abs=0.006)


def test_ratio_keeps_trials_paired():
    denominator = np.arange(1, 21)
    assert stats.ratio_interval(3 * denominator, denominator) == approx((3, 3, 3))


def test_geometric_ratio_interval():
    # In powers of 2 the ratios are 1 to 5, whose interval is that of the mean above.
    interval = stats.geometric_ratio_interval([2, 8, 24, 64, 160], [1, 2, 3, 4, 5])
    assert np.log2(interval) == approx((3, 1.037, 4.963), abs=1e-3)


@pytest.mark.parametrize("interval", [stats.mean_interval, stats.median_interval])
def test_one_trial_has_no_interval(interval):
    assert interval([7]) == approx((7, np.nan, np.nan), nan_ok=True)


def test_summarise_keeps_the_order_of_appearance():
    table = pd.DataFrame({"method": list("zzzaa"), "score": [1, 2, 3, 4, 6]})
    first, second = stats.summarise(table, ["method"], "score").to_numpy().tolist()
    assert first == approx(["z", 2, -0.484, 4.484, 3], abs=1e-3)
    assert second == approx(["a", 5, -7.706, 17.706, 2], abs=1e-3)


def test_difference_from_one_trial_has_no_interval():
    assert stats.difference_interval([7], [1, 3]) == approx((5, np.nan, np.nan), nan_ok=True)


@pytest.mark.parametrize("values", [[7], [7, 7, 7], [7, 7 + 1e-15, 7 - 1e-15]])
def test_degenerate_interval_is_not_printed(values):
    assert str(stats.mean_interval(values)) == "7.00 (no interval)"


def test_interval_format():
    assert f"{stats.mean_interval([1, 2, 3, 4, 5]):.1f}" == "3.0 [1.0, 5.0]"


def test_errorbar_passes_the_interval_to_seaborn():
    ax = Figure().subplots()
    sns.barplot(x=[1, 2, 3, 4, 5], errorbar=stats.as_errorbar(stats.mean_interval), ax=ax)
    assert ax.lines[0].get_xdata() == approx((1.037, 4.963), abs=1e-3)
