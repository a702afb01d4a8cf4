"""Executing notebooks with papermill, and saving rendered copies with reproducible bytes."""

import ast
import logging
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import papermill
from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode
from ruamel.yaml import YAML, YAMLError
from traitlets.config import Config

from rewardlab.files import write_atomically
from rewardlab.pipeline.project import is_dvc_stage, project_root

METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}
PROGRESS_LINE = re.compile(
    r"\s*$|.*\d+%\|.*\| \d+/\d+ \[[^]]*\]\s*$|(?!.*Warning).*(rewardlab: compiling|the font cache)"
)
"""Matches the lines of stderr that are no warning: progress bars, and notices of one-time work."""


def execute_notebook(
    notebook: NotebookNode, parameters: Mapping[str, str]
) -> tuple[NotebookNode, list[str]]:
    """Run `notebook` in this environment, from the project root, with `parameters` injected.

    Returns:
        The executed notebook and, in a DVC stage, the kernel's `tracking.accessed_paths`.

    Raises:
        ValueError: If a parameter is unknown or unreadable, or a cell calls `sys.exit()`.
        papermill.PapermillExecutionError: If a cell raises any other exception.
    """
    logging.getLogger("papermill").setLevel(logging.ERROR)
    values = _parse_parameters(notebook, parameters)
    # Without this option, the kernel logs the interrupt that shuts it down as an error.
    kernel_arguments = ["--IPKernelApp.log_level=CRITICAL"]
    tracking = "__import__('importlib').import_module('rewardlab.pipeline.tracking')"
    # Not under TMPDIR, since a socket's path must fit in about 100 characters.
    with TemporaryDirectory(dir=None if sys.platform == "win32" else "/tmp") as directory:
        log_path, last_cell = Path(directory, "accessed"), nbformat.v4.new_code_cell()
        log_path.touch()
        if is_dvc_stage():
            kernel_arguments.append(f"--IPKernelApp.exec_lines={tracking}.start_recording()")
            last_cell.source = f"{tracking}.save_accessed_paths({str(log_path)!r})"
        copy = nbformat.v4.new_notebook(metadata=nbformat.from_dict(METADATA))
        copy.cells = [*notebook.cells, last_cell]
        nbformat.write(copy, copy_path := Path(directory, "notebook.ipynb"))
        config = Config()
        if sys.platform != "win32":  # local sockets: no open port, and no warning about one
            config.KernelManager.update(transport="ipc", ip=f"{directory}/kernel")
        executed = papermill.execute_notebook(
            copy_path,
            None,
            parameters=values,
            cwd=project_root(),
            progress_bar=False,
            stdout_file=sys.stdout,
            stderr_file=sys.stderr,
            config=config,
            extra_arguments=kernel_arguments,
            coalesce_streams=True,  # as JupyterLab does when it opens the notebook
        )
        executed.cells.pop()
        for cell in executed.cells:  # papermill counts sys.exit() as success
            if any(output.get("ename") == "SystemExit" for output in cell.get("outputs", [])):
                raise ValueError(f"code cell {cell.execution_count} called sys.exit()")
        return executed, log_path.read_text(encoding="utf-8").splitlines()


def _parse_parameters(notebook: NotebookNode, parameters: Mapping[str, str]) -> dict[str, object]:
    """Keep a value as text if its default is a string, and otherwise parse it as YAML."""
    # papermill.inspect_notebook skips every line with a second "=", even in a comment.
    cells = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    source = TransformerManager().transform_cell(cells[0].source) if cells else ""
    defaults = {
        ast.unparse(target): node.value
        for node in ast.parse(source).body
        if isinstance(node, ast.Assign | ast.AnnAssign)
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
    }
    if unknown := parameters.keys() - defaults.keys():
        raise ValueError(f"the notebook has no parameter {sorted(unknown)}, only {list(defaults)}")
    values = {}
    for name, text in parameters.items():
        default = defaults[name]
        is_text = isinstance(default, ast.Constant) and isinstance(default.value, str)
        try:
            values[name] = text if is_text else YAML(typ="safe", pure=True).load(text)
        except YAMLError:
            raise ValueError(f"{name}={text} is not YAML, such as 3, true or [1, 2]") from None
    return values


def save_rendered(executed: NotebookNode, path: Path) -> None:
    """Write an `executed` notebook to `path`, without timestamps, versions or stderr.

    Raises:
        ValueError: In a DVC stage, if stderr holds a warning, or any other unexpected line.
    """
    executed.metadata = nbformat.from_dict(METADATA)
    for index, cell in enumerate(executed.cells):
        folding = {"jupyter": cell.metadata.jupyter} if "jupyter" in cell.metadata else {}
        cell.id, cell.metadata = f"cell-{index}", folding
        if cell.cell_type == "markdown":  # the copy lies one directory deeper than its source
            cell.source = re.sub(r"\]\((?=run/|study/|\.\./)", "](../", cell.source)
        if cell.cell_type == "code":
            stderr = "".join(out.text for out in cell.outputs if out.get("name") == "stderr")
            warning_lines = [line for line in stderr.splitlines() if not PROGRESS_LINE.match(line)]
            if warning_lines and is_dvc_stage():
                summary = f"code cell {cell.execution_count} wrote a warning. Fix or filter it:"
                raise ValueError("\n".join([summary, *warning_lines]))
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    write_atomically(path, (nbformat.writes(executed) + "\n").encode())
