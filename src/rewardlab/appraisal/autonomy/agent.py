"""The appraisal agent, extended with the four components of goal-directed autonomy."""

import math
from typing import Self

from pydantic import Field, PositiveFloat, PositiveInt

from rewardlab.appraisal.agent.agent import Agent
from rewardlab.appraisal.agent.config import AgentConfig, UnitFloat
from rewardlab.appraisal.agent.goals import CLEAN_HOUSE, GOTO_ROOM, AgentState, Stimulus
from rewardlab.appraisal.agent.memory import TaskModel
from rewardlab.appraisal.autonomy.beliefs import (
    ASSUMED,
    DIM,
    OBSERVED,
    Beliefs,
    PredictionResult,
    check_predictions,
    find_explanation,
)
from rewardlab.appraisal.autonomy.event_log import EventLog, LogEntry
from rewardlab.appraisal.autonomy.goals import (
    CandidateGoal,
    GoalAppraisal,
    appraise_goal,
    generate_goals,
    select_earliest_deadline,
    select_highest_priority,
)
from rewardlab.appraisal.autonomy.schemas import Schemas
from rewardlab.appraisal.autonomy.simulator import BLOCK_MISSING
from rewardlab.appraisal.envs.room_graph import Door, get_door
from rewardlab.appraisal.envs.simulator import (
    CREATE_GOTO,
    GO,
    LOOK,
    MARK_COMPLETED,
    PICK_UP,
    PUT_DOWN,
    RETRIEVE,
    View,
)
from rewardlab.settings import Settings

COMPONENTS = ("detection", "explanation", "generation", "management")


class Autonomy(Settings):
    """The switches and hyperparameters of the four components."""

    detection: bool = Field(default=True, description="Whether discrepancies are detected.")
    explanation: bool = Field(default=True, description="Whether schemas explain discrepancies.")
    generation: bool = Field(default=True, description="Whether schemas generate goals.")
    management: bool = Field(
        default=True, description="Whether goals are selected by priority, or first in, first out."
    )
    urgency: bool = Field(default=True, description="If false, Urgency is 1 for every goal.")
    control: bool = Field(default=True, description="If false, Control is 1 for every goal.")
    earliest_deadline: bool = Field(
        default=False, description="Whether the feasible goal that is due first is selected."
    )
    planned_routes: bool = Field(
        default=False, description="Whether the agent follows shortest paths instead of Q-values."
    )
    threshold: UnitFloat = Field(
        default=0.4,
        description="The Outcome Probability x Discrepancy at which a failure is a discrepancy.",
    )
    glances: PositiveInt = Field(
        default=1,
        description="The consecutive failures needed to declare a block missing in a dim room.",
    )
    patience: PositiveFloat = Field(
        default=1.0, description="Multiplies the timeout for which a shut door is avoided."
    )
    horizon: PositiveFloat = Field(
        default=1000, description="The slack, in cycles, at which Urgency is 1/2."
    )
    schemas: Schemas = Field(
        default_factory=Schemas.default, description="The rules for explanations and goals."
    )

    def without(self, *parts: str) -> Self:
        """Return a copy in which the boolean fields named in `parts` are false.

        Raises:
            ValueError: If a name is not a field.
        """
        return self.model_validate({**dict(self), **dict.fromkeys(parts, False)})


class AutonomousAgent(Agent):
    """An agent whose selected goal masks its stimuli and operators.

    Q-values choose among those that remain. With no goal, or with every component off, it acts
    exactly as `Agent` does.

    Args:
        config: The hyperparameters of the underlying agent.
        seed: The seed for exploration and tie-breaking.
        autonomy: The settings of the four components.

    Raises:
        ValueError: If `config` has `subgoals=False` or `lift_stored=True`.
    """

    def __init__(self, config: AgentConfig, seed: int, autonomy: Autonomy) -> None:
        if not config.subgoals or config.lift_stored:
            raise ValueError(
                "autonomy requires subgoals=True and lift_stored=False, "
                f"but got subgoals={config.subgoals} and lift_stored={config.lift_stored}"
            )
        super().__init__(config, seed)
        self.autonomy = autonomy
        self.beliefs = Beliefs(self.map)
        self.accuracy_model = TaskModel()  # counts correct predictions by (kind, basis)
        # Training has no dim rooms. Without this pseudo-count their probability would start at 0.
        self.accuracy_model.update((BLOCK_MISSING, DIM), True)

    def start_episode(self, view: View, time_limit: int) -> None:
        """Reset as `Agent.start_episode` does, and clear the assumptions, goals and event log."""
        super().start_episode(view, time_limit)
        self.beliefs.reset()
        self.beliefs.update(view, 0, whole_room_seen=False)
        self.event_log = EventLog()
        self.selected_goal: CandidateGoal | None = None
        # By (kind, subject), the Outcome Probability of each consecutive failed prediction.
        self._failures: dict[tuple[str, Door | int], list[float]] = {}
        self._goal_queue: dict[str, None] = {}  # the subjects of goals, oldest first

    def observe(self, view: View, time: int) -> None:
        """Detect and explain discrepancies in `view`, update the beliefs, and select a goal."""
        beliefs, previous_view = self.beliefs, self.view
        whole_room_seen = self.has_seen_whole_room(view)
        results: list[PredictionResult] = []
        if view is not previous_view:
            results += check_predictions(beliefs, previous_view, self.action, view, whole_room_seen)
        discrepancies = [self._process_prediction(result, view, time) for result in results]
        unconfirmed = (subject for kind, subject in self._failures if kind == BLOCK_MISSING)
        self.map.overlooked = {block for block in unconfirmed if block != view.carried_block}
        if view.room != previous_view.room:
            beliefs.shut_until.pop(get_door(previous_view.room, view.room), None)
            beliefs.travel_cycles += time - self.time
            beliefs.door_count += 1
        super().observe(view, time)
        beliefs.update(view, time, whole_room_seen)
        if (block := previous_view.carried_block) and not view.carried_block and view.in_storage:
            self.event_log.record_delivery(time, block, beliefs.labels[block].value)
        appraisals = self._manage_goals() if self.autonomy.generation else []
        for entry in filter(None, discrepancies):
            control = self._estimate_control(entry["subject"], appraisals)
            self.event_log.record_emotion(entry, control)

    def get_state(self) -> AgentState:
        """Return the abstract state, with its stimuli masked by the selected goal."""
        state = super().get_state()
        if self.selected_goal is None and not self.autonomy.planned_routes:
            return state
        required_operator, required_target = self._get_required_action(self.selected_goal)
        stimuli: list[Stimulus]
        if required_operator:
            stimuli = [
                (features, (required_operator,), target)
                for features, operators, target in state.stimuli
                if required_operator in operators and target == required_target
            ]
        else:  # during travel, only blocks and doors that are believed shut are masked
            stimuli = [
                (features, operators, target)
                for features, operators, target in state.stimuli
                if not isinstance(target, int)
                and not (
                    GO in operators and get_door(self.view.room, target) in self.map.shut_doors
                )
            ]
        return AgentState(state.context, stimuli)

    def _get_required_action(
        self, goal: CandidateGoal | None
    ) -> tuple[str | None, str | int | None]:
        """Return the operator and target that `goal` requires, or (None, None) during travel."""
        view, innermost = self.view, self.goal_stack[-1]
        if goal is None:
            return LOOK, view.room
        if view.carried_block and view.carried_block != goal.block:
            return PUT_DOWN, view.room
        destination = self.map.storage if view.carried_block and self.map.storage else goal.room
        if innermost.kind != CLEAN_HOUSE:
            if innermost.kind != GOTO_ROOM or innermost.room != destination:
                return RETRIEVE, None
            return MARK_COMPLETED if view.room == destination else None, None
        if view.room != destination and self.autonomy.planned_routes:
            return GO, self.map.get_next_room(view.room, destination)
        if view.room != destination:
            return CREATE_GOTO, destination
        if goal.block in view.blocks:
            return PICK_UP, goal.block
        return PUT_DOWN if view.carried_block else LOOK, view.room

    def _process_prediction(
        self, result: PredictionResult, view: View, time: int
    ) -> LogEntry | None:
        """Learn from `result`, and return its log entry if it is a discrepancy."""
        category, autonomy = (result.kind, result.basis), self.autonomy
        probabilities = self._failures.pop((result.kind, result.subject), [])
        probabilities.append(self.accuracy_model.get_probability(category, True))
        self.accuracy_model.update(category, result.is_correct)
        if result.is_correct or not autonomy.detection:
            return None
        # The probability that at least one of these predictions would have been correct.
        probability = 1 - math.prod(1 - value for value in probabilities)
        discrepancy = self.config.discrepancy[1]
        is_discrepancy = probability * discrepancy >= autonomy.threshold
        is_discrepancy &= result.basis != DIM or len(probabilities) >= autonomy.glances
        can_reach_threshold = result.basis in (OBSERVED, DIM) and discrepancy > autonomy.threshold
        if not is_discrepancy and can_reach_threshold:
            self._failures[result.kind, result.subject] = probabilities
        # A failed assumption is explained again, even if it is below the threshold.
        schema = None
        if is_discrepancy or result.basis == ASSUMED:
            if autonomy.explanation:
                schema = find_explanation(result, autonomy.schemas, self.beliefs, view, time)
            self.beliefs.add_assumptions(result, schema, time, autonomy.patience)
        entry = self.event_log.record_failure(
            time, view.room, result, probability, is_discrepancy, schema
        )
        return entry if is_discrepancy else None

    def _appraise_goal(self, goal: CandidateGoal) -> GoalAppraisal:
        return appraise_goal(
            goal, self.beliefs, self.view, self.time, self.time_limit, self.autonomy.horizon
        )

    def _manage_goals(self) -> list[GoalAppraisal]:
        """Generate and appraise the candidate goals, and set `selected_goal`."""
        autonomy = self.autonomy
        goals = generate_goals(autonomy.schemas, self.beliefs, self.view, self.time)
        appraisals = [self._appraise_goal(goal) for goal in goals]
        if not autonomy.urgency:
            appraisals = [appraisal._replace(urgency=1.0) for appraisal in appraisals]
        if not autonomy.control:
            appraisals = [appraisal._replace(control=1.0) for appraisal in appraisals]
        if not autonomy.management:
            selected = self._select_oldest_goal(appraisals)
        elif autonomy.earliest_deadline:
            selected = select_earliest_deadline(appraisals)
        else:
            selected = select_highest_priority(appraisals)
        self.selected_goal = selected.goal if selected else None
        self.event_log.record_goals(self.time, appraisals, selected, autonomy.management)
        return appraisals

    def _select_oldest_goal(self, appraisals: list[GoalAppraisal]) -> GoalAppraisal | None:
        """Select first in, first out, with blocks before rooms."""
        pending = {appraisal.goal.subject: appraisal for appraisal in appraisals}
        if self.action.operator == LOOK:  # the visit is complete, even if it is generated again
            self._goal_queue.pop(f"room {self.view.room}", None)
        kept = [subject for subject in self._goal_queue if subject in pending]
        self._goal_queue = dict.fromkeys([*kept, *pending])
        queue = (pending[subject] for subject in self._goal_queue)
        return min(queue, key=lambda appraisal: appraisal.goal.block is None, default=None)

    def _estimate_control(self, subject: str, appraisals: list[GoalAppraisal]) -> float:
        """Return the Control of the goal that a discrepancy about `subject` affects."""
        for block in self.beliefs.missing_since:
            if subject == f"block {block}":  # assume the candidate room at the median distance
                rooms = self.beliefs.list_candidate_rooms(block)
                rooms.sort(key=lambda room: self.map.get_distance(room, self.view.room))
                if not rooms:
                    return 0.0
                goal = CandidateGoal("", rooms[len(rooms) // 2], 1, block)
                return self._appraise_goal(goal).control
        is_block = subject.startswith("block")
        affected = (item for item in appraisals if item.goal.subject == subject or not is_block)
        return max((item.control for item in affected if not item.is_blocked), default=0.0)
