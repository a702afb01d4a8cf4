from random import Random

import pytest

from rewardlab.appraisal import (
    Appraisal,
    appraisal_reward,
    classify_emotion,
    compute_feeling,
    surprise,
)
from rewardlab.appraisal.agent.emotion import Mood
from rewardlab.appraisal.agent.goals import compute_feature_distance
from rewardlab.appraisal.agent.memory import TaskModel
from rewardlab.appraisal.agent.sarsa import QEntry, QTable, SarsaLearner


@pytest.mark.parametrize(
    ("emotion", "mood", "expected"),
    [(0.5, 0.5, 0.568977), (0.9, -0.5, 0.585615), (0.5, -0.5, 0), (-0.3, 0, -0.3), (1, 1, 1)],
)
def test_feeling_combines_emotion_and_mood(emotion, mood, expected):
    assert compute_feeling(emotion, mood) == pytest.approx(expected, abs=1e-6)


def test_reward_is_intensity_times_valence():
    assert surprise(Appraisal(1)) == 1
    assert surprise(Appraisal(1, 0.8, 0.75)) == pytest.approx(0.2 * 0.25 + 0.8 * 0.75)
    assert appraisal_reward(Appraisal(-0.5, 0.8, 0.75)) == pytest.approx(0.65 * -0.5 * 0.5)
    assert appraisal_reward(Appraisal(1, control=-0.5)) == pytest.approx(0.75 * 0.25)


def test_novelty_affects_only_intensity():
    assert appraisal_reward(Appraisal(-0.5, novelty=1)) == pytest.approx(0.75 * -0.5)


def test_feature_distance_is_jaccard_distance():
    assert (
        compute_feature_distance("room dirty", "room dirty") == 0
        and compute_feature_distance("subgoal", "room dirty") == 1
    )
    assert compute_feature_distance("this room, carrying", "room dirty") == 3 / 4


def test_mood_tracks_emotion_decays_and_replaces_missing_values():
    mood = Mood(decay_rate=0.01, step_size=0.1)
    assert mood.blend_emotion("c", 0.5) == pytest.approx(0.5)
    mood.apply_decay(10)
    assert mood.blend_emotion("c", None) == pytest.approx(0.05 * 0.99**10)
    assert mood.blend_emotion("another", None) == 0


def test_emotion_classification():
    patterns = [(-1, "other", 0.9), (-1, "other", 0.1), (-1, "self", 1), (-1, "nature", 1)]
    patterns += [(1, "self", 1), (1, "other", 1)]
    names = ["anger", "fear", "guilt", "sadness", "pride", "joy"]
    assert [classify_emotion(*pattern) for pattern in patterns] == names


def test_task_model_predicts_mode_with_latest_on_tie():
    model, predictions = TaskModel(), []
    assert model.predict("s") is None
    for outcome in "aabb":
        model.update("s", outcome)
        predictions.append(model.predict("s"))
    assert predictions == [("a", 1 / 2), ("a", 2 / 3), ("a", 2 / 4), ("b", 2 / 5)]
    assert (model.get_novelty("s", "a"), model.get_novelty("s", "c")) == (1 / 3, 1)


def test_replacing_traces_match_manual_calculation():
    first, second = QEntry(0), QEntry(0)
    learner = SarsaLearner(alpha=0.5, gamma=0.8, trace_decay=0.5)
    for entry, reward in [(first, 0), (second, 0), (first, 0), (second, 1)]:
        learner.record_decision(entry)
        learner.add_reward(reward)
    learner.record_termination()
    assert (first.q, second.q) == pytest.approx((0.5 * 0.4, 0.5))


def test_action_selection_is_epsilon_greedy_with_random_ties():
    q_table, rng = QTable(), Random(0)
    q_table.entries["s"]["c"].q = -1
    assert {q_table.select_action("s", "abc", 0, rng)[0] for _ in range(50)} == {0, 1}
    assert {q_table.select_action("s", "abc", 1, rng)[0] for _ in range(50)} == {0, 1, 2}
