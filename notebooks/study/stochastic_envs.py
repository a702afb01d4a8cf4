"""Shooter with sticky actions, and the exact dynamics of a random Markov decision process."""

from dataclasses import dataclass

import numpy as np

import rewardlab as rl

GAME = rl.Shooter()
SEED_BYTES = 8
# Knuth's linear congruential generator, modulo 2^64.
MULTIPLIER, INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)


@dataclass(frozen=True)
class StickyShooter:
    """Shooter, in which a step repeats the previous action with `repeat_probability`.

    A state is the game's bytes, the previous action, and the state of its own random generator.
    """

    repeat_probability: float = 0.25
    n_actions, frame_shape = GAME.n_actions, GAME.frame_shape

    def start(self, count, rng):
        previous_actions = np.zeros((count, 1), np.uint8)
        seeds = rng.integers(256, size=(count, SEED_BYTES), dtype=np.uint8)
        return np.hstack([GAME.start(count), previous_actions, seeds])

    def step(self, states, actions):
        game_states, previous_actions, seeds = np.hsplit(states, [-SEED_BYTES - 1, -SEED_BYTES])
        seeds = seeds.copy().view(np.uint64) * MULTIPLIER + INCREMENT
        is_repeated = seeds[:, 0] / 2**64 < self.repeat_probability
        actions = np.where(is_repeated, previous_actions[:, 0], actions).astype(np.uint8)
        game_states, rewards = GAME.step(game_states, actions)
        return np.hstack([game_states, actions[:, None], seeds.view(np.uint8)]), rewards

    def observe(self, states):
        return GAME.observe(states[:, : -SEED_BYTES - 1])

    def expert(self, frames, step, rng):
        return GAME.expert(frames, step, rng)


class ExactDynamics:
    """The true next-state distribution of a `TabularMDP`, given that the episode continues."""

    def __init__(self, mdp):
        weights = mdp.transitions[..., :-1]
        self.probabilities = weights / weights.sum(axis=-1, keepdims=True)

    def update(self, observations, actions, next_observations, depth=0):
        """Do nothing, since the model is already exact."""

    def predict(self, observations, actions, depth=0):
        return self.probabilities[observations, actions].argmax(axis=-1)

    def sample(self, observations, actions, rng, depth=0):
        return rng.multinomial(1, self.probabilities[observations, actions]).argmax(axis=-1)
