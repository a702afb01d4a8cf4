import subprocess
import sys

import gymnasium
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib.colors import same_color
from pandas.testing import assert_frame_equal
from PIL import Image

import rewardlab as rl
from rewardlab.mbrl.inspection import compute_one_step_errors, encode_frame, record_episode
from rewardlab.report import frames

TINY_CONFIG = rl.TrainConfig(
    iterations=4,
    starts=30,
    rollouts_per_action=4,
    rollout_depth=6,
    episode_length=8,
    hallucination_interval=1,
)


class Counter(gymnasium.Env):
    """Counts to 3, and renders the count as a shade of red."""

    observation_space = gymnasium.spaces.Discrete(4)
    action_space = gymnasium.spaces.Discrete(2)
    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    render_mode = "rgb_array"

    def reset(self, *, seed=None, options=None):
        self.count = 0
        return 0, {}

    def step(self, action):
        self.count += 1
        return self.count, 1.0, self.count == 3, False, {}

    def render(self):
        return np.full((4, 4, 3), (80 * self.count, 0, 0), np.uint8)


def save_gif(animation, directory):
    animation.save(directory / "episode.gif", writer="pillow")
    return Image.open(directory / "episode.gif")


@pytest.mark.parametrize("env", [rl.Shooter(), "rewardlab/Catch-v0"])
def test_image_views_change_neither_run_nor_style(env, tmp_path):
    run, rc_params = rl.train(env, TINY_CONFIG), dict(mpl.rcParams)
    figures = [
        rl.filmstrip(run, first=0, steps=4),
        rl.error_map(run, 10),
        rl.error_by_depth(run, 10),
    ]
    assert all(figure._repr_png_().startswith(b"\x89PNG") for figure in figures)
    length = len(record_episode(run, seed=0).actions)  # Catch may terminate early
    assert len(figures[0].axes) == 2 * min(length, 4)
    assert save_gif(rl.animate(run, steps=3), tmp_path).n_frames == min(length, 3) + 1
    assert save_gif(rl.animate(run, steps=3, imagined=True), tmp_path).n_frames == min(length, 3)
    assert dict(mpl.rcParams) == rc_params
    assert_frame_equal(
        run.train(6).history, rl.train(env, TINY_CONFIG.replace(iterations=6)).history
    )


@pytest.mark.parametrize(("env_id", "panel_count"), [("Pendulum-v1", 4), ("FrozenLake-v1", 2)])
def test_vector_and_discrete_observations_are_plotted_as_curves(env_id, panel_count):
    run = rl.train(env_id, steps=100, iterations=2, rollout_depth=4)
    figures = [
        rl.filmstrip(run),
        rl.error_map(run, 3),
        rl.error_by_depth(run, 5),
        rl.learning_curve(run),
    ]
    assert all(figure._repr_png_().startswith(b"\x89PNG") for figure in figures)
    assert [len(figure.axes) for figure in figures] == [panel_count, 1, 2, 1]
    real, hallucinated = figures[0].axes[0].lines
    assert real.get_ydata()[0] == hallucinated.get_ydata()[0]
    (curve,) = figures[3].axes[0].lines
    np.testing.assert_array_equal(curve.get_xydata(), run.history[["env_steps", "score"]])
    with pytest.raises(ValueError, match="image observations"):
        rl.animate(run, imagined=True)


def test_learning_curve_without_evaluation_raises():
    with pytest.raises(ValueError, match="eval_episodes"):
        rl.learning_curve(rl.train(Counter, steps=20, iterations=1, eval_episodes=0))


def test_animate_shows_what_the_environment_renders(tmp_path):
    gif = save_gif(rl.animate(rl.train(Counter, steps=20, iterations=1)), tmp_path)
    reds = []
    for index in range(gif.n_frames):
        gif.seek(index)
        reds.append(gif.convert("RGB").getpixel((gif.width // 2, gif.height // 2))[0])
    assert reds == pytest.approx([0, 80, 160, 240], abs=4)


def test_animate_takes_a_rooms_world_run_without_importing_mbrl(tmp_path):
    program = """
import sys
import rewardlab as rl
from rewardlab import appraisal
run = appraisal.train(appraisal.RoomsWorld.load("corridor"), appraisal.AgentConfig(episodes=1))
rl.animate(run, steps=2).save("episode.gif", writer="pillow")
assert not [name for name in sys.modules if name.startswith("rewardlab.mbrl")]
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert Image.open(tmp_path / "episode.gif").n_frames == 3


def test_learning_curve_keeps_user_labels_palette_and_context():
    labels = ["random", "perfect"]
    runs = {label: rl.train(rl.Shooter(), TINY_CONFIG, seed) for seed, label in enumerate(labels)}
    with sns.plotting_context("talk"), sns.color_palette("Set2"):
        (ax,) = rl.learning_curve(runs).axes
    assert [text.get_text() for text in ax.get_legend().get_texts()] == labels
    assert ax.xaxis.label.get_fontsize() == sns.plotting_context("talk")["axes.labelsize"]
    assert same_color(ax.lines[0].get_color(), sns.color_palette("Set2")[0])
    expected = runs["perfect"].history[["env_steps", "discounted_return"]]
    np.testing.assert_array_equal(ax.lines[1].get_xydata(), expected)


def test_rollout_animation_shows_both_scores_and_outlines_wrong_pixels(tmp_path):
    columns = {"real": "#./..", "imagined": "#./.#", "true_reward": 5.0, "custom_reward": 1.0}
    animation = frames.animate_rollout(pd.DataFrame({"step": [0, 1], **columns}))
    save_gif(animation, tmp_path)
    real, hallucinated = animation._fig.axes
    assert (real.get_xlabel(), hallucinated.get_xlabel()[-3:]) == ("Score: 10", ": 2")
    assert [outline.get_xy() for outline in hallucinated.patches] == [(0.5, 0.5)]


def test_one_step_error_is_largest_in_the_row_of_moving_bullseyes():
    run = rl.train(rl.Shooter(True), TINY_CONFIG.replace(algorithm="dagger_mc", starts=300))
    assert compute_one_step_errors(run, 50, seed=0).sum(axis=1).argmax() == 3


def test_decode_frame_inverts_encode_frame():
    frame = np.random.default_rng(0).integers(2, size=(3, 4, 2))
    np.testing.assert_array_equal(frames.decode_frame(encode_frame(frame)), frame)
