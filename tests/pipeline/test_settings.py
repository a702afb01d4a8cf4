"""What params.yaml may hold, and the choice of step sizes."""

import pandas as pd
import pytest

from rewardlab.pipeline import Experiment, Seeds, Settings, grid, load_params, load_settings
from study.shooter import ShooterSettings, Tuning

SHOOTER = """\ufeffshooter:\r
  variants: {a: {moving_bullseyes: False, window_width: 3, window_height: 3}}\r
  algorithms: [dagger]\r
  rewards: [env]\r
  train: {discount: 5e-1}\r
"""


def test_params_with_a_byte_order_mark_and_crlf(project):
    (project / "params.yaml").write_bytes(SHOOTER.encode())
    assert load_settings("shooter", ShooterSettings).train.discount == 0.5


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("discount", "discuont", "shooter: train: there is no setting 'discuont'"),
        ("5e-1", "1.5", "shooter: train: discount"),
        ("width: 3", "width: 4", "must be odd"),
        ("discount", "step_size", "each method has its own"),
        ("[env]", "[env, perfect, env]", "rewards: 'env' is listed twice"),
        ("[env]", "[env", "params.yaml: while parsing"),
        ("shooter", "Shooter", "no section 'shooter'"),
    ],
)
def test_bad_params(project, old, new, message):
    (project / "params.yaml").write_bytes(SHOOTER.replace(old, new).encode())
    with pytest.raises(ValueError, match=message):
        load_settings("shooter", ShooterSettings)


def test_overrides_are_merged_into_params(project):
    (project / "params.yaml").write_text("a: &shared {size: 1, seeds: {trials: 5}}\nb: *shared")
    params = load_params({"a": {"size": None}}, {"a.seeds.trials": 2, "b.size": None})
    assert params["a"] == {"size": None, "seeds": {"trials": 2}}
    assert params["b"] == {"size": 1, "seeds": {"trials": 5}}
    with pytest.raises(ValueError, match=r"must be among \['a', 'b'\]"):
        load_params({"size": 2})


def test_a_list_of_choices_may_not_repeat_but_a_tuple_may():
    class Search(Settings):
        pair: tuple[float, float]
        grid: dict[str, list[float]]

    assert Search(pair=[1, 1], grid={"alpha": [0, 1]}).pair == (1, 1)
    with pytest.raises(ValueError, match="listed twice"):
        Search(pair=[0, 1], grid={"alpha": [1, 1.0]})


def test_tuning_picks_each_methods_best_step_size_over_the_last_iterations(project):
    def run_trial(best, step_size, seed):
        error = abs(step_size - best)
        return pd.DataFrame(
            {"iteration": [0, 1, 2], "discounted_return": [9 * error, -error, seed]}
        )

    tuning = Tuning(step_sizes=[0.1, 0.2, 0.4], last_iterations=2, seeds=Seeds(trials=2))
    chosen = tuning.select_step_sizes(
        Experiment("toy"), "toy.csv", run_trial, grid(best=[0.2, 0.4, 0.1])
    )
    assert list(chosen["step_size"]) == [0.2, 0.4, 0.1]
