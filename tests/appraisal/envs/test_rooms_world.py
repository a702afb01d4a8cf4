import heapq
import re

import pytest

from rewardlab.appraisal import AgentConfig, RoomsWorld, generate_world, train
from rewardlab.appraisal.envs import motion, room_graph
from rewardlab.appraisal.envs.motion import Pose
from rewardlab.appraisal.envs.simulator import Action, Simulator

MAP = "plan: |\n  a-b\n    |\n  d c\nstart: a\nstorage: c\nblocks: [[a, -1, 1], [b, 1, 0]]\n"


def load_map(tmp_path, text):
    (tmp_path / "map.yaml").write_bytes(text.encode())
    return RoomsWorld.load(tmp_path / "map.yaml")


def search_simulator_states(env):
    """Dijkstra's algorithm over the simulator's states and actions."""
    simulator = Simulator(env, 10**6)
    queue, visited = [(0, env.start, Pose(), tuple(simulator.block_positions.items()), 0)], set()
    while True:
        time, *state = heapq.heappop(queue)
        room, pose, unstored, carrying = state
        if not unstored and not carrying:
            return time
        if tuple(state) in visited:
            continue
        visited.add(tuple(state))
        actions = [Action("look"), Action("put-down"), *(Action("pick-up", n) for n, _ in unstored)]
        for action in actions + [Action("go", next_room) for next_room in env.graph.exits[room]]:
            simulator.time, simulator.room, simulator.pose = time, room, pose
            simulator.block_positions, simulator.carried_block = dict(unstored), carrying or None
            simulator.view = simulator.observe()
            if action.operator == "put-down" and room != env.storage:
                continue
            try:
                simulator.step(action)
            except ValueError:
                continue
            remaining = tuple(
                item for item in simulator.block_positions.items() if item[1].room != env.storage
            )
            after = (simulator.room, simulator.pose, remaining, simulator.carried_block or 0)
            heapq.heappush(queue, (simulator.time, *after))


@pytest.mark.parametrize(
    ("name", "cycles"), [("nine_rooms", 944), ("six_rooms.yaml", 384), ("corridor", 1412)]
)
def test_optimal_times_of_packaged_maps(name, cycles):
    assert RoomsWorld.load(name).optimal_cycles == cycles


@pytest.mark.parametrize("seed", range(6))
def test_optimal_time_matches_exhaustive_search_and_exceeds_lower_bound(seed, monkeypatch):
    env = generate_world(seed, grid=(3, 2), blocks=3)
    assert env.optimal_cycles == search_simulator_states(env)
    monkeypatch.setattr(room_graph, "MAX_EXACT_BLOCKS", 0)
    bound = generate_world(seed, grid=(3, 2), blocks=3).optimal_cycles
    assert 0.9 * env.optimal_cycles < bound <= env.optimal_cycles


def test_motion_costs_match_manual_calculation():
    assert motion.simulate_go(Pose(), 1, 0) == (4 + 16, Pose(2, 0, 0), Pose(-2, 0, 0))
    assert motion.simulate_go(Pose(), 0, 1)[0] == 4 + 8 + 16
    assert motion.simulate_go(Pose(-2, 0, 0), 0, 1)[0] == 4 + 28  # 8 for turning, 19.3 for driving
    assert motion.simulate_pick_up(Pose(), 2, 0) == (4 + 4 + 1, Pose(1, 0, 0))
    assert motion.simulate_put_down(Pose(2, 0, 0)) == (5, 2, 0)


def test_pick_up_rejects_unseen_and_stored_blocks(tmp_path):
    simulator = Simulator(load_map(tmp_path, MAP), 1000)
    assert not simulator.view.blocks
    with pytest.raises(ValueError, match="out of view"):
        simulator.step(Action("pick-up", 1))
    for action in [("look",), ("pick-up", 1), ("go", "b"), ("go", "c"), ("put-down",)]:
        assert simulator.view.in_storage == (action == ("put-down",))
        simulator.step(Action(*action))
    assert simulator.stored_blocks == [1] == list(simulator.view.blocks)
    with pytest.raises(ValueError, match="stored"):
        simulator.step(Action("pick-up", 1))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[b, 1, 0]", "[d, 1, 0]", "block 2: room 'd' is unreachable"),
        ("[b, 1, 0]", "[B, 1, 0]", "block 2: unknown room 'B'"),
        ("[b, 1, 0]", "[b, 3, 0]", "block 2: (3, 0) is outside room 'b'"),
        ("[b, 1, 0]", "[b, .nan, 0]", "finite"),
        ("[b, 1, 0]", "[c, 1, 0]", "block 2: room 'c' is the storage room"),
        ("[b, 1, 0]", "[b, 1]", "blocks: item 2"),
        ("d c", "a c", "plan line 3, column 1: room 'a' is repeated"),
        ("d c", "d c-", "plan line 3, column 4: the door '-' needs a room on each side"),
        ("d c", "d c  e", "room 'e' is off the grid"),
        ("d c", "d+c", "plan line 3, column 2: '+'"),
        ("storage: c\n", "", "storage: Field required"),
        ("storage: c", "storage: d", "storage: room 'd' is unreachable"),
        ("start: a", "start: z", "start: unknown room 'z'"),
        ("start: a", "start: a\nstart: b", "duplicate key"),
        ("start: a", "start: a\nchanges: {time_limit: 9, deadlines: {3: 5}}", "no block 3"),
        ("start: a", "start: a\nchanges: {time_limit: 9, dim_rooms: [z]}", "unknown room 'z'"),
        (
            "start: a",
            "start: a\nchanges: {time_limit: 9, jams: [{at: 0, door: [a, c], lasts: 5}]}",
            "jam 1: no door between 'a' and 'c'",
        ),
    ],
)
def test_invalid_map_error_names_location(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=rf"(?s)map\.yaml: .*{re.escape(message)}"):
        load_map(tmp_path, MAP.replace(old, new))


@pytest.mark.parametrize(
    "text", [MAP.replace("\n", "\r\n"), "\ufeff" + MAP, MAP.replace("\n", "  \n")]
)
def test_map_ignores_crlf_bom_and_trailing_spaces(tmp_path, text):
    assert load_map(tmp_path, text) == load_map(tmp_path, MAP)


def test_generated_maps_are_seeded_and_connected():
    envs = [generate_world(seed) for seed in range(20)]
    assert envs[3] == generate_world(3)
    assert len({env.plan for env in envs}) > 15
    for env in envs:
        assert 6 <= len(env.reachable_rooms) == len(env.graph.cells) <= 10
        assert 3 <= len(env.blocks) <= 5
    with pytest.raises(ValueError, match="2 to 52 rooms"):
        generate_world(0, grid=(9, 9))


def test_large_map_is_completed():
    env = generate_world(0, grid=(10, 5), blocks=20)
    last = train(env, AgentConfig(episodes=4)).history.iloc[-1]
    assert not env.optimal_is_exact
    assert last.completed and last.cycles >= env.optimal_cycles


@pytest.mark.parametrize(
    "path", ["notebooks/custom.yaml", "custom.yaml", "~/notebooks/custom.yaml"]
)
def test_path_resolves_from_notebook_directory_project_root_and_home(tmp_path, monkeypatch, path):
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "notebooks/custom.yaml").write_text(MAP)
    monkeypatch.chdir(tmp_path / "notebooks")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert RoomsWorld.load(path) == load_map(tmp_path, MAP)


def test_custom_map_takes_precedence_over_packaged_map(tmp_path, monkeypatch):
    (tmp_path / "corridor.yaml").write_text(MAP)
    monkeypatch.chdir(tmp_path)
    assert RoomsWorld.load("corridor.yaml") == load_map(tmp_path, MAP)


def test_missing_map_error_lists_tried_paths_and_packaged_maps(tmp_path, monkeypatch):
    project = tmp_path / "project"
    (project / "notebooks").mkdir(parents=True)
    (project / "pyproject.toml").touch()
    (tmp_path / "custom.yaml").write_text(MAP)  # outside the project
    monkeypatch.chdir(project / "notebooks")
    with pytest.raises(FileNotFoundError) as error:
        RoomsWorld.load("custom.yaml")
    assert str(error.value) == (
        f"no map file 'custom.yaml'; tried {project}/notebooks/custom.yaml, {project}/custom.yaml. "
        "The packaged maps are corridor, nine_rooms, six_rooms"
    )
