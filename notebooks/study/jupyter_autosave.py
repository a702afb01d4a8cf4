"""A Jupyter server extension that keeps a notebook's bytes when it is saved without an edit.

JupyterLab adds the kernel's version to every notebook that it opens, and then autosaves it. That
would make the notebook's stage stale. hatch_build.py enables this extension in an editable install.
"""

from pathlib import Path
from typing import Any

import nbformat


def keep_unedited_notebook(model: dict[str, Any], path: str, contents_manager: Any) -> None:
    """Pre-save hook: replace `model` with the file's current text if its content is the same."""
    file = Path(contents_manager.root_dir, path)
    if model.get("type") != "notebook" or not file.is_file():
        return
    text = file.read_bytes().decode()
    saved = nbformat.v4.rwbase.rejoin_lines(nbformat.from_dict(model["content"]))
    if _get_content(nbformat.reads(text, as_version=4)) == _get_content(saved):
        model.update(type="file", format="text", content=text)


def _get_content(notebook: nbformat.NotebookNode) -> list[object]:
    """Return everything in `notebook` but the fields that JupyterLab sets when it opens one."""
    metadata = _omit_keys(notebook.metadata, "kernelspec", "language_info")
    content = [metadata, notebook.metadata.get("kernelspec", {}).get("name")]
    for cell in notebook.cells:
        content += [_omit_keys(cell, "id", "metadata"), _omit_keys(cell.metadata, "trusted")]
    return content


def _omit_keys(mapping: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key not in keys}


def _load_jupyter_server_extension(server: Any) -> None:
    server.contents_manager.register_pre_save_hook(keep_unedited_notebook)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]
