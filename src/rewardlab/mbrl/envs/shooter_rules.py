"""The rules of Shooter. Row 0 is the top."""

import numpy as np

from rewardlab.mbrl.jit import entry

SIZE, TARGET_COUNT = 15, 3
STAY, LEFT, RIGHT, SHOOT = range(4)
ALIVE, HIT, BULLSEYE, GONE = range(4)
TARGET_TOP, TARGET_BOTTOM, MUZZLE_ROW = 2, 4, 12
HOLE_COLUMNS = np.array([1, 2, 1, 0])  # within a target, by phase
SPRITES = np.array(
    [
        [[1, 1, 1], [1, 1, 1], [1, 1, 1]],
        [[1, 0, 1], [0, 1, 0], [1, 0, 1]],
        [[0, 1, 0], [1, 0, 1], [0, 1, 0]],
        [[0, 0, 0], [0, 0, 0], [0, 0, 0]],
    ],
    np.uint8,
)
HIT_REWARD, BULLSEYE_REWARD, SHOT_COST = 10.0, 20.0, 1.0

# A state is a row of bytes: the ship's leftmost column, the bullseyes' phase, each target's
# status, and for each row of the screen the column of its bullet, or 0 for none.
SHIP, PHASE, STATUS, BULLETS = 0, 1, 2, 2 + TARGET_COUNT
STATE_BYTES = BULLETS + MUZZLE_ROW + 1


@entry
def advance_states(states: np.ndarray, actions: np.ndarray, moving_bullseyes: bool) -> None:
    """Overwrite `states` [batch, STATE_BYTES] with their successors."""
    for i in range(len(states)):
        state = states[i]
        targets, bullets = state[STATUS:BULLETS], state[BULLETS:]
        for target in range(TARGET_COUNT):
            if targets[target] != ALIVE:
                targets[target] = GONE
        if moving_bullseyes:
            state[PHASE] = (state[PHASE] + 1) % 4
        for row in range(MUZZLE_ROW):
            bullets[row] = bullets[row + 1]
        bullets[MUZZLE_ROW] = 0
        target, column = divmod(np.int64(bullets[TARGET_BOTTOM]) - 1, 5)
        if 0 <= target < TARGET_COUNT and column < 3 and targets[target] == ALIVE:
            targets[target] = BULLSEYE if column == HOLE_COLUMNS[state[PHASE]] else HIT
            bullets[TARGET_BOTTOM] = 0
        if actions[i] == LEFT and state[SHIP] > 0:
            state[SHIP] -= 1
        elif actions[i] == RIGHT and state[SHIP] < SIZE - 3:
            state[SHIP] += 1
        elif actions[i] == SHOOT and not (bullets[MUZZLE_ROW - 1] or bullets[MUZZLE_ROW - 2]):
            bullets[MUZZLE_ROW] = state[SHIP] + 1


@entry
def draw_frames(states: np.ndarray, frames: np.ndarray) -> None:
    """Draw `states` on zeroed `frames`. The remainders keep an invalid state in bounds."""
    for i in range(len(states)):
        state, frame = states[i], frames[i]
        for target in range(TARGET_COUNT):
            status, left = state[STATUS + target] % 4, 5 * target + 1
            for row in range(3):
                for column in range(3):
                    frame[TARGET_TOP + row, left + column] = SPRITES[status, row, column]
            if status == ALIVE:
                frame[TARGET_TOP + 1, left + HOLE_COLUMNS[state[PHASE] % 4]] = 0
        for row in range(MUZZLE_ROW + 1):
            if state[BULLETS + row]:
                frame[row, state[BULLETS + row] % SIZE] = 1
        ship = state[SHIP] % (SIZE - 2)
        for row, column in ((1, 0), (1, 1), (1, 2), (2, 1)):
            frame[SIZE - row, ship + column] = 1


@entry
def compute_rewards(frames: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> None:
    """Fill `rewards` [batch]. An explosion counts only if all nine of its pixels match."""
    for i in range(len(frames)):
        rewards[i] = -SHOT_COST if actions[i] == SHOOT else 0.0
        for target in range(TARGET_COUNT):
            hit = bullseye = True
            for row in range(3):
                for column in range(3):
                    pixel = frames[i, TARGET_TOP + row, 5 * target + 1 + column]
                    hit &= pixel == SPRITES[HIT, row, column]
                    bullseye &= pixel == SPRITES[BULLSEYE, row, column]
            if hit:
                rewards[i] += HIT_REWARD
            if bullseye:
                rewards[i] += BULLSEYE_REWARD
