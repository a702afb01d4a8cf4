"""The sections `shooter` and `tuning` of params.yaml, which the experiments on Shooter share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import Field, PositiveInt, model_validator

import rewardlab as rl
from rewardlab.pipeline import Experiment, Seeds, Settings, grid, read_table
from rewardlab.pipeline.search import select_best_settings

STEP_SIZES_PATH = "data/tuning/step_sizes.csv"
METHOD_COLUMNS = ["variant", "algorithm", "reward"]


class Variant(Settings):
    """One column of Figure 3: a version of Shooter, and the window of the dynamics model."""

    moving_bullseyes: bool
    window_width: int
    window_height: int


class ShooterSettings(Settings):
    """The section `shooter`. A method is one combination of variant, algorithm and reward."""

    variants: dict[str, Variant] = Field(min_length=1)
    algorithms: list[Literal["dagger", "dagger_mc", "h_dagger_mc"]] = Field(min_length=1)
    rewards: list[Literal["perfect", "env", "hallucinated"]] = Field(min_length=1)
    train: rl.TrainConfig

    @model_validator(mode="after")
    def _validate_methods(self) -> Self:
        per_method = {"algorithm", "reward", "step_size", "window_width", "window_height"}
        if ignored := per_method & self.train.model_fields_set:
            raise ValueError(f"train cannot set {sorted(ignored)}: each method has its own")
        for method in self.get_methods():
            self.make_config(**method)
        return self

    def get_methods(self) -> list[dict[str, Any]]:
        """Return the `variant`, `algorithm` and `reward` of each curve of Figure 3."""
        return grid(variant=self.variants, algorithm=self.algorithms, reward=self.rewards)

    def get_tuned_methods(self) -> list[dict[str, Any]]:
        """Return the methods with their tuned `step_size`, which is None for the perfect reward."""
        step_sizes = read_table(STEP_SIZES_PATH).set_index(METHOD_COLUMNS)["step_size"].to_dict()
        return [
            {**method, "step_size": None if is_perfect else step_sizes[tuple(method.values())]}
            for method in self.get_methods()
            for is_perfect in [method["reward"] == "perfect"]
        ]

    def run_trial(self, variant: str, seed: int, **overrides: Any) -> pd.DataFrame:
        """Train with `make_config(variant, **overrides)`, and return the run's history."""
        config = self.make_config(variant, **overrides)
        return rl.train(self.make_env(variant), config, seed).history

    def make_env(self, variant: str) -> rl.Shooter:
        """Return the environment of `variant`."""
        return rl.Shooter(moving_bullseyes=self.variants[variant].moving_bullseyes)

    def make_config(
        self, variant: str, step_size: float | None = None, **overrides: Any
    ) -> rl.TrainConfig:
        """Return `train` with the window of `variant`, any `step_size`, and `overrides`."""
        fields = self.variants[variant].model_dump(exclude={"moving_bullseyes"})
        if not pd.isna(step_size):
            fields["step_size"] = step_size
        return self.train.replace(**fields | overrides)


class Tuning(Settings):
    """The section `tuning`: the search for each method's step size."""

    step_sizes: list[Annotated[float, Field(gt=0, lt=2)]] = Field(min_length=1)
    last_iterations: PositiveInt
    seeds: Seeds

    def select_step_sizes(
        self,
        experiment: Experiment,
        path: str,
        run_trial: Callable[..., pd.DataFrame],
        methods: Sequence[Mapping[str, Any]],
    ) -> pd.DataFrame:
        """Run every method at every step size, and write the returns to the CSV file `path`.

        Returns:
            A row per method, with the `step_size` whose mean over `last_iterations` is highest.
        """

        def get_returns(**case: Any) -> pd.DataFrame:
            return run_trial(**case)[["iteration", "discounted_return"]]

        def run_cases(cases: list[dict[str, Any]]) -> pd.DataFrame:
            return experiment.run(path, get_returns, cases, self.seeds.values)

        def compute_score(history: pd.DataFrame) -> float:
            return history["discounted_return"].tail(self.last_iterations).mean()

        candidates = {"step_size": self.step_sizes}
        return pd.DataFrame(select_best_settings(run_cases, methods, candidates, compute_score)[0])


def check_not_tuned_on(seeds: Seeds) -> None:
    """Raise ValueError if any of `seeds` was used to select the step sizes."""
    if shared := set(seeds.values) & set(read_table("data/tuning/returns.csv")["seed"]):
        raise ValueError(f"seeds {sorted(shared)} are tuning seeds, so they cannot be reported")
