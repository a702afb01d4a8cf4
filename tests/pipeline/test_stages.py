"""The real pipeline at a reduced size, and the dependencies that its stages declare."""

import re
import shutil
import textwrap
from pathlib import Path

import networkx
import pandas as pd
import pytest
from dvc.repo import Repo
from pipeline.copies import PIPELINE, ROOT, run_command

from rewardlab.settings import load_yaml
from study.smoke import SMOKE_PARAMS_PATH, copy_project

STAGES = load_yaml(ROOT / "dvc.yaml")["stages"]


def read_files(*directories):
    files = (path for directory in directories for path in directory.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files}


def select_reduced_stages(project):
    """Return the stages that depend, even indirectly, on no section at its full size."""
    graph, excluded = Repo(str(project)).index.graph, set()
    reduced_sections = {*load_yaml(SMOKE_PARAMS_PATH), "dqn", "efficient_dqn", "sac"}  # frozen
    for stage in graph:
        sections = {key.partition(".")[0] for file in stage.params for key in file.params}
        if not (stage.frozen or sections <= reduced_sections):
            excluded |= {stage, *networkx.ancestors(graph, stage)}
    return {stage.name for stage in graph if stage not in excluded}


def add_documented_experiment(project):
    """Follow "Adding an experiment" in docs/pipeline.md, with shorter runs."""
    notebook = project / "notebooks/13_mine.ipynb"
    shutil.copy(project / "notebooks/04_your_own_world.ipynb", notebook)
    page = (ROOT / "docs/pipeline.md").read_text(encoding="utf-8")
    settings, stage = map(textwrap.dedent, re.findall(r"```yaml\n(.*?)```", page, re.S))
    with (project / "params.yaml").open("a", encoding="utf-8") as file:
        shorter = settings.replace("steps: 1000", "steps: 40\n  iterations: 2")
        file.write(shorter.replace("episodes: 3", "episodes: 1"))
    with (project / "dvc.yaml").open("a", encoding="utf-8") as file:
        file.write(textwrap.indent(stage, "  "))


def test_whole_pipeline(tmp_path):
    """Run what `make smoke` runs, which checks every stage's deps, and the documented stage."""
    copy_project(ROOT, project := tmp_path / "a project")
    stages = select_reduced_stages(project)
    assert stages >= {"run_shooter", "run_rooms", "run_autonomy", "plot_stock_worlds"}
    add_documented_experiment(project)
    shutil.rmtree(project / "figures/shooter")

    run_command(project, "dvc", "repro", *sorted(stages), "mine", REWARDLAB_WORKERS="1")
    assert (project / "quickstart/done").exists()
    assert (project / "figures/mine/returns.pdf").exists()
    assert not list((project / ".checkpoints").iterdir())
    for notebook in (project / "notebooks/executed").iterdir():
        assert str(tmp_path) not in notebook.read_text(encoding="utf-8")

    frozen = project / "data", project / "figures", project / "notebooks/executed"
    before = read_files(*frozen)
    run_command(project, *PIPELINE, "render", "notebooks/02_figure_3.ipynb", REWARDLAB_WORKERS="1")
    papermill = "papermill notebooks/run/shooter.ipynb out.ipynb -p trials 1 -p iterations 2"
    run_command(project, *papermill.split(), REWARDLAB_WORKERS="1")
    returns = pd.read_csv(project / "scratch/data/shooter/returns.csv")
    assert (set(returns["seed"]), set(returns["iteration"])) == ({0}, {0, 1})
    assert read_files(*frozen) == before
    redrawn = read_files(project / "scratch/figures")
    assert any(path.suffix == ".pdf" for path in redrawn)
    for path, content in redrawn.items():
        assert content == before[project / path.relative_to(project / "scratch")], path


@pytest.mark.parametrize(
    ("stage", "path", "expected"),
    [
        ("run_shooter", "src/rewardlab/mbrl/algorithm.py", True),
        ("run_shooter", "notebooks/run/shooter.ipynb", True),
        ("run_shooter", "src/rewardlab/mbrl/bounds/tabular.py", False),
        ("run_shooter", "src/rewardlab/mbrl/envs/gymnasium_env.py", False),
        ("run_shooter", "src/rewardlab/mbrl/models/pixel_trees.py", False),
        ("run_shooter", "src/rewardlab/mbrl/planners/shooting.py", False),
        ("run_shooter", "src/rewardlab/report/stats.py", False),
        ("run_shooter", "src/rewardlab/appraisal/__init__.py", False),
        ("run_shooter", "constraints/plotting.txt", False),
        ("run_rooms", "src/rewardlab/appraisal/maps/nine_rooms.yaml", True),
        ("run_rooms", "src/rewardlab/mbrl/algorithm.py", False),
        ("run_dqn", "benchmarks/dqn.py", True),
        ("run_dqn", "notebooks/run/dqn.ipynb", True),
        ("run_dqn", "src/rewardlab/mbrl/algorithm.py", False),
        ("plot_shooter", "constraints/plotting.txt", True),
    ],
)
def test_declared_dependencies(stage, path, expected):
    assert (ROOT / path).exists()
    assert any(map(Path(path).is_relative_to, STAGES[stage]["deps"])) == expected


def test_run_stages_depend_on_the_pins_in_requirements_lock():
    for name in STAGES.keys() - {"run_dqn", "run_efficient_dqn", "run_sac"}:
        assert not name.startswith("run_") or "constraints/numerical.txt" in STAGES[name]["deps"]
    locked = (ROOT / "requirements.lock").read_text(encoding="utf-8").splitlines()
    for name in ("numerical", "plotting", "mujoco"):
        lines = (ROOT / f"constraints/{name}.txt").read_text(encoding="utf-8").splitlines()
        pins = {line for line in lines if not line.startswith("#")}
        assert pins and pins <= set(locked)


def test_data_dictionary_has_every_column_of_every_table_that_it_names():
    introduction, *sections = (ROOT / "data/README.md").read_text(encoding="utf-8").split("\n## ")
    assert sections
    for section in sections:
        paths = re.findall(r"data/\S+\.csv", section.splitlines()[0])
        assert paths, section.splitlines()[0]
        for path in paths:
            columns = pd.read_csv(ROOT / path, nrows=0)
            assert not [name for name in columns if f"`{name}`" not in introduction + section], path
