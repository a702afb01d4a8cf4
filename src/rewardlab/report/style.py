"""The style of all figures: print width, colour-blind safe and readable in greyscale."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import cycle
from string import ascii_lowercase
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

PAGE_WIDTH, COLUMN_WIDTH = 7.0, 3.4  # inches, in a two-column paper
REFERENCE_ZORDER = 1.5  # puts a reference line behind the data, and last in the legend

RC_PARAMS: dict[Any, Any] = {
    "axes.linewidth": 0.7,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "figure.constrained_layout.use": True,
    "figure.dpi": 120,
    "figure.figsize": (PAGE_WIDTH, 2.6),
    "font.size": 8,
    "grid.color": "0.92",
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "lines.solid_capstyle": "butt",  # a projecting cap would lengthen an error bar
}

DISPLAY_NAMES = {
    "dagger": "DAgger",
    "dagger_mc": "DAgger-MC",
    "h_dagger_mc": "H-DAgger-MC",
    "perfect": "Perfect reward",
    "env": "Reward learned on real states",
    "hallucinated": "Reward learned on hallucinated states",
    "no_limits": "No model limitations",
    "moving_bullseyes": "Moving bullseyes",
    "small_window": "Small window",
    "random": "Random play",
    "expert": "Scripted expert",
    "perfect_model": "Planning with a perfect model",
    "iteration": "Iteration",
    "env_steps": "Environment steps",
    "discounted_return": "Discounted return",
    "score": "Score",
    "step_size": "Step size",
}

type Style = dict[str, Any]  # properties of a `Line2D`
REWARD_STYLES: dict[Any, Style] = {
    "perfect": {"color": "C2", "marker": "s", "linestyle": ":"},
    "env": {"color": "C0", "marker": "^", "linestyle": "--"},
    "hallucinated": {"color": "C3", "marker": "o", "linestyle": "-"},
}
DASHES = {":": (1, 1.65), "--": (3.7, 1.6), "-": ""}
# The same styles as arguments of `sns.lineplot`, for a table from `label_rewards`.
REWARD_SEMANTICS: dict[str, Any] = {
    "hue": "reward",
    "style": "reward",
    "markeredgecolor": "auto",
    "err_kws": {"alpha": 0.15, "linewidth": 0},
    "palette": {DISPLAY_NAMES[key]: style["color"] for key, style in REWARD_STYLES.items()},
    "markers": {DISPLAY_NAMES[key]: style["marker"] for key, style in REWARD_STYLES.items()},
    "dashes": {
        DISPLAY_NAMES[key]: DASHES[style["linestyle"]] for key, style in REWARD_STYLES.items()
    },
}


def use_style() -> None:
    """Style later figures. The user's palette, context and rcParams win, set before or after."""
    current, default = mpl.rcParams, mpl.rcParamsDefault
    # A seaborn context or palette may equal matplotlib's defaults, and still be the user's choice.
    has_context = current["axes.labelsize"] != default["axes.labelsize"]
    context_keys = sns.plotting_context() if has_context else {}
    for key, value in RC_PARAMS.items():
        if current[key] == default[key] and key not in context_keys:
            current[key] = value
    if current["axes.prop_cycle"] is default["axes.prop_cycle"]:
        sns.set_palette("colorblind")


@contextmanager
def use_style_temporarily() -> Iterator[None]:
    """Apply `use_style` within a `with` block or a decorated function only."""
    with mpl.rc_context():
        use_style()
        yield


def get_display_name(name: Hashable) -> str:
    """Return the entry of `DISPLAY_NAMES`, or else `name` as text. A tuple is joined by commas."""
    if isinstance(name, tuple):
        return ", ".join(map(get_display_name, name))
    return DISPLAY_NAMES.get(str(name), str(name))


def label_rewards(table: pd.DataFrame) -> pd.DataFrame:
    """Return a copy of `table` with display names in its column `reward`."""
    return table.assign(reward=table["reward"].map(get_display_name))


def escape_label(name: Hashable) -> str:
    """Escape text for matplotlib, which reads `$` as maths and omits `_name` from legends."""
    text = str(name).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{text}" if text.startswith("_") else text


def format_label(name: Hashable) -> str:
    """Return the display name of `name`, escaped for matplotlib."""
    return escape_label(get_display_name(name))


class _DisplayableFigure(Figure):
    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()


def create_subplots(
    nrows: int = 1, ncols: int = 1, *, figsize: tuple[float, float], **options: Any
) -> tuple[Figure, Any]:
    """Like `plt.subplots`, but unknown to pyplot, and with `figsize` scaled by the font size."""
    scale = mpl.rcParams["font.size"] / RC_PARAMS["font.size"]
    figure = _DisplayableFigure(
        figsize=(scale * figsize[0], scale * figsize[1]), layout="compressed"
    )
    return figure, figure.subplots(nrows, ncols, **options)


def title_panels(axes: Any, titles: Iterable[Hashable]) -> None:
    """Title an array of axes with (a), (b) and so on, and the display name of each title."""
    for ax, title, letter in zip(np.ravel(axes), titles, cycle(ascii_lowercase), strict=False):
        ax.set_title(f"({letter}) {format_label(title)}")


def legend_below(figure: Figure, columns: int = 3, **options: Any) -> None:
    """Replace the legends of all axes by one, with each label once. `options` go to `legend`."""
    handles: dict[str, Any] = {}
    for ax in figure.axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            handles.setdefault(label, handle)
        if legend := ax.get_legend():
            legend.remove()
    labels = sorted(handles, key=lambda key: getattr(handles[key], "zorder", 2) == REFERENCE_ZORDER)
    figure.set_layout_engine("constrained")  # no other engine makes room for a figure legend
    ordered = [handles[label] for label in labels]
    figure.legend(ordered, labels, loc="outside lower center", ncols=columns, **options)
