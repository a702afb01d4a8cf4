"""Maps of Rooms World: the file format, its validation, and random generation."""

import itertools
import string
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from rewardlab.appraisal.envs.input_files import find_input_file
from rewardlab.appraisal.envs.motion import MAX_OFFSET, ROOM_SPACING, Position
from rewardlab.appraisal.envs.room_graph import (
    MAX_EXACT_BLOCKS,
    Door,
    RoomGraph,
    compute_distances,
    compute_optimal_cycles,
    parse_plan,
)
from rewardlab.settings import Settings

MAP_DIRECTORY = Path(__file__).parents[1] / "maps"
MAX_BLOCKS = 100
DEFAULT_GRIDS = ((3, 2), (4, 2), (3, 3), (5, 2))
EXTRA_DOOR_PROBABILITY = 0.25

EventRate = Annotated[float, Field(ge=0, le=100)]


class Jam(Settings):
    """A scripted event that blocks a door temporarily."""

    at: NonNegativeInt = Field(description="The cycle at which the jam starts.")
    door: Door = Field(description="The two rooms that the door connects.")
    lasts: PositiveInt = Field(description="The duration in cycles.")


class Errand(Settings):
    """A scripted event in which the mover, a second robot, relocates a block."""

    at: NonNegativeInt = Field(description="The cycle at which the errand starts.")
    block: PositiveInt = Field(description="The block's number, counted from 1.")
    to: Position = Field(description="The destination, as [room, x, y].")


class Changes(Settings):
    """The `changes` section of a map: the scripted and random events of a shift."""

    time_limit: int = Field(gt=0, le=1_000_000, description="The length of a shift in cycles.")
    jam_rate: EventRate = Field(default=0, description="Mean random jams per 1,000 cycles.")
    jam_cycles: PositiveInt = Field(
        default=300, description="A random jam lasts 0.5 to 1.5 times this many cycles."
    )
    errand_rate: EventRate = Field(default=0, description="Mean random errands per 1,000 cycles.")
    mover_pace: PositiveInt = Field(default=30, description="The mover's cycles in each room.")
    values: dict[int, NonNegativeFloat] = Field(
        default_factory=dict, description="Values by block number. Any other block has value 1."
    )
    deadlines: dict[int, PositiveInt] = Field(
        default_factory=dict,
        description="By block number, the cycle after which an undelivered block has value 0.",
    )
    dim_rooms: tuple[str, ...] = Field(default=(), description="Rooms with noisy observations.")
    overlook_chance: float = Field(
        default=0.5,
        ge=0,
        lt=1,
        description="The probability that an observation omits a given block in a dim room.",
    )
    jams: tuple[Jam, ...] = Field(default=(), description="Scripted jams.")
    errands: tuple[Errand, ...] = Field(default=(), description="Scripted errands.")


class RoomsWorld(Settings):
    """A validated map: rooms, blocks, and optionally the changes during a shift."""

    plan: str = Field(description="The floor plan. Letters are rooms, and - and | are doors.")
    start: str = Field(description="The agent's initial room.")
    storage: str = Field(description="The room to which every block must be carried.")
    blocks: tuple[Position, ...] = Field(
        max_length=MAX_BLOCKS, description="Each block's initial position, as [room, x, y]."
    )
    changes: Changes | None = Field(default=None, description="The events of a shift.")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a map file or a packaged map.

        Args:
            path: A YAML file or the name of a packaged map. A relative path is resolved against
                the working directory, and then its parents up to the project root.

        Raises:
            FileNotFoundError: If there is no such map. The message lists the paths tried.
            ValueError: If the map is invalid. The message names the file and the key.
        """
        return cls.read(find_input_file(path, "map", MAP_DIRECTORY))

    def with_changes(self, changes: Changes | None) -> Self:
        """Return a copy of the map with `changes` as its changes section.

        Raises:
            ValueError: If `changes` names a room, door or block that the map does not have.
        """
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_validate({**fields, "changes": changes})

    @cached_property
    def graph(self) -> RoomGraph:
        """The rooms and doors of `plan`."""
        return parse_plan(self.plan)

    @cached_property
    def optimal_cycles(self) -> int:
        """The minimum time to store every block; a lower bound unless `optimal_is_exact`."""
        return compute_optimal_cycles(self.graph, self.start, self.storage, self.blocks)

    @property
    def optimal_is_exact(self) -> bool:
        """Whether `optimal_cycles` is exact, which holds up to 12 blocks."""
        return len(self.blocks) <= MAX_EXACT_BLOCKS

    @cached_property
    def reachable_rooms(self) -> list[str]:
        """The rooms that are connected to `start`, in breadth-first order."""
        return list(compute_distances(self.start, self.graph.exits))

    def get_coordinates(self, position: Position) -> tuple[float, float]:
        """Return `position` as (x, y) in cells, with the top left room centred on the origin."""
        column, row = self.graph.cells[position.room]
        return column * ROOM_SPACING + position.x, row * ROOM_SPACING + position.y

    def floor_plan(self) -> pd.DataFrame:
        """Tabulate the map for drawing.

        Returns:
            The columns `kind` (room, door, block, start or storage), `name`, `x` and `y`.
        """
        objects = [("room", room, Position(room, 0, 0)) for room in self.graph.cells]
        for room, other in self.graph.doors:
            dx, dy = self.graph.exits[room][other]
            midpoint = Position(room, dx * ROOM_SPACING / 2, dy * ROOM_SPACING / 2)
            objects.append(("door", f"{room}-{other}", midpoint))
        objects += [("block", str(number), block) for number, block in enumerate(self.blocks, 1)]
        objects.append(("start", self.start, Position(self.start, 0, 0)))
        objects.append(("storage", self.storage, Position(self.storage, 0, 0)))
        rows = [(kind, name, *self.get_coordinates(position)) for kind, name, position in objects]
        return pd.DataFrame(rows, columns=["kind", "name", "x", "y"])

    @field_validator("plan")
    @classmethod
    def _strip_trailing_whitespace(cls, plan: str) -> str:
        return "\n".join(line.rstrip() for line in plan.rstrip().splitlines())

    @model_validator(mode="after")
    def _validate_map(self) -> Self:
        self._validate_room("start", self.start)
        self._validate_position("storage", Position(self.storage, 0, 0))
        if not self.blocks:
            raise ValueError("blocks: at least one block is required")
        for number, block in enumerate(self.blocks, 1):
            self._validate_block_position(f"block {number}", block)
        if self.changes:
            self._validate_changes(self.changes)
        return self

    def _validate_room(self, key: str, room: str) -> None:
        if room not in self.graph.cells:
            rooms = ", ".join(self.graph.cells)
            raise ValueError(f"{key}: unknown room {room!r}; the plan has {rooms}")

    def _validate_position(self, key: str, position: Position) -> None:
        room, x, y = position
        self._validate_room(key, room)
        if room not in self.reachable_rooms:
            raise ValueError(f"{key}: room {room!r} is unreachable from {self.start!r}")
        if not (abs(x) <= MAX_OFFSET and abs(y) <= MAX_OFFSET):
            raise ValueError(
                f"{key}: ({x:g}, {y:g}) is outside room {room!r}; "
                f"x and y must be between -{MAX_OFFSET} and {MAX_OFFSET}"
            )

    def _validate_block_position(self, key: str, position: Position) -> None:
        self._validate_position(key, position)
        if position.room == self.storage:
            raise ValueError(f"{key}: room {position.room!r} is the storage room")

    def _validate_changes(self, changes: Changes) -> None:
        block_numbers = {
            "values": list(changes.values),
            "deadlines": list(changes.deadlines),
            "errands": [errand.block for errand in changes.errands],
        }
        for key, numbers in block_numbers.items():
            for number in numbers:
                if not 1 <= number <= len(self.blocks):
                    raise ValueError(
                        f"changes: {key}: no block {number}; expected 1 to {len(self.blocks)}"
                    )
        for room in changes.dim_rooms:
            self._validate_room("changes: dim_rooms", room)
        for number, errand in enumerate(changes.errands, 1):
            self._validate_block_position(f"changes: errand {number}", errand.to)
        for number, jam in enumerate(changes.jams, 1):
            room, other = jam.door
            if other not in self.graph.exits.get(room, ()):
                raise ValueError(f"changes: jam {number}: no door between {room!r} and {other!r}")


def generate_world(
    seed: int, grid: tuple[int, int] | None = None, blocks: int | None = None
) -> RoomsWorld:
    """Generate a connected map from a random spanning tree and some extra doors.

    Args:
        seed: The seed of every random draw.
        grid: The (columns, rows) of rooms. By default a grid of 6 to 10 rooms is drawn.
        blocks: The number of blocks. By default it is drawn from 3 to 5.

    Returns:
        A map with no `changes`.

    Raises:
        ValueError: If `grid` does not give 2 to 52 rooms, or `blocks` is out of range.
    """
    rng = np.random.default_rng(seed)
    columns, rows = DEFAULT_GRIDS[rng.integers(len(DEFAULT_GRIDS))] if grid is None else grid
    block_count = int(rng.integers(3, 6)) if blocks is None else blocks
    if min(columns, rows) < 1 or not 2 <= columns * rows <= len(string.ascii_letters):
        raise ValueError(f"grid=({columns}, {rows}) must give 2 to 52 rooms")
    rooms = string.ascii_letters[: columns * rows]
    start, storage = (rooms[index] for index in rng.choice(len(rooms), 2, replace=False))
    other_rooms = [room for room in rooms if room != storage]
    candidates = list(itertools.product(other_rooms, (-1, 0, 1), (-1, 0, 1)))
    max_block_count = min(MAX_BLOCKS, len(candidates))
    if not 1 <= block_count <= max_block_count:
        raise ValueError(
            f"blocks={block_count} must be 1 to {max_block_count} for grid=({columns}, {rows})"
        )
    indices = rng.choice(len(candidates), block_count, replace=False)
    positions = tuple(Position(*candidates[index]) for index in indices)
    plan = _generate_plan(rooms, columns, rng)
    return RoomsWorld(plan=plan, start=start, storage=storage, blocks=positions)


def _generate_plan(rooms: str, columns: int, rng: np.random.Generator) -> str:
    """Run Kruskal's algorithm over the walls in a random order."""
    cells = {(index % columns, index // columns): room for index, room in enumerate(rooms)}
    characters = np.full((2 * len(rooms) // columns - 1, 2 * columns - 1), " ")
    characters[::2, ::2] = np.reshape(list(rooms), (-1, columns))
    walls = [((x, y), end) for x, y in cells for end in ((x + 1, y), (x, y + 1)) if end in cells]
    components = dict(cells)
    for index in rng.permutation(len(walls)):
        first, second = walls[index]
        kept, merged = components[first], components[second]
        if kept != merged or rng.random() < EXTRA_DOOR_PROBABILITY:
            components = {
                cell: kept if component == merged else component
                for cell, component in components.items()
            }
            door = "-" if first[1] == second[1] else "|"
            characters[first[1] + second[1], first[0] + second[0]] = door
    return "".join("".join(line).rstrip() + "\n" for line in characters)
