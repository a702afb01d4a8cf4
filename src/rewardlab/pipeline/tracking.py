"""Recording the files that a process imports or reads, to compare them with a stage's deps."""

import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

accessed_paths: list[str] = []
"""Absolute paths, and "params.yaml:<section>" entries. Empty unless recording has started."""


@cache
def start_recording() -> None:
    """Append every imported module and every file opened for reading to `accessed_paths`."""
    specs = [getattr(module, "__spec__", None) for module in sys.modules.copy().values()]
    accessed_paths.extend(spec.origin for spec in specs if spec and spec.has_location)
    sys.addaudithook(_record_event)


def save_accessed_paths(log_path: str) -> None:
    """Write `accessed_paths` to the file `log_path`, one per line."""
    Path(log_path).write_text("\n".join(set(accessed_paths)), encoding="utf-8")


def _record_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "exec":  # also raised for a module that is imported from cached bytecode
        accessed_paths.append(str(Path(arguments[0].co_filename).absolute()))
    elif event == "open" and not isinstance(arguments[0], int) and not arguments[2] & os.O_WRONLY:
        accessed_paths.append(str(Path(os.fsdecode(arguments[0])).absolute()))
