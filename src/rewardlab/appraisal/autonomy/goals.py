"""Goal generation from schemas, and goal management by Urgency and Control."""

from collections.abc import Iterator
from typing import NamedTuple

from rewardlab.appraisal.agent.memory import UNREACHABLE_DISTANCE
from rewardlab.appraisal.autonomy.beliefs import Beliefs
from rewardlab.appraisal.autonomy.schemas import BlockFacts, RoomFacts, Schemas
from rewardlab.appraisal.envs.room_graph import compute_distances
from rewardlab.appraisal.envs.simulator import View

RELATIVE_TIME_ERROR = 0.2  # the assumed error of an estimated duration


class CandidateGoal(NamedTuple):
    """A generated goal: to observe `room`, or to carry `block` from it to storage."""

    name: str
    room: str
    relevance: float
    block: int | None = None

    @property
    def subject(self) -> str:
        """The block or room, as the event log names it."""
        return f"block {self.block}" if self.block else f"room {self.room}"


class GoalAppraisal(NamedTuple):
    """The appraisals of a candidate goal."""

    goal: CandidateGoal
    urgency: float
    control: float  # 0 if the time is too short even with every door open
    required_cycles: float
    remaining_cycles: int
    is_blocked: bool  # every known path has a door that is believed shut

    @property
    def priority(self) -> float:
        """Relevance x Urgency x Control per required cycle, or 0 if the goal is blocked."""
        if self.is_blocked:
            return 0.0
        return self.goal.relevance * self.urgency * self.control / self.required_cycles


def generate_goals(
    schemas: Schemas, beliefs: Beliefs, view: View, time: int
) -> list[CandidateGoal]:
    """Return the goals that `schemas` generate from `beliefs` at `view` and `time`."""
    fetch_goals = list(_generate_fetch_goals(schemas, beliefs, view, time))
    return [*fetch_goals, *_generate_visit_goals(schemas, beliefs, view, time, fetch_goals)]


def appraise_goal(
    goal: CandidateGoal, beliefs: Beliefs, view: View, time: int, time_limit: int, horizon: float
) -> GoalAppraisal:
    """Estimate a goal's duration on the agent's map, and from it Urgency and Control.

    Args:
        goal: The goal to appraise.
        beliefs: The agent's map, labels and travel statistics.
        view: The current observation.
        time: The current cycle.
        time_limit: The cycle at which the shift ends.
        horizon: The slack, in cycles, at which Urgency is 1/2. With no slack it is 1.
    """
    internal_map, deadline = beliefs.map, time_limit
    segments = [(view.room, goal.room)]
    if goal.block and internal_map.storage:
        segments.append((goal.room, internal_map.storage))
        deadline = min(deadline, beliefs.labels[goal.block].deadline or deadline)
    distance = sum(internal_map.get_distance(*segment) for segment in segments)
    if is_blocked := distance >= UNREACHABLE_DISTANCE:
        graph = internal_map.neighbours
        distance = sum(compute_distances(start, graph)[end] for start, end in segments)
    # The `pick-up` or `look` at the destination counts as one more room.
    distance += goal.block is None or goal.block != view.carried_block
    required, remaining = max(1.0, distance * beliefs.cycles_per_room), deadline - time
    urgency = horizon / (horizon + max(0.0, remaining - required))
    control = max(0.0, min(1.0, 0.5 + (remaining / required - 1) / (2 * RELATIVE_TIME_ERROR)))
    return GoalAppraisal(goal, urgency, control, required, remaining, is_blocked)


def select_highest_priority(appraisals: list[GoalAppraisal]) -> GoalAppraisal | None:
    """Return the appraisal with the highest priority, or None if no priority is positive."""
    feasible = (appraisal for appraisal in appraisals if appraisal.priority > 0)
    return max(feasible, key=lambda appraisal: appraisal.priority, default=None)


def select_earliest_deadline(appraisals: list[GoalAppraisal]) -> GoalAppraisal | None:
    """Return the feasible goal's appraisal that is due first, or None. Priority breaks ties."""
    feasible = (
        appraisal
        for appraisal in appraisals
        if appraisal.priority > 0 and appraisal.required_cycles <= appraisal.remaining_cycles
    )
    return min(feasible, key=lambda item: (item.remaining_cycles, -item.priority), default=None)


def _generate_fetch_goals(
    schemas: Schemas, beliefs: Beliefs, view: View, time: int
) -> Iterator[CandidateGoal]:
    storage = beliefs.map.storage
    for block, label in beliefs.labels.items():
        position = beliefs.map.blocks.get(block)
        is_located = position is not None or block == view.carried_block
        is_stored = position is not None and position.room == storage
        if is_located and not is_stored and storage:
            facts = BlockFacts(label.deadline is not None, beliefs.get_block_value(block, time))
            for schema in schemas.goals:
                if schema.do == "fetch" and schema.matches_facts(facts):
                    room = position.room if position else view.room
                    yield CandidateGoal(schema.name, room, schema.relevance * label.value, block)
                    break


def _generate_visit_goals(
    schemas: Schemas, beliefs: Beliefs, view: View, time: int, fetch_goals: list[CandidateGoal]
) -> Iterator[CandidateGoal]:
    internal_map = beliefs.map
    missing = (block for block in beliefs.missing_since if beliefs.get_block_value(block, time))
    suspected_rooms = {room for block in missing for room in beliefs.list_candidate_rooms(block)}
    targets = (room for goal in fetch_goals for room in (goal.room, internal_map.storage) if room)
    has_unreachable_target = any(
        internal_map.get_distance(room, view.room) == UNREACHABLE_DISTANCE for room in targets
    )
    for room in internal_map.neighbours:
        facts = RoomFacts(
            storage=room == internal_map.storage,
            visited=room in internal_map.visited,
            checked=room in internal_map.checked,
            unseen_for=time - beliefs.room_seen_at.get(room, 0),
            suspected=room in suspected_rooms,
            mover_about=beliefs.mover_active,
            cut_off=has_unreachable_target,
        )
        for schema in schemas.goals:
            if schema.do == "visit" and schema.matches_facts(facts):
                yield CandidateGoal(schema.name, room, schema.relevance)
                break
