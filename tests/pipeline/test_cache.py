"""Which cached trials `map_trials` reuses."""

import os
import sys
from functools import partial

import pandas as pd
import pytest
from pipeline.copies import replace_text, run_command

from rewardlab.pipeline import grid, map_trials

SCRIPT = """
import rewardlab as rl
from rewardlab.pipeline import grid, map_trials

class Scaled:
    _SCALE = 2

def run_trial(seed, **unused):
    print(seed, end=" ")
    return seed * Scaled._SCALE

arguments = {"names": [{"a", "b", "c"}], "config": [rl.TrainConfig(starts=3, discount=0.5)]}
trials = grid(**arguments, instance=[Scaled()], seed=range(3))
print(map_trials(run_trial, trials, workers=1, cache="cache"))
"""


def test_cache_is_reused_across_processes_until_a_private_attribute_changes(tmp_path):
    def run_script():
        return run_command(tmp_path, sys.executable, "script.py").stdout.strip()

    (tmp_path / "script.py").write_text(SCRIPT)
    assert run_script() == "0 1 2 [0, 2, 4]"
    assert run_script() == "2 [0, 2, 4]"
    replace_text(tmp_path / "script.py", "_SCALE = 2", "_SCALE = 5")
    assert run_script() == "2 0 1 [0, 5, 10]"


def multiply_by_file(seed, cap=100):
    with open("scale.txt") as file:  # noqa: PTH123
        return min(cap, seed * int(file.read()))


def test_changed_data_file_invalidates_settings_whose_probe_matches(project):
    trials = grid(cap=[4, 100], seed=[1, 2])
    (project / "scale.txt").write_text("2")
    assert map_trials(multiply_by_file, trials, cache="cache") == [2, 4, 2, 4]
    (project / "scale.txt").write_text("3")  # with cap=4, seed 2 still gives 4
    assert map_trials(multiply_by_file, trials, cache="cache") == [3, 4, 3, 6]


def test_new_seeds_are_not_stored_beside_outdated_ones(project):
    (project / "scale.txt").write_text("2")
    map_trials(multiply_by_file, grid(seed=[1, 2]), cache="cache")
    (project / "scale.txt").write_text("3")
    map_trials(multiply_by_file, grid(seed=[3]), cache="cache")
    assert map_trials(multiply_by_file, grid(seed=[1, 2, 3]), cache="cache") == [3, 6, 9]


def test_functions_and_arguments_that_agree_on_the_probe_have_separate_entries(project, capsys):
    def clip(cap, seed):
        print(seed, end="")
        return max(cap, seed)

    def get_seed(seed):
        return seed

    for _ in range(2):
        assert map_trials(partial(clip, 1), grid(seed=range(3)), cache="cache") == [1, 1, 2]
        assert map_trials(partial(clip, 2), grid(seed=range(3)), cache="cache") == [2, 2, 2]
        assert map_trials(get_seed, grid(seed=range(3)), cache="cache") == [0, 1, 2]
    assert capsys.readouterr().out == "012" * 2 + "2" * 2


def test_lambda_arguments_have_separate_entries(project):
    trials = grid(function=[lambda x: x + 1, lambda x: x * 10], seed=[1, 2])
    for _ in range(2):
        results = map_trials(lambda function, seed: function(seed), trials, cache="cache")
        assert results == [2, 3, 10, 20]


def test_cpu_seconds_does_not_invalidate_the_cache(project, capsys):
    def run_trial(seed):
        print(seed, end="")
        return pd.DataFrame([{"score": float("nan"), "cpu_seconds": os.urandom(8).hex()}])

    for _ in range(2):
        map_trials(run_trial, grid(seed=range(3)), cache="cache")
    assert capsys.readouterr().out == "0122"


def test_trials_before_an_exception_are_cached(project, capsys):
    def run_trial(seed):
        print(seed, end="")
        return 1 / (seed != 3 or (project / "fixed").exists())

    with pytest.raises(ZeroDivisionError):
        map_trials(run_trial, grid(seed=range(4)), cache="cache")
    (project / "fixed").touch()
    assert map_trials(run_trial, grid(seed=range(4)), cache="cache") == [1] * 4
    assert capsys.readouterr().out == "0123" + "23"
