"""`map_trials`, and its cache of finished trials, which is validated by recomputing some."""

import pickle
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import pandas as pd
from joblib.hashing import NumpyHasher

from rewardlab.files import write_atomically
from rewardlab.pipeline.parallel import Trial, run_trials
from rewardlab.pipeline.tracking import accessed_paths

TIMING_COLUMN = "cpu_seconds"
"""The one column, or key, that a recomputed result need not match."""


def map_trials[Result](
    function: Callable[..., Result],
    trials: Sequence[Trial],
    workers: int | None = None,
    scheduler: str | None = None,
    cache: str | Path | None = None,
) -> list[Result]:
    """Return `[function(**trial) for trial in trials]`, computed in parallel.

    Args:
        function: Runs one trial, on its own copy of the arguments and of the closure.
        trials: The keyword arguments of each call. Trials that differ only in `seed` are a setting.
        workers: The process count. The default is REWARDLAB_WORKERS, or else all cores.
        scheduler: The address of a Dask scheduler. The default is REWARDLAB_SCHEDULER.
        cache: A directory in which each result is pickled as soon as it is ready. A later call
            recomputes one stored trial of each setting, and reuses the others only if all match.

    Raises:
        ValueError: If `workers` is not a nonzero integer.
        RuntimeError: If a worker's library versions differ from the caller's.
    """
    if cache is None:
        finished = run_trials(function, trials, workers, scheduler)
        return [trial.result for trial in sorted(finished, key=lambda trial: trial.trial_index)]

    def compute_entries(pending: dict[Path, Trial]) -> Iterator[tuple[Path, dict, Any]]:
        pending_paths, arguments = list(pending), list(pending.values())
        for index, result, files in run_trials(function, arguments, workers, scheduler):
            seed = {key: value for key, value in arguments[index].items() if key == "seed"}
            entry = {"seed": seed, "digest": hash_value(_drop_timing(result)), "files": files}
            yield pending_paths[index], entry, result

    directory = Path(cache).expanduser() / hash_value(function)
    directory.mkdir(parents=True, exist_ok=True)  # an invalid path fails before any trial runs
    requested = dict(zip(_get_entry_paths(directory, trials), trials, strict=True))

    # Recompute each setting's highest stored seed, even if it is not requested, so that the
    # entries of one setting never come from two versions of the code.
    probes: dict[Path, Trial] = {}
    for setting, trial in {path.parent: trial for path, trial in requested.items()}.items():
        if stored_paths := list(setting.glob("*.pickle")):
            last = max(stored_paths, key=lambda path: (len(path.name), path.name))
            probes[last] = {**trial, **_read_entry(last)["seed"]}
    recomputed = list(compute_entries(probes))
    if any(entry["digest"] != _read_entry(path)["digest"] for path, entry, _ in recomputed):
        shutil.rmtree(directory)  # every setting, since some may match by coincidence
    for path, entry, result in recomputed:
        _write_entry(path, entry, result)

    missing = {path: trial for path, trial in requested.items() if not path.exists()}
    for path, entry, result in compute_entries(missing):
        _write_entry(path, entry, result)
    entries = [_read_entry(path) for path in requested]
    if accessed_paths:
        accessed_paths.extend(file for entry in entries for file in entry["files"])
    return [pickle.loads(entry["result"]) for entry in entries]


def _get_entry_paths(directory: Path, trials: Sequence[Trial]) -> Iterator[Path]:
    occurrences = Counter[tuple[str, str]]()  # separates arguments that hash alike, such as lambdas
    for trial in trials:
        setting = hash_value({key: value for key, value in trial.items() if key != "seed"})
        seed = trial.get("seed")
        seed = str(seed) if isinstance(seed, Integral) else hash_value(seed)
        occurrences[setting, seed] += 1
        yield directory / f"{setting}-{occurrences[setting, seed]}" / f"{seed}.pickle"


def _read_entry(path: Path) -> dict[str, Any]:
    return pickle.loads(path.read_bytes())


def _write_entry(path: Path, entry: dict[str, Any], result: object) -> None:
    # The result is pickled separately, so an entry stays readable after its class is renamed.
    write_atomically(path, cloudpickle.dumps(entry | {"result": cloudpickle.dumps(result)}))


def _drop_timing(result: object) -> object:
    if isinstance(result, pd.DataFrame):
        return result.drop(columns=TIMING_COLUMN, errors="ignore")
    if isinstance(result, dict):
        return {key: value for key, value in result.items() if key != TIMING_COLUMN}
    return result


def hash_value(value: object) -> str:
    """Return a hash that is equal in every process. A function or class counts by name only."""
    return _Hasher().hash(value)


class _Hasher(NumpyHasher):
    dispatch_table = cloudpickle.Pickler.dispatch_table

    def memoize(self, value: object) -> None:
        # The memo makes the hash depend on object identity, so only possible cycles use it.
        if hasattr(value, "__dict__"):
            super().memoize(value)

    def save(self, value: Any) -> None:
        if isinstance(value, ModuleType):
            value = value.__name__
        elif isinstance(value, set | frozenset):
            value = sorted(map(hash_value, value))
        elif isinstance(value, pd.DataFrame):  # its pickle depends on the memory layout
            value = value.to_dict("split")
        elif hasattr(value, "__qualname__") and not hasattr(value, "__self__"):
            value = f"{value.__module__}:{value.__qualname__}"
        super().save(value)
