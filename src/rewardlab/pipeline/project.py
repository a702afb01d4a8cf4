"""The project's root, its params.yaml and tables, and the paths to which results are written."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, NonNegativeInt, PositiveInt

from rewardlab.pipeline.tracking import accessed_paths
from rewardlab.settings import Settings, load_yaml, validate_data

CHECKPOINT_VARIABLE = "REWARDLAB_CHECKPOINT_DIRECTORY"
"""Set by the runner to the directory with a stage's cached `trials` and its `staging` outputs."""
VERIFY_VARIABLE = "REWARDLAB_VERIFY"
"""Set by `make verify`: the stage's outputs are compared with the frozen ones, and not replaced."""

_redirected_paths: dict[Path, Path] = {}


class Seeds(Settings):
    """`trials` consecutive seeds, starting at `first`."""

    first: NonNegativeInt = 0
    trials: PositiveInt

    @property
    def values(self) -> range:
        """The seeds, in increasing order."""
        return range(self.first, self.first + self.trials)


def project_root() -> Path:
    """Return the nearest directory at or above the working directory that holds params.yaml.

    Raises:
        FileNotFoundError: If there is none.
    """
    # Not derived from __file__, which can lie outside the copy that `dvc exp run --temp` makes.
    for directory in (Path.cwd(), *Path.cwd().parents):
        if (directory / "params.yaml").is_file():
            return directory
    raise FileNotFoundError(f"no params.yaml in {Path.cwd()} or above it: work inside the project")


def is_dvc_stage() -> bool:
    """Return whether this process was started by a DVC stage."""
    return "DVC_STAGE" in os.environ


def output_path(relative: str | Path) -> Path:
    """Return where to write the result whose path from the project root is `relative`.

    That is under `scratch/` outside a DVC stage, and under the runner's staging directory inside
    one. The parent directory is created.

    Raises:
        ValueError: If `relative` lies outside the project.
    """
    root = directory = project_root()
    if not is_dvc_stage():
        directory = root / "scratch"
    elif CHECKPOINT_VARIABLE in os.environ:
        directory = Path(os.environ[CHECKPOINT_VARIABLE], "staging")
    frozen_path = Path(os.path.normpath(root / relative))
    if not frozen_path.is_relative_to(root):
        raise ValueError(f"{relative} lies outside the project, {root}")
    path = _redirected_paths[frozen_path] = directory / frozen_path.relative_to(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def read_yaml(name: str) -> Any:
    """Return the contents of the YAML file whose path from the project root is `name`."""
    return load_yaml(project_root() / name)


def read_table(path: str | Path) -> pd.DataFrame:
    """Read the CSV file at `path` from the project root. Only an empty cell is a missing value.

    A process that has written the table through `output_path` reads that copy.
    """
    frozen_path = project_root() / path
    written_path = _redirected_paths.get(frozen_path, frozen_path)
    source = written_path if written_path.exists() else frozen_path
    return pd.read_csv(source, keep_default_na=False, na_values=[""])


def load_params(
    overrides: Mapping[str, Any] | None = None, values: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Return the sections of params.yaml, with a notebook's parameters applied.

    Args:
        overrides: Nested mappings, laid out like params.yaml, that are merged into it.
        values: Values by dotted key, such as "figure_3.seeds.trials". A None is skipped.

    Raises:
        ValueError: If a section to change is not in params.yaml.
    """
    params = read_yaml("params.yaml") or {}
    updates = [overrides or {}]
    for dotted_key, value in (values or {}).items():
        if value is not None:
            for key in reversed(dotted_key.split(".")):
                value = {key: value}
            updates.append(value)
    for update in updates:
        if not (isinstance(update, Mapping) and update.keys() <= params.keys()):
            raise ValueError(f"the keys of overrides must be among {list(params)}, got {update!r}")
        params = _merge_mappings(params, update)
    return params


def load_settings[Model: BaseModel](
    section: str, schema: type[Model], params: Mapping[str, Any] | None = None
) -> Model:
    """Validate one `section` of `params`, by default params.yaml, and return it as a `schema`.

    Raises:
        ValueError: If the section is missing or invalid.
    """
    params = load_params() if params is None else params
    if section not in params:
        raise ValueError(f"params.yaml has no section {section!r}, only {list(params)}")
    if accessed_paths:
        accessed_paths.append(f"params.yaml:{section}")
    return validate_data(schema, params[section], source=f"params.yaml: {section}")


def _merge_mappings(base: Any, update: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(update, Mapping)):
        return update
    return {**base, **{key: _merge_mappings(base.get(key), update[key]) for key in update}}
