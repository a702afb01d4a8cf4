"""A comparison whose arguments are in params.yaml, and whose tables are written to data/."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from pydantic import ConfigDict, PositiveInt

from rewardlab.comparison import TrialGrid
from rewardlab.mbrl.config import TrainConfig
from rewardlab.mbrl.evaluation import evaluate
from rewardlab.pipeline import Experiment, Seeds, Settings


class FrozenComparison(Settings):
    """A section of params.yaml with the arguments of `rl.compare`. Extra keys are its settings."""

    model_config = ConfigDict(extra="allow")

    world: str
    seeds: Seeds
    episodes: PositiveInt = 30
    config: TrainConfig | None = None
    tune: Mapping[str, list[Any]] = {}
    tuning_trials: PositiveInt = 3

    def freeze(self, name: str, **overrides: Any) -> None:
        """Train the comparison, and write runs.csv, random.csv and any tuning.csv.

        Args:
            name: The directory of the tables, under data/.
            **overrides: Settings to add or replace, such as a `world` that YAML cannot express.
        """
        experiment = Experiment(name, self)
        settings = {"world": self.world, "config": self.config} | (self.model_extra or {})
        trial_grid = TrialGrid(settings | overrides, self.tune, self.episodes)

        def run_trials(table_name: str, *arguments: Any) -> pd.DataFrame:
            return experiment.run(f"data/{name}/{table_name}.csv", *arguments)

        trial_grid.run(run_trials, self.seeds.values, self.tuning_trials)
        episode_count = self.episodes * self.seeds.trials
        random_play = evaluate("random", episode_count, world=trial_grid.fixed["world"])
        experiment.write(f"data/{name}/random.csv", random_play)
        experiment.finish()
