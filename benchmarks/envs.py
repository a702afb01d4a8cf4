"""Synthetic environments of any size. No default was tuned on them."""

from dataclasses import dataclass

import gymnasium
import numpy as np
from gymnasium import spaces


@dataclass
class RandomImageEnv:
    """Random pixels that shift down a row if the action is odd. Almost all frames are distinct."""

    frame_shape: tuple[int, ...]
    density: float = 0.03
    n_actions: int = 4

    def start(self, count, rng):
        return (rng.random((count, *self.frame_shape)) < self.density).astype(np.uint8)

    def step(self, states, actions):
        next_states = states.copy()
        next_states[actions % 2 == 1] = np.roll(states[actions % 2 == 1], 1, axis=1)
        return next_states, next_states[:, -1].reshape(len(states), -1).mean(axis=1)

    def observe(self, states):
        return states


@dataclass
class CoupledVectorEnv:
    """A vector in which each component depends on its neighbour and on the action."""

    frame_shape: tuple[int]
    n_actions: int = 3

    def start(self, count, rng):
        return rng.normal(size=(count, *self.frame_shape))

    def step(self, states, actions):
        next_states = 0.9 * states + np.sin(np.roll(states, 1, axis=1) + actions[:, None]) / 4
        return next_states, -np.abs(next_states[:, 0])

    def observe(self, states):
        return states


@dataclass
class RingEnv:
    """Discrete states in a cycle. Action a advances 3^a states. Every tenth state has reward 1."""

    n_states: int
    frame_shape: tuple[()] = ()
    n_actions: int = 4

    def start(self, count, rng):
        return rng.integers(self.n_states, size=count)

    def step(self, states, actions):
        next_states = (states + 3**actions) % self.n_states
        return next_states, 1.0 * (next_states % 10 == 0)

    def observe(self, states):
        return states


class SingleEnv(gymnasium.Env):
    """One instance of a `World` above, in episodes of 50 steps.

    If `is_continuous`, an action is a `Box` of two numbers, whose mean goes to the `World`.
    """

    def __init__(self, world, is_continuous=False):
        self.world, shape = world, world.frame_shape
        if not shape:
            self.observation_space = spaces.Discrete(world.n_states)
        elif len(shape) == 1:
            self.observation_space = spaces.Box(-np.inf, np.inf, shape, np.float32)
        else:
            self.observation_space = spaces.Box(0, 1, shape, np.uint8)
        self.action_space = spaces.Discrete(world.n_actions)
        if is_continuous:
            self.action_space = spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.states, self.step_count = self.world.start(1, self.np_random), 0
        return self.states[0].astype(self.observation_space.dtype), {}

    def step(self, action):
        actions = np.mean(action, keepdims=True) if np.ndim(action) else np.array([action])
        self.states, rewards = self.world.step(self.states, actions)
        self.step_count += 1
        observation = self.states[0].astype(self.observation_space.dtype)
        return observation, float(rewards[0]), False, self.step_count >= 50, {}
