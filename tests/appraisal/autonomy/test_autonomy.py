"""Scripted scenarios, each of which tests one component."""

import copy

import numpy as np
import pytest

from rewardlab.appraisal import AgentConfig, Changes, RoomsWorld, generate_world
from rewardlab.appraisal.agent.agent import Agent
from rewardlab.appraisal.agent.training import run_episode, train_agent
from rewardlab.appraisal.autonomy import (
    COMPONENTS,
    Autonomy,
    ChangeRecipe,
    Schemas,
    ShiftConfig,
    practised_agent,
    work,
)
from rewardlab.appraisal.autonomy.simulator import DynamicSimulator
from rewardlab.appraisal.envs.simulator import Action

ROW = RoomsWorld(plan="a-b-c-d-e", start="c", storage="b", blocks=[("a", 0, 0), ("e", 0, 0)])
RING = RoomsWorld(plan="a-b-c\n|   |\nd-e-f", start="a", storage="d", blocks=[("b", 0, 0)])
FULL = Autonomy()


def add_changes(env, **changes):
    return env.with_changes(Changes(**{"time_limit": 1200, **changes}))


def run_shift(env, autonomy=FULL, **changes):
    env = add_changes(env, **changes)
    config = ShiftConfig(autonomy=autonomy, alpha=0, epsilon=0)
    result = work(env, practised_agent(env), config)
    return result.scores.iloc[0], result.journal


def list_events(log, event, column="subject"):
    return log[log.event == event][column].tolist()


REMOVAL = {"errands": [{"at": 400, "block": 1, "to": ("d", 0, 0)}], "mover_pace": 1}


def test_simulator_applies_jams_errands_and_deadlines():
    env = add_changes(
        ROW,
        jams=[{"at": 0, "door": ("d", "c"), "lasts": 50}],
        errands=[{"at": 0, "block": 1, "to": ("c", 1, 1)}],
        deadlines={2: 60},
        values={2: 3},
    )
    simulator = DynamicSimulator(env, np.random.default_rng(0))
    simulator.step(Action("go", "d"))
    assert (
        simulator.room == "c"
        and 1 not in simulator.block_positions
        and simulator.labels[2].value == 3
    )
    simulator.advance_time(100)
    simulator.step(Action("go", "d"))
    assert (
        simulator.room == "d"
        and simulator.block_positions[1] == ("c", 1, 1)
        and simulator.labels[2].value == 0
    )
    assert [change.agency for change in simulator.record] == ["nature", "other", "nature"]
    assert not simulator.view.labels  # none of this was in view


def test_detection_separates_confident_failures_from_assumptions():
    score, log = run_shift(ROW, **REMOVAL)
    assert list_events(log, "discrepancy", "what") == ["block_missing"]
    assert min(list_events(log, "discrepancy", "outcome_probability")) > 0.9
    assert max(list_events(log, "wrong guess", "outcome_probability")) < 0.5
    assert score.real_discrepancies == score.discrepancies == score.changes_detected == 1
    unweighted, _ = run_shift(ROW, Autonomy(threshold=0), **REMOVAL)
    assert unweighted.discrepancies > unweighted.real_discrepancies == 1


def test_detection_works_without_other_components():
    score, log = run_shift(ROW, FULL.without(*COMPONENTS[1:]), deadlines={2: 10})
    assert list_events(log, "discrepancy", "what") == ["block_spoiled"]
    assert score.explained == 0 and not list_events(log, "raised")


def test_explanation_assigns_agency_without_generation():
    errands = [{"at": 0, "block": 2, "to": ("d", 0, 0)}]
    score, log = run_shift(ROW, FULL.without("generation"), errands=errands, deadlines={1: 5})
    discrepancies = log[log.event == "discrepancy"]
    assert dict(zip(discrepancies.subject, discrepancies.agency, strict=True)) == {
        "block 1": "nature",
        "block 2": "other",
    }
    assert score.right_agency == score.explained


def test_later_evidence_corrects_explanation():
    """The mover is seen just before a door fails, but the door is jammed."""
    score, log = run_shift(
        ROW,
        errands=[{"at": 0, "block": 1, "to": ("d", 0, 0)}],
        jams=[{"at": 0, "door": ("d", "e"), "lasts": 500}],
        mover_pace=7,
        values={1: 0},
    )
    door = log[log.subject == "door d-e"]
    assert door.agency.tolist()[:2] == ["other", "nature"]
    assert door.corrects.iloc[1] == "the mover is in the doorway"
    assert score.right_agency < score.explained


@pytest.mark.parametrize("component", ["detection", "generation"])
def test_missing_block_search_requires_detection_and_generation(component):
    score, log = run_shift(ROW, **REMOVAL)
    assert "look into a room" in list_events(log, "chosen", "what")
    assert list_events(log, "stored").count("block 1") == 2 and score.lost_value == 0
    assert "look into a room" not in list_events(
        run_shift(ROW, FULL.without(component), **REMOVAL)[1], "raised", "what"
    )


def test_agent_detours_around_jammed_door():
    jams = [{"at": 0, "door": ("a", "b"), "lasts": 5000}]
    assert run_shift(RING, jams=jams)[0].lost_value == 0
    assert run_shift(RING, FULL.without("detection"), jams=jams)[0].lost_value == 1


def test_detection_without_explanation_assigns_no_agency():
    score, log = run_shift(ROW, FULL.without("explanation"), **REMOVAL)
    assert list_events(log, "stored").count("block 1") == 2
    assert score.discrepancies == 1 and score.explained == 0


@pytest.mark.parametrize(
    ("autonomy", "timeout"),
    [(FULL, 150), (FULL.without("explanation"), 100), (Autonomy(patience=2), 300)],
)
def test_explanation_and_scale_set_door_timeout(autonomy, timeout):
    env = add_changes(RING, jams=[{"at": 0, "door": ("a", "b"), "lasts": 5000}])
    agent = practised_agent(env)
    agent.autonomy, agent.config = autonomy, agent.config.model_copy(update={"epsilon": 0})
    run_episode(agent, DynamicSimulator(env, np.random.default_rng(0)))
    *_, last_entry = (entry for entry in agent.event_log.entries if entry["what"] == "door_shut")
    assert agent.beliefs.shut_until == {("a", "b"): last_entry["cycle"] + timeout}


def test_replanner_is_optimal_without_q_values():
    replanner = Autonomy(threshold=0, planned_routes=True).without(
        "explanation", "urgency", "control"
    )
    env = add_changes(RING, errands=[{"at": 400, "block": 1, "to": ("f", 0, 0)}], mover_pace=1)
    agent = practised_agent(env)
    agent.q_table.entries.clear()
    log = work(env, agent, ShiftConfig(autonomy=replanner, epsilon=1)).journal
    assert list_events(log, "stored") == ["block 1", "block 1"]
    assert list_events(log, "stored", "cycle")[0] == RING.optimal_cycles


def test_dim_room_omits_block_with_given_probability():
    def measure_visible_fraction(room):
        env = RoomsWorld(plan="a-b", start="a", storage="b", blocks=[("a", 1, 0)])
        env = add_changes(env, time_limit=10**5, dim_rooms=[room], overlook_chance=0.75)
        simulator, visible_count = DynamicSimulator(env, np.random.default_rng(0)), 0
        for _ in range(800):  # it faces the block after every second turn
            simulator.step(Action("look"))
            visible_count += len(simulator.view.blocks)
        return visible_count / 400

    assert (
        measure_visible_fraction("a") == pytest.approx(0.25, abs=0.06)
        and measure_visible_fraction("b") == 1
    )


def test_threshold_or_repeated_observations_reduce_false_positives():
    def count_false_positives(**settings):
        dim = {"dim_rooms": list("abe"), "overlook_chance": 0.5}
        _, log = run_shift(ROW, Autonomy(**settings), **dim)
        return list_events(log, "discrepancy", "what").count("block_missing")

    assert (
        max(count_false_positives(threshold=0.7), count_false_positives(threshold=0, glances=6))
        < count_false_positives(threshold=0) / 3
    )


@pytest.mark.parametrize("settings", [{"threshold": 0.7}, {"threshold": 0, "glances": 4}])
def test_removal_from_dim_room_is_eventually_detected(settings):
    errands = [{"at": 0, "block": 1, "to": ("d", 0, 0)}]
    score, log = run_shift(ROW, Autonomy(**settings), dim_rooms=["a"], errands=errands)
    assert "block 1" in list_events(log, "wrong guess") and score.lost_value == 0
    assert "block 1" in list_events(log, "discrepancy") and score.changes_detected == 1


def test_agent_explores_when_no_known_route_is_open():
    env = add_changes(RING, jams=[{"at": 0, "door": ("a", "b"), "lasts": 5000}])
    agent = practised_agent(env)
    for room in "ef":  # remove the far side of the ring from the map
        agent.map.visited.discard(room)
        agent.map.checked.discard(room)
    agent.map.neighbours.update(e=["d"], f=["c"])
    result = work(env, agent, ShiftConfig(alpha=0, epsilon=0))
    assert "find another route" in list_events(result.journal, "chosen", "what")
    assert list_events(result.journal, "suspended")[0] == "block 1"
    assert result.scores.lost_value.item() == 0


def test_urgency_prioritises_distant_block_with_deadline():
    score, log = run_shift(ROW, deadlines={2: 230})
    assert list_events(log, "stored") == ["block 2", "block 1"] and score.lost_value == 0
    assert list_events(run_shift(ROW)[1], "stored") == ["block 1", "block 2"]
    assert run_shift(ROW, FULL.without("urgency"), deadlines={2: 230})[0].lost_value == 1


@pytest.mark.parametrize(("deadline", "stored"), [(230, ["block 2", "block 1"]), (60, ["block 1"])])
def test_scheduler_selects_earliest_feasible_deadline(deadline, stored):
    scheduler = Autonomy(earliest_deadline=True).without("urgency", "control")
    _, log = run_shift(ROW, scheduler, deadlines={2: deadline})
    assert list_events(log, "stored") == stored
    assert list_events(log, "chosen")[0] == stored[0]


def test_infeasible_goal_is_dropped():
    settings = {"deadlines": {2: 60}, "time_limit": 180}
    score, log = run_shift(ROW, **settings)
    dropped = log[log.event == "dropped"].iloc[0]
    assert (dropped.cycle, dropped.subject, dropped.control) == (0, "block 2", 0)
    assert list_events(log, "stored") == ["block 1"] and score.lost_value == 1
    assert run_shift(ROW, FULL.without("management"), **settings)[0].lost_value == 2
    assert not list_events(run_shift(ROW, FULL.without("control"), **settings)[1], "dropped")


@pytest.mark.parametrize(("time_limit", "emotion"), [(1200, "anger"), (450, "fear")])
def test_control_separates_anger_from_fear(time_limit, emotion):
    _, log = run_shift(ROW, **REMOVAL, time_limit=time_limit)
    assert list_events(log, "discrepancy", "emotion") == [emotion]


def test_custom_schemas_are_used(tmp_path):
    (tmp_path / "custom.yaml").write_text(
        "explanations:\n"
        "  - {name: rats, explains: block_missing, when: {in_storage: true}, agency: nature}\n"
        "goals:\n"
        "  - {name: patrol, do: visit, when: {unseen_for: {above: 300}}, relevance: 0.5}\n"
    )
    schemas = Schemas.default().extended(tmp_path / "custom.yaml")
    score, log = run_shift(ROW, Autonomy(schemas=schemas), errands=[{**REMOVAL["errands"][0]}])
    assert "rats" in list_events(log, "discrepancy", "explanation")
    assert "patrol" in list_events(log, "chosen", "what") and score.lost_value == 0


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ("goals: [{name: x, do: visit, when: {dusty: true}}]", "item 1: 'x': unknown fact 'dusty'"),
        ("goals: [{name: x, do: fetch, when: {value: true}}]", "'value' takes `above`"),
        (
            "explanations: [{name: x, explains: block_missing, agency: self,"
            " assume: {door_shut_for: 5}}]",
            "requires `explains: door_shut`",
        ),
    ],
)
def test_invalid_schema_is_rejected(tmp_path, schema, message):
    (tmp_path / "custom.yaml").write_text(schema)
    with pytest.raises(ValueError, match=message):
        Schemas.read(tmp_path / "custom.yaml")


def test_all_components_off_matches_plain_agent():
    env = ChangeRecipe().apply(generate_world(900), rate=2, seed=900)
    wrapped = practised_agent(env, seed=900)
    plain = Agent(wrapped.config, 900)
    train_agent(plain, env)
    logs = [], []
    for agent, steps in zip((plain, wrapped), logs, strict=True):
        run_episode(agent, DynamicSimulator(env, np.random.default_rng(0)), steps)
    assert len(logs[0]) > 20 and logs[0] == logs[1]


@pytest.mark.parametrize("seed", range(900, 904))
def test_shifts_are_deterministic_at_high_change_rate(seed):
    env = ChangeRecipe().apply(generate_world(seed), rate=10, seed=seed)
    agent = practised_agent(env, seed=seed)
    before = copy.deepcopy(agent.map.blocks)
    for autonomy in [FULL, *map(FULL.without, COMPONENTS)]:
        first, second = (work(env, agent, ShiftConfig(autonomy=autonomy), seed) for _ in "12")
        assert first.journal.equals(second.journal) and first.scores.equals(second.scores)
        score = first.scores.iloc[0]
        assert score.changes_detected <= score.changes_shown <= score.changes == len(first.record)
    assert agent.map.blocks == before


def test_work_rejects_static_map_and_different_layout():
    agent = practised_agent(ROW)
    with pytest.raises(ValueError, match="`changes` section"):
        work(ROW, agent)
    with pytest.raises(ValueError, match="trained on a map with other rooms"):
        work(add_changes(RING), agent)


def test_missing_schema_file_error_names_tried_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match=f"no schema file .* {tmp_path}/custom.yaml"):
        Schemas.default().extended("custom.yaml")


@pytest.mark.parametrize(
    "config_class", [AgentConfig, RoomsWorld, Changes, Autonomy, ShiftConfig, ChangeRecipe, Schemas]
)
def test_every_config_field_has_description(config_class):
    assert all(field.description for field in config_class.model_fields.values())
