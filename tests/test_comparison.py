import subprocess
import sys
import threading

import gymnasium
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import rewardlab as rl

CATCH = {"world": "rewardlab/Catch-v0", "steps": 300, "iterations": 2, "episodes": 20, "workers": 1}
TINY = {"steps": 20, "iterations": 2, "episodes": 2, "seeds": [0, 1], "workers": 1}


class Bandit(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(1)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, payout=1.0):
        self.payout, self.step_count = payout, 0

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        self.step_count += 1
        return 0, self.payout * action, True, False, {}


class EndlessBandit(Bandit):
    def step(self, action):
        return 0, self.payout * action, False, False, {}


class IdentityDynamics:
    def __init__(self):
        self.update_count = 0

    def update(self, *arguments, **options):
        self.update_count += 1

    def predict(self, observations, actions, depth=0):
        return observations

    def sample(self, observations, actions, rng, depth=0):
        return observations


def make_dynamics():
    return IdentityDynamics()


def make_comparison(**scores_by_reward):
    rows = [
        {"reward": reward, "seed": seed, "iteration": 0, "env_steps": 1, "final_score": score}
        for reward, scores in scores_by_reward.items()
        for seed, score in enumerate(scores)
    ]
    return rl.Comparison(pd.DataFrame(rows).assign(score=0.0))


def test_compare_equals_train_and_evaluate_per_setting_and_seed(tmp_path):
    settings = CATCH | {"reward": ["env", "hallucinated"], "leaves": 8, "cache": tmp_path}
    result = rl.compare(seeds=[4, 2], **settings)
    run = rl.train("rewardlab/Catch-v0", seed=2, steps=300, iterations=2, leaves=8, reward="env")
    assert_frame_equal(result.history[2:4].iloc[:, 2:].reset_index(drop=True), run.history)
    expected_score = rl.evaluate(run, 20, 2)["score"].mean()
    assert result.scores.iloc[1].tolist() == ["env", 2, 300, expected_score]
    curves = result.plot().axes[0].lines
    assert [np.isfinite(curve.get_ydata()).sum() for curve in curves] == [2, 2]
    extended = rl.compare(seeds=[4, 2, 0], **settings | {"workers": 2})
    assert_frame_equal(extended.runs.query("seed > 0").reset_index(drop=True), result.runs)


def test_differences_are_paired_along_one_setting():
    rows = [
        {"reward": reward, "size": size, "seed": seed, "final_score": 100 * seed + gain * size}
        for reward, gains in {"env": (1, 1, 1), "hallucinated": (2, 3, 4)}.items()
        for size in (1, 10)
        for seed, gain in enumerate(gains)
    ]
    result = rl.Comparison(pd.DataFrame(rows).assign(env_steps=1))
    summary = result.summary()
    assert summary["score"].tolist() == [101, 110, 103, 130]
    assert summary["difference"][2:].tolist() == [2, 20]
    assert summary["difference_high"][2] == pytest.approx(2 + 4.3027 / 3**0.5, abs=1e-3)
    assert result.summary(along="size")["difference"].dropna().tolist() == [9, 27]


@pytest.mark.parametrize("seed_count", [3, 5])
@pytest.mark.parametrize("success_probability", [0.2, 0.5, 0.9])
def test_intervals_of_binary_scores_rarely_exclude_the_mean(seed_count, success_probability):
    rng = np.random.default_rng(0)
    samples = rng.binomial(1, success_probability, (200, seed_count))
    summary = make_comparison(**{str(i): sample for i, sample in enumerate(samples)}).summary()
    is_miss = (summary["low"] > success_probability) | (summary["high"] < success_probability)
    assert is_miss.mean() <= 0.05
    assert summary["low"].notna().tolist() == (np.ptp(samples, axis=1) > 0).tolist()


def test_intervals_of_normal_scores_cover_95_percent():
    samples = np.random.default_rng(0).normal(size=(400, 3))
    summary = make_comparison(**{str(i): sample for i, sample in enumerate(samples)}).summary()
    assert ((summary["low"] < 0) & (summary["high"] > 0)).mean() == pytest.approx(0.95, abs=0.025)


def test_difference_that_is_constant_up_to_rounding_has_no_interval():
    result = make_comparison(env=[0.1, 0.2, 0.7], hallucinated=[0.2, 0.3, 0.8])
    row = result.summary().iloc[1]
    assert row["difference"] == pytest.approx(0.1)
    assert row[["difference_low", "difference_high"]].isna().all()
    assert "no interval" in repr(result)


@pytest.mark.parametrize(
    ("scores", "explanation"),
    [([-500, -500], "Every agent scored exactly -500"), ([-90, -500], "difference of exactly 0")],
)
def test_zero_difference_is_explained(scores, explanation):
    assert explanation in repr(make_comparison(env=scores, hallucinated=scores))


def test_summary_and_plot_show_each_seed():
    result = make_comparison(env=[1, 2, 4], hallucinated=[3, 9, 5])
    assert result.summary()["seed_scores"].tolist() == ["1, 2, 4", "3, 9, 5"]
    assert result.notes == []
    rows = result.plot().axes[1].collections
    assert [row.get_offsets().tolist() for row in rows] == [
        [[1, 0], [2, 0], [4, 0]],
        [[3, 1], [9, 1], [5, 1]],
    ]


def test_plot_keeps_user_labels():
    labels = ["random", "perfect", "$x"]
    figure = make_comparison(**{label: [1, 2] for label in labels}).plot()
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [*labels[:2], r"\$x"]
    assert figure._repr_png_()


def test_capped_episodes_are_reported():
    settings = TINY | {"seeds": [0], "episodes": 1, "eval_episodes": 0}
    result = rl.compare([Bandit, EndlessBandit], **settings)
    assert result.summary()["capped_episodes"].tolist() == [0, 1]
    assert "step cap truncated 1 " in repr(result)
    assert "step cap" in result.plot().axes[1].get_xlabel()


def test_fixed_length_episodes_of_shooter_are_not_reported_as_capped():
    config = rl.TrainConfig(iterations=1, starts=2, rollouts_per_action=1)
    result = rl.compare(rl.Shooter(), config=config, seeds=[0, 1], episodes=1, workers=1)
    assert "capped_episodes" not in result.summary()
    assert result.plot().axes[0].get_ylabel() == "Discounted return"


def test_each_trial_copies_the_environment_instance():
    env = Bandit(payout=3.0)
    result = rl.compare(env, **TINY)
    assert result.scores["score"].tolist() == [3, 3]
    assert "capped_episodes" not in result.summary()
    assert env.step_count == 0


def test_models_may_be_classes_factories_or_instances():
    result = rl.compare(Bandit, dynamics=[IdentityDynamics, make_dynamics], **TINY)
    assert result.summary()["dynamics"].tolist() == ["IdentityDynamics", "make_dynamics"]
    instance = IdentityDynamics()
    assert rl.compare(Bandit, dynamics=instance, **TINY).scores["score"].tolist() == [1, 1]
    assert instance.update_count == 0


def test_every_setting_is_tuned_on_the_same_separate_seeds():
    with pytest.warns(UserWarning, match="best leaves lies at the grid's edge"):
        tuning = {"tune": {"leaves": [2, 150, 3]}, "tuning_trials": 1}
        result = rl.compare(reward=["env", "hallucinated"], seeds=[0, 1], **CATCH | tuning)
    assert set(result.scores["leaves"]) == {150}
    assert result.tuning.groupby(["reward", "leaves"]).size().tolist() == [2] * 6
    assert not set(result.tuning["seed"]) & {0, 1}
    assert result.summary()["difference"].notna().tolist() == [False, True]


def test_training_imports_no_report_module():
    program = """
import sys
import rewardlab as rl
rl.compare("FrozenLake-v1", steps=20, iterations=2, episodes=1, seeds=[0], workers=1)
assert not [name for name in sys.modules if name.startswith(("rewardlab.report", "seaborn"))]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"reward": ["env", "hallucinate"]}, "hallucinated"),
        ({"reward": ["env", "env"]}, "repeats"),
        ({"reward": []}, "no values"),
        ({"seeds": [1, 1]}, "distinct"),
        ({"seeds": 5}, r"range\(5\)"),
        ({"discount": [0.9, 0.99999]}, "rollout_depth|discount"),
        ({"dynamics": [IdentityDynamics()]}, "give each dynamics a label"),
        ({"dynamics": [lambda: IdentityDynamics()]}, "give each dynamics a label"),
        ({"world": Bandit(payout=threading.Lock())}, "world cannot be copied"),
        ({"tune": {"step_size": [0.1, 0.5]}}, "step_size"),
        ({"tune": {"leaves": 8}}, "needs a list"),
        ({"tune": {"steps": [100, 200]}}, "both set and tuned"),
    ],
)
def test_invalid_settings_raise_before_any_trial(settings, message, monkeypatch):
    monkeypatch.setattr("rewardlab.comparison.map_trials", lambda *_, **__: pytest.fail("trained"))
    with pytest.raises((ValueError, TypeError), match=message):
        rl.compare(**CATCH | settings)
