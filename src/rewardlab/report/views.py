"""Plots of a run. None of them changes the run or the global style."""

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from rewardlab.report import frames
from rewardlab.report.learning_curves import draw_curves
from rewardlab.report.stats import as_errorbar, mean_interval
from rewardlab.report.style import PAGE_WIDTH, create_subplots, legend_below, use_style_temporarily

# Animating a Rooms World run must not import the model-based agent.
lazy from rewardlab.mbrl import inspection
lazy from rewardlab.mbrl.models.wrappers import FixedReward
lazy from rewardlab.mbrl.run import Run

FIGSIZE = (4.8, 2.6)
MAX_COMPONENT_COUNT = 8  # of a vector in a filmstrip: those with the largest range
ERROR_LABELS = {
    "log_loss": "Log-loss of the next frame (nats)",
    "state_error": "Error of the next state",
    "reward_error": "Reward error",
}


@runtime_checkable
class RenderableRun(Protocol):
    """A run that renders its own episode, as a Rooms World run does."""

    def render_episode(self) -> tuple[np.ndarray, np.ndarray]:
        """Return uint8 images [steps + 1, height, width, 3] and rewards [steps]."""


@use_style_temporarily()
def learning_curve(runs: Run | Mapping[str, Run], x: str = "env_steps", y: str = "") -> Figure:
    """Plot the history of a run, or of several by label. `y` defaults to the score or return."""
    labelled = runs if isinstance(runs, Mapping) else {"": runs}
    table = pd.concat(run.history.assign(run=label) for label, run in labelled.items())
    y = y or table.columns[1]
    figure, ax = create_subplots(figsize=FIGSIZE)
    if draw_curves(table, x, y, hue="run", ax=ax, markevery=1)["estimate"].isna().all():
        raise ValueError(f"the history's {y!r} is empty: train with eval_episodes of at least 1")
    if labelled is runs:
        ax.legend()
    return figure


@use_style_temporarily()
def filmstrip(
    run: Run,
    actions: Sequence[int] | None = None,
    first: int | None = None,
    steps: int | None = None,
    seed: int = 0,
) -> Figure:
    """Plot real observations and the model's rollout: images as frames, and others as curves.

    Args:
        run: A trained run.
        actions: Action indices from the start of an episode. By default the planner acts.
        first: The step at which the rollout starts. By default it leads up to the largest reward.
        steps: The rollout's length, by default 6 for images and otherwise `rollout_depth`.
        seed: Seeds the episode and the rollout.

    Raises:
        ValueError: If there is no step to show, or `first` is outside the episode.
    """
    has_images = run.spec.observation_kind == "image"
    if steps is None:
        steps = 6 if has_images else run.config.rollout_depth
    if steps < 1 or (actions is not None and len(actions) == 0):
        raise ValueError(f"steps={steps} must be at least 1, and actions must not be empty")
    if actions is None:
        real = inspection.record_episode(run, seed)
    else:
        real = inspection.replay_actions(run, actions, seed)
    if first is None:
        first = max(0, int(real.rewards.argmax()) - max(steps - 2, 0))
    rng = np.random.default_rng(seed)
    rollout = inspection.tabulate_rollout(run, real, first, rng, {"agent's": run.reward}).head(
        steps
    )
    return frames.plot_rollout(rollout) if has_images else _plot_components(run, rollout)


@use_style_temporarily()
def error_map(run: Run, rollouts: int = 200, seed: int = 0) -> Figure:
    """Plot the one-step dynamics error by pixel, component or state, over `rollouts` rollouts."""
    errors = inspection.compute_one_step_errors(run, rollouts, seed)
    if run.spec.observation_kind != "image":
        figure, ax = create_subplots(figsize=FIGSIZE)
        sns.barplot(x=np.arange(len(errors)), y=errors, native_scale=True, errorbar=None, ax=ax)
        if run.spec.observation_kind == "vector":
            ax.set(xlabel="Observation component", ylabel="Mean absolute error")
        else:
            ax.set(xlabel="State", ylabel="Fraction of wrong predictions")
        ax.locator_params("x", integer=True)
        return figure
    errors = np.atleast_3d(errors)
    channel_count = errors.shape[2]
    figsize = (1.2 + 2.2 * channel_count, 2.6)
    figure, (axes,) = create_subplots(1, channel_count, figsize=figsize, squeeze=False, sharey=True)
    for channel, ax in enumerate(axes):
        image = ax.imshow(errors[..., channel], cmap="rocket_r", vmin=0, vmax=errors.max())
        ax.set(xlabel="Column", title=f"Channel {channel}" if channel_count > 1 else "")
        ax.locator_params(integer=True)
    axes[0].set_ylabel("Row")
    figure.colorbar(image, ax=axes, label="Probability of a wrong pixel")
    return figure


@use_style_temporarily()
def error_by_depth(run: Run, rollouts: int = 200, seed: int = 0) -> Figure:
    """Plot dynamics and reward errors by depth, over `rollouts` rollouts, with 95% intervals."""
    errors = inspection.compute_errors_by_depth(run, rollouts, seed)
    errors["input"] = "On " + errors["input"] + " states"
    figure, axes = create_subplots(1, 2, figsize=(PAGE_WIDTH, 2.6))
    errorbar = as_errorbar(mean_interval)
    for ax, y in zip(axes, errors.filter(list(ERROR_LABELS)), strict=True):
        sns.lineplot(errors, x="depth", y=y, hue="input", style="input", errorbar=errorbar, ax=ax)
        ax.set(xlabel="Rollout depth", ylabel=ERROR_LABELS[y])
        ax.locator_params("x", integer=True)
    legend_below(figure, 2)
    return figure


@use_style_temporarily()
def animate(
    run: Run | RenderableRun, steps: int | None = None, seed: int = 0, imagined: bool = False
) -> frames.Animation:
    """Animate one episode: its image observations, or else what the environment renders.

    Args:
        run: A trained run of `rl.train`, or of Rooms World.
        steps: The maximum number of steps to show.
        seed: Seeds the episode. A Rooms World run uses its own seed.
        imagined: Whether to show the model's rollout of the same actions too, scored by the run's
            reward model and by the environment's perfect reward, if it has one.

    Raises:
        ValueError: If the environment cannot render, or `imagined` is set without images.
    """
    if steps is not None and steps < 1:
        raise ValueError(f"steps must be at least 1, not {steps}")
    if isinstance(run, RenderableRun) or run.spec.observation_kind != "image":
        if imagined:
            raise ValueError("imagined=True needs a dynamics model of image observations")
        if isinstance(run, RenderableRun):
            images, rewards = run.render_episode()
        else:
            images, rewards = inspection.render_episode(run, seed, steps)
        return frames.animate_episode(images[: steps + 1] if steps else images, rewards)
    real = inspection.record_episode(run, seed, steps)
    if not imagined:
        observations = [real.observations[0], *real.next_observations]
        images = np.stack([frames.convert_to_rgb(frame) for frame in observations])
        return frames.animate_episode(images, real.rewards, interval=200)
    reward_models = {"agent's": run.reward}
    if run.env.perfect_reward is not None:
        reward_models["perfect"] = FixedReward(run.env.perfect_reward)
    rng = np.random.default_rng(seed)
    return frames.animate_rollout(inspection.tabulate_rollout(run, real, 0, rng, reward_models))


def _plot_components(run: Run, rollout: pd.DataFrame) -> Figure:
    real, hallucinated = np.stack(rollout["real"]), np.stack(rollout["imagined"])
    indices = np.sort(np.argsort(-np.ptp(real, axis=0), kind="stable")[:MAX_COMPONENT_COUNT])
    label = "Component {}" if run.spec.observation_kind == "vector" else "State"
    curves = {label.format(index): (real[:, index], hallucinated[:, index]) for index in indices}
    curves["Reward"] = rollout["true_reward"], rollout["agent's_reward"]
    figure, axes = create_subplots(len(curves), figsize=(4.8, 0.7 + 0.9 * len(curves)), sharex=True)
    for ax, (name, (target, prediction)) in zip(axes, curves.items(), strict=True):
        ax.plot(rollout["step"], target, "o-", color="0.15", label="Real")
        ax.plot(rollout["step"], prediction, "x--", label="Hallucinated")
        ax.set_ylabel(name)
    axes[-1].set_xlabel("Step")
    axes[-1].locator_params("x", integer=True)
    legend_below(figure, 2)
    return figure
