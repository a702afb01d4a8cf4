import os
import subprocess
import sys

import pandas as pd
import pytest

from rewardlab.appraisal import AgentConfig, RoomsWorld, train
from rewardlab.appraisal.agent.agent import Agent
from rewardlab.appraisal.agent.training import run_episode
from rewardlab.appraisal.envs.simulator import Simulator

SIX_ROOMS, NINE_ROOMS = RoomsWorld.load("six_rooms"), RoomsWorld.load("nine_rooms")


def run_trials(env, count, **settings):
    config = AgentConfig(**settings)
    runs = [train(env, config, seed, record=[config.episodes]) for seed in range(500, 500 + count)]
    history = pd.concat(run.history for run in runs)
    steps = pd.concat(run.steps for run in runs)
    return history.assign(ratio=history.cycles / env.optimal_cycles), steps


def test_subgoal_sarsa_updates_match_manual_calculation():
    """Create Goto-Room(b), go there, mark it completed, and pick up the block.

    Each state is new, so surprise is 1 and a reward is C x |C|. The script's actions start
    at 1 and all others at 0, so that the greedy agent follows it.
    """
    env = RoomsWorld(plan="a-b-c", start="a", storage="c", blocks=[("b", 0, 0)])
    agent = Agent(AgentConfig(alpha=0.5, gamma=0.9, epsilon=0), seed=0)
    script = [
        ("Clean-House open, empty-handed, in unknown", "room unknown", "create-goto-room"),
        ("Goto-Room open", "gateway closer", "go"),
        ("Goto-Room satisfied", "subgoal", "mark-completed"),
        ("Clean-House open, empty-handed, in dirty", "block loose, empty-handed", "pick-up"),
    ]
    table = agent.q_table.entries
    for context, features, operator in script:
        table[context][features].q = table[context, features][operator].q = 1.0
    simulator = Simulator(env, 1000)
    agent.start_episode(simulator.view, 1000)
    for _, _, operator in script:
        action = agent.select_action(simulator.view, simulator.time)
        assert action.operator == operator
        simulator.step(action)

    create, go, mark, _ = (
        table[context, features][operator].q for context, features, operator in script
    )
    assert go == pytest.approx(1 + 0.5 * (0.25 + 0.9 * 1 - 1))
    assert mark == pytest.approx(1 + 0.5 * (-1 + 0 - 1))  # the subgoal's chain ends at 0
    # The parent received -0.01 three times, and none of the subgoal's rewards.
    assert create == pytest.approx(1 + 0.5 * (-0.01 * (1 + 0.9 + 0.81) + 0.729 * 1 - 1))
    assert table["Goto-Room open"]["gateway closer"].q == 1  # no discount within a step
    assert agent.total_reward == pytest.approx(-0.01 + 0.25 - 1)


def test_learns_and_never_beats_optimal_time():
    history, _ = run_trials(NINE_ROOMS, 9)
    medians = history.groupby("episode").ratio.median()
    assert medians[1] > 5 and medians[10] < 1.3
    assert history.ratio.min() >= 1


def test_truncated_episode_is_scored_at_cap():
    history = train(SIX_ROOMS, AgentConfig(alpha=0, episodes=2, cap=2)).history
    assert history[["episode", "cycles", "completed"]].values.tolist() == [
        [1, 768, False],
        [2, 768, False],
    ]


def test_completion_reward_is_terminal_and_learnable():
    history, steps = run_trials(SIX_ROOMS, 5, reward="completion")
    assert (history.total_reward == history.completed).all()
    assert history.query("episode > 10").ratio.median() < 5
    assert set(steps.reward.dropna()) == {0, 1}


def test_subgoals_false_creates_no_subgoals():
    history, _ = run_trials(SIX_ROOMS, 1, subgoals=False)
    assert history.goto_goals.sum() == history.clean_goals.sum() == 0


def test_custom_reward_function_is_used_and_validated():
    def compute_reward(appraisal):
        return appraisal.conduciveness * abs(appraisal.conduciveness)

    custom = train(SIX_ROOMS, AgentConfig(reward=compute_reward))
    assert custom.history.equals(train(SIX_ROOMS, AgentConfig(reward="conduciveness")).history)
    assert not custom.history.equals(train(SIX_ROOMS).history)
    with pytest.raises(ValueError, match="reward function returned nan"):
        train(SIX_ROOMS, AgentConfig(reward=lambda appraisal: float("nan")))


def test_mood_modifies_conduciveness():
    assert set(run_trials(SIX_ROOMS, 1, episodes=1)[1].conduciveness.dropna()) <= {1, 0.5, -0.1, -1}
    assert run_trials(SIX_ROOMS, 1, episodes=1, mood=True)[1].conduciveness.nunique() > 20


def test_unobserved_state_does_not_affect_actions():
    """Two maps that differ in one distant room give the same actions until it is entered."""
    logs = []
    for x in (-1, 1):
        blocks = [("d", x, 1), *[("d", 0, 0)] * (x > 0)]
        env, steps = RoomsWorld(plan="a-b-c-d", start="a", storage="b", blocks=blocks), []
        run_episode(Agent(AgentConfig(), 1), Simulator(env, 5000), steps)
        logs.append(steps[: [step["room"] for step in steps].index("d") - 1])
    assert len(logs[0]) > 5 and logs[0] == logs[1]


def test_results_are_independent_of_recording_and_hash_seed():
    code = (
        "from rewardlab.appraisal import *;"
        "print(train(RoomsWorld.load('six_rooms'), seed=3).history.to_csv(), end='')"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "7"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    run = train(SIX_ROOMS, seed=3, record=[15])
    assert output == run.history.to_csv(lineterminator="\n")
    assert run.steps.reward.sum() == pytest.approx(run.history.total_reward.iloc[-1])
    with pytest.raises(ValueError, match="from 1 to 15"):
        train(SIX_ROOMS, record=[16])


@pytest.mark.parametrize(
    ("settings", "operators", "min_fraction"),
    [
        ({"discrepancy": (0, 1)}, ["go"], 0.9),
        ({"subgoal_conduciveness": (1, -1)}, ["go"], 0.9),
        ({"lift_stored": True, "episodes": 10}, ["pick-up", "put-down"], 0.8),
        ({"house_conduciveness": (1, -1)}, ["ignore"], 0.3),
    ],
)
def test_misspecified_appraisals_cause_reward_loops(settings, operators, min_fraction):
    history, steps = run_trials(SIX_ROOMS, 5, **settings)
    assert history[history.episode == history.episode.max()].ratio.mean() > 2
    assert steps.operator.isin(operators).mean() > min_fraction


def test_shared_learner_stops_using_subgoals():
    shared, separate = (run_trials(SIX_ROOMS, 5, one_chain=one)[1] for one in (True, False))
    assert (shared.goal == "Goto-Room").mean() < 0.1 < (separate.goal == "Goto-Room").mean()


@pytest.mark.parametrize("text", ["no", "off", "False"])
def test_yaml_false_strings_select_baseline_defaults(text):
    assert AgentConfig(subgoals=text) == AgentConfig(subgoals=False)
    assert AgentConfig(subgoals=text).gamma != AgentConfig().gamma
    config = AgentConfig(reward="completion", rich_gateways=text)
    assert config == AgentConfig(reward="completion")
    assert config.gamma != AgentConfig(reward="completion", rich_gateways="yes").gamma


def test_progress_reward_is_progress_sign_minus_step_cost():
    _, steps = run_trials(SIX_ROOMS, 3, reward="progress", step_cost=0.25, episodes=1)
    assert set(steps.reward.dropna()) == {0.75, -0.25, -1.25}
    history, _ = run_trials(NINE_ROOMS, 5, reward="progress")
    assert history.query("episode == 10").ratio.median() < 1.3


@pytest.mark.parametrize("one_chain", [True, False])
def test_subgoal_completion_reward_requires_separate_learners(one_chain):
    _, steps = run_trials(SIX_ROOMS, 3, reward="completion", one_chain=one_chain, episodes=1)
    assert set(steps.reward[steps.operator == "mark-completed"]) == {float(not one_chain)}
    assert set(steps.reward[steps.operator == "retrieve-supergoal"].dropna()) == {0}


def test_graded_discrepancy_interpolates_between_levels():
    levels = run_trials(SIX_ROOMS, 1, episodes=1, graded_discrepancy=True)[1].discrepancy.dropna()
    assert (levels.min(), levels.max()) == (0.25, 0.75) and levels.nunique() > 3


def test_progress_prediction_is_more_accurate_than_stimulus_prediction():
    progress, stimulus = (
        run_trials(SIX_ROOMS, 2, episodes=1, predict_progress=p)[1] for p in (True, False)
    )
    assert (progress.discrepancy > 0.5).mean() < (stimulus.discrepancy > 0.5).mean() / 3


def test_novelty_is_passed_to_reward_function_and_decays():
    novelties = []

    def record_novelty(appraisal):
        novelties.append(appraisal.novelty)
        return 0

    train(SIX_ROOMS, AgentConfig(novelty=True, episodes=1, reward=record_novelty))
    assert novelties[0] == 1 and min(novelties) < 0.1


@pytest.mark.parametrize(("remember", "blocks"), [(True, 3), (False, 0)])
def test_remember_blocks_controls_persistence_between_episodes(remember, blocks):
    agent = train(SIX_ROOMS, AgentConfig(remember_blocks=remember, episodes=3)).agent
    agent.start_episode(Simulator(SIX_ROOMS, 100).view, 100)
    assert len(agent.map.blocks) == blocks and bool(agent.map.checked) == remember
    assert agent.map.storage == "f"


def test_import_does_not_load_autonomy():
    code = "import sys, rewardlab.appraisal; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "rewardlab.appraisal.agent.agent" in modules
    assert "rewardlab.appraisal.autonomy" not in modules
