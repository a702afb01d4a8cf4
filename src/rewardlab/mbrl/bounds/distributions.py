"""State distributions of an environment and a model under the same blind actions.

They are computed by dynamic programming. In einsum subscripts, s is an environment state, z a
model state, a an action and t a depth.
"""

from typing import NamedTuple, Self

import numpy as np

from rewardlab.mbrl.bounds.tabular import MDP, BlindPolicy, Model


class JointDistribution(NamedTuple):
    """The paper's H, as `probabilities` [depth, environment state, model state, action]."""

    mdp: MDP
    probabilities: np.ndarray

    def use_real_states(self) -> Self:
        """Return the paper's D: the distribution in which the model's state is the real one."""
        diagonal = np.eye(self.mdp.state_count)[:, :, None]
        return self._replace(probabilities=self.probabilities.sum(axis=2, keepdims=True) * diagonal)

    def compute_reward_errors(self, rewards: np.ndarray) -> np.ndarray:
        """Return E |R(s, a) - rewards[..., z, a]|, with shape [depth, ...]."""
        errors = np.abs(self.mdp.rewards[:, None] - rewards[..., None, :, :])
        return np.einsum("tsza,...sza->t...", self.probabilities, errors)

    def compute_misses(self, transitions: np.ndarray) -> np.ndarray:
        """Return E [1 - transitions[z, a, the environment's next state]], with shape [depth]."""
        misses = 1 - transitions[:, np.arange(self.mdp.action_count), self.mdp.next_states]
        return np.einsum("tsza,zsa->t", self.probabilities, misses)

    def compute_model_misses(self, model: Model) -> np.ndarray:
        """Return `compute_misses` [depth], using the transitions that `model` has at each depth."""
        misses = []
        for depth, probabilities in enumerate(self.probabilities):
            single_depth = self._replace(probabilities=probabilities[None])
            misses.append(single_depth.compute_misses(model.get_transitions(depth)))
        return np.concatenate(misses)


def compute_joint_distribution(
    mdp: MDP, model: Model, starts: np.ndarray, policy: BlindPolicy, depth: int
) -> JointDistribution:
    """Return the distribution of paired rollouts, which share their start and their actions.

    Args:
        mdp: The environment.
        model: The model.
        starts: The distribution [state, action] of a rollout's first step.
        policy: The rollout policy, which chooses the later actions.
        depth: The number of steps in a rollout.
    """
    probabilities = np.empty((depth, mdp.state_count, *mdp.shape))
    # [environment state, model state, memory, action]
    current = np.zeros((mdp.state_count, mdp.state_count, *policy.probabilities.shape))
    current[np.arange(mdp.state_count), np.arange(mdp.state_count), 0] = starts
    for step in range(depth):
        probabilities[step] = current.sum(axis=2)
        current = _advance_state(current, model.get_transitions(step)).swapaxes(0, 1)
        current = _advance_state(current, mdp.transitions).swapaxes(0, 1)
        current = _advance_policy(current, policy)
    return JointDistribution(mdp, probabilities)


def compute_l1_distances(
    mdp: MDP, model: Model, starts: np.ndarray, policy: BlindPolicy, depth: int
) -> np.ndarray:
    """Return the L1 distance [depth] between the paper's D and D-hat, averaged over `starts`.

    The arguments are those of `compute_joint_distribution`.
    """
    states, actions = np.nonzero(starts)
    real = np.zeros((len(states), mdp.state_count, *policy.probabilities.shape))
    real[np.arange(len(states)), states, 0, actions] = 1
    predicted, distances = real, np.empty(depth)
    for step in range(depth):
        per_start = np.abs((real - predicted).sum(axis=2)).sum(axis=(1, 2))
        distances[step] = per_start @ starts[states, actions]
        real = _advance_policy(_advance_state(real, mdp.transitions), policy)
        predicted = _advance_policy(_advance_state(predicted, model.get_transitions(step)), policy)
    return distances


def _advance_state(probabilities: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """Apply `transitions` to the state axis of `probabilities` [batch, state, memory, action]."""
    by_action = probabilities.transpose(3, 0, 2, 1)
    rows = by_action.reshape(len(by_action), -1, len(transitions))
    return (rows @ transitions.swapaxes(0, 1)).reshape(by_action.shape).transpose(1, 3, 2, 0)


def _advance_policy(probabilities: np.ndarray, policy: BlindPolicy) -> np.ndarray:
    """Apply one step of `policy` to the last two axes, [memory, action], of `probabilities`."""
    return np.tensordot(probabilities, policy.transitions, axes=2)
