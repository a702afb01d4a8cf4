"""Marinier et al. (2010): an agent whose intrinsic reward comes from its appraisals.

Goal-directed autonomy is in `rewardlab.appraisal.autonomy`, which this module does not import.
"""

from rewardlab.appraisal.agent.config import AgentConfig
from rewardlab.appraisal.agent.emotion import (
    Appraisal,
    appraisal_reward,
    classify_emotion,
    compute_feeling,
    surprise,
)
from rewardlab.appraisal.agent.training import Run, train
from rewardlab.appraisal.envs.rooms_world import Changes, RoomsWorld, generate_world

__all__ = [
    "AgentConfig",
    "Appraisal",
    "Changes",
    "RoomsWorld",
    "Run",
    "appraisal_reward",
    "classify_emotion",
    "compute_feeling",
    "generate_world",
    "surprise",
    "train",
]
