"""The same results from one process, several, a cluster, or another processor."""

import importlib
import os
import signal
import sys
import threading

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from distributed import KilledWorker, LocalCluster
from pandas.testing import assert_frame_equal
from pipeline.copies import replace_text, run_command
from threadpoolctl import threadpool_info
from toy_problems import TOY_CONFIG

import rewardlab as rl
from rewardlab.pipeline import grid, map_trials

LOCAL = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}


def test_serial_processes_and_dask_agree_even_if_a_worker_is_killed(tmp_path):
    config, kill_marker = TOY_CONFIG, tmp_path / "kill_marker"

    def run_trial(seed, killed_seed=None):
        if seed == killed_seed and not kill_marker.exists():
            kill_marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return rl.train(rl.Shooter(), config, seed).history

    serial = pd.concat(map_trials(run_trial, grid(seed=range(5)), workers=1))
    processes = map_trials(run_trial, grid(seed=range(5)), workers=2)
    with LocalCluster(n_workers=2, **LOCAL) as cluster:
        trials = grid(seed=range(5), killed_seed=[2])
        dask = map_trials(run_trial, trials, scheduler=cluster.scheduler_address)
    assert kill_marker.exists()
    for tables in (processes, dask):
        assert_frame_equal(pd.concat(tables), serial, check_exact=True)


PROGRAM = f"""
import rewardlab as rl
config = rl.TrainConfig(**{TOY_CONFIG.model_dump()})
print(rl.train(rl.Shooter(True), config, seed=1).history.to_csv())
"""


def test_a_generic_processor_gives_the_same_table(tmp_path):
    native = rl.train(rl.Shooter(True), TOY_CONFIG, seed=1).history.to_csv()
    generic = run_command(tmp_path, sys.executable, "-c", PROGRAM, NUMBA_CPU_NAME="generic").stdout
    assert generic.strip() == native.strip()


@pytest.mark.parametrize("workers", [1, 2])
def test_each_trial_has_its_own_data_and_one_thread(workers):
    shared = np.zeros(500_000)

    def run_trial(given):
        given += 1
        shared[0] += 10
        return given[0] + shared[0], {pool["num_threads"] for pool in threadpool_info()}

    assert map_trials(run_trial, grid(given=[np.zeros(500_000)] * 3), workers) == [(11, {1})] * 3
    assert shared[0] == 0


USER_MODULE = """
import gymnasium
lazy import math

class Bandit(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    payout = 1

def get_value():
    return math.floor(1)

gymnasium.register("ByClass-v0", Bandit)
gymnasium.register("ByString-v0", "my_env:Bandit")
"""


@pytest.fixture
def my_env(tmp_path, monkeypatch):
    (tmp_path / "my_env.py").write_text(USER_MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    registered_ids = set(gym.registry)
    yield importlib.import_module("my_env")
    del sys.modules["my_env"]
    for env_id in gym.registry.keys() - registered_ids:
        del gym.registry[env_id]


def test_workers_get_registered_ids_and_class_attributes(my_env, monkeypatch):
    def get_payout(env_id):
        return gym.make(env_id).unwrapped.payout

    my_env.Bandit.payout = 50
    monkeypatch.setattr(sys.modules["__main__"], "MainBandit", my_env.Bandit, raising=False)
    gym.register("InMain-v0", "__main__:MainBandit")
    ids = ["ByClass-v0", "ByString-v0", "my_env:ByClass-v0", "InMain-v0", "__main__:InMain-v0"]
    assert map_trials(get_payout, grid(env_id=ids), workers=2) == [50] * 5

    gym.register("Lake-v0", gym.spec("FrozenLake-v1").entry_point, kwargs={"desc": ["SFG"]})
    assert map_trials(lambda: gym.make("Lake-v0").observation_space.n, [{}], workers=2) == [3]


def test_returned_instances_have_the_callers_unmodified_class(my_env):
    my_env.Bandit.get_value = get_value = my_env.get_value
    (result,) = map_trials(lambda: my_env.Bandit(), [{}], workers=2)
    assert type(result) is my_env.Bandit
    assert my_env.Bandit.get_value is get_value


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_workers_run_the_callers_version_of_an_edited_module(my_env, tmp_path):
    replace_text(tmp_path / "my_env.py", "floor(1)", "floor(1 + 1)")
    assert map_trials(my_env.get_value, [{}] * 2, workers=2) == [1, 1]
    importlib.reload(my_env)
    assert map_trials(my_env.get_value, [{}] * 2, workers=2) == [2, 2]


def test_cluster_waits_for_workers_needs_no_user_files_and_reports_crashes(my_env, tmp_path):
    (tmp_path / "my_env.py").unlink()
    options = {"n_workers": 0, "scheduler_kwargs": {"allowed_failures": 0}, "silence_logs": 50}
    with LocalCluster(**options, **LOCAL) as cluster:
        address = cluster.scheduler_address
        threading.Timer(1, cluster.scale, [1]).start()
        assert map_trials(os.getpid, [{}], scheduler=address) != [os.getpid()]
        (env,) = map_trials(gym.make, [{"id": "my_env:ByString-v0"}], scheduler=address)
        assert env.unwrapped.payout == 1
        with pytest.raises(KilledWorker):
            map_trials(lambda: os._exit(1), [{}], scheduler=address)
