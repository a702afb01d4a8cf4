"""Random tabular problems, and the paper's quantities by enumerating every trajectory."""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from rewardlab import TrainConfig
from rewardlab.mbrl import bounds


def limit_examples(count):
    return settings(max_examples=count, derandomize=True, deadline=None)


def is_ascending(*values):
    return all(a <= b + 1e-8 * (1 + abs(b)) for a, b in itertools.pairwise(values))


def sample_distributions(rng, *shape):
    """Distributions over the last axis, many with zeros and some deterministic."""
    weights = rng.random(shape) ** 3
    weights *= weights >= rng.random() * weights.max(axis=-1, keepdims=True)
    return weights / weights.sum(axis=-1, keepdims=True)


class Problem(NamedTuple):
    mdp: bounds.MDP
    model: bounds.Model
    starts: np.ndarray
    config: TrainConfig
    policy: bounds.BlindPolicy


@st.composite
def draw_problem(draw, max_states=6, max_actions=4, max_depth=12):
    """Models from perfect to unrelated, unrolled or not, and blind policies with memory."""
    states, actions = draw(st.integers(1, max_states)), draw(st.integers(1, max_actions))
    memories, depths = draw(st.integers(1, 3)), draw(st.integers(1, 3))
    error_levels = st.sampled_from([0.3, 1, 0.02, 0])
    transition_error, reward_error = draw(error_levels), draw(error_levels)
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    max_reward = rng.choice([1.0, 21.0])
    rewards, others = max_reward * (3 * rng.random((2, states, actions)) - 1).clip(0, 1)
    next_states = rng.integers(states, size=(states, actions))
    mdp = bounds.MDP(next_states, rewards, sample_distributions(rng, states), max_reward)
    noise = sample_distributions(rng, depths, states, actions, states)
    model = bounds.Model(
        (1 - transition_error) * mdp.transitions + transition_error * noise,
        ((1 - reward_error) * rewards + reward_error * others).clip(0, max_reward),
    )
    config = TrainConfig(
        discount=draw(st.floats(0.05, 0.99)),
        rollout_depth=max_depth - draw(st.integers(0, max_depth - 1)),
        rollout_policy=draw(st.sampled_from([None, tuple(sample_distributions(rng, actions))])),
    )
    policy = bounds.BlindPolicy(
        sample_distributions(rng, memories, actions),
        rng.integers(memories, size=(memories, actions)),
    )
    starts = sample_distributions(rng, states * actions).reshape(states, actions)
    return Problem(mdp, model, starts, config, policy)


def enumerate_trajectories(mdp, model, policy, state, action, depth):
    """Yield each paired rollout's probability and its (real state, model state, action) steps."""
    for later_actions in itertools.product(range(mdp.action_count), repeat=depth - 1):
        for later_states in itertools.product(range(mdp.state_count), repeat=depth - 1):
            probability, memory, path = 1.0, 0, [(state, state, action)]
            for t, (next_a, next_z) in enumerate(zip(later_actions, later_states, strict=True)):
                s, z, a = path[-1]
                memory = policy.next_memory[memory, a]
                probability *= (
                    model.get_transitions(t)[z, a, next_z] * policy.probabilities[memory, next_a]
                )
                path.append((mdp.next_states[s, a], next_z, next_a))
            if probability:
                yield probability, path


def compute_brute_force_bounds(mdp, model, starts, config, policy):
    """Each field of `Bounds`, written as the paper writes it."""
    gamma, depth, max_reward = config.discount, config.rollout_depth, mdp.max_reward
    true, predicted, total = mdp.rewards, model.rewards, Counter()
    for (state, action), start_probability in np.ndenumerate(starts):
        difference, known_difference, visits = 0, 0, Counter()
        for probability, path in enumerate_trajectories(mdp, model, policy, state, action, depth):
            for t, (s, z, a) in enumerate(path, start=1):
                weight = probability * gamma ** (t - 1)
                difference += weight * (true[s, a] - predicted[z, a])
                known_difference += weight * (true[s, a] - true[z, a])
                visits[t, s, a] += weight
                visits[t, z, a] -= weight
                total["hallucinated_reward_error"] += (
                    start_probability * weight * abs(true[s, a] - predicted[z, a])
                )
                total["real_reward_error"] += (
                    start_probability * weight * abs(true[s, a] - predicted[s, a])
                )
                if t < depth:
                    transitions, next_state = model.get_transitions(t - 1), mdp.next_states[s, a]
                    tail_weight = (
                        start_probability
                        * probability
                        * max_reward
                        * (gamma**t - gamma**depth)
                        / (1 - gamma)
                    )
                    total["lemma_2"] += (
                        tail_weight * abs(mdp.transitions[s, a] - transitions[s, a]).sum()
                    )
                    total["bound_2"] += (
                        2
                        * max_reward
                        * start_probability
                        * probability
                        * gamma**t
                        * (1 - transitions[z, a, next_state])
                    )
                    total["bound_3"] += 2 * tail_weight * (1 - transitions[s, a, next_state])
        total["value_error"] += start_probability * abs(difference)
        total["known_reward_value_error"] += start_probability * abs(known_difference)
        total["bound_1"] += start_probability * max_reward * sum(map(abs, visits.values()))
    for n in (1, 2, 3):
        total[f"bound_{n + 3}"] = total["real_reward_error"] + total[f"bound_{n}"]
    total["bound_5_sharp"] = total["real_reward_error"] + total["bound_2"] / 2
    return {name: total[name] for name in bounds.Bounds._fields}
