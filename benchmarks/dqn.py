"""The baseline on Gymnasium environments: Stable-Baselines3's DQN. It needs the `dqn` extra."""

import time
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import rewardlab as rl


class ConvolutionExtractor(BaseFeaturesExtractor):
    """The first layer of MinAtar's usual network (Young and Tian 2019)."""

    def __init__(self, space: spaces.Box, filters: int = 16) -> None:
        height, width, channels = space.shape
        super().__init__(space, filters * (height - 2) * (width - 2))
        self.layer = torch.nn.Conv2d(channels, filters, kernel_size=3)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        """Map frames [batch, height, width, channels] to features [batch, features_dim]."""
        return self.layer(frames.permute(0, 3, 1, 2)).relu().flatten(1)


def train_dqn(world: rl.GymWorld, steps: int, seed: int, **settings: Any) -> tuple[Any, float]:
    """Train DQN on `world` for `steps` steps. `settings` are further arguments of `DQN`.

    Returns:
        The greedy policy, for `rl.evaluate`, and the CPU seconds of the training.
    """
    torch.set_num_threads(1)
    env = world.make_env()
    network = {"net_arch": [256, 256]}
    if len(env.observation_space.shape) > 1:
        network = {"net_arch": [128], "features_extractor_class": ConvolutionExtractor}
    network["optimizer_kwargs"] = {"fused": True}
    agent = DQN(
        "MlpPolicy",
        env,
        seed=seed,
        buffer_size=steps,
        policy_kwargs=network,
        **settings,
    )
    torch.set_flush_denormal(True)  # Adam's moving averages decay to slow subnormal floats
    start = time.process_time()
    agent.learn(steps)
    seconds = time.process_time() - start
    torch.set_flush_denormal(False)

    def policy(observations: np.ndarray, *_: object) -> np.ndarray:
        return agent.predict(observations, deterministic=True)[0]

    return policy, seconds
