from collections import defaultdict

import numpy as np
import pytest

import rewardlab as rl
from rewardlab.mbrl.models.pixel import patch_reward


def list_features(frame, action):
    padded = np.pad(np.atleast_3d(frame), ((1, 1), (1, 1), (0, 0)))
    positions = np.ndindex(frame.shape[:2])
    return [action, *((action, y, x, padded[y : y + 3, x : x + 3].tobytes()) for y, x in positions)]


@pytest.mark.parametrize("shape", [(15, 15), (1, 4), (64, 40), (4, 5, 3), (3, 3, 8)])
def test_matches_reference_sgd_in_rollout_order(shape, monkeypatch):
    monkeypatch.setattr(patch_reward, "MAX_DENSE_WEIGHTS", 2**21)  # so that 64 x 40 is hashed
    rng = np.random.default_rng(0)
    frames = (rng.random((14, 5, *shape)) < 0.05).astype(np.uint8)
    actions, rewards, weights = rng.integers(3, size=(14, 5)), *rng.random((2, 14, 5))
    model, reference_weights = rl.PatchReward(3, step_size=0.7), defaultdict(float)
    model.update(frames[1:], actions[1:], rewards[1:], weights[1:])
    for example in list(np.ndindex(actions.shape))[5:]:
        active = list_features(frames[example], actions[example])
        error = rewards[example] - sum(reference_weights[feature] for feature in active)
        for feature in active:
            reference_weights[feature] += 0.7 / len(active) * weights[example] * error

    frames, actions = np.concatenate(frames[:2]), actions[:2].ravel()  # half of them unseen
    expected = [
        sum(reference_weights[key] for key in list_features(*pair))
        for pair in zip(frames, actions, strict=True)
    ]
    np.testing.assert_allclose(model.predict(frames, actions), expected)

    restored = rl.PatchReward(3)
    restored.restore(model.state())
    np.testing.assert_array_equal(restored.predict(frames, actions), model.predict(frames, actions))


@pytest.mark.parametrize("shape", [(4, 4), (3, 3, 6)])
def test_least_squares_matches_ridge_solution(shape):
    rng, model = np.random.default_rng(0), rl.LeastSquaresReward(2, penalty=0.5, steps=200)
    for _ in range(2):  # the second fit starts from the first, and must not depend on it
        frames = (rng.random((60, *shape)) < 0.04).astype(np.uint8)
        frames[40:] = frames[:20]  # which are merged, if their actions agree too
        actions, rewards, weights = rng.integers(2, size=60), *rng.random((2, 60))
        model.update(frames, actions, rewards, weights)
    active = [
        {bias, *(patch for patch in patches if any(patch[-1]))}
        for bias, *patches in map(list_features, frames, actions, strict=True)
    ]
    names = list(set.union(*active))
    design = np.array([[name in example for name in names] for example in active], float)
    gram = design.T * weights @ design + 0.5 * np.eye(len(names))
    expected_weights = np.linalg.solve(gram, design.T @ (weights * rewards))
    np.testing.assert_allclose(model.predict(frames, actions), design @ expected_weights, atol=1e-8)
