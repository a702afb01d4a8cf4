"""Running trials in one process, on all cores or on a Dask cluster, with the same results."""

import os
import pickle
import sys
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import joblib
from threadpoolctl import threadpool_limits
from tqdm import tqdm
lazy import distributed  # the optional `dask` extra

from rewardlab.pipeline import serialization
from rewardlab.pipeline.tracking import accessed_paths, start_recording

Trial = Mapping[str, Any]
LIBRARIES = ("gymnasium", "llvmlite", "numba", "numpy", "rewardlab", "scikit-learn", "scipy")
"""The libraries whose versions must be equal in the caller and its workers."""


class FinishedTrial(NamedTuple):
    """A trial's index among the submitted ones, its result, and the files that it accessed."""

    trial_index: int
    result: Any
    paths: set[str]


def run_trials(
    function: Callable[..., Any],
    trials: Sequence[Trial],
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[FinishedTrial]:
    """Yield each trial as soon as it finishes. The arguments are those of `map_trials`."""
    count = str(workers or os.environ.get("REWARDLAB_WORKERS") or joblib.cpu_count())
    if not (count.removeprefix("-").isdecimal() and int(count)):
        raise ValueError(f"workers (or REWARDLAB_WORKERS) must be a nonzero integer, not {count!r}")
    if not trials:
        return
    if scheduler := scheduler or os.environ.get("REWARDLAB_SCHEDULER"):
        results = _run_on_cluster(_dump_jobs(function, trials), scheduler)
    elif joblib.effective_n_jobs(int(count)) > 1:
        results = _run_in_processes(_dump_jobs(function, trials), int(count))
    else:
        copies = (serialization.copy_data((function, trial)) for trial in trials)
        results = (_run_trial(index, *copy) for index, copy in enumerate(copies))
    with closing(results):
        for finished in tqdm(results, total=len(trials), unit="trial", smoothing=0, mininterval=1):
            accessed_paths.extend(finished.paths)
            yield finished


def _run_trial(index: int, function: Callable[..., Any], trial: Trial) -> FinishedTrial:
    import scipy.linalg  # noqa: F401  # loads SciPy's own BLAS, so that the limit applies to it

    path_count = len(accessed_paths)
    with threadpool_limits(1):  # the thread count changes how BLAS rounds sums
        result = function(**trial)
    return FinishedTrial(index, result, set(accessed_paths[path_count:]))


@cache
def _get_library_versions() -> dict[str, str]:
    return {library: version(library) for library in LIBRARIES}


def _dump_jobs(function: Callable[..., Any], trials: Sequence[Trial]) -> Iterator[tuple]:
    user_modules = serialization.find_user_modules(sys.modules)
    for index, trial in enumerate(trials):
        payload = serialization.dump_job((index, function, trial), user_modules)
        yield payload, user_modules, _get_library_versions(), bool(accessed_paths)


def _run_job(payload: bytes, user_modules: set[str], versions: dict, is_recording: bool) -> bytes:
    if versions != _get_library_versions():
        raise RuntimeError(f"a worker has {_get_library_versions()}, but the caller has {versions}")
    if is_recording:
        start_recording()
    with serialization.load_job(payload) as job:
        finished = _run_trial(*job)
        finished = finished if is_recording else finished._replace(paths=set())
        return serialization.dump_result(finished, user_modules)


def _run_in_processes(jobs: Iterator[tuple], workers: int) -> Generator[FinishedTrial]:
    # Joblib reuses its workers until their initializer's arguments change, so these hold
    # everything that a worker reads only at startup.
    last_edit = max(path.stat().st_mtime for path in Path(__file__).parents[1].rglob("*.py"))
    state = last_edit, Path.cwd(), list(sys.path), dict(os.environ)
    options = {"inner_max_num_threads": 1, "initializer": len, "initargs": (state,)}
    with joblib.parallel_config(backend="loky", **options):
        # With batch_size=1, an interruption loses only the running trials.
        pool = joblib.Parallel(workers, batch_size=1, return_as="generator_unordered")
    for payload in pool(joblib.delayed(_run_job)(*job) for job in jobs):
        yield pickle.loads(payload)


def _run_on_cluster(jobs: Iterator[tuple], scheduler: str) -> Generator[FinishedTrial]:
    with distributed.Client(scheduler, set_as_default=False) as client:
        futures = [client.submit(_run_job, *job, pure=False) for job in jobs]
        for future in distributed.as_completed(futures, loop=client.loop):
            yield pickle.loads(future.result())
