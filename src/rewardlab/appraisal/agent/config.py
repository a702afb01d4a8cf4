"""The hyperparameters of the appraisal agent."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from rewardlab.appraisal.agent.emotion import Appraisal
from rewardlab.settings import Settings

UnitFloat = Annotated[float, Field(ge=0, le=1)]
SignedUnitFloat = Annotated[float, Field(ge=-1, le=1)]
RewardName = Literal["appraisal", "conduciveness", "progress", "completion"]

# These baselines learn poorly with the appraisal agent's defaults, so each has separate ones.
# The key is (baseline, rich_gateways), and "flat" means subgoals=False.
COMPLETION = {"one_chain": True, "alpha": 0.5}
BASELINE_DEFAULTS = {
    ("completion", False): COMPLETION | {"trace_decay": 0.9, "initial_value": 0.003},
    ("completion", True): COMPLETION | {"gamma": 0.99, "trace_decay": 0.5, "initial_value": 0.03},
    ("flat", False): {"gamma": 0.99, "trace_decay": 0.5, "epsilon": 0.03, "epsilon_decay": 0.85},
    ("flat", True): {"alpha": 0.5, "gamma": 0.99, "epsilon": 0.03},
}


class AgentConfig(Settings):
    """The settings of an agent and its training.

    With `reward="completion"` or `subgoals=False`, BASELINE_DEFAULTS overrides these defaults.
    An unknown field or a value out of range raises a ValueError.
    """

    reward: RewardName | Callable[[Appraisal], float] = Field(
        default="appraisal",
        description="A built-in reward, or a function from an Appraisal to a finite number.",
    )
    step_cost: UnitFloat = Field(
        default=0.01, description="The penalty per operator in the progress reward."
    )
    subgoals: bool = Field(default=True, description="Whether the agent can create subgoals.")
    one_chain: bool = Field(
        default=False,
        description="Whether all goals share one SARSA learner, with the innermost goal's reward.",
    )
    remember_blocks: bool = Field(
        default=True, description="Whether initial block positions persist between episodes."
    )
    rich_gateways: bool = Field(
        default=False,
        description="Whether door features show the direction to storage, dirty and unknown rooms.",
    )
    episodes: PositiveInt = Field(default=15, description="The number of training episodes.")
    cap: float = Field(
        default=20,
        ge=1,
        le=1000,
        description="An episode is truncated at this multiple of the optimal time.",
    )

    alpha: UnitFloat = Field(default=0.3, description="The learning rate.")
    gamma: UnitFloat = Field(default=0.9, description="The discount factor per operator.")
    trace_decay: UnitFloat = Field(
        default=0.0, description="The lambda of SARSA(lambda), with replacing traces."
    )
    initial_value: float = Field(default=0.0, description="The initial Q-value.")
    epsilon: UnitFloat = Field(
        default=0.1, description="The probability of a random choice in the first episode."
    )
    epsilon_decay: UnitFloat = Field(
        default=0.7, description="The factor that multiplies epsilon after each episode."
    )

    house_conduciveness: tuple[SignedUnitFloat, SignedUnitFloat] = Field(
        default=(1.0, -0.1), description="Conduciveness for Clean-House, with progress and without."
    )
    subgoal_conduciveness: tuple[SignedUnitFloat, SignedUnitFloat] = Field(
        default=(0.5, -1.0), description="Conduciveness for a subgoal, with progress and without."
    )
    discrepancy: tuple[UnitFloat, UnitFloat] = Field(
        default=(0.25, 0.75),
        description="Discrepancy for a correct prediction and for an incorrect one.",
    )

    # Extensions that the paper proposes and does not implement.
    novelty: bool = Field(
        default=False, description="Whether Novelty contributes to the intensity of the reward."
    )
    graded_discrepancy: bool = Field(
        default=False,
        description="Whether Discrepancy is interpolated by the distance between the features.",
    )
    predict_progress: bool = Field(
        default=False,
        description="Whether the agent predicts goal progress instead of the next stimulus.",
    )

    mood: bool = Field(
        default=False, description="Whether each appraisal is combined with its moving average."
    )
    mood_decay: UnitFloat = Field(
        default=0.01, description="The fraction by which the mood decays per cycle."
    )
    mood_pull: UnitFloat = Field(
        default=0.1, description="The step size of the mood towards each appraisal."
    )

    lift_stored: bool = Field(
        default=False,
        description="Whether stored blocks can be picked up, which permits a reward loop.",
    )

    @model_validator(mode="wrap")
    @classmethod
    def _apply_baseline_defaults(cls, data: Any, validate: Callable[[Any], Self]) -> Self:
        config = validate(data)  # first, so that a YAML `no` is converted to False
        baseline = "completion" if config.reward == "completion" else "flat"
        if isinstance(data, dict) and (baseline == "completion" or not config.subgoals):
            return validate(BASELINE_DEFAULTS[baseline, config.rich_gateways] | data)
        return config
