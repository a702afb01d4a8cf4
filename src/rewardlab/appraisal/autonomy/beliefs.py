"""The agent's beliefs, and the detection and explanation of discrepancies with them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from rewardlab.appraisal.agent.memory import InternalMap
from rewardlab.appraisal.autonomy.schemas import (
    Assumptions,
    ExplanationSchema,
    FailureFacts,
    Schemas,
)
from rewardlab.appraisal.autonomy.simulator import (
    BLOCK_APPEARED,
    BLOCK_MISSING,
    BLOCK_SPOILED,
    DOOR_SHUT,
)
from rewardlab.appraisal.envs.room_graph import Door, get_door
from rewardlab.appraisal.envs.simulator import GO, Action, Label, View

# The evidence on which a prediction is based.
OBSERVED, DIM, ASSUMED, UNCHECKED = "observed", "dim", "assumed", "unchecked"

# Without an explanation, the agent avoids a shut door temporarily and searches for a missing block.
DEFAULT_ASSUMPTIONS = Assumptions(door_shut_for=100, block_elsewhere=True)


class PredictionResult(NamedTuple):
    """A prediction that has just been compared with an observation.

    Outcome Probability is learned separately for each (kind, basis), so predictions from reliable
    observations get a higher one than those in dim rooms or from assumptions.
    """

    kind: str  # the kind of discrepancy if the prediction is incorrect
    basis: str
    subject: Door | int  # a door, or a block number
    is_correct: bool


class Beliefs:
    """The autonomous agent's memory and assumptions, in addition to `internal_map`."""

    def __init__(self, internal_map: InternalMap) -> None:
        self.map = internal_map
        self.initial_labels: dict[int, Label] = {}
        self.travel_cycles = self.door_count = 0
        self.reset()

    def reset(self) -> None:
        """Start an episode, keeping only the initial labels and the travel statistics."""
        self.labels = dict(self.initial_labels)
        self.room_seen_at: dict[str, int] = {}  # when each room was last observed in full
        self.mover_seen_at = -math.inf
        # Assumptions, which explanations add and which time or observations remove.
        self.mover_active = False
        self.shut_until: dict[Door, int] = {}  # kept until the agent passes the door again
        self.missing_since: dict[int, int] = {}  # blocks assumed to be in another room

    @property
    def cycles_per_room(self) -> float:
        """The mean duration of the agent's moves between rooms."""
        return self.travel_cycles / max(1, self.door_count)

    def update(self, view: View, time: int, whole_room_seen: bool) -> None:
        """Integrate an observation, and expire assumptions.

        Args:
            view: The observation.
            time: The current cycle.
            whole_room_seen: Whether `view` completes the agent's view of its room.
        """
        self.labels |= view.labels
        for block, label in view.labels.items():
            self.initial_labels.setdefault(block, label)
            self.missing_since.pop(block, None)
        if view.mover_visible:
            self.mover_seen_at = time
        if whole_room_seen:
            self.room_seen_at[view.room] = time
        for block in self.missing_since:
            if not self.list_candidate_rooms(block):  # it was in transit, so restart the search
                self.missing_since[block] = time
        shut_doors = {door for door, end_time in self.shut_until.items() if time < end_time}
        if shut_doors != self.map.shut_doors:
            self.map.set_shut_doors(shut_doors)

    def list_candidate_rooms(self, block: int) -> list[str]:
        """Return the rooms, other than storage, not observed since `block` went missing."""
        start_time = self.missing_since[block]
        rooms = (room for room in self.map.neighbours if room != self.map.storage)
        return [room for room in rooms if self.room_seen_at.get(room, -1) < start_time]

    def get_block_value(self, block: int, time: int) -> float:
        """Return the believed value of `block` at cycle `time`, which is 0 after its deadline."""
        value, deadline = self.labels[block]
        return 0.0 if deadline is not None and time > deadline else value

    def add_assumptions(
        self,
        failure: PredictionResult,
        schema: ExplanationSchema | None,
        time: int,
        timeout_scale: float,
    ) -> None:
        """Add the assumptions that follow from a failed prediction.

        Args:
            failure: The failed prediction.
            schema: Its explanation, or None to use DEFAULT_ASSUMPTIONS.
            time: The current cycle.
            timeout_scale: Multiplies the time for which a door is assumed shut.
        """
        assumptions = schema.assume if schema else DEFAULT_ASSUMPTIONS
        self.mover_active |= assumptions.mover_about
        if isinstance(failure.subject, int):
            if assumptions.block_elsewhere and failure.kind == BLOCK_MISSING:
                self.missing_since.setdefault(failure.subject, time)
        elif assumptions.door_shut_for:
            timeout = round(timeout_scale * assumptions.door_shut_for)
            self.shut_until[failure.subject] = time + timeout


def check_predictions(
    beliefs: Beliefs, previous_view: View, action: Action, view: View, whole_room_seen: bool
) -> Iterator[PredictionResult]:
    """Compare what the beliefs predict with a new observation.

    Args:
        beliefs: The beliefs and map, not yet updated with `view`.
        previous_view: The observation before `action`.
        action: The latest action.
        view: The observation after `action`.
        whole_room_seen: Whether `view` completes the agent's view of its room.

    Yields:
        A result for each prediction that `view` tests.
    """
    if action.operator == GO:
        door = get_door(previous_view.room, action.target)
        basis = ASSUMED if door in beliefs.shut_until else OBSERVED
        yield PredictionResult(DOOR_SHUT, basis, door, view.room == action.target)

    for block, position in beliefs.map.blocks.items():
        if block != view.carried_block and view.covers_position(position):
            basis = DIM if view.is_dim else OBSERVED
            yield PredictionResult(BLOCK_MISSING, basis, block, view.blocks.get(block) == position)
    suspected_blocks = [
        block for block in beliefs.missing_since if view.room in beliefs.list_candidate_rooms(block)
    ]
    if whole_room_seen:
        for block in suspected_blocks:
            yield PredictionResult(BLOCK_MISSING, ASSUMED, block, block in view.blocks)

    # A room is predicted to contain only the blocks that are believed or suspected to be there.
    basis = OBSERVED if view.room in beliefs.map.checked else UNCHECKED
    unexpected_blocks = [
        block
        for block, position in view.blocks.items()
        if beliefs.map.blocks.get(block) != position
        and block != previous_view.carried_block
        and block not in suspected_blocks
    ]
    for block in unexpected_blocks:
        yield PredictionResult(BLOCK_APPEARED, basis, block, is_correct=False)
    if whole_room_seen and not unexpected_blocks and basis == OBSERVED:
        yield PredictionResult(BLOCK_APPEARED, basis, 0, is_correct=True)

    for block, label in view.labels.items():
        if block in beliefs.labels and (whole_room_seen or label != beliefs.labels[block]):
            is_correct = label.value >= beliefs.labels[block].value
            yield PredictionResult(BLOCK_SPOILED, OBSERVED, block, is_correct)


def find_explanation(
    failure: PredictionResult, schemas: Schemas, beliefs: Beliefs, view: View, time: int
) -> ExplanationSchema | None:
    """Return the first of `schemas` that explains `failure` at `view` and `time`, or None."""
    facts = FailureFacts(
        guessed=failure.basis == ASSUMED,
        in_storage=view.in_storage,
        room_checked=view.room in beliefs.map.checked,
        mover_seen_ago=0 if view.mover_visible else time - beliefs.mover_seen_at,
    )
    for schema in schemas.explanations:
        if schema.explains == failure.kind and schema.matches_facts(facts):
            return schema
    return None
