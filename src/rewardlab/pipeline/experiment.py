"""The trials of a run notebook, and the CSV tables to which they are written."""

import io
import itertools
import os
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from rewardlab.files import write_atomically
from rewardlab.pipeline.cache import TIMING_COLUMN, hash_value, map_trials
from rewardlab.pipeline.parallel import run_trials
from rewardlab.pipeline.project import (
    CHECKPOINT_VARIABLE,
    VERIFY_VARIABLE,
    Seeds,
    is_dvc_stage,
    output_path,
    project_root,
    read_table,
)

TrialFunction = Callable[..., pd.DataFrame]


def grid(**values: Iterable[Any]) -> list[dict[str, Any]]:
    """Return every combination of the `values`, each as a dict of keyword arguments."""
    return [dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())]


def to_csv(table: pd.DataFrame) -> bytes:
    """Encode `table` with six significant digits, which hide last-bit rounding differences."""
    return table.to_csv(index=False, float_format="%.6g", lineterminator="\n").encode()


class Experiment:
    """The trials and tables of one run notebook.

    Args:
        name: Names the trial cache outside a DVC stage, `scratch/.checkpoints/<name>`.
        *inputs: The settings and other values that the trials read. Cached trials are reused only
            with equal inputs, apart from `Seeds` fields.
    """

    def __init__(self, name: str, *inputs: object) -> None:
        self.inputs = [_exclude_seeds(value) for value in inputs]
        directory = os.environ.get(CHECKPOINT_VARIABLE) or output_path(f".checkpoints/{name}")
        self.checkpoint_directory = Path(directory)

    def run(
        self,
        path: str,
        trial: TrialFunction,
        cases: Sequence[Mapping[str, Any]],
        seeds: Sequence[int],
    ) -> pd.DataFrame:
        """Write `trial(**case, seed=seed)` for every case and seed to the CSV file `path`.

        A case's values are scalar labels, and become the first columns of its rows. Under
        `make verify`, only the first seed is computed, and is compared with the frozen table.

        Returns:
            The table, as `read_table` reads it.

        Raises:
            ValueError: If there is no trial, a trial is repeated, or verification fails.
        """
        trials = [{**case, "seed": seed} for case in cases for seed in seeds]
        if not trials:
            raise ValueError(f"the settings leave no trial to run for {path}")
        for labels, count in Counter(map(repr, trials)).items():
            if count > 1:
                raise ValueError(f"{path} would count the trial {labels} {count} times")
        function = partial(_run_labelled_trial, trial)
        if VERIFY_VARIABLE in os.environ:
            _verify_first_seed(path, function, trials)
            shutil.copyfile(project_root() / path, output_path(path))
            return read_table(path)
        # Seeds run in increasing order, so that an interruption leaves complete seeds.
        by_seed = sorted(trials, key=lambda labels: labels["seed"])
        cache = self.checkpoint_directory / "trials" / hash_value([path, self.inputs])
        results = map_trials(function, by_seed, cache=cache)
        tables = dict(zip(map(repr, by_seed), results, strict=True))
        self.write(path, pd.concat(_parse_text(to_csv(tables[repr(labels)])) for labels in trials))
        return read_table(path)

    def write(self, path: str, table: pd.DataFrame) -> None:
        """Write `table` to the CSV file `output_path(path)`."""
        write_atomically(target := output_path(path), to_csv(table))
        if not is_dvc_stage():
            print(f"Wrote {target.relative_to(project_root())}", file=sys.stderr)

    def finish(self) -> None:
        """Delete the cached trials. In a stage, the runner does so after replacing the outputs."""
        if CHECKPOINT_VARIABLE not in os.environ:
            shutil.rmtree(self.checkpoint_directory, ignore_errors=True)


def _verify_first_seed(path: str, function: TrialFunction, trials: list[dict[str, Any]]) -> None:
    frozen = _parse_text((project_root() / path).read_bytes())
    labels = _parse_text(to_csv(pd.DataFrame(trials)))
    keys = list(labels.itertuples(index=False, name=None))
    groups = dict(iter(frozen.groupby(list(labels))))
    if set(groups) != set(keys):
        raise ValueError(f"{path} does not hold the trials that the settings specify")
    indices = [index for index, trial in enumerate(trials) if trial["seed"] == trials[0]["seed"]]
    for finished in run_trials(function, [trials[index] for index in indices]):
        index, actual = indices[finished.trial_index], _parse_text(to_csv(finished.result))
        expected = groups[keys[index]].reset_index(drop=True)
        aligned = actual.reindex(columns=frozen.columns, fill_value="")
        aligned.update(expected.filter([TIMING_COLUMN]))
        if not (set(actual) <= set(frozen) and aligned.equals(expected)):
            raise ValueError(f"{path} differs from the recomputed trial {trials[index]}")


def _exclude_seeds(settings: object) -> object:
    """Seeds select which trials run, and do not affect any one result."""
    if not isinstance(settings, BaseModel):
        return settings
    seed_fields = {name for name, value in settings if isinstance(value, Seeds)}
    return settings.model_dump_json(exclude=seed_fields)


def _run_labelled_trial(trial: TrialFunction, /, **labels: Any) -> pd.DataFrame:
    table = trial(**labels)
    return table.assign(**labels)[list(dict.fromkeys([*labels, *table]))]


def _parse_text(csv: bytes) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(csv), dtype=str, keep_default_na=False)
