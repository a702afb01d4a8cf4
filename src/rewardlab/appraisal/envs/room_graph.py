"""The graph of rooms and doors: parsing, shortest paths, and the optimal time for the task."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from rewardlab.appraisal.envs import motion
from rewardlab.appraisal.envs.motion import Pose, Position

MAX_ROOMS = 200
MAX_EXACT_BLOCKS = 12  # the exact search is exponential in the block count
DOOR_DIRECTIONS = {"-": (1, 0), "|": (0, 1)}

Door = tuple[str, str]
State = tuple[str, Pose]  # a room, and the agent's pose in it
DeliveryCosts = dict[State, list[dict[State, int]]]  # [start state][block index][end state]: cycles


class RoomGraph(NamedTuple):
    """Rooms and doors.

    Attributes:
        cells: Each room's (column, row).
        exits: For each room, the unit direction (dx, dy) of each adjacent room.
    """

    cells: dict[str, tuple[int, int]]
    exits: dict[str, dict[str, tuple[int, int]]]

    @property
    def doors(self) -> list[Door]:
        """Every door once, as a sorted pair of rooms."""
        return [(room, other) for room in self.exits for other in self.exits[room] if room < other]


def get_door(first_room: str, second_room: str) -> Door:
    """Return the key of the door between two rooms, which does not depend on their order."""
    return (first_room, second_room) if first_room < second_room else (second_room, first_room)


def parse_plan(plan: str) -> RoomGraph:
    """Parse a floor plan.

    Args:
        plan: Letters are rooms, two characters apart. `-` and `|` between them are doors.

    Raises:
        ValueError: If the room count is out of range, or a character is invalid where it stands.
    """
    characters = {
        (column, row): character
        for row, line in enumerate(plan.splitlines())
        for column, character in enumerate(line)
        if character != " "
    }
    rooms = {cell: character for cell, character in characters.items() if character.isalpha()}
    if not 2 <= len(rooms) <= MAX_ROOMS:
        raise ValueError(f"the plan must have 2 to {MAX_ROOMS} rooms, and has {len(rooms)}")
    left, top = min(column for column, _ in rooms), min(row for _, row in rooms)
    graph = RoomGraph({}, {room: {} for room in rooms.values()})
    for (column, row), character in characters.items():
        location = f"plan line {row + 1}, column {column + 1}"
        if character in DOOR_DIRECTIONS:
            dx, dy = DOOR_DIRECTIONS[character]
            first, second = rooms.get((column - dx, row - dy)), rooms.get((column + dx, row + dy))
            if first is None or second is None:
                raise ValueError(f"{location}: the door {character!r} needs a room on each side")
            graph.exits[first][second], graph.exits[second][first] = (dx, dy), (-dx, -dy)
        elif not character.isalpha():
            raise ValueError(
                f"{location}: {character!r} is not a letter, a door (- or |) or a space"
            )
        elif character in graph.cells:
            raise ValueError(f"{location}: room {character!r} is repeated")
        elif (column - left) % 2 or (row - top) % 2:
            raise ValueError(
                f"{location}: room {character!r} is off the grid; rooms must be 2 characters apart"
            )
        else:
            graph.cells[character] = ((column - left) // 2, (row - top) // 2)
    return graph


def compute_distances(source: str, neighbours: Mapping[str, Iterable[str]]) -> dict[str, int]:
    """Return the number of doors from `source` to each reachable room, by breadth-first search."""
    distances, queue = {source: 0}, [source]
    for room in queue:
        for neighbour in neighbours[room]:
            if neighbour not in distances:
                distances[neighbour] = distances[room] + 1
                queue.append(neighbour)
    return distances


def compute_optimal_cycles(
    graph: RoomGraph, start: str, storage: str, blocks: Sequence[Position]
) -> int:
    """Compute the minimum time in which a fully informed agent can store every block.

    After each delivery the agent is just inside a door of the storage room. So the search
    decomposes into round trips between those few states, and a choice of their order.

    Args:
        graph: The rooms and doors.
        start: The agent's initial room.
        storage: The storage room.
        blocks: The initial position of each block. All must be reachable from `start`.

    Returns:
        The time in cycles. It is exact up to MAX_EXACT_BLOCKS blocks, and a lower bound beyond.
    """
    initial_state = (start, Pose())
    entrances = [
        (storage, motion.simulate_go(Pose(), *graph.exits[room][storage])[2])
        for room in graph.exits[storage]
    ]
    costs: DeliveryCosts = {}
    for source in (initial_state, *entrances):
        travel_costs = _compute_travel_costs(graph, {source: 0})
        costs[source] = [
            _compute_delivery_costs(graph, travel_costs, block, entrances) for block in blocks
        ]
    if len(blocks) <= MAX_EXACT_BLOCKS:
        return _minimise_over_orders(costs, initial_state)
    # Relaxation: every trip but the first starts from the entrance that minimises its cost.
    first_costs = [min(end_costs.values()) for end_costs in costs[initial_state]]
    later_costs = [
        min(min(costs[entrance][index].values()) for entrance in entrances)
        for index in range(len(blocks))
    ]
    pairs = zip(first_costs, later_costs, strict=True)
    return sum(later_costs) + min(first - later for first, later in pairs)


def _compute_travel_costs(graph: RoomGraph, source_costs: dict[State, int]) -> dict[State, int]:
    """Run Dijkstra's algorithm over the `go` operator."""
    costs: dict[State, int] = {}
    queue = sorted((cycles, state) for state, cycles in source_costs.items())
    while queue:
        cycles, state = heapq.heappop(queue)
        if state not in costs:
            costs[state] = cycles
            room, pose = state
            for next_room, direction in graph.exits[room].items():
                duration, _, next_pose = motion.simulate_go(pose, *direction)
                heapq.heappush(queue, (cycles + duration, (next_room, next_pose)))
    return costs


def _compute_delivery_costs(
    graph: RoomGraph, travel_costs: dict[State, int], block: Position, entrances: list[State]
) -> dict[State, int]:
    """Return the minimum cycles to fetch `block` and put it down at each entrance."""
    pick_up_costs: dict[State, int] = {}
    for (room, pose), cycles in travel_costs.items():
        if room == block.room:
            if not motion.is_in_view(pose, block.x, block.y):
                duration, pose = motion.simulate_look(pose)
                cycles += duration
            duration, pose = motion.simulate_pick_up(pose, block.x, block.y)
            cycles += duration
            pick_up_costs[room, pose] = min(cycles, pick_up_costs.get((room, pose), cycles))
    return_costs = _compute_travel_costs(graph, pick_up_costs)
    return {
        (room, pose): return_costs[room, pose] + motion.simulate_put_down(pose)[0]
        for room, pose in entrances
        if (room, pose) in return_costs
    }


def _minimise_over_orders(costs: DeliveryCosts, initial_state: State) -> int:
    """Run dynamic programming over the subsets of delivered blocks."""

    @cache
    def compute_cost_to_go(state: State, delivered_mask: int) -> int:
        return min(
            (
                cycles + compute_cost_to_go(end_state, delivered_mask | 1 << index)
                for index, end_costs in enumerate(costs[state])
                if not delivered_mask >> index & 1
                for end_state, cycles in end_costs.items()
            ),
            default=0,
        )

    return compute_cost_to_go(initial_state, 0)
