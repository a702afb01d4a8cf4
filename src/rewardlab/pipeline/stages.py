"""Running a DVC stage: checking its deps, and replacing its outputs all at once or not at all."""

import filecmp
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from dvc.repo import Repo

from rewardlab.pipeline.project import CHECKPOINT_VARIABLE, VERIFY_VARIABLE, project_root

_output_lock = threading.Lock()


def read_stages() -> dict[str, Any]:
    """Return DVC's stage objects for dvc.yaml by name, with the hashes that dvc.lock records."""
    stages = Repo(str(project_root())).stage.load_file(str(project_root() / "dvc.yaml"))
    return {stage.name: stage for stage in stages}


def is_code(path: Path) -> bool:
    """Return whether the dependency `path` is source code or version pins, and not input data."""
    is_pin_file = path.parent == project_root() / "constraints"
    return is_pin_file or path.suffix in (".py", ".ipynb") or any(path.rglob("*.py"))


def run_stage(execute: Callable[[], list[str]]) -> None:
    """Run the current DVC stage, and replace its outputs or, under `make verify`, compare them.

    Args:
        execute: Writes the outputs through `output_path`, and returns the paths that it accessed.

    Raises:
        ValueError: If a dependency or output is not declared, or an output is missing or differs.
    """
    stage = read_stages()[os.environ["DVC_STAGE"].rpartition(":")[2]]
    _exit_with_parent()
    is_verifying = VERIFY_VARIABLE in os.environ
    directory = project_root() / ".checkpoints" / (stage.name + (".verify" if is_verifying else ""))
    for leftover in ("staging", "replaced"):
        shutil.rmtree(directory / leftover, ignore_errors=True)
    (directory / "staging").mkdir(parents=True)
    os.environ[CHECKPOINT_VARIABLE] = str(directory)
    accessed_paths = execute()
    if is_verifying:
        _compare_outputs(stage, directory / "staging")
    check_dependencies(stage, accessed_paths)
    if not is_verifying:
        _replace_outputs(stage, directory)
    shutil.rmtree(directory)


def check_dependencies(stage: Any, accessed_paths: Iterable[str]) -> None:
    """Raise ValueError, with the lines to add to dvc.yaml, if `stage` omits an accessed path."""
    root, entries = project_root(), set(accessed_paths)
    sections = {entry.partition(":")[2] for entry in entries if entry.startswith("params.yaml:")}
    dependencies = [Path(dependency.fs_path) for dependency in stage.deps]
    for file in stage.params:  # with no keys, DVC tracks the whole file
        sections -= {key.partition(".")[0] for key in file.params} or sections
    if root / "params.yaml" in dependencies and not stage.params:
        sections.clear()
    exempt = [root / ".checkpoints", *(Path(output.fs_path) for output in stage.outs)]
    exempt += [root / path for path in (stage.meta or {}).get("unchecked_deps", [])]
    exempt += [Path(sys.prefix)] if Path(sys.prefix).is_relative_to(root) else []
    # A directory of code does not declare the data in it, so that `make verify` tells them apart.
    data_dependencies = [path for path in dependencies if not is_code(path)]
    missing = set()
    for path in {Path(os.path.normpath(entry)) for entry in entries}:
        if path.is_relative_to(root) and path.is_file() and "__pycache__" not in path.parts:
            declared = dependencies if is_code(path) else data_dependencies
            if not any(map(path.is_relative_to, declared + exempt)):
                missing.add(path.relative_to(root).as_posix())
    lines = []
    for key, names in (("deps", missing), ("params", sections)):
        if names:
            lines += [f"After `{key}: [`, add:", *(f"      {name}," for name in sorted(names))]
    if lines:
        summary = f"{stage.name} has inputs that its entry in dvc.yaml does not list."
        raise ValueError("\n".join([summary, *lines]))


def _compare_outputs(stage: Any, staging_directory: Path) -> None:
    root = project_root()
    for out in stage.outs:
        files = stage.repo.dvcignore.find(out.fs, out.fs_path) if out.isdir() else [out.fs_path]
        for path in (Path(file).relative_to(root) for file in files):
            if not (staging_directory / path).exists():
                raise ValueError(f"{stage.name} did not recompute {path}")
            if not filecmp.cmp(root / path, staging_directory / path, shallow=False):
                raise ValueError(f"{path} differs from the recomputed file")
    for file in staging_directory.rglob("*"):
        if file.is_file() and not (root / file.relative_to(staging_directory)).exists():
            raise ValueError(f"{stage.name} wrote a new file, {file.name}")


def _replace_outputs(stage: Any, directory: Path) -> None:
    root, staging = project_root(), directory / "staging"
    outputs = {Path(out.fs_path).relative_to(root): out.persist for out in stage.outs}
    for file in (file.relative_to(staging) for file in staging.rglob("*") if file.is_file()):
        if not any(map(file.is_relative_to, outputs)):
            raise ValueError(f"{stage.name} wrote {file}: add it to the stage's outs in dvc.yaml")
    for output, is_persistent in outputs.items():
        if is_persistent and not (staging / output).exists():  # DVC would record the old one
            raise ValueError(f"{stage.name} wrote nothing to output_path({output.as_posix()!r})")
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.SIG_IGN)
    with _output_lock:
        for output in outputs:
            if (staging / output).exists():
                _move_if_exists(root / output, directory / "replaced" / output)
                _move_if_exists(staging / output, root / output)


def _move_if_exists(source: Path, target: Path) -> None:
    if source.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)


def _exit_with_parent() -> None:
    """A killed DVC process leaves its stage running, which would collide with the rerun."""
    runner, stage = psutil.Process(), os.environ["DVC_STAGE"]
    dvc = next(parent for parent in runner.parents() if parent.environ().get("DVC_STAGE") != stage)

    def kill_when_orphaned() -> None:
        with suppress(psutil.NoSuchProcess):
            while dvc.is_running() and dvc.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        with _output_lock:
            for process in [*runner.children(recursive=True), runner]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    threading.Thread(target=kill_when_orphaned, daemon=True).start()
