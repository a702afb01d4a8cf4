"""The three goals, and the stimuli and operators that are available under each.

Features never identify a room or a block, so Q-values generalise across them.
"""

import re
from functools import cache
from typing import Any, NamedTuple

from rewardlab.appraisal.agent.config import AgentConfig
from rewardlab.appraisal.agent.memory import CLEAN, DIRTY, STORAGE, UNKNOWN, InternalMap
from rewardlab.appraisal.agent.sarsa import SarsaLearner
from rewardlab.appraisal.envs.simulator import (
    CREATE_CLEAN,
    CREATE_GOTO,
    GO,
    IGNORE,
    LOOK,
    MARK_COMPLETED,
    PICK_UP,
    PUT_DOWN,
    RETRIEVE,
    View,
)

CLEAN_HOUSE, GOTO_ROOM, CLEAN_ROOM = "Clean-House", "Goto-Room", "Clean-Current-Room"
ROOM_FEATURES = {status: f"room {status}" for status in (UNKNOWN, STORAGE, DIRTY, CLEAN)}

Stimulus = tuple[str, tuple[str, ...], Any]  # features, available operators, and their target


class Goal:
    """One goal on the goal stack.

    Args:
        kind: CLEAN_HOUSE, GOTO_ROOM or CLEAN_ROOM.
        room: The destination of Goto-Room, or the room of Clean-Current-Room.
        learner: The learner that receives this goal's decisions and rewards.
        internal_map: The agent's map when the goal is created.
        view: The observation when the goal is created.
    """

    def __init__(
        self, kind: str, room: str, learner: SarsaLearner, internal_map: InternalMap, view: View
    ) -> None:
        self.kind, self.room, self.learner = kind, room, learner
        self.remaining_count = 0  # of blocks, or of doors for Goto-Room
        self.update_progress(internal_map, view)

    def update_progress(self, internal_map: InternalMap, view: View) -> int:
        """Recompute `remaining_count`, and return 1 if it fell, -1 if it rose, and otherwise 0."""
        previous_count = self.remaining_count
        if self.kind == CLEAN_HOUSE:
            count = len(internal_map.unstored_block_rooms) + (view.carried_block is not None)
        elif self.kind == GOTO_ROOM:
            count = internal_map.get_distance(view.room, self.room)
        else:
            count = internal_map.unstored_block_rooms.count(self.room)
        self.remaining_count = count
        return (count < previous_count) - (count > previous_count)

    def is_satisfied(self, internal_map: InternalMap, view: View) -> bool:
        """Return whether this is a subgoal that can be marked completed."""
        if self.kind == CLEAN_ROOM:
            is_checked = self.room in internal_map.checked
            return is_checked and self.room not in internal_map.unstored_block_rooms
        return self.kind == GOTO_ROOM and view.room == self.room


class AgentState(NamedTuple):
    """The abstract state: the context that indexes the Q-table, and the available stimuli."""

    context: str
    stimuli: list[Stimulus]


def encode_state(
    view: View, goal: Goal, internal_map: InternalMap, config: AgentConfig
) -> AgentState:
    """Compute the abstract state.

    Args:
        view: The current observation.
        goal: The innermost goal.
        internal_map: The agent's map, already updated with `view`.
        config: Selects the operators and the door features.
    """
    is_satisfied = goal.is_satisfied(internal_map, view)
    load = "carrying" if view.carried_block else "empty-handed"
    context = f"{goal.kind} {'satisfied' if is_satisfied else 'open'}"
    if goal.kind != GOTO_ROOM:
        context = f"{context}, {load}, in {internal_map.status[view.room]}"

    stimuli = _encode_gateways(view, goal, internal_map, config.rich_gateways)
    operators: tuple[str, ...]
    if view.blocks:
        can_pick_up = not view.carried_block and (config.lift_stored or not view.in_storage)
        features = f"block {'stored' if view.in_storage else 'loose'}, {load}"
        operators = (IGNORE, PICK_UP) if can_pick_up else (IGNORE,)
        stimuli += [(features, operators, block) for block in view.blocks]

    operators = (IGNORE, LOOK)
    if view.carried_block:
        operators += (PUT_DOWN,)
    if config.subgoals and goal.kind == CLEAN_HOUSE:
        operators += (CREATE_CLEAN,)
    stimuli.append((f"this room, {load}", operators, view.room))

    if config.subgoals and goal.kind != GOTO_ROOM:
        operators = (IGNORE, CREATE_GOTO)
        stimuli += [
            (ROOM_FEATURES[status], operators, room)
            for room, status in internal_map.status.items()
            if room != view.room
        ]
    if goal.kind != CLEAN_HOUSE:
        operators = (IGNORE, RETRIEVE, MARK_COMPLETED) if is_satisfied else (IGNORE, RETRIEVE)
        stimuli.append(("subgoal", operators, None))
    return AgentState(context, stimuli)


@cache
def compute_feature_distance(expected: str, actual: str) -> float:
    """Return the Jaccard distance between the word sets of two feature strings."""
    first, second = (set(re.findall(r"[\w-]+", features)) for features in (expected, actual))
    return len(first ^ second) / len(first | second)


def _encode_gateways(
    view: View, goal: Goal, internal_map: InternalMap, rich_gateways: bool
) -> list[Stimulus]:
    stimuli: list[Stimulus] = []
    for neighbour in view.gateways:
        if goal.kind == GOTO_ROOM:
            distance = internal_map.get_distance(view.room, goal.room)
            is_closer = internal_map.get_distance(neighbour, goal.room) < distance
            features = "gateway closer" if is_closer else "gateway no closer"
        else:
            features = f"gateway to {internal_map.status[neighbour]}"
            for status in (STORAGE, DIRTY, UNKNOWN) if rich_gateways else ():
                get_distance = internal_map.get_nearest_distance
                if get_distance(neighbour, status) < get_distance(view.room, status):
                    features += f", towards {status}"
        stimuli.append((features, (IGNORE, GO), neighbour))
    return stimuli
