"""`make check` and `make verify`: whether the frozen results match the current code."""

import os
import shlex
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dvc.repo import Repo

from rewardlab.pipeline.project import VERIFY_VARIABLE, project_root, read_yaml
from rewardlab.pipeline.stages import is_code, read_stages


def find_stale_stages() -> dict[str, Any]:
    """Return the stale stages by name. Unlike `dvc status`, include those with `frozen: true`."""
    return {
        name: stage
        for name, stage in read_stages().items()
        if name != "quickstart"  # git ignores its output, so each clone runs it
        if stage.changed_stage() or any(entry.status() for entry in [*stage.deps, *stage.outs])
    }


def check_stages() -> None:
    """Raise ValueError if a stage is stale."""
    if stale := find_stale_stages():
        frozen = ", ".join(name for name, stage in stale.items() if stage.frozen)
        raise ValueError(
            f"stale stages: {', '.join(stale)}. Run `make repro`, or `make verify` if you edited "
            "only code, and no number should change."
            + (f" Neither runs {frozen}: see docs/pipeline.md." if frozen else "")
        )
    print("No stage is stale.")


def verify_stages(names: Sequence[str] = ()) -> None:
    """Recompute one seed per setting of each stale run stage, and commit each stage that matches.

    Args:
        names: The stages to consider. The default is every run stage that is not `frozen: true`.

    Raises:
        ValueError: If a name is unknown or, after all stages have been tried, if any has failed.
    """
    stages = read_stages()
    verifiable = [name for name in stages if name.startswith("run_") and not stages[name].frozen]
    if unknown := set(names) - set(verifiable):
        raise ValueError(f"cannot verify {sorted(unknown)}, only {', '.join(verifiable)}")
    stale, locked_stages = find_stale_stages(), read_yaml("dvc.lock")["stages"]
    selected = [name for name in verifiable if name in stale and name in (names or verifiable)]
    failures = {}
    for name in selected:  # one seed is evidence for the others only if the inputs are unchanged
        if changes := _find_changed_inputs(stages[name], locked_stages.get(name)):
            failures[name] = f"more than code has changed ({', '.join(changes)})"
            print(f"Skipping {name}: {failures[name]}", flush=True)
    for name in [name for name in selected if name not in failures]:
        print(f"Verifying {name}", flush=True)
        start_time = time.monotonic()
        environment = {**os.environ, "DVC_STAGE": name, VERIFY_VARIABLE: "1"}
        process = subprocess.run(stages[name].cmd, shell=True, env=environment, cwd=project_root())
        if process.returncode:
            failures[name] = "failed with the error above"
        else:
            Repo().commit(f"{project_root() / 'dvc.yaml'}:{name}", force=True)
        outcome = "failed" if name in failures else "matched"
        print(f"{name} {outcome} in {time.monotonic() - start_time:.0f} s", flush=True)
    if failures:
        lines = [f"  {name}: {reason}" for name, reason in failures.items()]
        raise ValueError("\n".join(["not verified (undo the edit, or run `dvc repro`):", *lines]))
    print(f"{len(selected)} stale run stages match their tables. `make repro` redraws the rest.")


def _find_changed_inputs(stage: Any, locked: dict[str, Any] | None) -> list[str]:
    if locked is None:
        return ["it has never run"]
    changes = [str(output) for output in stage.outs if output.status()]
    listed = {dependency.def_path: dependency for dependency in stage.deps}
    for name in (dependency["path"] for dependency in locked.get("deps", [])):
        path = Path(stage.wdir, name)
        # An input that is no longer listed has no hash to compare, unless it is also deleted.
        if not is_code(path) and (listed[name].status() if name in listed else path.exists()):
            changes.append(name)
    for file in stage.params:
        for keys in file.status().values():
            changes.append(f"{file}: {', '.join(keys) if isinstance(keys, dict) else keys}")
    changed_words = set(shlex.split(stage.cmd)) ^ set(shlex.split(locked["cmd"]))
    return changes + sorted(word for word in changed_words if "=" in word)
