"""Shooter (Talvitie 2015): a ship, three targets, and explosions that show the reward."""

import numpy as np
from numpy.typing import ArrayLike
from pydantic.dataclasses import dataclass

from rewardlab.mbrl.envs import shooter_rules as rules
from rewardlab.mbrl.validation import validate_actions, validate_frames


@dataclass(frozen=True, config={"extra": "forbid"})
class Shooter:
    """The paper's game as a `World`: 15 x 15 pixels, and actions 0 stay, 1 left, 2 right, 3 shoot.

    Each method raises ValueError for an array of the wrong shape or an action out of range.

    Args:
        moving_bullseyes: Whether the hole in each target moves.
    """

    moving_bullseyes: bool = False

    @property
    def n_actions(self) -> int:
        """The number of actions."""
        return 4

    @property
    def frame_shape(self) -> tuple[int, ...]:
        """The height and width of a frame."""
        return (rules.SIZE, rules.SIZE)

    def start(self, count: int, rng: np.random.Generator | None = None) -> np.ndarray:
        """Return `count` initial states, which are all the same."""
        return np.zeros((count, rules.STATE_BYTES), np.uint8)

    def step(self, states: np.ndarray, actions: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the next states, and the rewards [batch] of the frames before the actions."""
        actions = validate_actions(actions, (len(states),), self.n_actions)
        rewards, next_states = np.empty(len(states)), np.array(states, order="C")
        rules.compute_rewards(self.observe(next_states), actions, rewards)
        rules.advance_states(next_states, actions, self.moving_bullseyes)
        return next_states, rewards

    def observe(self, states: np.ndarray) -> np.ndarray:
        """Return the frames [batch, 15, 15]."""
        states = np.asarray(states)
        if states.dtype != np.uint8 or states.shape[1:] != (rules.STATE_BYTES,):
            raise ValueError("states must be a batch from Shooter's `start` or `step`")
        frames = np.zeros((len(states), *self.frame_shape), np.uint8)
        rules.draw_frames(states if states.flags.carray else states.copy(), frames)
        return frames

    def perfect_reward(self, frames: ArrayLike, actions: ArrayLike) -> np.ndarray:
        """Return 10 per X, 20 per diamond and -1 for shooting, on real or hallucinated frames."""
        frames = validate_frames(frames, self.frame_shape)
        actions = validate_actions(actions, (len(frames),), self.n_actions)
        rewards = np.empty(len(frames))
        rules.compute_rewards(frames, actions, rewards)
        return rewards

    def expert(self, frames: np.ndarray, step: int, rng: np.random.Generator) -> np.ndarray:
        """The scripted `Policy`: move right, and shoot under the middle of each target."""
        return np.full(len(frames), rules.SHOOT if step in (1, 7, 13) else rules.RIGHT)
