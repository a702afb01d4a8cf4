"""The training loop, and the tables and images of its result."""

import itertools
import operator
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rewardlab.appraisal.agent.agent import Agent
from rewardlab.appraisal.agent.config import AgentConfig
from rewardlab.appraisal.agent.goals import CLEAN_ROOM, GOTO_ROOM
from rewardlab.appraisal.envs.rendering import Renderer
from rewardlab.appraisal.envs.rooms_world import RoomsWorld
from rewardlab.appraisal.envs.simulator import Simulator, Waypoint

MAX_RENDERED_STEPS = 60

Row = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """The result of `train`.

    Attributes:
        agent: The trained agent.
        history: A row per episode: `episode`, `cycles`, `total_reward`, `completed`, and the
            numbers of subgoals created, `goto_goals` and `clean_goals`.
        steps: A row per operator of the recorded episodes, with its appraisals and reward.
        paths: A row per waypoint of the recorded episodes.
    """

    agent: Agent
    history: pd.DataFrame
    steps: pd.DataFrame
    paths: pd.DataFrame
    _last_episode: Simulator = field(repr=False)
    _last_rewards: list[float] = field(repr=False)

    def render_episode(self) -> tuple[np.ndarray, np.ndarray]:
        """Replay the last training episode as images, without changing the run.

        Walls are dark, doors grey, the storage room yellow and blocks orange. The agent is a blue
        disc, with a line for its path since the previous image. A step is one operator, except
        that an episode of more than 60 operators is divided evenly into 60 steps.

        Returns:
            The uint8 images, of shape [steps + 1, height, width, 3], and each step's reward, of
            shape [steps]. The rewards sum to the episode's `total_reward`.
        """
        episode = self._last_episode
        simulator = Simulator(episode.env, episode.time_limit, episode.lift_stored)
        renderer = Renderer(episode.env)
        step_count = min(len(episode.actions), MAX_RENDERED_STEPS)
        boundaries = [len(episode.actions) * step // step_count for step in range(step_count + 1)]
        images, rewards = [renderer.render(simulator, [])], []
        waypoint_index = 0
        for start, stop in itertools.pairwise(boundaries):
            for action in episode.actions[start:stop]:
                simulator.step(action)
            path = simulator.get_path(waypoint_index)
            waypoint_index += len(path) - 1
            images.append(renderer.render(simulator, path))
            # The last operator of a truncated episode is not appraised, and so adds nothing.
            rewards.append(sum(self._last_rewards[start:stop]))
        return np.stack(images), np.array(rewards, dtype=float)


def train(
    world: RoomsWorld,
    config: AgentConfig | None = None,
    seed: int = 0,
    record: Collection[int] = (),
) -> Run:
    """Train a new agent for `config.episodes` episodes on one map.

    Args:
        world: The map. It is static here, whatever its `changes` section says.
        config: The agent's settings, or None for the defaults.
        seed: The seed for exploration and tie-breaking.
        record: The episodes, counted from 1, to include in `Run.steps` and `Run.paths`.

    Returns:
        The trained agent and its tables.

    Raises:
        ValueError: If `record` has an episode out of range, or a custom reward function returns
            a non-finite value.
    """
    return train_agent(Agent(config or AgentConfig(), operator.index(seed)), world, record)


def train_agent(agent: Agent, env: RoomsWorld, record: Collection[int] = ()) -> Run:
    """Train an existing `agent` in place on `env`. The rest is as for `train`."""
    config = agent.config
    episodes = range(agent.episode + 1, agent.episode + config.episodes + 1)
    if not isinstance(record, Collection) or any(number not in episodes for number in record):
        raise ValueError(f"record must list episodes from {episodes[0]} to {episodes[-1]}")
    history, waypoints = [], []
    steps: list[Row] = []
    for episode in episodes:
        simulator = Simulator(env, int(config.cap * env.optimal_cycles), config.lift_stored)
        run_episode(agent, simulator, steps if episode in record else None)
        history.append(
            {
                "episode": episode,
                "cycles": simulator.time,
                "total_reward": agent.total_reward,
                "completed": simulator.completed,
                "goto_goals": agent.subgoal_counts[GOTO_ROOM],
                "clean_goals": agent.subgoal_counts[CLEAN_ROOM],
            }
        )
        if episode in record:
            waypoints += [(episode, *waypoint) for waypoint in simulator.get_path()]
    paths = pd.DataFrame(waypoints, columns=["episode", *Waypoint._fields])
    return Run(agent, pd.DataFrame(history), pd.DataFrame(steps), paths, simulator, agent.rewards)


def run_episode(agent: Agent, simulator: Simulator, steps: list[Row] | None = None) -> None:
    """Run one episode, with learning, until completion or the time limit.

    Args:
        agent: The agent, which is updated in place.
        simulator: The episode in its initial state. It is left in its final state.
        steps: If given, a row is appended to it for each operator.
    """
    agent.start_episode(simulator.view, simulator.time_limit)
    while simulator.time < simulator.time_limit and not simulator.completed:
        action = agent.select_action(simulator.view, simulator.time)
        if steps is not None:
            _record_appraisal(agent, steps)
            steps.append(_make_step_row(agent, simulator))
        simulator.step(action)
    if simulator.completed:
        agent.complete_episode(simulator.view, simulator.time)
        if steps is not None:
            _record_appraisal(agent, steps)


def _make_step_row(agent: Agent, simulator: Simulator) -> Row:
    return {
        "episode": agent.episode,
        "cycle": simulator.time,
        "room": simulator.room,
        "stored": len(simulator.stored_blocks),
        "goal": agent.acting_goal.kind,
        "goal_room": agent.acting_goal.room,
        "stimulus": agent.attended_features,
        "operator": agent.action.operator,
    }


def _record_appraisal(agent: Agent, steps: list[Row]) -> None:
    """Add an operator's appraisal, which is computed one step later, to that operator's row."""
    if appraisal := agent.last_appraisal:
        steps[-1].update(
            conduciveness=appraisal.conduciveness,
            outcome_probability=appraisal.outcome_probability,
            discrepancy=appraisal.discrepancy,
            reward=agent.rewards[-1],
        )
