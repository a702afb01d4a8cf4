import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor, VotingRegressor
from sklearn.linear_model import BayesianRidge, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from toy_problems import TOY_CONFIG, Corridor

import rewardlab as rl

OBSERVATIONS, ACTIONS = np.linspace(-1, 1, 40)[:, None], np.zeros(40, int)


@pytest.mark.parametrize(
    ("world", "dynamics", "reward", "error"),
    [
        (Corridor, DecisionTreeRegressor(), DecisionTreeClassifier(), "log_loss_real"),
        ("CartPole-v1", make_pipeline(StandardScaler(), Ridge()), Ridge(), "state_error_real"),
        ("MountainCar-v0", BayesianRidge(), Ridge(), "state_error_real"),
        ("CliffWalking-v1", DecisionTreeClassifier(), DecisionTreeRegressor(), "state_error_real"),
        ("CliffWalking-v1", DecisionTreeRegressor(), DecisionTreeRegressor(), "state_error_real"),
    ],
)
def test_estimator_serves_as_dynamics_and_reward(world, dynamics, reward, error, tmp_path):
    components = {
        "dynamics": rl.Estimator(dynamics),
        "reward_model": rl.Estimator(reward),
        "reward": "env",
    }
    run = rl.train(world, TOY_CONFIG, iterations=2, rollout_depth=3, **components)
    stored = run.replay_buffer.transitions
    observations, actions, rewards, after, *_ = stored.select_rows(stored.depths == 0)
    run.dynamics.update(observations, actions, after)
    run.reward.update(observations, actions, rewards, np.ones(len(rewards)))
    assert abs(run.dynamics.predict(observations, actions) - after).mean() < 0.02
    np.testing.assert_allclose(run.reward.predict(observations, actions), rewards, atol=1e-6)
    assert run.history[error].notna().all()
    with pytest.raises(TypeError, match=r"cannot save this Estimator.*pickle"):
        run.save(tmp_path / "run")


@pytest.mark.parametrize("classifier", [SVC(), LogisticRegression(alpha=1e-6)])
@pytest.mark.parametrize("expected", [(-5, 10), (3, 3)])
def test_classifier_predicts_rewards_and_not_class_indices(classifier, expected):
    model = rl.Estimator(classifier)
    model.update(OBSERVATIONS, ACTIONS, np.repeat(expected, 20), np.ones(40))
    assert model.predict(OBSERVATIONS[[0, -1]], ACTIONS[:2]) == pytest.approx(expected, abs=0.01)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(), make_pipeline(StandardScaler(), DummyRegressor())),
        GridSearchCV(DummyRegressor(), {"strategy": ["mean"]}, cv=2),
        TransformedTargetRegressor(make_pipeline(StandardScaler(), DummyRegressor())),
        VotingRegressor([("first", DummyRegressor()), ("second", DummyRegressor())]),
        VotingRegressor([("first", DummyRegressor()), ("second", KNeighborsRegressor(40))]),
        KNeighborsRegressor(40),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_sample_weights_reach_every_estimator(estimator):
    model = rl.Estimator(estimator)
    model.update(OBSERVATIONS, ACTIONS, np.tile([0, 1], 20), np.tile([1, 9], 20))
    assert model.predict(OBSERVATIONS[:1], ACTIONS[:1]) == pytest.approx([0.9], abs=0.1)


def test_random_state_follows_the_generator():
    def predict_with_seed(seed):
        model = rl.Estimator(RandomForestRegressor(2))
        rng = np.random.default_rng(seed)
        model.update(OBSERVATIONS, ACTIONS, np.arange(40), np.ones(40), rng=rng)
        return model.predict(OBSERVATIONS, ACTIONS).tolist()

    assert predict_with_seed(0) == predict_with_seed(0) != predict_with_seed(1)
