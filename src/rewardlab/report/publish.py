"""Notebook output and published figure files, with the same bytes on every run."""

import json
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib as mpl
import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.animation import Animation
from matplotlib.figure import Figure
from pandas.api.types import is_numeric_dtype
from PIL import Image
lazy from IPython.display import display  # the library itself does not need IPython

from rewardlab.pipeline import is_dvc_stage, output_path, project_root, to_csv

PRINT_DPI, SCREEN_DPI = 200, 115
TIMESTAMP_FREE_METADATA = {
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "svg": {"Date": None, "Creator": None},
}


def publish(
    figure: Figure,
    path: str,
    caption: str,
    data: Sequence[str] = (),
    table: pd.DataFrame | None = None,
) -> None:
    """Display a figure, and write it as PDF, SVG and PNG, with its caption in a JSON file.

    Args:
        figure: The figure, which is closed afterwards.
        path: Relative to the project root and without a suffix, as in "figures/shooter/figure_3".
        caption: Plain text.
        data: Paths of the tables that the figure is computed from.
        table: The plotted numbers, which are written as CSV.

    Raises:
        FileNotFoundError: If a path in `data` does not exist. Nothing is written then.
    """
    data = [data] if isinstance(data, str) else list(data)
    for name in data:  # frozen, or just written by this notebook
        if not ((project_root() / name).exists() or output_path(name).exists()):
            raise FileNotFoundError(f"the figure's data, {name}, is not in the project")
    caption = " ".join(caption.split())
    record = json.dumps({"caption": caption, "data": data}, indent=2)
    files = {"png": render_png(figure), "json": f"{record}\n".encode()}
    with mpl.rc_context({"svg.hashsalt": "rewardlab", "pdf.fonttype": 42}):
        for suffix, metadata in TIMESTAMP_FREE_METADATA.items():
            figure.savefig(file := BytesIO(), format=suffix, metadata=metadata, dpi=PRINT_DPI)
            files[suffix] = file.getvalue()
    if table is not None:
        files["csv"] = to_csv(table)

    stem = output_path(path)
    for suffix, content in files.items():
        Path(f"{stem}.{suffix}").write_bytes(content)
    _display_png(figure, files["png"], published=path)  # how the gallery finds a figure's notebook
    display_markdown(f"*{escape_markdown(caption)}*")
    if not is_dvc_stage():
        display_markdown(f"Written to `{stem.relative_to(project_root())}.pdf`, which git ignores.")


def display_markdown(text: str) -> None:
    """Display Markdown in a notebook, for prose with computed numbers."""
    _display({"text/markdown": text, "text/plain": text})


def show(content: pd.DataFrame | Figure | Animation) -> None:
    """Display a whole table without its index, a figure, or an animation as a GIF."""
    if isinstance(content, Figure):
        _display_png(content, render_png(content, dpi=150))
    elif isinstance(content, Animation):
        _display({"text/html": render_gif_tag(content), "text/plain": "An animation"})
    else:
        alignments = ["right" if is_numeric_dtype(dtype) else "left" for dtype in content.dtypes]
        cells = content.map(_format_cell).rename(columns=_format_cell)
        options = {"colalign": alignments, "disable_numparse": True} if len(content) else {}
        display_markdown(cells.to_markdown(index=False, **options))


def escape_markdown(text: str) -> str:
    """Escape plain text, so that Markdown and HTML render it literally on one line."""
    escapes = str.maketrans({char: f"\\{char}" for char in "\\`*_|$"} | {"\n": " "})
    return escape(text, quote=False).translate(escapes).replace("](", r"]\(")


def render_png(figure: Figure, dpi: int = PRINT_DPI) -> bytes:
    """Return a PNG with a palette of 256 colours, which is a third of the size."""
    figure.savefig(full := BytesIO(), format="png", dpi=dpi, facecolor="white", transparent=False)
    image = Image.open(full).convert("RGB")
    image.quantize(method=Image.Quantize.MAXCOVERAGE).save(small := BytesIO(), "png", optimize=True)
    return small.getvalue()


def render_gif_tag(animation: Animation) -> str:
    """Return HTML that embeds the GIF, so that it plays without a kernel or JavaScript."""
    with TemporaryDirectory() as directory:
        animation.save(file := Path(directory) / "animation.gif", writer="pillow")
        gif = b64encode(file.read_bytes()).decode()
    return f'<img alt="An animation" src="data:image/gif;base64,{gif}">'


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:{',.0f' if abs(value) >= 100 else 'z.3g'}}"
    return escape_markdown(str(value))


def _display_png(figure: Figure, png: bytes, **metadata: str) -> None:
    plt.close(figure)  # or the notebook would show it a second time
    size = {"width": round(SCREEN_DPI * figure.get_figwidth())}
    bundle = {"image/png": b64encode(png).decode(), "text/plain": "A figure"}
    _display(bundle, {"image/png": size, **metadata})


def _display(bundle: dict[str, str], metadata: dict[str, object] | None = None) -> None:
    display(bundle, metadata=metadata, raw=True)
