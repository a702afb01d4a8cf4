"""Writes figures/README.md, the gallery of every published figure."""

import hashlib
import json
import re
from pathlib import Path
from urllib.parse import quote

from PIL import Image

from rewardlab.pipeline import is_dvc_stage, output_path, project_root, read_yaml
from rewardlab.report.publish import PRINT_DPI, escape_markdown
from rewardlab.report.style import COLUMN_WIDTH, PAGE_WIDTH

HEADER = """# Figures

These are the frozen figures of rewardlab {version}, in the order of the notebooks that draw them.
`dvc repro` writes this page.

To use a figure in a paper, copy its PDF and its LaTeX snippet, which needs the `graphicx` package,
and add [`CITATION.bib`](../CITATION.bib) to your bibliography. That file covers this repository
and the papers that the captions cite. The version and the checksum, which is the start of the PDF's
SHA-256, say exactly which figure you used.
"""

ENTRY = """### {heading}

![{heading}]({link}.png)

{description}

- **Files:** {files}
- **Data:** {data}
- **Version and checksum:** {version}, `{checksum}`

<details><summary>LaTeX</summary>

```latex
\\begin{{{environment}}}
  \\centering
  \\includegraphics[width={width_fraction}\\linewidth]{{figures/{name}.pdf}}
  \\caption{{{latex}
    From rewardlab {version}~\\cite{{rewardlab}}.}}
  \\label{{fig:{label}}}
\\end{{{environment}}}
```

</details>
"""

FILE_LABELS = {"pdf": "PDF", "svg": "SVG", "png": "PNG", "csv": "the plotted numbers"}
# The key in CITATION.bib of each (authors, year) that a caption may name.
CITATION_KEYS = {
    ("Talvitie", 2018): "talvitie2018",
    ("Marinier et al.", 2010): "marinier2010",
    ("Young and Tian", 2019): "young2019",
}
GREEK = {"\u03b1": "alpha", "\u03b3": "gamma", "\u03b5": "varepsilon", "\u03bb": "lambda"}
SYMBOLS = {"\u2264": "leq", "\u2265": "geq", "\u2248": "approx", "\u00d7": "times", **GREEK}
LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"${character}$" for character in "<>|"},
    **{character: f"$\\{name}$" for character, name in SYMBOLS.items()},
    "\N{MINUS SIGN}": "$-$",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
}
SENTENCE_BOUNDARY = re.compile(r"(?<!\bal\.)(?<=[.?]) (?=[A-Z(])")
# The text of a wider figure would be too small in one column of a two-column page.
MAX_SINGLE_COLUMN_WIDTH = 1.2 * COLUMN_WIDTH


def format_latex(caption: str) -> str:
    """Escape a plain-text caption for LaTeX, and cite each paper of `CITATION_KEYS` in it."""
    escaped = caption.translate(str.maketrans(LATEX_ESCAPES))
    latex = re.sub(r'"([^"]*)"', r"``\1''", escaped)
    for (authors, year), key in CITATION_KEYS.items():
        latex = latex.replace(f"{authors} ({year})", rf"{authors}~\cite{{{key}}}")
    return latex


def format_entry(pdf: Path, version: str) -> str:
    """Return one figure's section of the gallery, as Markdown.

    Args:
        pdf: A PDF under `figures/`, beside the PNG and JSON that `report.publish` wrote with it.
        version: The project's version.
    """
    name = pdf.relative_to(project_root() / "figures").with_suffix("").as_posix()
    record = json.loads(pdf.with_suffix(".json").read_bytes())
    heading, *description = SENTENCE_BOUNDARY.split(record["caption"], maxsplit=1)
    file_links = [
        f"[{label}]({quote(name)}.{extension})"
        for extension, label in FILE_LABELS.items()
        if pdf.with_suffix(f".{extension}").exists()
    ]
    data_links = [f"[{escape_markdown(path)}](../{quote(path)})" for path in record["data"]]
    with Image.open(pdf.with_suffix(".png")) as image:
        width = image.width / PRINT_DPI
    is_wide = width > MAX_SINGLE_COLUMN_WIDTH
    return ENTRY.format(
        environment="figure*" if is_wide else "figure",
        width_fraction=f"{width / PAGE_WIDTH:.2g}" if is_wide and width < PAGE_WIDTH else "",
        heading=escape_markdown(heading.removesuffix(".")),
        description=escape_markdown("".join(description)),
        name=name,
        link=quote(name),
        files=", ".join(file_links),
        data=", ".join(data_links) or "computed in the notebook",
        version=version,
        checksum=hashlib.sha256(pdf.read_bytes()).hexdigest()[:16],
        latex=format_latex(record["caption"]),
        label=re.sub(r"\W", "-", name),
    )


def group_figures_by_notebook() -> dict[str, list[Path]]:
    """Return every published PDF, keyed by a Markdown link to the notebook that displays it."""
    root = project_root()
    pdfs = sorted(root.glob("figures/**/*.pdf"))
    remaining = [pdf for pdf in pdfs if pdf.with_suffix(".json").exists()]
    groups = {}
    for notebook in sorted(root.glob("notebooks/executed/*.ipynb")):
        cells = json.loads(notebook.read_bytes())["cells"]
        outputs = [output for cell in cells for output in cell.get("outputs", ())]
        names = [output.get("metadata", {}).get("published") for output in outputs]
        displayed = dict.fromkeys(root / f"{name}.pdf" for name in names if name)
        title = re.search(r"^# (.+)", "".join(cells[0]["source"]), re.MULTILINE)
        link = f"../notebooks/executed/{quote(notebook.name)}"
        heading = f"[{title[1] if title else notebook.stem}]({link})"
        groups[heading] = [pdf for pdf in displayed if pdf in remaining]
        remaining = [pdf for pdf in remaining if pdf not in displayed]
    groups["Other figures"] = remaining
    return {heading: group for heading, group in groups.items() if group}


def main() -> None:
    """Write the gallery to `figures/README.md`, or under `scratch/` outside a DVC stage."""
    version = read_yaml("CITATION.cff")["version"]
    parts = [HEADER.format(version=version)]
    for heading, pdfs in group_figures_by_notebook().items():
        parts += [f"## {heading}\n", *(format_entry(pdf, version) for pdf in pdfs)]
    path = output_path("figures/README.md")
    path.write_bytes("\n".join(parts).encode())
    if not is_dvc_stage():
        print(f"Written to {path}. The frozen gallery is unchanged.")


if __name__ == "__main__":
    main()
