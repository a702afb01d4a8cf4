"""Goal-directed autonomy built on appraisals, which Marinier et al. (2010) only propose."""

from rewardlab.appraisal.autonomy.agent import COMPONENTS, Autonomy
from rewardlab.appraisal.autonomy.schemas import Schemas
from rewardlab.appraisal.autonomy.shifts import (
    ChangeRecipe,
    ShiftConfig,
    ShiftResults,
    practised_agent,
    work,
)

__all__ = [
    "COMPONENTS",
    "Autonomy",
    "ChangeRecipe",
    "Schemas",
    "ShiftConfig",
    "ShiftResults",
    "practised_agent",
    "work",
]
