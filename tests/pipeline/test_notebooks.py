"""Executing, rendering and autosaving notebooks."""

import json

import nbformat
import papermill
import pytest
from jupyter_server.services.contents.filemanager import FileContentsManager
from pipeline.copies import ROOT, make_notebook

from rewardlab.pipeline.notebooks import execute_notebook, save_rendered
from study.jupyter_autosave import keep_unedited_notebook


def test_parameters_are_parsed_by_the_type_of_their_default(project):
    parameters = "name = 'a=b'\nrate: float = 0.1  # must be >= 0\nsizes = [1]"
    notebook = make_notebook(parameters, "[name, rate, sizes]")
    with pytest.raises(ValueError, match=r"no parameter \['naem'\]"):
        execute_notebook(notebook, {"naem": "toy"})
    executed, _ = execute_notebook(notebook, {"name": "007", "rate": "1e-3", "sizes": "[3, 5]"})
    assert executed.cells[-1].outputs[0].data["text/plain"] == "['007', 0.001, [3, 5]]"


def test_sys_exit_fails_the_notebook(project):
    with pytest.raises(ValueError, match=r"cell 2 called sys\.exit"):
        execute_notebook(make_notebook("import sys", "sys.exit()", "1"), {})


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/run/*.ipynb")), ids=lambda p: p.stem)
def test_papermill_finds_the_parameters_of_each_run_notebook(path):
    assert papermill.inspect_notebook(path).keys() > {"section", "overrides"}


def test_a_warning_fails_a_render_stage_but_progress_does_not(project, monkeypatch):
    def render(stderr):
        notebook = make_notebook("pass")
        notebook.cells[0].outputs = [nbformat.v4.new_output("stream", name="stderr", text=stderr)]
        save_rendered(notebook, project / "rendered.ipynb")

    monkeypatch.setenv("DVC_STAGE", "plot_toy")
    render("rewardlab: compiling kernels\n\r 50%|#####     | 1/2 [00:01<00:01,  1.00trial/s]\n")
    assert "stderr" not in (project / "rendered.ipynb").read_text()
    with pytest.raises(ValueError, match="divide by zero"):
        render("\r 50%|#####     | 1/2 [00:01<00:01]stats.py:3: Warning: divide by zero\n")


def test_autosave_changes_only_an_edited_notebook(tmp_path):
    original = (ROOT / "notebooks/executed/00_tour.ipynb").read_bytes()
    (path := tmp_path / "tour.ipynb").write_bytes(original)
    manager = FileContentsManager(root_dir=str(tmp_path))
    manager.notary.db_file, manager.notary.secret = ":memory:", b"test"
    manager.register_pre_save_hook(keep_unedited_notebook)
    content = json.loads(json.dumps(manager.get("tour.ipynb")["content"]))
    content["metadata"]["language_info"]["version"] = "3.15.99"
    manager.save({"type": "notebook", "content": content}, "tour.ipynb")
    assert path.read_bytes() == original
    content["cells"][0]["source"] = "An edit"
    manager.save({"type": "notebook", "content": content}, "tour.ipynb")
    assert nbformat.read(path, 4).cells[0].source == "An edit"
