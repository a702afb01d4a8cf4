"""The settings in which the default agent for continuous actions differs from that for vectors."""

from typing import Any

CONTINUOUS_SETTINGS: dict[str, Any] = {
    "dynamics_type": "mlp",
    "reward_type": "mlp",
    "planner_type": "cem",
    "iterations": 15,
    "width": 128,
    "discount": 0.99,
    "rollout_depth": 10,
    "best_share": 0.15,
    "rollouts_per_action": 48,
    "horizon_weight": 0.5,
    "hold": 0.5,
}
