"""One episode of the static environment, and the observations and actions that it exchanges."""

from typing import Any, NamedTuple

from rewardlab.appraisal.envs import motion
from rewardlab.appraisal.envs.motion import Pose, Position, is_in_view
from rewardlab.appraisal.envs.rooms_world import RoomsWorld

GO, PICK_UP, PUT_DOWN, LOOK = "go", "pick-up", "put-down", "look"
# Internal operators take time and do not change the environment.
IGNORE, RETRIEVE, MARK_COMPLETED = "ignore", "retrieve-supergoal", "mark-completed"
CREATE_GOTO, CREATE_CLEAN = "create-goto-room", "create-clean-current-room"


class Label(NamedTuple):
    """A block's observable attributes: its current value, and its deadline until delivery."""

    value: float = 1.0
    deadline: int | None = None


class View(NamedTuple):
    """An observation: everything that the agent perceives from one pose."""

    room: str
    pose: Pose
    in_storage: bool
    gateways: tuple[str, ...]  # the room behind each door
    blocks: dict[int, Position]  # the blocks in the vision cone, by number
    carried_block: int | None
    labels: dict[int, Label]  # of the visible blocks and the carried one
    mover_visible: bool = False
    is_dim: bool = False  # `blocks` may omit a block that is in the vision cone

    def covers_position(self, position: Position) -> bool:
        """Return whether `position` is in the current room and inside the vision cone."""
        return position.room == self.room and is_in_view(self.pose, position.x, position.y)


class Action(NamedTuple):
    """An operator and its target: a room for `go`, or a block number for `pick-up`."""

    operator: str
    target: Any = None


class Waypoint(NamedTuple):
    """A vertex of the agent's path, in the coordinates of the whole map."""

    cycle: int
    x: float
    y: float
    carrying: bool


class Simulator:
    """The state and transition function of one episode.

    Args:
        env: The map.
        time_limit: The cycle at which the episode is truncated. An action that would end later
            has no effect, and advances the time to this limit.
        lift_stored: Whether blocks in the storage room can be picked up.

    Attributes:
        view: The current observation.
        actions: Every action so far.
        completed: Whether every block is stored.
    """

    def __init__(self, env: RoomsWorld, time_limit: int, lift_stored: bool = False) -> None:
        self.env, self.time_limit, self.lift_stored = env, time_limit, lift_stored
        self.time = 0
        self.room, self.pose = env.start, Pose()
        self.block_positions = dict(enumerate(env.blocks, 1))  # omits blocks that are carried
        self.carried_block: int | None = None
        self.labels = dict.fromkeys(self.block_positions, Label())
        if changes := env.changes:
            for block in self.block_positions:
                label = Label(changes.values.get(block, 1.0), changes.deadlines.get(block))
                self.labels[block] = label
        self.completed = False
        self.actions: list[Action] = []
        self._waypoints = [(0, self.room, self.pose, False)]
        self.view = self.observe()

    @property
    def stored_blocks(self) -> list[int]:
        """The numbers of the blocks in the storage room."""
        positions = self.block_positions.items()
        return [block for block, position in positions if position.room == self.env.storage]

    def get_path(self, start_index: int = 0) -> list[Waypoint]:
        """Return the agent's path so far, from the waypoint at `start_index`."""
        return [
            Waypoint(time, *self.env.get_coordinates(Position(room, x, y)), carrying)
            for time, room, (x, y, _), carrying in self._waypoints[start_index:]
        ]

    def observe(self) -> View:
        """Return the observation of the current state."""
        blocks = {
            block: position
            for block, position in self.block_positions.items()
            if position.room == self.room and is_in_view(self.pose, position.x, position.y)
        }
        labels = {block: self.labels[block] for block in (*blocks, self.carried_block) if block}
        gateways = tuple(self.env.graph.exits[self.room])
        in_storage = self.room == self.env.storage
        return View(self.room, self.pose, in_storage, gateways, blocks, self.carried_block, labels)

    def step(self, action: Action) -> None:
        """Apply `action`, advance `time` and update `view`.

        Raises:
            ValueError: If the action's preconditions do not hold.
        """
        self.actions.append(action)
        operator, target = action
        if operator == GO:
            self._go_to_room(target)
        elif operator == PICK_UP:
            self._pick_up_block(target)
        elif operator == PUT_DOWN:
            self._put_down_block()
        elif operator == LOOK:
            cycles, pose = motion.simulate_look(self.pose)
            if self.advance_time(cycles):
                self.pose = pose
        else:
            self.advance_time(motion.DECISION_CYCLES)
            return
        self.view = self.observe()

    def advance_time(self, cycles: int) -> bool:
        """Add `cycles` to the time, up to `time_limit`, and return whether they all fitted."""
        within_limit = self.time + cycles <= self.time_limit
        self.time = self.time + cycles if within_limit else self.time_limit
        return within_limit

    def try_door(self, next_room: str) -> bool:
        """Return whether the door to `next_room` opens. In a static environment it always does."""
        return True

    def _move_agent(self, room: str, pose: Pose) -> None:
        self.room, self.pose = room, pose
        self._waypoints.append((self.time, room, pose, self.carried_block is not None))

    def _go_to_room(self, next_room: str) -> None:
        if next_room not in self.view.gateways:
            raise ValueError(f"no door connects room {self.room!r} to room {next_room!r}")
        direction = self.env.graph.exits[self.room][next_room]
        cycles, exit_pose, entry_pose = motion.simulate_go(self.pose, *direction)
        if self.advance_time(cycles):
            self._move_agent(self.room, exit_pose)
            if self.try_door(next_room):
                self._move_agent(next_room, entry_pose)

    def _pick_up_block(self, block: int) -> None:
        if block not in self.view.blocks:
            raise ValueError(f"cannot pick up block {block}: it is out of view")
        if self.carried_block:
            raise ValueError(f"cannot pick up block {block} while carrying {self.carried_block}")
        if self.view.in_storage and not self.lift_stored:
            raise ValueError(f"cannot pick up block {block}: it is stored, and lift_stored=False")
        position = self.view.blocks[block]
        cycles, pose = motion.simulate_pick_up(self.pose, position.x, position.y)
        if self.advance_time(cycles):
            self._move_agent(self.room, pose)
            if self.block_positions.get(block) == position:  # the mover may have taken it since
                del self.block_positions[block]
                self.carried_block = block

    def _put_down_block(self) -> None:
        if not (block := self.carried_block):
            raise ValueError("cannot put down a block: none is carried")
        cycles, x, y = motion.simulate_put_down(self.pose)
        if self.advance_time(cycles):
            self.block_positions[block], self.carried_block = Position(self.room, x, y), None
            if self.room == self.env.storage:
                self.labels[block] = Label(self.labels[block].value)
                self.completed = len(self.stored_blocks) == len(self.labels)
