"""From whatever a user passes as `world` to an `Env`."""

from typing import Any

import numpy as np
from gymnasium import spaces

from rewardlab.mbrl.protocols import Env, EnvSpec, ObservationKind, StateBatch, World
lazy from rewardlab.mbrl.envs.gymnasium_env import GymnasiumEnv, GymWorld


def adapt_env(world: Any, **gymnasium_options: Any) -> Env:
    """Return the `Env` for a `World`, a `GymWorld`, or a Gymnasium id, instance or factory.

    Args:
        world: The environment.
        **gymnasium_options: Arguments of `GymWorld`, used if one must be constructed.

    Raises:
        TypeError: If `world` is none of these.
        ValueError: If its spaces or wrappers are not supported.
    """
    if isinstance(world, Env):
        return world
    if isinstance(world, World) and not isinstance(world, type):
        return BatchedEnv(world)
    if not isinstance(world, GymWorld):
        world = GymWorld(world, **gymnasium_options)
    return GymnasiumEnv(world)


def infer_observation_kind(observation_shape: tuple[int, ...]) -> ObservationKind:
    """Return the kind that the rank of a `World`'s `frame_shape` stands for."""
    kinds: tuple[ObservationKind, ...] = ("discrete", "vector", "image")
    return kinds[min(len(observation_shape), 2)]


class BatchedEnv(Env):
    """The `Env` of a `World`, such as Shooter, whose states are arrays that can be copied."""

    def __init__(self, world: World) -> None:
        if hasattr(world, "ended") and not hasattr(world, "is_terminated"):
            raise TypeError(
                f"{type(world).__name__}.ended would never be called: name it is_terminated, "
                "and name cut_off is_truncated"
            )
        shape = tuple(map(int, world.frame_shape))
        self.world = world
        self.expert = getattr(world, "expert", None)
        self.perfect_reward = getattr(world, "perfect_reward", None)
        self._is_terminated = getattr(world, "is_terminated", _get_false_flags)
        self._is_truncated = getattr(world, "is_truncated", _get_false_flags)
        self.spec = EnvSpec(
            observation_kind=infer_observation_kind(shape),
            observation_shape=shape,
            action_space=spaces.Discrete(world.n_actions),
            state_count=None if shape else int(world.n_states),  # type: ignore[attr-defined]
            can_terminate=hasattr(world, "is_terminated") or hasattr(world, "is_truncated"),
            max_episode_steps=getattr(world, "time_limit", None),
        )

    def reset(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.world.start(count, rng)

    def step(self, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.world.step(states, actions)

    def observe(self, states: np.ndarray) -> StateBatch:
        observations = self.spec.validate_observations(self.world.observe(states), len(states))
        action_masks = np.ones((len(states), self.spec.action_count), bool)
        return StateBatch(states, observations, action_masks)

    def get_done_flags(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        terminated = self._is_terminated(states)
        return terminated, terminated | self._is_truncated(states)

    def fork(self, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.world.fork(states, rng) if hasattr(self.world, "fork") else states


def _get_false_flags(states: np.ndarray) -> np.ndarray:
    return np.zeros(len(states), bool)
