"""The section `rewards` of params.yaml: the agents of the study that compares kinds of reward."""

import time
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

import rewardlab as rl
from rewardlab.mbrl import algorithm
from rewardlab.mbrl.forecast import compute_model_errors
from rewardlab.pipeline import Settings, grid
from study.random_mdps import make_random_mdp
from study.stochastic_envs import ExactDynamics, StickyShooter

REWARDS = ["env", "hallucinated", "calibrated"]
CONTROL = "real_termination"  # hallucinated reward, with termination learned on real observations
BASELINE_EPISODE_FACTOR = 5  # a baseline policy costs little, so it plays more episodes


class RealTerminationRun(rl.Run):
    """A run that refits its termination model on real observations after each update."""

    def _update_models(self, data):
        super()._update_models(data)
        real, rng = self.replay_buffer.transitions, np.random.default_rng(self.seed)
        config = self.config.replace(reward="env")
        schedule = algorithm.UpdateSchedule.from_config(config, self.update_count - 1)
        algorithm.update_reward(self.model, real, real.observations, schedule, rng, self.reward)


class EnvSettings(Settings):
    """One environment. `shared` and each of `models` hold arguments of `rl.Run`."""

    is_stochastic: bool
    has_termination: bool = False
    shared: dict[str, Any]
    models: dict[str, dict[str, Any]] = Field(min_length=1, max_length=2)  # strong, then weak
    episodes: PositiveInt  # in the paper's regime, those of the last iterations

    @property
    def is_paper_regime(self) -> bool:
        """Whether the agent is the paper's, whose reward model has a step size."""
        return "steps" not in self.shared


class RewardStudy(Settings):
    """The environments, and how one agent is trained and measured."""

    worlds: dict[str, EnvSettings]
    held_out_rollouts: PositiveInt

    def get_settings(self) -> list[dict[str, str]]:
        """Return each `world` and `model`."""
        return [
            setting
            for world, settings in self.worlds.items()
            for setting in grid(world=[world], model=settings.models)
        ]

    def make_env(self, world: str, seed: int) -> Any:
        """Return the environment. Each seed has its own random MDP."""
        match world:
            case "Shooter":
                return rl.Shooter()
            case "Sticky Shooter":
                return StickyShooter()
            case "Random MDP":
                return make_random_mdp("discrete", seed)
            case _:
                return rl.GymWorld(world, continuous=True)

    def make_run(
        self, world: str, model: str, reward: str, seed: int, step_size: float | None = None
    ) -> rl.Run:
        """Return an untrained run."""
        settings, env = self.worlds[world], self.make_env(world, seed)
        options = settings.shared | settings.models[model] | {"diagnostic_rollouts": 0}
        if not settings.is_paper_regime:
            options["eval_episodes"] = 0
        if step_size is not None:
            options["step_size"] = step_size
        if world == "Random MDP":
            options["dynamics"] = ExactDynamics(env)
        if reward == CONTROL:
            return RealTerminationRun(env, seed=seed, reward="hallucinated", **options)
        return rl.Run(env, seed=seed, reward=reward, **options)

    def run_trial(self, world: str, seed: int, **options: Any) -> pd.DataFrame:
        """Train `make_run`'s agent, and return its score and its model's held-out errors."""
        settings, start = self.worlds[world], time.process_time()
        run = self.make_run(world, seed=seed, **options).train()
        seconds = time.process_time() - start
        if settings.is_paper_regime:
            score = run.history["discounted_return"].tail(settings.episodes).mean()
        else:
            max_steps = run.config.episode_length
            score = rl.evaluate(run, settings.episodes, seed, max_steps=max_steps)["score"].mean()
        # The roll-ins of iteration 0 never plan, so all agents of a seed get the same rollouts.
        rng, env = np.random.default_rng(seed), run.env.make_eval_env()
        real = run.collector.sample_rollouts(env, run.plan, 0, self.held_out_rollouts, rng)
        errors = compute_model_errors(run.model, real, rng)
        return pd.DataFrame([{"score": score, **errors._asdict(), "cpu_seconds": seconds}])

    def run_baseline(self, world: str, policy: str, seed: int) -> pd.DataFrame:
        """Return the score of the "random" policy, or of "idle", whose action is always 0."""
        settings, env = self.worlds[world], self.make_env(world, seed)
        run = self.make_run(world, next(iter(settings.models)), "env", seed)
        episode_count = BASELINE_EPISODE_FACTOR * settings.episodes

        def select_zero_actions(observations, step, rng):
            shape = (len(observations), *run.spec.action_shape)
            return np.zeros(shape, run.spec.action_space.dtype)

        actor = select_zero_actions if policy == "idle" else policy
        if settings.is_paper_regime:
            seeds = range(seed * episode_count, (seed + 1) * episode_count)
            scores = [rl.baseline_return(env, actor, run.config, each) for each in seeds]
        else:
            max_steps = run.config.episode_length
            scores = rl.evaluate(actor, episode_count, seed, world=env, max_steps=max_steps)[
                "score"
            ]
        return pd.DataFrame([{"score": np.mean(scores)}])
