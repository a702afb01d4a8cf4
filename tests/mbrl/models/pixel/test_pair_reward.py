from collections import Counter

import numpy as np
import pytest
from sklearn.linear_model import Lasso

from rewardlab.mbrl.models.pair_reward import L1_PENALTY, PairReward


def generate_batch(shape, count, density):
    rng = np.random.default_rng(0)
    frames = (rng.random((count, *shape)) < density).astype(np.uint8)
    return frames, rng.integers(3, size=count), rng


def list_features(frame, action):
    cells = np.argwhere(np.atleast_3d(frame)).tolist()
    features = ["bias", *((row, channel) for row, _, channel in cells)]
    for index, (row, column, channel) in enumerate(cells):
        features += [(row, column, channel), (None, column, channel)]
        for other_row, other_column, other_channel in cells[index + 1 :]:
            offset = (other_row - row, other_column - column)
            if max(map(abs, offset)) <= 2 and (other_channel != channel or frame.ndim == 2):
                features.append((*offset, channel, other_channel))
    return features + [(action, name) for name in map(str, features)]


@pytest.mark.parametrize("shape", [(6, 7), (1, 1), (4, 9, 3), (2, 2, 16), (1, 3, 32)])
def test_matches_lasso_on_explicit_features(shape):
    frames, actions, rng = generate_batch(shape, 60, 0.1)
    rewards, weights = rng.random((2, 60))
    model = PairReward(shape, 3)
    for targets in (1 - rewards, rewards):  # the first fit's cached sums must be invalidated
        model.update(frames, actions, targets, weights)
        predictions = model.predict(frames, actions)
    examples = list(map(list_features, frames, actions, strict=True))
    names = list(dict.fromkeys(name for features in examples for name in features))
    design = [[counts[name] for name in names] for counts in map(Counter, examples)]
    scale = abs(rewards - np.sort(rewards)[29]).sum() / 59  # the mean distance from the median
    reference = Lasso(L1_PENALTY * scale / weights.sum(), tol=1e-6, max_iter=10**5)
    errors = predictions - reference.fit(design, rewards, weights).predict(design)
    assert np.average(abs(errors), weights=weights) < 0.01


@pytest.mark.parametrize(("width", "channel_count"), [(20, 8), (16, 8), (19, 7)])
def test_row_hash_has_no_collisions_on_sparse_frames(width, channel_count):
    """Check every frame with one or two nonzero cells, on which a weak hash collides."""
    model, rng = PairReward((1, width, channel_count), 2), np.random.default_rng(0)
    weights, channel_features = np.zeros_like(model.state()["weights"]), slice(1, 1 + channel_count)
    weights[:, channel_features] = rng.random((2, channel_count))
    model.restore({"weights": weights})
    cells = np.eye(width * channel_count, dtype=np.uint8)
    frames = (cells[:, None] | cells).reshape(-1, 1, width, channel_count)
    actions = rng.integers(2, size=len(frames))
    expected = (frames.sum(axis=(1, 2)) * weights[actions, channel_features]).sum(axis=1)
    np.testing.assert_allclose(model.predict(frames, actions), expected)


def test_logistic_model_predicts_termination_probability():
    frames, actions, _ = generate_batch((4, 4, 2), 2000, 0.2)
    model, terminated = PairReward((4, 4, 2), 3, is_logistic=True), frames[:, 3, :, 0].any(axis=1)
    model.update(frames, actions, np.zeros(2000), 1.0)
    assert not model.predict(frames, actions).any()
    model.update(frames, actions, terminated, 1.0)
    assert abs(model.predict(frames, actions) - terminated).mean() < 0.03


def test_restoring_attributes_undoes_update():
    frames, actions, rng = generate_batch((4, 4, 2), 100, 0.2)
    model, rewards = PairReward((4, 4, 2), 3), rng.random(100)
    model.update(frames, actions, rewards, 1.0)
    expected, attributes = model.predict(frames, actions), dict(vars(model))
    model.update(frames, actions, rewards + 5, 1.0)
    assert (model.predict(frames, actions) != expected).all()
    vars(model).update(attributes)
    np.testing.assert_array_equal(model.predict(frames, actions), expected)


def test_small_corrections_to_targets_do_not_lower_the_penalty():
    frames, actions, rng = generate_batch((6, 6, 2), 1000, 0.1)
    rewards, weights = frames[:, 0, 0, 0].astype(float), np.tile([1, 1, 1, 0.9], 250)
    corrections = rng.normal(0, 0.02, 1000) * (weights < 1)
    model = PairReward((6, 6, 2), 3)
    model.update(frames, actions, rewards + corrections, weights)
    assert np.count_nonzero(model.state()["weights"][0]) < 10  # the true reward has one feature
