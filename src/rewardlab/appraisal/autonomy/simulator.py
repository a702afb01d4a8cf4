"""One shift in the dynamic environment, with a ground-truth record of every change."""

import heapq
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rewardlab.appraisal.envs.motion import Position, is_in_view
from rewardlab.appraisal.envs.room_graph import Door, compute_distances, get_door
from rewardlab.appraisal.envs.rooms_world import Changes, Errand, Jam, RoomsWorld
from rewardlab.appraisal.envs.simulator import (
    GO,
    LOOK,
    PICK_UP,
    PUT_DOWN,
    Action,
    Label,
    Simulator,
    View,
)

# The observable effects of changes, which are also the kinds of discrepancy.
DOOR_SHUT, BLOCK_MISSING = "door_shut", "block_missing"
BLOCK_APPEARED, BLOCK_SPOILED = "block_appeared", "block_spoiled"


@dataclass(eq=False)
class Change:
    """One entry of the ground-truth record."""

    time: int
    kind: str  # jam, errand or deadline
    subject: Door | int  # a door, or a block number
    agency: str  # other or nature


class BlockEffect(NamedTuple):
    """An effect of a change on a block, which the agent may observe later."""

    kind: str
    block: int
    position: Position | None  # None if the effect is on the block's label
    cause: Change


def sample_events(
    env: RoomsWorld, changes: Changes, rng: np.random.Generator
) -> list[Jam | Errand]:
    """Return the scripted events of `changes`, and random ones on `env` at its Poisson rates.

    They are drawn before the shift, so that they do not depend on the agent's actions.
    """

    def sample_times(rate: float) -> list[int]:
        count = rng.poisson(rate * changes.time_limit / 1000)
        return rng.integers(changes.time_limit, size=count).tolist()

    def sample_item[Item](items: list[Item]) -> Item:
        return items[rng.integers(len(items))]

    events: list[Jam | Errand] = [*changes.jams, *changes.errands]
    doors = env.graph.doors
    for time in sample_times(changes.jam_rate):
        duration = max(1, round(changes.jam_cycles * rng.uniform(0.5, 1.5)))
        events.append(Jam(at=time, door=sample_item(doors), lasts=duration))
    rooms = [room for room in env.reachable_rooms if room != env.storage]
    for time in sample_times(changes.errand_rate):
        position = Position(sample_item(rooms), sample_item([-1, 0, 1]), sample_item([-1, 0, 1]))
        events.append(Errand(at=time, block=int(rng.integers(len(env.blocks))) + 1, to=position))
    return events


class DynamicSimulator(Simulator):
    """A simulator with jams, errands, deadlines and dim rooms.

    A shift always runs to its time limit, because the mover can remove a stored block. The mover
    appears beside a block, carries it along a shortest path, and disappears. It stops at the
    centre of each room on that path, and blocks the door that it will use next.

    Args:
        env: A map with a `changes` section.
        rng: The source of random events and observation noise.

    Attributes:
        record: Every change so far.
        observable_effects: The cause of each effect that was in view, by (time, kind, subject).

    Raises:
        ValueError: If `env.changes` is None.
    """

    def __init__(self, env: RoomsWorld, rng: np.random.Generator) -> None:
        if (changes := env.changes) is None:
            raise ValueError("a shift needs a map with a `changes` section; use `with_changes`")
        self.changes, self.rng = changes, rng
        self.record: list[Change] = []
        self.observable_effects: dict[tuple[int, str, Door | int], Change] = {}
        self._overlooked: set[int] = set()
        self._pending_effects: list[BlockEffect] = []
        self._jams: dict[Door, tuple[int, Change]] = {}  # the end time and the cause
        self._mover_doors: dict[Door, Change] = {}
        self._mover_room: str | None = None
        self._mover_end_time = 0
        self._event_queue: list[tuple[int, int, Callable[[int], None]]] = []
        self._event_counter = itertools.count()  # orders simultaneous events
        super().__init__(env, changes.time_limit)
        for event in sample_events(env, changes, rng):
            if isinstance(event, Jam):
                self._schedule_event(event.at, partial(self._start_jam, event))
            else:
                self._schedule_event(event.at, partial(self._start_errand, event))
        for block, deadline in changes.deadlines.items():
            self._schedule_event(deadline + 1, partial(self._expire_block, block))
        self.total_value = sum(label.value for label in self.labels.values())

    @property
    def stored_value(self) -> float:
        """The total value of the blocks in the storage room."""
        return sum(self.labels[block].value for block in self.stored_blocks)

    def step(self, action: Action) -> None:
        """Apply `action` as `Simulator.step` does. External operators resample the noise."""
        if action.operator in (GO, LOOK, PICK_UP, PUT_DOWN):
            is_overlooked = self.rng.random(len(self.labels)) < self.changes.overlook_chance
            self._overlooked = set(itertools.compress(self.labels, is_overlooked))
        super().step(action)
        self.completed = False
        if (view := self.observe()) != self.view:
            self.view = view
        if self._pending_effects:
            self._pending_effects = [
                effect for effect in self._pending_effects if not self._resolve_effect(effect)
            ]

    def observe(self) -> View:
        """Return the observation, with the mover and without any overlooked blocks."""
        view = super().observe()
        if self.room in self.changes.dim_rooms:
            blocks = {
                block: position
                for block, position in view.blocks.items()
                if block not in self._overlooked
            }
            labels = {block: view.labels[block] for block in (*blocks, self.carried_block) if block}
            view = view._replace(blocks=blocks, labels=labels, is_dim=True)
        mover_visible = self._mover_room == self.room and is_in_view(self.pose, 0, 0)
        return view._replace(mover_visible=True) if mover_visible else view

    def advance_time(self, cycles: int) -> bool:
        """Advance as `Simulator.advance_time` does, and run the events that are due."""
        within_limit = super().advance_time(cycles)
        while self._event_queue and self._event_queue[0][0] <= self.time:
            time, _, callback = heapq.heappop(self._event_queue)
            callback(time)
        return within_limit

    def try_door(self, next_room: str) -> bool:
        """Return whether the door to `next_room` opens, and record the cause if it does not."""
        door = get_door(self.room, next_room)
        is_jammed = door in self._jams and self.time < self._jams[door][0]
        if cause := self._jams[door][1] if is_jammed else self._mover_doors.get(door):
            self.observable_effects[self.time, DOOR_SHUT, door] = cause
        return cause is None

    def _schedule_event(self, time: int, callback: Callable[[int], None]) -> None:
        heapq.heappush(self._event_queue, (time, next(self._event_counter), callback))

    def _record_change(self, time: int, kind: str, subject: Door | int) -> Change:
        self.record.append(Change(time, kind, subject, "other" if kind == "errand" else "nature"))
        return self.record[-1]

    def _start_jam(self, jam: Jam, time: int) -> None:
        door = get_door(*jam.door)
        change = self._record_change(time, "jam", door)
        if door not in self._jams or self._jams[door][0] < time + jam.lasts:
            self._jams[door] = (time + jam.lasts, change)

    def _expire_block(self, block: int, time: int) -> None:
        if (label := self.labels[block]).deadline is not None:
            self.labels[block] = Label(0.0, label.deadline)
            change = self._record_change(time, "deadline", block)
            self._pending_effects.append(BlockEffect(BLOCK_SPOILED, block, None, change))

    def _start_errand(self, errand: Errand, time: int) -> None:
        """Postpone the errand if the mover is busy, and skip it if the agent has the block."""
        if self._mover_room:
            self._schedule_event(self._mover_end_time, partial(self._start_errand, errand))
        elif (source := self.block_positions.pop(errand.block, None)) is not None:
            change = self._record_change(time, "errand", errand.block)
            self._pending_effects.append(BlockEffect(BLOCK_MISSING, errand.block, source, change))
            route = list(self._find_route(source.room, errand.to.room))
            self._mover_end_time = time + self.changes.mover_pace * len(route)
            self._advance_mover(errand, change, route, time)

    def _find_route(self, room: str, target: str) -> Iterator[str]:
        exits = self.env.graph.exits
        distances = compute_distances(target, exits)
        yield room
        while room != target:
            yield (room := min(exits[room], key=distances.__getitem__))

    def _advance_mover(self, errand: Errand, change: Change, route: list[str], time: int) -> None:
        self._mover_room = route[0] if route else None
        self._mover_doors = {get_door(*route[:2]): change} if len(route) > 1 else {}
        if route:
            callback = partial(self._advance_mover, errand, change, route[1:])
            self._schedule_event(time + self.changes.mover_pace, callback)
        else:
            self.block_positions[errand.block] = errand.to
            effect = BlockEffect(BLOCK_APPEARED, errand.block, errand.to, change)
            self._pending_effects.append(effect)

    def _resolve_effect(self, effect: BlockEffect) -> bool:
        """Record `effect` if it is in view, and return whether it is no longer pending.

        An effect that still holds stays pending in a dim room, where it may be overlooked.
        """
        kind, block, position, cause = effect
        if position is None:
            in_view = still_holds = block in self.view.labels
        else:
            in_view = self.view.covers_position(position)
            still_holds = (self.block_positions.get(block) == position) == (kind == BLOCK_APPEARED)
        if in_view and still_holds:
            self.observable_effects.setdefault((self.time, kind, block), cause)
        return in_view and not (still_holds and self.view.is_dim)
