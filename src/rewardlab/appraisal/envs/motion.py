"""Kinematics: the pose after each operator, and its duration in decision cycles.

Lengths are in cells, and angles in degrees.
"""

import math
from functools import lru_cache
from typing import NamedTuple

ROOM_SPACING = 6  # between the centres of adjacent rooms
MAX_OFFSET = 2  # from a room's centre to the centre of its outermost cell
DEGREES_PER_CYCLE = 11.25
CELLS_PER_CYCLE = 0.25
DECISION_CYCLES = 4  # added to every operator, for attention and selection
HANDLING_CYCLES = 1  # to pick up or put down a block
TOLERANCE = 1e-9


class Position(NamedTuple):
    """A point in a room, as an offset from its centre with y pointing down."""

    room: str
    x: float
    y: float


class Pose(NamedTuple):
    """An offset in the current room, and a heading in degrees clockwise from east."""

    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0


def get_point_ahead(pose: Pose, distance: float) -> tuple[float, float]:
    """Return the point that lies `distance` cells from `pose` along its heading."""
    angle = math.radians(pose.heading)
    return pose.x + distance * math.cos(angle), pose.y + distance * math.sin(angle)


@lru_cache(maxsize=4096)
def is_in_view(pose: Pose, x: float, y: float) -> bool:
    """Return whether the point (x, y) of the current room is in the 180-degree vision cone."""
    _, turn_angle, _ = _compute_bearing(pose, x, y)
    return turn_angle <= 90 + TOLERANCE


@lru_cache(maxsize=4096)
def simulate_go(pose: Pose, dx: int, dy: int) -> tuple[int, Pose, Pose]:
    """Drive from `pose` through the door in the unit direction (dx, dy).

    Returns:
        The duration in cycles, the pose at the door in the current room, and the pose after
        entering the next room.
    """
    x, y = MAX_OFFSET * dx, MAX_OFFSET * dy
    heading, first_turn, distance = _compute_bearing(pose, x, y)
    exit_heading, second_turn, _ = _compute_bearing(Pose(x, y, heading), x + dx, y + dy)
    cycles = _count_cycles(first_turn + second_turn, distance + ROOM_SPACING - 2 * MAX_OFFSET)
    return cycles, Pose(x, y, exit_heading), Pose(-x, -y, exit_heading)


def simulate_pick_up(pose: Pose, x: float, y: float) -> tuple[int, Pose]:
    """Turn towards the block at (x, y), drive to within one cell of it, and pick it up.

    Returns:
        The duration in cycles, and the final pose.
    """
    heading, turn_angle, distance = _compute_bearing(pose, x, y)
    drive_distance = max(0.0, distance - 1)
    end_point = get_point_ahead(Pose(pose.x, pose.y, heading), drive_distance)
    return _count_cycles(turn_angle, drive_distance) + HANDLING_CYCLES, Pose(*end_point, heading)


def simulate_put_down(pose: Pose) -> tuple[int, float, float]:
    """Put a block down one cell ahead of `pose`, clipped to the room.

    Returns:
        The duration in cycles, and the block's x and y.
    """
    x, y = (max(-MAX_OFFSET, min(MAX_OFFSET, value)) for value in get_point_ahead(pose, 1))
    return DECISION_CYCLES + HANDLING_CYCLES, x, y


def simulate_look(pose: Pose) -> tuple[int, Pose]:
    """Return the duration in cycles of a 180-degree turn from `pose`, and the final pose."""
    return _count_cycles(180, 0), Pose(pose.x, pose.y, (pose.heading + 180) % 360)


def _count_cycles(turn_angle: float, distance: float) -> int:
    motion_cycles = turn_angle / DEGREES_PER_CYCLE + distance / CELLS_PER_CYCLE
    return DECISION_CYCLES + math.ceil(motion_cycles - TOLERANCE)


def _compute_bearing(pose: Pose, x: float, y: float) -> tuple[float, float, float]:
    """Return the heading towards (x, y), the absolute turn angle, and the distance."""
    distance = math.hypot(x - pose.x, y - pose.y)
    if distance < TOLERANCE:
        return pose.heading, 0.0, 0.0
    heading = math.degrees(math.atan2(y - pose.y, x - pose.x))
    return heading, abs((heading - pose.heading + 180) % 360 - 180), distance
