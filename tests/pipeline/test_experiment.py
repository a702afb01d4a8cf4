"""How an Experiment caches, writes and verifies its tables."""

import pandas as pd
import pytest

from rewardlab.pipeline import Experiment, Seeds, Settings, grid, read_table


@pytest.fixture
def start_verifying(project, monkeypatch):
    """Act as a DVC stage, and return a function that switches to `make verify`."""
    monkeypatch.setenv("DVC_STAGE", "run_toy")

    def set_variables():
        monkeypatch.setenv("REWARDLAB_VERIFY", "1")
        monkeypatch.setenv("REWARDLAB_CHECKPOINT_DIRECTORY", str(project / ".checkpoints"))

    return set_variables


def test_cache_depends_on_inputs_but_not_on_the_trial_count(project, capsys):
    def run_trial(seed):
        print(seed, end="")
        return pd.DataFrame({"value": [seed]})

    class Toy(Settings):
        seeds: Seeds
        size: int

    for trials, size, step_size, expected in (
        (3, 5, 0.1, "012"),
        (4, 5, 0.1, "23"),
        (3, 6, 0.1, "012"),
        (3, 6, 0.5, "012"),
    ):
        settings = Toy(seeds=Seeds(trials=trials), size=size)
        experiment = Experiment("toy", settings, {"step_size": step_size})
        table = experiment.run("toy.csv", run_trial, [{}], settings.seeds.values)
        assert list(table["seed"]) == list(range(trials))
        assert capsys.readouterr().out == expected


def test_verify_rejects_missing_trials(start_verifying):
    def run_trial(label, seed):
        return pd.DataFrame({"value": [seed]})

    cases = grid(label=["NA", "a,b"])
    assert Experiment("toy").run("toy.csv", run_trial, cases, [0, 1])["label"].iloc[0] == "NA"
    start_verifying()
    Experiment("toy").run("toy.csv", run_trial, cases, [0, 1])
    with pytest.raises(ValueError, match="does not hold the trials"):
        Experiment("toy").run("toy.csv", run_trial, cases, [0, 1, 2])


def test_verify_ignores_only_cpu_seconds(start_verifying):
    def run_experiment(score, cpu_seconds):
        row = pd.DataFrame([{"score": score, "cpu_seconds": cpu_seconds}])
        Experiment("toy").run("toy.csv", lambda **_: row, grid(label=["a"]), [0])

    run_experiment(1, 2.5)
    start_verifying()
    run_experiment(1, 3.5)
    with pytest.raises(ValueError, match="differs"):
        run_experiment(2, 2.5)


def test_outside_a_stage_tables_are_written_to_scratch(project, capsys):
    (project / "toy.csv").write_text("value\n1\n")
    Experiment("toy").write("toy.csv", pd.DataFrame({"value": [2]}))
    assert (project / "toy.csv").read_text() == "value\n1\n"
    assert (project / "scratch/toy.csv").read_text() == "value\n2\n"
    assert "scratch/toy.csv" in capsys.readouterr().err
    assert read_table("toy.csv")["value"].item() == 2


def test_duplicate_trials_are_rejected(project):
    with pytest.raises(ValueError, match="2 times"):
        Experiment("toy").run("toy.csv", pd.DataFrame, grid(label=["a", "a"]), [0])
