"""RGB images of Rooms World, drawn with NumPy."""

import itertools
import math

import numpy as np

from rewardlab.appraisal.envs.motion import (
    MAX_OFFSET,
    ROOM_SPACING,
    Pose,
    Position,
    get_point_ahead,
)
from rewardlab.appraisal.envs.rooms_world import RoomsWorld
from rewardlab.appraisal.envs.simulator import Simulator, Waypoint

MAX_PIXELS_PER_CELL = 12
MAX_PIXEL_COUNT = 120_000  # per image; a larger map gets fewer pixels per cell

# Lengths in cells. The size of a square is half of its side.
ROOM_SIZE = MAX_OFFSET + 0.5
WALL_SIZE = ROOM_SPACING - ROOM_SIZE
DOOR_SIZE = 0.85
BLOCK_SIZE = 0.42
AGENT_RADIUS = 0.8
PATH_SIZE = 0.1

WALL_COLOUR = (70, 70, 70)
FLOOR_COLOUR = (255, 255, 255)
DOOR_COLOUR = (215, 215, 215)
STORAGE_COLOUR = (246, 232, 177)
BLOCK_COLOUR = (213, 94, 0)
AGENT_COLOUR = (0, 114, 178)
PATH_COLOUR = (150, 200, 235)

Point = tuple[float, float]
Colour = tuple[int, int, int]


class Renderer:
    """Draws the states of episodes on the map `env`, from above."""

    def __init__(self, env: RoomsWorld) -> None:
        self._env = env
        centres = [env.get_coordinates(Position(room, 0, 0)) for room in env.graph.cells]
        width, height = (int(max(axis) + 2 * WALL_SIZE) for axis in zip(*centres, strict=True))
        scale = math.isqrt(MAX_PIXEL_COUNT // (width * height))
        self._scale = max(1, min(MAX_PIXELS_PER_CELL, scale))
        shape = (height * self._scale, width * self._scale, 3)
        self._background = np.full(shape, FLOOR_COLOUR, dtype=np.uint8)
        floor_plan = env.floor_plan()
        for kind, size, colour in (
            ("room", WALL_SIZE, WALL_COLOUR),
            ("door", DOOR_SIZE, DOOR_COLOUR),
            ("room", ROOM_SIZE, FLOOR_COLOUR),
            ("storage", ROOM_SIZE, STORAGE_COLOUR),
        ):
            for row in floor_plan[floor_plan.kind == kind].itertuples():
                self._fill_square(self._background, (row.x, row.y), size, colour)

    def render(self, simulator: Simulator, path: list[Waypoint]) -> np.ndarray:
        """Draw the current state of an episode.

        Args:
            simulator: The episode.
            path: Waypoints to connect with a line, to show the agent's latest motion.

        Returns:
            A uint8 array of shape [height, width, 3].
        """
        image = self._background.copy()
        points = [(waypoint.x, waypoint.y) for waypoint in path]
        for start, end in set(itertools.pairwise(points)):
            for point in np.linspace(start, end, math.ceil(math.dist(start, end) * self._scale)):
                self._fill_square(image, point, PATH_SIZE, PATH_COLOUR)
        x, y, heading = simulator.pose
        centre = self._env.get_coordinates(Position(simulator.room, x, y))
        self._fill_disc(image, centre, AGENT_RADIUS, AGENT_COLOUR)
        front = get_point_ahead(Pose(*centre, heading), AGENT_RADIUS * 0.6)
        self._fill_disc(image, front, AGENT_RADIUS * 0.25, FLOOR_COLOUR)
        if simulator.carried_block:
            self._fill_square(image, front, BLOCK_SIZE, BLOCK_COLOUR)
        self._draw_blocks(image, simulator)
        return image

    def _draw_blocks(self, image: np.ndarray, simulator: Simulator) -> None:
        env = self._env
        for position in simulator.block_positions.values():
            if position.room != env.storage:
                self._fill_square(image, env.get_coordinates(position), BLOCK_SIZE, BLOCK_COLOUR)
        # Deliveries through one door coincide, so stored blocks are drawn on a central grid.
        columns = math.ceil(math.sqrt(len(env.blocks)))
        spacing = min(1.0, 3 / columns)
        for index in range(len(simulator.stored_blocks)):
            y, x = (spacing * (cell - (columns - 1) / 2) for cell in divmod(index, columns))
            centre = env.get_coordinates(Position(env.storage, x, y))
            self._fill_square(image, centre, BLOCK_SIZE * spacing, BLOCK_COLOUR)

    def _get_window(self, image: np.ndarray, centre: Point, size: float) -> np.ndarray:
        """Return a writable view of the square around `centre`, at least one pixel wide."""
        side = max(1, round(2 * size * self._scale))
        left, top = (round((value - size + WALL_SIZE) * self._scale) for value in centre)
        return image[top : top + side, left : left + side]

    def _fill_square(self, image: np.ndarray, centre: Point, size: float, colour: Colour) -> None:
        self._get_window(image, centre, size)[:] = colour

    def _fill_disc(self, image: np.ndarray, centre: Point, radius: float, colour: Colour) -> None:
        window = self._get_window(image, centre, radius)
        y, x = ((np.arange(length) + 0.5) * 2 / length - 1 for length in window.shape[:2])
        window[np.hypot(x, y[:, None]) <= 1] = colour
