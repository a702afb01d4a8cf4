import copy
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from mbrl.models.pixel.reference_tree import ReferenceTree
from scipy import stats

import rewardlab as rl
from rewardlab.mbrl.adapters.components import adapt_dynamics

DATA_DIRECTORY = Path(__file__).parents[3] / "data"


def collect_shooter_transitions(env, episode_count, step_count):
    """Return the frames, actions and next frames of a random policy, episode by episode."""
    rng = np.random.default_rng(0)
    actions = rng.integers(env.n_actions, size=(step_count, episode_count))
    states = [env.start(episode_count, rng)]
    for step_actions in actions:
        states.append(env.step(states[-1].copy(), step_actions)[0])
    frames = np.stack([env.observe(each) for each in states], axis=1)
    return np.concatenate(frames[:, :-1]), actions.T.ravel(), np.concatenate(frames[:, 1:])


@pytest.mark.parametrize("name", ["cts_static_7x7.npz", "cts_static_5rows_7cols.npz"])
def test_matches_authors_implementation(name):
    data = np.load(DATA_DIRECTORY / name)
    model = rl.PixelCTS(4, window_width=int(data["cols"]), window_height=int(data["rows"]))
    model.update(data["frames"], data["actions"], data["next_frames"])
    error = abs(model.predict(data["query_frames"], data["query_actions"]) - data["p_on"])
    assert error.mean() < 5e-4
    assert error[:100].max() < 0.06


def generate_transitions(rng, count, shape, action_count, density):
    """Return random frames that shift down a row if the action is odd, with 2% pixel noise."""
    frames = (rng.random((count, *shape)) < density).astype(np.uint8)
    actions = rng.integers(action_count, size=count)
    next_frames = np.array([np.roll(f, a % 2, 0) for f, a in zip(frames, actions, strict=True)])
    return frames, actions, next_frames ^ (rng.random(next_frames.shape) < 0.02)


SIZES = [  # frame shape, actions, window width and height
    ((6, 7), 4, 3, 3),
    ((5, 9), 3, 7, 5),
    ((10, 10), 2, 9, 9),
    ((4, 5, 4), 3, 5, 5),
    ((3, 3, 8), 18, 3, 3),
    ((2, 20), 1, 31, 1),
    ((12, 1, 2), 5, 1, 1),
]


@pytest.mark.parametrize(("shape", "action_count", "width", "height"), SIZES)
def test_matches_reference_tree(shape, action_count, width, height):
    """Approximately, since a compressed chain of nodes switches as a single node."""
    rng = np.random.default_rng(0)
    model, reference = (
        rl.PixelCTS(action_count, width, height),
        ReferenceTree(action_count, width, height),
    )
    for _ in range(3):
        block = generate_transitions(rng, 1500 // np.prod(shape), shape, action_count, 0.1)
        model.update(*block)
        reference.update(*block)
    for frames, actions, _ in (block, generate_transitions(rng, 8, shape, action_count, 0.2)):
        error = abs(model.predict(frames, actions) - reference.predict(frames, actions))
        assert error.mean() < 5e-4
        assert error.max() < 0.02


def assert_samples_match(model, frames, actions, sample_count):
    rng, probabilities = np.random.default_rng(1), model.predict(frames, actions)
    batch = np.repeat(frames, 500, axis=0), np.repeat(actions, 500)
    on_counts = sum(
        model.sample(*batch, rng).reshape(len(frames), 500, *frames.shape[1:]).sum(1, dtype=int)
        for _ in range(sample_count // 500)
    )
    tails = np.minimum(
        stats.binom.cdf(on_counts, sample_count, probabilities),
        stats.binom.sf(on_counts - 1, sample_count, probabilities),
    )
    assert tails.min() > 1e-4 / probabilities.size
    return on_counts, probabilities * sample_count


@pytest.mark.parametrize(("shape", "action_count", "width", "height"), SIZES)
def test_sample_frequencies_match_predictions(shape, action_count, width, height):
    rng, model = np.random.default_rng(0), rl.PixelCTS(action_count, width, height)
    for _ in range(2):  # the second round would expose stale bounds from the first
        model.update(*generate_transitions(rng, 100, shape, action_count, 0.1))
        assert_samples_match(
            model, *generate_transitions(rng, 12, shape, action_count, 0.2)[:2], sample_count=3000
        )


def test_small_probabilities_sampled_at_expected_rate():
    frames, actions, next_frames = collect_shooter_transitions(
        rl.Shooter(moving_bullseyes=True), 100, 20
    )
    model = rl.PixelCTS(4)
    model.update(frames, actions, next_frames)
    on_counts, expected = assert_samples_match(
        model, frames[-40:], actions[-40:], sample_count=20000
    )
    is_rare = expected < 20000 / 2**15  # below what the sampler's first 15 bits can resolve
    assert expected[is_rare].sum() > 200
    assert abs(on_counts[is_rare].sum() - expected[is_rare].sum()) < 4 * np.sqrt(
        expected[is_rare].sum()
    )


def test_pixels_sampled_independently():
    rng, model = np.random.default_rng(0), rl.PixelCTS(1, 1, 1)
    blank, actions = np.zeros((20000, 8, 8), np.uint8), np.zeros(20000, int)
    model.update(blank, actions, rng.integers(2, size=blank.shape))
    samples = model.sample(blank, actions, rng).reshape(10000, -1)  # two frames side by side
    assert abs(np.corrcoef(samples.T) - np.eye(128)).max() < 0.05


@given(st.integers(0, 1000))
def test_update_invariant_to_order_within_block(seed):
    rng = np.random.default_rng(seed)
    block, order = generate_transitions(rng, 20, (4, 4), 2, 0.3), rng.permutation(20)
    first, second = rl.PixelCTS(2, 3, 3), rl.PixelCTS(2, 3, 3)
    first.update(*block)
    second.update(*(part[order] for part in block))
    np.testing.assert_array_equal(first.predict(*block[:2]), second.predict(*block[:2]))


def test_samples_independent_of_cache_contents():
    rng, model = np.random.default_rng(0), rl.PixelCTS(2, 5, 5)
    model.update(*generate_transitions(rng, 200, (20, 20), 2, 0.3))
    uncached = copy.deepcopy(model)
    frames, actions, _ = generate_transitions(
        rng, 800, (20, 20), 2, 0.5
    )  # more windows than the cache holds
    model.predict(frames, actions)
    samples = [each.sample(frames, actions, np.random.default_rng(1)) for each in (model, uncached)]
    np.testing.assert_array_equal(*samples)


@pytest.mark.parametrize("shape", [(15, 15), (1, 1), (5, 3, 2)])
@pytest.mark.parametrize("is_trained", [True, False])
def test_sample_rollouts_matches_repeated_sample(shape, is_trained):
    class StepwiseCTS(rl.PixelCTS):
        call_count = 0

        def sample(self, *arguments, depth):
            self.call_count += 1
            return super().sample(*arguments)

    rng = np.random.default_rng(0)
    transitions, actions = (
        generate_transitions(rng, 70, shape, 3, 0.2),
        rng.integers(3, size=(5, 70)),
    )
    models, rollouts = (rl.PixelCTS(3, 3, 5), StepwiseCTS(3, 3, 5)), []
    spec = rl.EnvSpec("image", shape, spaces.Discrete(3))
    for model in models:
        if is_trained:
            model.update(*transitions)
        rollouts.append(
            adapt_dynamics(model).sample_rollouts(
                spec, transitions[0], actions[:-1], np.random.default_rng(1), 0, 1
            )
        )
    np.testing.assert_array_equal(*rollouts)
    assert models[1].call_count == 4


def test_accepts_any_binary_array_like():
    frames, actions, next_frames = collect_shooter_transitions(rl.Shooter(), 5, 5)
    model = rl.PixelCTS(4)
    assert (model.predict(frames, actions) == 0.5).all()
    model.update(frames, actions, next_frames)
    expected, read_only = model.predict(frames, actions), frames.copy()
    read_only.flags.writeable = False
    for array_like in (
        frames > 0,
        frames * 1.0,
        frames.tolist(),
        np.asfortranarray(frames),
        read_only,
    ):
        np.testing.assert_array_equal(model.predict(array_like, actions.astype(np.uint8)), expected)
    assert model.predict(frames[:0], []).shape == (0, 15, 15)


def test_unrolled_has_one_model_per_depth():
    frames, actions = np.zeros((50, 3, 3), np.uint8), np.zeros(50, int)
    model = rl.Unrolled(lambda: rl.PixelCTS(1, 1, 1))
    model.update(frames, actions, frames, depth=0)
    model.update(frames, actions, 1 - frames, depth=1)
    assert [round(model.predict(frames, actions, depth).mean()) for depth in range(3)] == [0, 1, 1]
