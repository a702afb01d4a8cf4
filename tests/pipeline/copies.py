"""Temporary copies of the project, and running commands in them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat

ROOT = Path(__file__).parents[2]
PIPELINE = (sys.executable, "-m", "rewardlab.pipeline")


def make_environment(project, **variables):
    paths = [project / "src", project / "notebooks", ROOT / "src"]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths)), **variables}


def run_command(project, *command, check=True, **variables):
    environment = make_environment(project, **variables)
    process = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert not (check and process.returncode), process.stdout[-3000:] + process.stderr[-3000:]
    return process


def copy_source(project):
    """Copy src/ with its compiled kernels, so that the copy need not compile them."""
    shutil.copytree(ROOT / "src", project / "src")


def replace_text(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def make_notebook(*sources):
    """Return a notebook with no kernelspec, whose first cell holds the parameters."""
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    cells[0].metadata.tags = ["parameters"]
    return nbformat.v4.new_notebook(cells=cells)
