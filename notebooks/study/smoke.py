"""`make smoke`: run every stage but the frozen one at a reduced size, in a copy of the project."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ruamel.yaml import YAML

from rewardlab.pipeline import project_root
from rewardlab.settings import load_yaml

SMOKE_PARAMS_PATH = Path(__file__).with_name("smoke_params.yaml")
MAX_TRIAL_COUNT = 2
# __pycache__ is copied, since it holds the compiled kernels.
NOT_COPIED = (".git", ".venv", ".*_cache", ".checkpoints", "scratch", "quickstart", "dvc.lock")


def copy_project(source: Path, destination: Path) -> None:
    """Copy the project at `source` to the new directory `destination`, with reduced settings.

    The sections of smoke_params.yaml replace those of params.yaml. Any other section that a stage
    runs keeps its settings, with at most MAX_TRIAL_COUNT seeds.
    """
    shutil.copytree(source, destination, ignore=shutil.ignore_patterns(*NOT_COPIED, ".dvc"))
    (destination / ".dvc").mkdir()
    shutil.copy(source / ".dvc/config", destination / ".dvc/config")
    (destination / ".dvc/config.local").write_text("[core]\nno_scm = true\n", encoding="utf-8")
    params = _limit_trials(load_yaml(source / "params.yaml")) | load_yaml(SMOKE_PARAMS_PATH)
    YAML().dump(params, destination / "params.yaml")


def _limit_trials(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {
        key: min(item, MAX_TRIAL_COUNT) if key == "trials" else _limit_trials(item)
        for key, item in value.items()
    }


def main() -> None:
    """Run `dvc repro` in the copy, and exit with its status."""
    parser = argparse.ArgumentParser(prog="python -m study.smoke", description=__doc__)
    parser.add_argument("directory", nargs="?", type=Path, help="keep the copy in this new path")
    directory = parser.parse_args().directory
    if directory and directory.exists():
        parser.error(f"{directory} already exists")
    with TemporaryDirectory() as temporary_directory:
        copy_project(project_root(), copy := directory or Path(temporary_directory, "project"))
        sys.exit(subprocess.run(["dvc", "repro"], cwd=copy).returncode)


if __name__ == "__main__":
    main()
