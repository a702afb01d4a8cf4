"""A project of one small stage, under the real DVC: interruptions, verifying and copies."""

import shutil
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest
from pipeline.copies import (
    PIPELINE,
    ROOT,
    copy_source,
    make_environment,
    make_notebook,
    replace_text,
    run_command,
)

STAGES = """
stages:
  run_toy:
    cmd: python -m rewardlab.pipeline run toy.ipynb scale=3
    deps: [toy.ipynb, map.yaml, src/rewardlab]
    params: [toy]
    outs: [data/toy: &kept {cache: false, persist: true}]
"""
NOTEBOOK = """
import pathlib, time
import pandas as pd
import rewardlab
from rewardlab.pipeline import Experiment, project_root

assert pathlib.Path(rewardlab.__file__).is_relative_to(project_root() / "src")

def run_trial(seed):
    with open("started", "a") as log:
        log.write(str(seed))
    while seed == 2 and pathlib.Path("block").exists():
        time.sleep(0.05)
    return pd.DataFrame({"fraction": [seed / scale]})

experiment = Experiment("toy")
experiment.write("data/toy/first.csv", pd.DataFrame({"scale": [scale]}))
experiment.run("data/toy/trials.csv", run_trial, [{}], range(4))
experiment.finish()
assert not pathlib.Path("fail").exists()
"""
OLD = {"first.csv": "old", "stale.csv": "old"}
NEW = {"first.csv": "scale\n3\n", "trials.csv": "seed,fraction\n0,0\n1,0.333333\n2,0.666667\n3,1\n"}
# A shell ignores Ctrl-C for its background jobs, and these tests may be one.
RESTORE_SIGINT = (
    "import os, sys, signal as s; s.signal(2, s.SIG_DFL); os.execvp(sys.argv[1], sys.argv[1:])"
)


@pytest.fixture
def toy(project):
    copy_source(project)
    (project / ".dvc").mkdir()
    for name in (".dvcignore", ".gitignore", ".dvc/config", ".dvc/.gitignore"):
        shutil.copy(ROOT / name, project / name)
    run_command(project, "git", "init")
    (project / "dvc.yaml").write_text(STAGES)
    (project / "params.yaml").write_text("toy: {size: 1, map: map.yaml}")
    (project / "map.yaml").write_text("rooms: 1")
    nbformat.write(make_notebook("scale = 1", NOTEBOOK), project / "toy.ipynb")
    (project / "data/toy").mkdir(parents=True)
    for name, text in OLD.items():
        (project / "data/toy" / name).write_text(text)
    return project


def read_tables(project):
    return {path.name: path.read_text() for path in (project / "data/toy").iterdir()}


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def stop_in_trial_2(project, stop):
    (started := project / "started").write_text("")
    command = [sys.executable, "-c", RESTORE_SIGINT, "dvc", "repro"]
    dvc = psutil.Popen(command, env=make_environment(project), stdout=subprocess.DEVNULL)
    while not started.read_text().endswith("2"):
        assert dvc.poll() is None
        time.sleep(0.05)
    descendants = dvc.children(recursive=True)
    stop(dvc)
    assert dvc.wait(60) != 0
    deadline = time.monotonic() + 60
    while any(map(is_running, descendants)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return started.read_text()


def test_outputs_are_replaced_atomically_and_finished_trials_are_reused(toy):
    def send_sigint(dvc):
        runners = (p for p in dvc.children(recursive=True) if "toy.ipynb" in p.cmdline())
        next(runners).send_signal(signal.SIGINT)

    (toy / "block").touch()
    assert stop_in_trial_2(toy, send_sigint) == "012"
    assert stop_in_trial_2(toy, psutil.Process.kill) == "12"  # seed 1 validates the cache
    (toy / "block").rename(toy / "fail")
    assert "AssertionError" in run_command(toy, "dvc", "repro", check=False).stderr
    assert read_tables(toy) == OLD
    (toy / "fail").unlink()
    (long_directory := toy / ("t" * 120)).mkdir()
    run_command(toy, "dvc", "repro", TMPDIR=str(long_directory))
    assert read_tables(toy) == NEW
    assert (toy / "started").read_text() == "12" + "123" + "3"
    assert not list((toy / ".checkpoints").iterdir())


def test_verify_accepts_only_matching_code_changes(toy):
    def get_errors(command):
        process = run_command(toy, *PIPELINE, command, check=False)
        assert process.returncode
        return process.stderr

    (toy / "obsolete").touch()
    replace_text(toy / "dvc.yaml", "deps: [", "deps: [obsolete, ")
    run_command(toy, "dvc", "repro")
    (toy / "obsolete").unlink()
    replace_text(toy / "dvc.yaml", "obsolete, ", "")
    (toy / "data/toy/.DS_Store").touch()
    replace_text(toy / "toy.ipynb", "seed / scale", "(seed + 0) / scale")
    assert "run_toy" in run_command(toy, "dvc", "status").stdout
    assert "run_toy" in get_errors("check")

    # A stage that has never run fails first, and the matching one is still committed.
    replace_text(toy / "dvc.yaml", "stages:", "stages:\n  run_new: {cmd: ls, deps: [map.yaml]}")
    assert "run_new: more than code" in get_errors("verify")
    assert "stale stages: run_new." in get_errors("check")

    replace_text(toy / "toy.ipynb", "seed + 0", "seed + 1")
    assert "differs" in get_errors("verify")
    replace_text(toy / "toy.ipynb", "experiment.run(", "print(")
    assert "did not recompute" in get_errors("verify")
    assert read_tables(toy) == NEW | {".DS_Store": ""}
    replace_text(toy / "params.yaml", "size: 1", "size: 2")
    replace_text(toy / "map.yaml", "1", "2")
    replace_text(toy / "dvc.yaml", "scale=3", "scale=4")
    replace_text(toy / "data/toy/trials.csv", "3,1", "3,2")
    errors = get_errors("verify")
    for change in ("params.yaml: toy", "map.yaml", "scale=4", "data/toy"):
        assert change in errors


def test_files_that_only_workers_access_must_be_declared(toy):
    (toy / "src/my_env.py").write_text("")
    (toy / "src/rewardlab/seed_0.txt").write_text("")
    accesses = "import my_env; seed or open('src/rewardlab/seed_0.txt').close()"
    source = NOTEBOOK.replace("    while seed", f"    {accesses}\n    while seed")
    nbformat.write(make_notebook("scale = 1", source), toy / "toy.ipynb")
    lines = "      src/my_env.py,\n      src/rewardlab/seed_0.txt,\n"
    for workers in ("2", "1"):  # the second run takes seed 0 from the cache
        errors = run_command(toy, "dvc", "repro", check=False, REWARDLAB_WORKERS=workers).stderr
        assert f"After `deps: [`, add:\n{lines}" in errors
        assert read_tables(toy) == OLD
    replace_text(toy / "dvc.yaml", "deps: [", f"deps: [\n{lines}      ")
    run_command(toy, "dvc", "repro")
    assert read_tables(toy) == NEW
    assert sorted((toy / "started").read_text()) == list("012333")


def test_frozen_stage_is_checked_and_can_be_rerun_after_force(toy):
    options = "    frozen: true\n    meta: {unchecked_deps: [src/rewardlab]}\n    params:"
    replace_text(toy / "dvc.yaml", "    params:", options)
    replace_text(toy / "dvc.yaml", ", src/rewardlab]", "]")
    run_command(toy, "dvc", "repro", "--force")
    replace_text(toy / "params.yaml", "size: 1", "size: 2")
    assert "Neither runs run_toy" in run_command(toy, *PIPELINE, "check", check=False).stderr
    replace_text(toy / "params.yaml", "size: 2", "size: 1")
    page = (ROOT / "docs/pipeline.md").read_text(encoding="utf-8")
    (command,) = (line for line in page.splitlines() if line.startswith("dvc unfreeze"))
    run_command(toy, "sh", "-c", command.replace("run_dqn", "run_toy"))
    assert read_tables(toy) == NEW
    run_command(toy, *PIPELINE, "check")


def test_a_temporary_experiment_imports_its_own_copy(toy):
    """The notebook asserts that, although PYTHONPATH names the workspace's."""
    run_command(toy, "git", "config", "user.name", "Test")
    run_command(toy, "git", "config", "user.email", "test@example.invalid")
    run_command(toy, "git", "add", ".")
    run_command(toy, "git", "commit", "-m", "Start")
    run_command(toy, "dvc", "exp", "run", "--temp", "--name", "copy")
    assert read_tables(toy) == OLD
    run_command(toy, "dvc", "exp", "apply", "copy")
    assert read_tables(toy)["trials.csv"] == NEW["trials.csv"]
