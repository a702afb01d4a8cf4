"""Curves, point estimates and baselines with 95% intervals, from a table of trials.

The `draw_*` functions return the plotted numbers, as `summarise` does. They share these arguments.

    table: Long-form data. `x`, `y` and `hue` name its columns, and `hue` may name several.
    ax: The axes to draw on, by default pyplot's current ones.
    styles: `Line2D` properties by value of `hue`. Further keywords apply to every series.
    interval: Maps the values at one point to an `Interval`.

Each raises ValueError if `table` is empty, lacks a column, or repeats a seed at one point.
"""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from rewardlab.report.stats import Interval, IntervalFunction, mean_interval, summarise
from rewardlab.report.style import (
    REFERENCE_ZORDER,
    REWARD_STYLES,
    Style,
    escape_label,
    format_label,
)

RETURN = "discounted_return"
BUILTIN_COLUMNS = ("reward", "algorithm", "variant", "policy")  # their values have display names
STYLE_CYCLES: dict[str, list[Any]] = {
    "color": ["C0", "C3", "C2", "C4", "C1", "C9", "C5", "C7"],
    "marker": list("o^sDvPX"),
    "linestyle": ["-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1))],
}
# Seaborn is given each point's estimate, low and high, and not its trials, because on a log axis
# it would aggregate their logarithms.
PRECOMPUTED = {"estimator": lambda values: values.iloc[0], "errorbar": ("pi", 100), "legend": False}

type Columns = str | Sequence[str]


def final_returns(
    returns: pd.DataFrame, by: Columns = (), last: int = 10, y: str = RETURN
) -> pd.DataFrame:
    """Average `y` over each trial's `last` iterations, giving a row per value of `by` and seed."""
    if last < 1:
        raise ValueError(f"last must be at least 1, not {last}")
    if "seed" not in returns:  # the history of a single run
        returns = returns.assign(seed=0)
    trial = [*_to_list(by), "seed"]
    _validate_table(returns, [*_to_list(by), "iteration"], y)
    last_iteration = returns.groupby(trial, dropna=False)["iteration"].transform("max")
    final_rows = returns[returns["iteration"] > last_iteration - last]
    return final_rows.groupby(trial, sort=False, dropna=False)[y].mean().reset_index()


def draw_curves(
    table: pd.DataFrame,
    x: str = "iteration",
    y: str = RETURN,
    hue: Columns = (),
    *,
    ax: Axes | None = None,
    styles: Mapping[Any, Style] | None = None,
    interval: IntervalFunction = mean_interval,
    **properties: Any,
) -> pd.DataFrame:
    """Draw `y` against `x` with `sns.lineplot`, a curve and error band per value of `hue`.

    Trials differ in `env_steps`, so on that axis a point is an iteration at its mean step count.
    """
    keys = [*_to_list(hue), "iteration" if x == "env_steps" and "iteration" in table else x]
    _validate_table(table, keys, x, y)
    summary = summarise(table, keys, y, interval)
    if x not in keys:
        summary[x] = table.groupby(keys, sort=False, dropna=False)[x].mean().to_numpy()
    ax, series = ax or plt.gca(), _split_series(summary, hue, styles, properties)
    ax.set(xlabel=format_label(x), ylabel=format_label(y))
    for index, (rows, style) in enumerate(series):
        spacing = max(1, len(rows) // 7)
        style.setdefault("markevery", (index * spacing // len(series), spacing))  # staggered
        points = rows.sort_values(x).melt(x, list(Interval._fields), "_field", "_value")
        band = {"alpha": 0.15, "linewidth": 0}
        sns.lineplot(
            points, x=x, y="_value", sort=False, err_kws=band, ax=ax, **PRECOMPUTED, **style
        )
    if x == "iteration" and ax.get_xscale() == "linear":
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if x == "env_steps":
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    return summary


def draw_live(
    history: pd.DataFrame,
    x: str = "iteration",
    y: str = RETURN,
    *,
    ax: Axes | None = None,
    label: str = "Your run",
    **properties: Any,
) -> pd.DataFrame:
    """Draw a newly trained run in black, on top of the existing curves."""
    style = {"color": "black", "marker": "D", "markerfacecolor": "white", "markevery": 1}
    style |= {"zorder": 3, "label": escape_label(label)}
    return draw_curves(history, x, y, ax=ax, styles={None: style}, **properties)


def draw_intervals(
    table: pd.DataFrame,
    x: str | None,
    y: str,
    hue: Columns = (),
    *,
    ax: Axes | None = None,
    styles: Mapping[Any, Style] | None = None,
    interval: IntervalFunction = mean_interval,
    **properties: Any,
) -> pd.DataFrame:
    """Draw `x` with `sns.pointplot`, a row per value of `y` and a point per value of `hue`.

    With `x=None`, `table` already has the columns `estimate`, `low` and `high`.
    """
    keys = [y, *_to_list(hue)]
    _validate_table(table, keys, *([x] if x else Interval._fields))
    summary = summarise(table, keys, x, interval) if x else table
    ax, series = ax or plt.gca(), _split_series(summary, hue, styles, properties)
    points = pd.concat(rows.assign(_series=index) for index, (rows, _) in enumerate(series))
    points = points.melt([y, "_series"], list(Interval._fields), "_field", "_value")
    is_dodged = len(series) > 1 and summary[y].duplicated().any()
    first_line = len(ax.lines)
    sns.pointplot(
        x=points["_value"].to_numpy(float),
        y=[_format_value(y, value) for value in points[y]],
        order=[_format_value(y, value) for value in summary[y].unique()],
        hue=points["_series"].to_numpy(),
        palette=[style["color"] for _, style in series],
        dodge=0.6 - 0.6 / len(series) if is_dodged else False,
        linewidth=plt.rcParams["lines.linewidth"],
        markersize=plt.rcParams["lines.markersize"],
        ax=ax,
        **PRECOMPUTED,
    )
    markers = [line for line in ax.lines[first_line:] if line.get_marker() == "o"]
    for line, (_, style) in zip(markers, series, strict=True):
        line.set(**style | {"linestyle": "none", "zorder": style.get("zorder", 2.1)})
    row_count = len(ax.get_yticks())
    if is_dodged:
        for row in range(0, row_count, 2):
            ax.axhspan(row - 0.5, row + 0.5, color="0.96", linewidth=0, zorder=0)
    ax.set(xlabel=format_label(x or ""), ylim=(row_count - 0.5, -0.5), axisbelow=True)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", visible=True)
    return summary


def draw_baselines(
    table: pd.DataFrame, y: str = RETURN, hue: str = "policy", *, ax: Axes | None = None
) -> pd.DataFrame:
    """Draw the mean of `y` as a horizontal grey line and error band per value of `hue`."""
    _validate_table(table, [hue], y)
    ax, summary = ax or plt.gca(), summarise(table, [hue], y)
    linestyles = cycle([(0, (1, 2)), "-.", (0, (8, 3)), "-"])
    for row, linestyle in zip(summary.to_dict("records"), linestyles, strict=False):
        style: Style = {"color": "0.35", "linestyle": linestyle, "zorder": REFERENCE_ZORDER}
        ax.axhline(row["estimate"], linewidth=0.8, label=_format_value(hue, row[hue]), **style)
        ax.axhspan(row["low"], row["high"], color="0.5", alpha=0.15, linewidth=0, zorder=0)
    return summary


def _to_list(columns: Columns | None) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns or ())


def _format_value(column: str, value: Any) -> str:
    return format_label(value) if column in BUILTIN_COLUMNS else escape_label(value)


def _validate_table(table: pd.DataFrame, keys: list[str], *values: str) -> None:
    """Reject a repeated seed, which would mix settings and overstate the number of trials."""
    if missing := [name for name in (*keys, *values) if name not in table]:
        raise ValueError(f"the table has no column {missing[0]!r}, only {list(table)}")
    if table.empty:
        raise ValueError("the table has no rows")
    if "seed" in table and table.duplicated([*keys, "seed"]).any():
        raise ValueError(
            f"a seed has several rows with the same {' and '.join(keys)}: "
            "select one setting first, or name the column that distinguishes them"
        )


def _split_series(
    summary: pd.DataFrame, hue: Columns, styles: Mapping[Any, Style] | None, properties: Style
) -> list[tuple[pd.DataFrame, Style]]:
    """Return the rows and style of each value of `hue`, distinct in colour, marker and dashes."""
    columns, series = _to_list(hue), []
    groups = summary.groupby(columns, sort=False, dropna=False) if columns else [((), summary)]
    for values, rows in groups:
        key = values if len(values) > 1 else next(iter(values), None)
        style: Style = {"label": ", ".join(map(_format_value, columns, values, strict=True))}
        style |= REWARD_STYLES.get(key, {}) if columns == ["reward"] else {}
        style |= normalize_kwargs((styles or {}).get(key, {}), Line2D)
        series.append((rows, style | normalize_kwargs(properties, Line2D)))
    for name, options in STYLE_CYCLES.items():
        used = [style.get(name) for _, style in series]
        unused = cycle([option for option in options if option not in used] or options)
        for _, style in series:
            if name not in style:
                style[name] = next(unused)
    for _, style in series:
        style["color"] = to_rgba(style["color"])  # "C0" would be resolved only at rendering
        style.setdefault("markeredgecolor", style["color"])
    return series
