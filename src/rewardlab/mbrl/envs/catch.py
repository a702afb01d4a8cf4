"""`rewardlab/Catch-v0`: an environment small enough to copy as the start of your own."""

from typing import Any

import gymnasium
import numpy as np

ROWS, COLUMNS = 8, 5


class Catch(gymnasium.Env):
    """A ball falls from a random column, and the paddle earns 1 for being under it."""

    observation_space = gymnasium.spaces.Box(0, 1, (ROWS, COLUMNS), np.uint8)
    action_space = gymnasium.spaces.Discrete(3)  # left, stay, right

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.row, self.column, self.paddle = 0, self.np_random.integers(COLUMNS), COLUMNS // 2
        return self.get_observation(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        if self.row == ROWS - 2:  # the ball has landed, which terminates the episode
            reward = float(self.column == self.paddle)
            return self.get_observation(), reward, True, False, {}
        self.row += 1
        self.paddle = min(max(self.paddle + action - 1, 0), COLUMNS - 1)
        return self.get_observation(), 0.0, False, False, {}

    def get_observation(self) -> np.ndarray:
        """Return the frame, with one pixel each for the ball and the paddle."""
        frame = np.zeros((ROWS, COLUMNS), np.uint8)
        frame[self.row, self.column] = frame[-1, self.paddle] = 1
        return frame
