"""What the notebooks share: validated settings, project paths, and cached parallel trials."""

from rewardlab.pipeline.cache import map_trials
from rewardlab.pipeline.experiment import Experiment, grid, to_csv
from rewardlab.pipeline.project import (
    Seeds,
    is_dvc_stage,
    load_params,
    load_settings,
    output_path,
    project_root,
    read_table,
    read_yaml,
)
from rewardlab.settings import Settings

__all__ = [
    "Experiment",
    "Seeds",
    "Settings",
    "grid",
    "is_dvc_stage",
    "load_params",
    "load_settings",
    "map_trials",
    "output_path",
    "project_root",
    "read_table",
    "read_yaml",
    "to_csv",
]
