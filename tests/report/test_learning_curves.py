import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib.colors import same_color
from scipy import stats

from rewardlab import report
from rewardlab.report.style import REWARD_STYLES, create_subplots

MARGIN = stats.t.ppf(0.975, 2) / np.sqrt(3)  # for three consecutive integers


@pytest.fixture
def ax():
    return create_subplots(figsize=(4, 3))[1]


def make_trials(rewards=("env", "custom"), seed_count=3, iterations=4):
    """The return is 100 x the reward's index + 10 x the iteration + the seed."""
    rows = [
        (reward, seed, iteration, 1000 * iteration + seed, 100 * index + 10 * iteration + seed)
        for index, reward in enumerate(rewards)
        for seed in range(seed_count)
        for iteration in range(iterations)
    ]
    columns = ["reward", "seed", "iteration", "env_steps", "discounted_return"]
    return pd.DataFrame(rows, columns=columns)


def get_points(ax):
    lines = ax.get_legend_handles_labels()[0]
    return [(x, round(y)) for line in lines for x, y in line.get_xydata() if not np.isnan(x)]


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_curve_is_mean_and_band_is_t_interval(ax, scale):
    ax.set_yscale(scale)
    table = make_trials().query("iteration > 0").sample(frac=1, random_state=0)
    summary = report.draw_curves(table, hue="reward", ax=ax)
    curves = {line.get_label(): line.get_ydata() for line in ax.lines}
    assert curves[report.get_display_name("env")] == pytest.approx([11, 21, 31])
    assert curves["custom"] == pytest.approx([111, 121, 131])
    np.testing.assert_allclose(summary["high"] - summary["estimate"], MARGIN)
    maxima = sorted(band.get_paths()[0].vertices[:, 1].max() for band in ax.collections)
    assert maxima == pytest.approx([31 + MARGIN, 131 + MARGIN])


def test_trials_with_different_step_counts_are_aligned_by_iteration(ax):
    summary = report.draw_curves(make_trials(["a"]), x="env_steps", ax=ax)
    assert summary["trials"].tolist() == [3] * 4
    assert ax.lines[0].get_xdata().tolist() == [1, 1001, 2001, 3001]


def test_series_have_distinct_markers_and_builtin_rewards_keep_their_style(ax):
    report.draw_curves(make_trials(["a", "b", "c", "d", *REWARD_STYLES]), hue="reward", ax=ax)
    assert len({line.get_marker() for line in ax.lines}) == 7
    assert len({line.get_color() for line in ax.lines}) == 7
    assert same_color(ax.lines[-1].get_color(), REWARD_STYLES["hallucinated"]["color"])


def test_colors_come_from_the_palette_at_drawing_time(ax):
    with mpl.rc_context():
        sns.set_palette("Set2")
        report.draw_curves(make_trials(["env"]), hue="reward", ax=ax)
    assert same_color(ax.lines[0].get_color(), sns.color_palette("Set2")[0])


def test_styles_accept_aliases_and_several_hue_columns(ax):
    styles = {("env", 7): {"ls": ":", "c": "red"}}
    table = make_trials().assign(window=7)
    report.draw_curves(table, hue=["reward", "window"], ax=ax, styles=styles)
    assert ax.lines[0].get_linestyle() == ":"
    assert same_color(ax.lines[0].get_color(), "red")
    assert ax.lines[1].get_label() == "custom, 7"


def test_values_of_custom_columns_are_not_renamed(ax):
    table = make_trials(["random", "perfect"]).rename(columns={"reward": "agent"})
    report.draw_curves(table, hue="agent", ax=ax)
    assert ax.get_legend_handles_labels()[1] == ["random", "perfect"]


def test_labels_are_escaped(ax):
    report.draw_curves(make_trials([r"$\nonsense$", "_private"]), hue="reward", ax=ax)
    report.legend_below(ax.figure)
    ax.figure.draw_without_rendering()
    assert len(ax.figure.legends[0].get_texts()) == 2


def test_live_run_is_drawn_on_top(ax):
    report.draw_curves(make_trials(), hue="reward", ax=ax)
    report.draw_live(make_trials(["a"], seed_count=1).drop(columns="seed"), ax=ax)
    *frozen, live = ax.lines
    assert (live.get_label(), live.get_ydata().tolist()) == ("Your run", [0, 10, 20, 30])
    assert live.zorder > max(line.zorder for line in frozen)


def test_final_returns_use_each_trials_last_iterations():
    table = make_trials(["a"], seed_count=2).query("seed == 0 or iteration < 3")
    assert report.final_returns(table, "reward", last=2)["discounted_return"].tolist() == [25, 16]
    history = table.query("seed == 0").drop(columns="seed")
    assert report.final_returns(history)["discounted_return"].tolist() == [15]


def test_points_and_error_bars_lie_in_their_rows(ax):
    table = make_trials(iterations=2).query("reward == 'env' or iteration == 1")
    summary = report.draw_intervals(table, "discounted_return", "iteration", "reward", ax=ax)
    assert get_points(ax) == [(1, 0), (11, 1), (111, 1)]
    assert ax.lines[-1].get_xdata() == pytest.approx([111 - MARGIN, 111 + MARGIN])
    other_ax = create_subplots(figsize=(4, 3))[1]
    report.draw_intervals(summary, None, "iteration", "reward", ax=other_ax)
    assert get_points(other_ax) == get_points(ax)


def test_baselines_are_horizontal_lines(ax):
    report.draw_baselines(make_trials(iterations=1), hue="reward", ax=ax)
    assert [list(line.get_ydata()) for line in ax.lines] == [[1, 1], [101, 101]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ax: report.draw_curves(make_trials(), ax=ax), "a seed has several rows"),
        (lambda ax: report.final_returns(make_trials()), "a seed has several rows"),
        (lambda ax: report.draw_curves(make_trials(), y="score", ax=ax), "no column 'score'"),
        (lambda ax: report.draw_curves(make_trials().head(0), ax=ax), "no rows"),
        (lambda ax: report.final_returns(make_trials(), "reward", last=0), "at least 1"),
    ],
)
def test_invalid_table_raises(call, message, ax):
    with pytest.raises(ValueError, match=message):
        call(ax)
