"""Training in the static environment, and evaluation on shifts in the dynamic one."""

import copy
import operator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, PositiveInt

from rewardlab.appraisal.agent.config import AgentConfig, UnitFloat
from rewardlab.appraisal.agent.training import run_episode, train_agent
from rewardlab.appraisal.autonomy.agent import COMPONENTS, AutonomousAgent, Autonomy
from rewardlab.appraisal.autonomy.event_log import LOG_COLUMNS, LogEntry, format_subject
from rewardlab.appraisal.autonomy.simulator import DynamicSimulator
from rewardlab.appraisal.envs.rooms_world import Changes, RoomsWorld
from rewardlab.settings import Settings

# Identifiers of the RNG streams that are derived from one seed.
CHANGES_STREAM, SHIFT_STREAM = 1, 2


class ShiftConfig(Settings):
    """The settings of a trained agent during shifts."""

    autonomy: Autonomy = Field(
        default_factory=Autonomy, description="The settings of the four components."
    )
    shifts: PositiveInt = Field(default=1, description="The number of consecutive shifts.")
    alpha: UnitFloat = Field(default=0.0, description="The learning rate during shifts.")
    epsilon: UnitFloat = Field(
        default=0.03, description="The probability of a random choice during shifts."
    )


class ChangeRecipe(Settings):
    """A distribution over the `changes` section of a map, scaled by one rate."""

    time_limit: PositiveFloat = Field(
        default=2.5, description="The length of a shift, as a multiple of the optimal time."
    )
    deadline_chance: UnitFloat = Field(
        default=0.25, description="The probability that a block has a deadline, at rate 1."
    )
    deadline_range: tuple[float, float] = Field(
        default=(0.3, 1.0), description="The range of deadlines, as multiples of the optimal time."
    )
    dim_chance: UnitFloat = Field(default=0.0, description="The probability that a room is dim.")
    overlook_range: tuple[UnitFloat, UnitFloat] = Field(
        default=(0.3, 0.8), description="The range from which the map's overlook_chance is drawn."
    )

    def apply(self, world: RoomsWorld, rate: float, seed: int) -> RoomsWorld:
        """Sample a `changes` section for a map.

        Args:
            world: The map.
            rate: The mean number of jams, and of errands, per 1,000 cycles. It also multiplies
                `deadline_chance`.
            seed: The seed for the deadlines and the dim rooms.

        Returns:
            A copy of `world` with the sampled changes.

        Raises:
            ValueError: If `rate` is outside [0, 100], or a sampled value is invalid in `Changes`.
        """
        rng, optimal_cycles = np.random.default_rng([seed, CHANGES_STREAM]), world.optimal_cycles
        draws = [(rng.random(), rng.uniform(*self.deadline_range)) for _ in world.blocks]
        deadlines = {
            block: round(fraction * optimal_cycles)
            for block, (draw, fraction) in enumerate(draws, 1)
            if draw < self.deadline_chance * rate
        }
        changes = Changes(
            time_limit=round(self.time_limit * optimal_cycles),
            jam_rate=rate,
            errand_rate=rate,
            deadlines=deadlines,
            dim_rooms=tuple(room for room in world.graph.cells if rng.random() < self.dim_chance),
            overlook_chance=rng.uniform(*self.overlook_range),
        )
        return world.with_changes(changes)


@dataclass(frozen=True)
class ShiftResults:
    """The result of `work`.

    Attributes:
        scores: A row per shift: `total_value`, `lost_value`, and counts for precision and recall.
        journal: The agent's event log.
        record: The simulator's ground-truth record of changes.
    """

    scores: pd.DataFrame
    journal: pd.DataFrame
    record: pd.DataFrame


def practised_agent(
    world: RoomsWorld, config: AgentConfig | None = None, seed: int = 0
) -> AutonomousAgent:
    """Train an agent as `appraisal.train` does, and also learn the accuracy of its predictions.

    Args:
        world: The map. It is static during training.
        config: The agent's settings, or None for the defaults.
        seed: The seed for exploration and tie-breaking.

    Returns:
        The trained agent, for `work`.

    Raises:
        ValueError: If `config` has `subgoals=False` or `lift_stored=True`.
    """
    autonomy = Autonomy().without(*COMPONENTS)
    agent = AutonomousAgent(config or AgentConfig(), operator.index(seed), autonomy)
    train_agent(agent, world)
    return agent


def work(
    world: RoomsWorld, practised: AutonomousAgent, config: ShiftConfig | None = None, seed: int = 0
) -> ShiftResults:
    """Evaluate a copy of a trained agent on consecutive shifts.

    Args:
        world: A map with a `changes` section.
        practised: The result of `practised_agent`. It is not modified.
        config: The settings during shifts, or None for the defaults.
        seed: The seed for the environment's random events and observation noise.

    Returns:
        The scores, the event log and the record of changes.

    Raises:
        ValueError: If `world` has no `changes`, or its layout differs from the training map's.
    """
    config = config or ShiftConfig()
    _validate_layout(world, practised)
    agent = copy.deepcopy(practised)
    agent.autonomy = config.autonomy
    overrides = {"alpha": config.alpha, "epsilon": config.epsilon, "epsilon_decay": 1.0}
    agent.config = agent.config.model_copy(update=overrides)
    scores, log_rows, change_rows = [], [], []
    for shift in range(1, config.shifts + 1):
        simulator = DynamicSimulator(world, np.random.default_rng([seed, SHIFT_STREAM, shift]))
        run_episode(agent, simulator)
        entries = agent.event_log.entries
        scores.append(
            {
                "shift": shift,
                "total_value": simulator.total_value,
                "lost_value": simulator.total_value - simulator.stored_value,
                **_count_detections(entries, simulator),
            }
        )
        log_rows += [{"shift": shift, **entry} for entry in entries]
        change_rows += [
            (shift, change.time, change.kind, format_subject(change.subject), change.agency)
            for change in simulator.record
        ]
    return ShiftResults(
        pd.DataFrame(scores),
        pd.DataFrame(log_rows, columns=["shift", *LOG_COLUMNS]),
        pd.DataFrame(change_rows, columns=["shift", "cycle", "kind", "subject", "agency"]),
    )


def _validate_layout(env: RoomsWorld, agent: AutonomousAgent) -> None:
    exits, internal_map = env.graph.exits, agent.map
    has_same_doors = all(
        list(exits.get(room, ())) == internal_map.neighbours[room] for room in internal_map.visited
    )
    if not has_same_doors or internal_map.storage not in (None, env.storage):
        raise ValueError(
            "the agent was trained on a map with other rooms, doors or storage; "
            "pass the same map to practised_agent and work"
        )


def _count_detections(entries: list[LogEntry], simulator: DynamicSimulator) -> dict[str, int]:
    """Score the logged discrepancies against the simulator's record.

    A discrepancy is a true positive if a change had that observable effect at that cycle. The
    true Agency of a false positive is `self`.
    """
    effects = {
        (time, kind, format_subject(subject)): change
        for (time, kind, subject), change in simulator.observable_effects.items()
    }
    detections = [entry for entry in entries if entry["event"] == "discrepancy"]
    causes = [effects.get((item["cycle"], item["what"], item["subject"])) for item in detections]
    is_agency_correct = [
        entry["agency"] == (cause.agency if cause else "self")
        for entry, cause in zip(detections, causes, strict=True)
        if "agency" in entry
    ]
    return {
        "changes": len(simulator.record),
        "changes_shown": len(set(effects.values())),
        "changes_detected": len(set(causes) - {None}),
        "discrepancies": len(detections),
        "real_discrepancies": len(causes) - causes.count(None),
        "explained": len(is_agency_correct),
        "right_agency": sum(is_agency_correct),
    }
