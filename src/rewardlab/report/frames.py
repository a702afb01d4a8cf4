"""Plots and animations of image observations.

A rollout table, from `inspection.tabulate_rollout`, has a row per step: `step`, `action`, the
encoded `real` and `imagined` frames, `true_reward`, and `<name>_reward` for each reward model.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from rewardlab.report.publish import render_gif_tag
from rewardlab.report.style import create_subplots, escape_label, use_style_temporarily


class Animation(FuncAnimation):
    """An animation that plays in a notebook. `save("policy.gif")` writes it to a file."""

    def _repr_html_(self) -> str:
        return render_gif_tag(self)


def decode_frame(text: str) -> np.ndarray:
    """Invert `inspection.encode_frame`, giving a boolean array [height, width, channels]."""
    channels = [[list(row) for row in channel.split("/")] for channel in text.split("|")]
    return (np.array(channels) == "#").transpose(1, 2, 0)


def convert_to_rgb(frame: np.ndarray) -> np.ndarray:
    """Map a binary frame to [height, width, 3]: dark on white, or a palette colour per channel."""
    frame = np.atleast_3d(frame)
    colors = sns.color_palette(n_colors=frame.shape[2]) if frame.shape[2] > 1 else [(0.15,) * 3]
    return np.where(frame[..., None], np.array(colors), 1.0).prod(axis=2)


def draw_frame(ax: Axes, frame: np.ndarray, truth: np.ndarray | None = None) -> AxesImage:
    """Draw a binary frame [height, width, channels], outlining pixels that differ from `truth`."""
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color="0.6", linewidth=0.6)
    if truth is not None:
        color = to_rgb("C3" if frame.shape[2] == 1 else "black")  # channels use the palette
        for row, column in np.argwhere((frame != truth).any(axis=2)):
            corner = (column - 0.5, row - 0.5)
            ax.add_patch(Rectangle(corner, 1, 1, fill=False, edgecolor=color, linewidth=1.1))
    return ax.imshow(convert_to_rgb(frame), interpolation="none")


def plot_rollout(rollout: pd.DataFrame, action_names: Sequence[str] | None = None) -> Figure:
    """Plot a rollout table's real frames above its hallucinated ones, each with its rewards."""
    names = _get_reward_names(rollout)
    height, width, _ = decode_frame(rollout["real"].iloc[0]).shape
    panel_width = 1.14 * np.clip(width / height, 0.65, 1)
    figsize = (1.3 + panel_width * len(rollout), 2.7 + 0.14 * len(names))
    figure, axes = create_subplots(2, len(rollout), figsize=figsize, squeeze=False)
    for upper, lower, row in zip(*axes, rollout.to_dict("records"), strict=True):
        real = decode_frame(row["real"])
        draw_frame(upper, real)
        draw_frame(lower, decode_frame(row["imagined"]), truth=real)
        action = f": {action_names[row['action']]}" if action_names else f"\naction {row['action']}"
        upper.set(
            title=escape_label(f"Step {row['step']}{action}"), xlabel=f"{row['true_reward']:g}"
        )
        lower.set_xlabel("\n".join(f"{row[f'{name}_reward']:z.1f}" for name in names))
    for ax, title, rewards in ((axes[0, 0], "Real", ["true"]), (axes[1, 0], "Hallucinated", names)):
        ax.set_ylabel(title)
        key = "\n".join(f"{name[:1].upper()}{name[1:]} reward" for name in rewards)
        ax.annotate(escape_label(key), (0, 1), xycoords=(ax, ax.xaxis.label), ha="right", va="top")
    return figure


def animate_episode(images: np.ndarray, rewards: np.ndarray, interval: int = 100) -> Animation:
    """Animate RGB `images` [steps + 1, height, width, 3] and the score, `interval` ms per step."""
    aspect = np.clip(images.shape[2] / images.shape[1], 0.7, 2.5)
    figure, ax = create_subplots(figsize=(2.8 * aspect, 3.0))
    image = ax.imshow(images[0])
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color="0.6", linewidth=0.6)

    @use_style_temporarily()
    def draw_step(step: int) -> list[AxesImage]:
        image.set_data(images[step])
        ax.set_title(f"Step {step}, score {rewards[:step].sum():g}")
        return [image]

    return Animation(figure, draw_step, frames=len(images), interval=interval)


def animate_rollout(rollout: pd.DataFrame) -> Animation:
    """Animate a rollout table's real frames beside its hallucinated ones, with their scores."""
    names, totals = _get_reward_names(rollout), rollout.filter(regex="_reward$").cumsum()
    figure, (left, right) = create_subplots(1, 2, figsize=(4.8, 2.7 + 0.15 * len(names)))

    @use_style_temporarily()
    def draw_step(step: int) -> list[AxesImage]:
        row, total = rollout.iloc[step], totals.iloc[step]
        left.clear()
        right.clear()
        real = decode_frame(row["real"])
        images = [draw_frame(left, real), draw_frame(right, decode_frame(row["imagined"]), real)]
        left.set(title=f"Real, step {row['step']}", xlabel=f"Score: {total['true_reward']:g}")
        scores = (f"Score by the {name} reward: {total[f'{name}_reward']:z.0f}" for name in names)
        right.set(title="Hallucinated", xlabel=escape_label("\n".join(scores)))
        return images

    draw_step(0)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # or the panels would shift as their labels change
    return Animation(figure, draw_step, frames=len(rollout), interval=400)


def _get_reward_names(rollout: pd.DataFrame) -> list[str]:
    columns = rollout.filter(regex="_reward$").columns.drop("true_reward")
    return list(columns.str.removesuffix("_reward"))
