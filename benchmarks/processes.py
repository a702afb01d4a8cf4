"""Measuring the time and memory of a subprocess."""

import os
import subprocess
import time
from typing import NamedTuple


class ProcessUsage(NamedTuple):
    """The resources that a process used, and its standard output."""

    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: int  # never less than this process's own
    output: str


def measure_process(*command: object, cwd: str | None = None, **variables: str) -> ProcessUsage:
    """Run `command` in `cwd`, with the environment `variables` added.

    Raises:
        subprocess.CalledProcessError: If it fails.
    """
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command, output)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return ProcessUsage(cpu_seconds, time.perf_counter() - start, usage.ru_maxrss // 1024, output)
