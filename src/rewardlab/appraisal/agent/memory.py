"""The agent's learned models: its internal map, and its count-based task model."""

from collections.abc import Hashable
from typing import Any

from rewardlab.appraisal.envs.motion import Position
from rewardlab.appraisal.envs.room_graph import Door, compute_distances, get_door
from rewardlab.appraisal.envs.simulator import View

UNKNOWN, STORAGE, DIRTY, CLEAN = "unknown", "storage", "dirty", "clean"
UNREACHABLE_DISTANCE = 10**6


class InternalMap:
    """The rooms, doors and blocks that the agent has observed.

    Attributes:
        checked: The rooms that have been observed in full.
        blocks: The believed position of each block.
        overlooked: Blocks that stay in `blocks` even if an observation omits them.
        unstored_block_rooms: The room of each block outside storage, with repeats.
        status: Each room's status: unknown, storage, dirty or clean.
    """

    def __init__(self) -> None:
        self.neighbours: dict[str, list[str]] = {}
        self.visited: set[str] = set()
        self.checked: set[str] = set()
        self.storage: str | None = None
        self.initial_positions: dict[int, Position] = {}
        self.reset()

    def reset(self, remember_blocks: bool = True) -> None:
        """Start an episode with each block where it was first observed.

        Args:
            remember_blocks: If false, only the rooms, doors and storage room are kept.
        """
        if not remember_blocks:
            self.initial_positions, self.checked = {}, set()
        self.blocks = dict(self.initial_positions)
        self.overlooked: set[Hashable] = set()
        self.status: dict[str, str] = {}
        self.set_shut_doors(set())

    def set_shut_doors(self, doors: set[Door]) -> None:
        """Exclude `doors`, and no others, from shortest paths."""
        self.shut_doors = doors
        self._distances: dict[str, dict[str, int]] = {}

    def update(self, view: View, whole_room_seen: bool) -> None:
        """Integrate the observation `view`, and mark its room as checked if `whole_room_seen`."""
        previous = (len(self.visited), len(self.checked), self.blocks)
        if view.room not in self.visited:
            self._add_room(view)
        if whole_room_seen:
            self.checked.add(view.room)
        self.blocks = {
            block: position
            for block, position in self.blocks.items()
            if block in self.overlooked
            or not (block == view.carried_block or view.covers_position(position))
        } | view.blocks
        for block, position in view.blocks.items():
            self.initial_positions.setdefault(block, position)
        if not self.status or previous != (len(self.visited), len(self.checked), self.blocks):
            self._update_status()

    def get_distance(self, room: str, target: str) -> int:
        """Return the number of known open doors from `room` to `target`.

        The result is UNREACHABLE_DISTANCE if no such path exists.
        """
        if target not in self._distances:
            graph = {source: self._list_open_neighbours(source) for source in self.neighbours}
            self._distances[target] = compute_distances(target, graph)
        return self._distances[target].get(room, UNREACHABLE_DISTANCE)

    def get_next_room(self, room: str, target: str) -> str:
        """Return the room after `room` on a shortest path to `target`.

        A door that is believed shut is used only if all doors of `room` are.
        """
        candidates = self._list_open_neighbours(room) or self.neighbours[room]
        return min(candidates, key=lambda candidate: self.get_distance(candidate, target))

    def get_nearest_distance(self, room: str, status: str) -> int:
        """Return the distance from `room` to the nearest room that has `status`."""
        if (room, status) not in self._nearest_distances:
            targets = (target for target in self.status if self.status[target] == status)
            distances = (self.get_distance(target, room) for target in targets)
            self._nearest_distances[room, status] = min(distances, default=UNREACHABLE_DISTANCE)
        return self._nearest_distances[room, status]

    def _list_open_neighbours(self, room: str) -> list[str]:
        neighbours = self.neighbours[room]
        return [other for other in neighbours if get_door(room, other) not in self.shut_doors]

    def _add_room(self, view: View) -> None:
        self.visited.add(view.room)
        self.neighbours[view.room] = list(view.gateways)
        for neighbour in view.gateways:
            if view.room not in self.neighbours.setdefault(neighbour, []):
                self.neighbours[neighbour].append(view.room)
        if view.in_storage:
            self.storage = view.room
        self._distances = {}

    def _update_status(self) -> None:
        self.unstored_block_rooms = [
            position.room for position in self.blocks.values() if position.room != self.storage
        ]
        self.status = {room: CLEAN if room in self.checked else UNKNOWN for room in self.neighbours}
        self.status.update(dict.fromkeys(self.unstored_block_rooms, DIRTY))
        if self.storage:
            self.status[self.storage] = STORAGE
        self._nearest_distances: dict[tuple[str, str], int] = {}


class TaskModel:
    """Counts of the outcomes that followed each condition, such as a state and an action."""

    def __init__(self) -> None:
        self.counts: dict[Hashable, dict[Hashable, int]] = {}
        self.modes: dict[Hashable, Hashable] = {}

    def __deepcopy__(self, memo: dict) -> TaskModel:  # keys are immutable, and can be shared
        clone = TaskModel()
        clone.counts = {condition: dict(counts) for condition, counts in self.counts.items()}
        clone.modes = dict(self.modes)
        return clone

    def update(self, condition: Hashable, outcome: Hashable) -> None:
        """Count one occurrence of `outcome` after `condition`."""
        counts = self.counts.setdefault(condition, {})
        counts[outcome] = count = counts.get(outcome, 0) + 1
        if count >= counts[self.modes.get(condition, outcome)]:
            self.modes[condition] = outcome  # ties go to the latest outcome

    def get_novelty(self, condition: Hashable, outcome: Hashable) -> float:
        """Return 1 / (1 + the count of `outcome` after `condition`)."""
        return 1 / (1 + self.counts.get(condition, {}).get(outcome, 0))

    def get_probability(self, condition: Hashable, outcome: Hashable) -> float:
        """Return the Outcome Probability of `outcome` after `condition`.

        A pseudo-count of 1 in the denominator keeps it below 1 after a single observation.
        """
        counts = self.counts.get(condition, {})
        return counts.get(outcome, 0) / (sum(counts.values()) + 1)

    def predict(self, condition: Hashable) -> tuple[Any, float] | None:
        """Return the most frequent outcome and its probability, or None for a new `condition`."""
        if (outcome := self.modes.get(condition)) is None:
            return None
        return outcome, self.get_probability(condition, outcome)
