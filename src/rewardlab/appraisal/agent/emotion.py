"""The task-independent mapping from appraisals to reward, mood and feeling."""

import math
from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple


class Appraisal(NamedTuple):
    """An emotion, as a value on each appraisal dimension. None means not appraised.

    Outcome Probability, Discrepancy and Novelty are in [0, 1], and the others in [-1, 1].
    """

    conduciveness: float
    outcome_probability: float | None = None
    discrepancy: float | None = None
    pleasantness: float | None = None
    control: float | None = None
    power: float | None = None
    novelty: float | None = None


def surprise(appraisal: Appraisal) -> float:
    """Compute surprise from the Outcome Probability (OP) and Discrepancy (DE) of `appraisal`.

    Returns:
        (1 - OP)(1 - DE) + OP DE, which is high when a confident prediction fails or an
        unconfident one holds. It is 1 if either dimension is None.
    """
    probability, discrepancy = appraisal.outcome_probability, appraisal.discrepancy
    if probability is None or discrepancy is None:
        return 1.0
    return (1 - probability) * (1 - discrepancy) + probability * discrepancy


@lru_cache(maxsize=4096)
def appraisal_reward(appraisal: Appraisal) -> float:
    """Compute the intrinsic reward of `appraisal`, as intensity times valence.

    Returns:
        A reward in [-1, 1]. With the paper's three dimensions it is surprise x C x |C|, where C
        is Conduciveness.
    """
    signed = (appraisal.conduciveness, appraisal.pleasantness, appraisal.control, appraisal.power)
    valences = [value for value in signed if value is not None]
    magnitudes = [abs(value) for value in (*valences, appraisal.novelty) if value is not None]
    intensity = surprise(appraisal) * sum(magnitudes) / len(magnitudes)
    return intensity * sum(valences) / len(valences)


def compute_feeling(emotion: float, mood: float) -> float:
    """Combine `emotion` and `mood`, both in [-1, 1], on one appraisal dimension.

    Returns:
        The feeling, in [-1, 1]. The larger magnitude dominates, and opposite values cancel.
    """
    base = 1.1 if emotion * mood < 0 else math.e
    total = math.copysign(base ** (10 * abs(emotion)) - 1, emotion)
    total += math.copysign(base ** (10 * abs(mood)) - 1, mood)
    return math.copysign(min(1.0, 0.1 * math.log(abs(total) + 1, base)), total)


class Mood:
    """A decaying moving average of the emotion on each dimension.

    Args:
        decay_rate: The fraction by which each level decays per cycle.
        step_size: The fraction by which a level moves towards each new emotion.
    """

    def __init__(self, decay_rate: float, step_size: float) -> None:
        self.decay_rate, self.step_size = decay_rate, step_size
        self.levels: dict[Hashable, float] = {}

    def apply_decay(self, cycles: int) -> None:
        """Decay every level for `cycles` cycles."""
        factor = (1 - self.decay_rate) ** cycles
        self.levels = {dimension: factor * level for dimension, level in self.levels.items()}

    def blend_emotion(self, dimension: Hashable, emotion: float | None) -> float:
        """Return the feeling on `dimension`, and then move its level towards `emotion`.

        If `emotion` is None, the result is the current level, which does not change.
        """
        level = self.levels.get(dimension, 0.0)
        if emotion is None:
            return level
        self.levels[dimension] = level + self.step_size * (emotion - level)
        return compute_feeling(emotion, level)


def classify_emotion(conduciveness: float, agency: str | None, control: float) -> str:
    """Name a pattern of appraisals, for logs.

    Args:
        conduciveness: Negative if the event obstructs a goal.
        agency: The cause: "self", "other", "nature", or None if unknown.
        control: How far the agent can repair the event, from 0 to 1.

    Returns:
        "pride", "joy", "anger", "fear", "guilt" or "sadness".
    """
    if conduciveness >= 0:
        return "pride" if agency == "self" else "joy"
    if agency == "other":
        return "anger" if control >= 0.5 else "fear"
    return "guilt" if agency == "self" else "sadness"
