"""Schemas: the condition-action rules for explanations and goals, and the facts that they test."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from rewardlab.appraisal.autonomy.simulator import BLOCK_MISSING, DOOR_SHUT
from rewardlab.appraisal.envs.input_files import find_input_file
from rewardlab.settings import Settings


class FailureFacts(NamedTuple):
    """The facts about a failed prediction."""

    guessed: bool  # the prediction was based on an assumption
    in_storage: bool
    room_checked: bool
    mover_seen_ago: float  # cycles


class BlockFacts(NamedTuple):
    """The facts about a block that is carried, or at a known position outside storage."""

    has_deadline: bool
    value: float


class RoomFacts(NamedTuple):
    """The facts about a room on the agent's map."""

    storage: bool
    visited: bool
    checked: bool  # it has been observed in full, in this episode or an earlier one
    unseen_for: float  # cycles
    suspected: bool  # a missing block may be there
    mover_about: bool  # the mover is assumed to be active
    cut_off: bool  # no open path is known from the agent to some block to fetch, or to storage


class OpenInterval(Settings):
    """A condition on a numeric fact."""

    above: float | None = Field(default=None, description="The exclusive lower bound.")
    below: float | None = Field(default=None, description="The exclusive upper bound.")

    def __contains__(self, value: float) -> bool:
        return (self.above is None or value > self.above) and (
            self.below is None or value < self.below
        )


class Schema(Settings):
    """A named rule with conditions."""

    name: str = Field(description="The name shown in the event log.")
    when: Mapping[str, bool | OpenInterval] = Field(
        default_factory=dict, description="Conditions by fact name. All must hold."
    )

    def matches_facts(self, facts: Any) -> bool:
        """Return whether every condition holds for the named tuple `facts`."""
        for name, condition in self.when.items():
            value = getattr(facts, name)
            if not (value == condition if isinstance(condition, bool) else value in condition):
                return False
        return True

    def _validate_conditions(self, facts_class: type) -> None:
        types = facts_class.__annotations__
        for name, condition in self.when.items():
            if name not in types:
                raise ValueError(f"{self.name!r}: unknown fact {name!r}; use {', '.join(types)}")
            if isinstance(condition, bool) != (types[name] is bool):
                expected = "true or false" if types[name] is bool else "`above`, `below` or both"
                raise ValueError(f"{self.name!r}: the fact {name!r} takes {expected}")


class Assumptions(Settings):
    """The unobserved facts that an explanation adds to the agent's beliefs."""

    door_shut_for: PositiveInt | None = Field(
        default=None, description="The cycles for which the door is assumed to stay shut."
    )
    block_elsewhere: bool = Field(
        default=False, description="Whether the block is assumed to be in another room."
    )
    mover_about: bool = Field(default=False, description="Whether the mover is assumed active.")


class ExplanationSchema(Schema):
    """A rule that attributes a failed prediction to a cause."""

    explains: Literal["door_shut", "block_missing", "block_appeared", "block_spoiled"] = Field(
        description="The kind of discrepancy to which the schema applies."
    )
    agency: Literal["self", "other", "nature"] = Field(description="The cause.")
    assume: Assumptions = Field(default=Assumptions(), description="The beliefs to add.")

    @model_validator(mode="after")
    def _validate_schema(self) -> Self:
        self._validate_conditions(FailureFacts)
        if self.assume.door_shut_for and self.explains != DOOR_SHUT:
            raise ValueError(f"{self.name!r}: door_shut_for requires `explains: door_shut`")
        if self.assume.block_elsewhere and self.explains != BLOCK_MISSING:
            raise ValueError(f"{self.name!r}: block_elsewhere requires `explains: block_missing`")
        return self


class GoalSchema(Schema):
    """A rule that generates a goal for each block or room whose facts match."""

    do: Literal["fetch", "visit"] = Field(description="Fetch a block, or visit a room.")
    relevance: PositiveFloat = Field(
        default=1.0, description="The goal's utility. For a block it multiplies the block's value."
    )

    @model_validator(mode="after")
    def _validate_schema(self) -> Self:
        self._validate_conditions(BlockFacts if self.do == "fetch" else RoomFacts)
        return self


class Schemas(Settings):
    """The contents of a schema file. In each list the first schema that matches is used."""

    explanations: tuple[ExplanationSchema, ...] = Field(
        default=(), description="The rules that explain discrepancies."
    )
    goals: tuple[GoalSchema, ...] = Field(default=(), description="The rules that generate goals.")

    @staticmethod
    @cache
    def default() -> Schemas:
        """Return the packaged schemas."""
        return Schemas.read(Path(__file__).with_name("schemas.yaml"))

    def extended(self, path: str | Path) -> Schemas:
        """Return these schemas, preceded by those of a file.

        Args:
            path: A YAML file. A relative path is resolved against the working directory, and
                then its parents up to the project root.

        Raises:
            FileNotFoundError: If there is no such file. The message lists the paths tried.
            ValueError: If a schema is invalid. The message names the file and the schema.
        """
        added = self.read(find_input_file(path, "schema"))
        return Schemas(
            explanations=added.explanations + self.explanations, goals=added.goals + self.goals
        )
