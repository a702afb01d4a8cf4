import hashlib
import json
import re
import tomllib
from importlib import import_module
from pathlib import Path

from matplotlib.figure import Figure

from rewardlab.report import publish
from study import gallery

ROOT = Path(__file__).parents[2]


def test_gallery_lists_figures_in_notebook_order(tmp_path, monkeypatch):
    project, outputs = tmp_path, []
    (project / "params.yaml").write_text("{}")
    monkeypatch.chdir(project)
    monkeypatch.setenv("DVC_STAGE", "test")
    monkeypatch.setattr(
        import_module("rewardlab.report.publish"),
        "display",
        lambda _, metadata, raw: outputs.append({"metadata": metadata or {}}),
    )
    (project / "CITATION.cff").write_text("version: 1.2.3")
    publish(Figure((1, 1)), "figures/mine/z", "It wins. By 5% of $x_1.", data=["params.yaml"])
    publish(Figure((1, 1)), "figures/mine/a", "Marinier et al. (2010) agree. So there.")
    cells = [{"source": ["# My environment\n", "Text"]}, {"source": [], "outputs": list(outputs)}]
    (project / "notebooks/executed").mkdir(parents=True)
    (project / "notebooks/executed/11_mine.ipynb").write_text(json.dumps({"cells": cells}))
    publish(Figure((5.25, 1)), "figures/script/b", "From no notebook.")
    (project / "figures/mine/headlines.json").write_text("{}")

    gallery.main()
    page = (project / "figures/README.md").read_text()
    assert re.findall(r"^##+ (.*)", page, re.MULTILINE) == [
        "[My environment](../notebooks/executed/11_mine.ipynb)",
        "It wins",
        "Marinier et al. (2010) agree",
        "Other figures",
        "From no notebook",
    ]
    checksum = hashlib.sha256((project / "figures/mine/z.pdf").read_bytes()).hexdigest()[:16]
    assert f"1.2.3, `{checksum}`" in page
    assert r"\caption{It wins. By 5\% of \$x\_1." in page
    widths = re.findall(r"begin{(.*)}\n.*\n.*width=(.*)\\linewidth", page)
    assert widths == [("figure", ""), ("figure", ""), ("figure*", "0.75")]
    links = set(re.findall(r"]\((.*?)\)", page)) - {"../CITATION.bib"}
    assert {"mine/z.png", "../params.yaml"} < links
    assert all((project / "figures" / link).exists() for link in links)


def test_format_latex_escapes_special_characters():
    assert gallery.format_latex(r'"a" \b{c} & #1 ~^ <2') == (
        r"``a'' \textbackslash{}b\{c\} \& \#1 \textasciitilde{}\textasciicircum{} $<$2"
    )


def test_format_latex_cites_entries_of_the_bibliography():
    caption = "Talvitie (2018), Marinier et al. (2010) and Young and Tian (2019), not Doe (2020)."
    latex = gallery.format_latex(caption)
    assert latex == (
        r"Talvitie~\cite{talvitie2018}, Marinier et al.~\cite{marinier2010} and "
        r"Young and Tian~\cite{young2019}, not Doe (2020)."
    )
    bibliography_keys = re.findall(r"^@\w+{(\w+),", (ROOT / "CITATION.bib").read_text(), re.M)
    assert set(gallery.CITATION_KEYS.values()) <= set(bibliography_keys)


def test_citation_files_match_package_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"version {version}}}" in (ROOT / "CITATION.bib").read_text()
