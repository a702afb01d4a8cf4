"""Grid search that gives every compared method the same tuning budget."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rewardlab.pipeline.experiment import grid

type Case = dict[str, Any]


def select_best_settings(
    run: Callable[[list[Case]], pd.DataFrame],
    cases: Sequence[Mapping[str, Any]],
    tune: Mapping[str, list[Any]],
    score: Callable[[pd.DataFrame], float],
) -> tuple[list[Case], pd.DataFrame]:
    """Select, for each case, the values of `tune` with the highest mean score over seeds.

    Args:
        run: Trains the given candidates, each on the same seeds, and returns their histories
            concatenated in order. Each history starts at `iteration` 0.
        cases: The settings of each method.
        tune: The values to search, by setting. Every combination is a candidate.
        score: Maps one trial's history to a number, where higher is better.

    Returns:
        Each case merged with its best values (the first, in a tie), and the table from `run`.
    """
    candidates = [[{**case, **values} for values in grid(**tune)] for case in cases]
    table = run([candidate for row in candidates for candidate in row])
    trial_indices = (table["iteration"] == 0).cumsum()
    scores = [score(history) for _, history in table.groupby(trial_indices)]
    means = np.reshape(scores, (len(cases), len(candidates[0]), -1)).mean(axis=2)
    return [row[best] for row, best in zip(candidates, means.argmax(axis=1), strict=True)], table
