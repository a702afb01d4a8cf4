"""The autonomous agent's event log. It is output only, and affects no decision."""

from typing import Any

from rewardlab.appraisal.agent.emotion import classify_emotion
from rewardlab.appraisal.autonomy.beliefs import ASSUMED, PredictionResult
from rewardlab.appraisal.autonomy.goals import GoalAppraisal
from rewardlab.appraisal.autonomy.schemas import ExplanationSchema
from rewardlab.appraisal.envs.room_graph import Door

LOG_COLUMNS = (
    *("cycle", "event", "subject", "what", "room", "outcome_probability", "explanation"),
    *("agency", "corrects", "urgency", "control", "priority", "emotion"),
)
LogEntry = dict[str, Any]


def format_subject(subject: Door | int) -> str:
    """Format a block number as "block 1", or a door as "door a-b"."""
    return f"block {subject}" if isinstance(subject, int) else f"door {'-'.join(subject)}"


class EventLog:
    """The failed predictions, deliveries and goal transitions of one shift, in `entries`."""

    def __init__(self) -> None:
        self.entries: list[LogEntry] = []
        self._door_explanations: dict[str, ExplanationSchema] = {}  # the latest for each door
        self._goal_states: dict[tuple[str, str], str] = {}  # by subject and schema name

    def record_failure(
        self,
        time: int,
        room: str,
        failure: PredictionResult,
        probability: float,
        is_discrepancy: bool,
        schema: ExplanationSchema | None,
    ) -> LogEntry:
        """Log a failed prediction.

        Args:
            time: The current cycle.
            room: The agent's room.
            failure: The failed prediction.
            probability: Its Outcome Probability.
            is_discrepancy: Whether it reached the detection threshold.
            schema: Its explanation, if any.

        Returns:
            The new entry.
        """
        subject = format_subject(failure.subject)
        event = "discrepancy" if is_discrepancy else "wrong guess"
        entry = self._add_entry(time, event, subject, failure.kind)
        entry.update(room=room, outcome_probability=probability)
        if schema:
            entry.update(explanation=schema.name, agency=schema.agency)
            previous_schema = self._door_explanations.get(subject, schema)
            if failure.basis == ASSUMED and previous_schema.agency != schema.agency:
                entry["corrects"] = previous_schema.name
            if schema.assume.door_shut_for:
                self._door_explanations[subject] = schema
        return entry

    def record_emotion(self, entry: LogEntry, control: float) -> None:
        """Add `control` and an emotion to a discrepancy's `entry`, with a Conduciveness of -1."""
        entry.update(control=control, emotion=classify_emotion(-1, entry.get("agency"), control))

    def record_delivery(self, time: int, block: int, value: float) -> None:
        """Log that `block` was stored at cycle `time` with the given `value`."""
        entry = self._add_entry(time, "stored", format_subject(block), "put-down")
        entry.update(agency="self", emotion=classify_emotion(value or -1, "self", 1))

    def record_goals(
        self,
        time: int,
        appraisals: list[GoalAppraisal],
        selected: GoalAppraisal | None,
        is_managed: bool,
    ) -> None:
        """Log each goal whose state changed, and its competitors too if the selection changed.

        Args:
            time: The current cycle.
            appraisals: One for each candidate goal.
            selected: The element of `appraisals` that the agent pursues, if any.
            is_managed: Whether goal management is on. If not, no goal is dropped.
        """
        previous_states, self._goal_states = self._goal_states, {}
        has_switched = (
            selected
            and previous_states.get((selected.goal.subject, selected.goal.name)) != "chosen"
        )
        for appraisal in appraisals:
            key = (appraisal.goal.subject, appraisal.goal.name)
            previous_state = previous_states.get(key)
            if appraisal is selected:
                state = "chosen"
            elif is_managed and appraisal.control == 0:
                state = "dropped"
            else:
                state = "suspended" if previous_state in ("chosen", "suspended") else "pending"
            self._goal_states[key] = state
            if previous_state is None:
                self._add_entry(time, "raised", *key)
            if state != previous_state or (has_switched and state != "dropped"):
                self._add_entry(time, state, *key).update(
                    urgency=appraisal.urgency,
                    control=appraisal.control,
                    priority=appraisal.priority,
                )
        for key in previous_states:
            if key not in self._goal_states:
                self._add_entry(time, "ended", *key)

    def _add_entry(self, time: int, event: str, subject: str, detail: str) -> LogEntry:
        self.entries.append({"cycle": time, "event": event, "subject": subject, "what": detail})
        return self.entries[-1]
