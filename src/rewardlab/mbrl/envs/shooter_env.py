"""Shooter as the Gymnasium environment `rewardlab/Shooter-v0`."""

from typing import Any

import gymnasium
import numpy as np

from rewardlab.mbrl.envs.shooter import Shooter

ZOOM = 16


class ShooterEnv(gymnasium.Env):
    """Shooter never terminates. `max_episode_steps=30` gives the paper's episodes.

    Args:
        moving_bullseyes: Whether the hole in each target moves.
        render_mode: "rgb_array", "ansi" or None.
    """

    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": 6}  # noqa: RUF012

    def __init__(self, moving_bullseyes: bool = False, render_mode: str | None = None) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"render_mode must be 'rgb_array' or 'ansi', not {render_mode!r}")
        self.game, self.render_mode = Shooter(moving_bullseyes), render_mode
        self.observation_space = gymnasium.spaces.Box(0, 1, self.game.frame_shape, np.uint8)
        self.action_space = gymnasium.spaces.Discrete(self.game.n_actions)
        self.state = self.game.start(1)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = self.game.start(1)
        return self.game.observe(self.state)[0], {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self.state, rewards = self.game.step(self.state, [action])
        return self.game.observe(self.state)[0], float(rewards[0]), False, False, {}

    def render(self) -> Any:
        frame = self.game.observe(self.state)[0]
        if self.render_mode == "ansi":
            return "\n".join("".join(".#"[pixel] for pixel in row) for row in frame)
        if self.render_mode == "rgb_array":
            return np.kron(1 - frame[..., None], np.full((ZOOM, ZOOM, 3), 255, np.uint8))
        return None
