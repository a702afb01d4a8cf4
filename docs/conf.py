"""Sphinx settings for `make docs`. The source directory is the project's root."""

import re
from importlib.metadata import version as get_version

from sphinx.application import Sphinx

project = "rewardlab"
release = get_version("rewardlab")
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
include_patterns = [
    "*.md",
    "docs/*.md",
    "data/README.md",
    "figures/README.md",
    "notebooks/*/*.ipynb",
]
exclude_patterns = [".*", "site", "scratch", "src", "tests"]
html_theme = "furo"
html_show_copyright = False

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "off"
autodoc_member_order = "bysource"
napoleon_use_ivar = True
napoleon_custom_sections = [("Optional members", "params_style")]
default_role = "literal"


def escape_asterisks(
    _app: Sphinx, _kind: str, _name: str, _value: object, _options: object, lines: list[str]
) -> None:
    """Keep a shape such as [batch, *frame_shape] from starting reStructuredText emphasis."""
    lines[:] = [re.sub(r"(?<=[\[( ])\*(?=\w)", r"\\*", line) for line in lines]


def link_executed_notebooks(_app: Sphinx, document: str, source: list[str]) -> None:
    """Point a run notebook's links at the executed copies, which are those in the manual."""
    if document.startswith("notebooks/run/"):
        source[0] = re.sub(r"\]\(\.\./(?=\d)", "](../executed/", source[0])


def setup(app: Sphinx) -> None:
    """Register the two event handlers."""
    app.connect("autodoc-process-docstring", escape_asterisks)
    app.connect("source-read", link_executed_notebooks)
