import json
import re
from base64 import b64decode
from io import BytesIO

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from PIL import Image

from rewardlab.pipeline import output_path
from rewardlab.report import publish, show
from rewardlab.report.frames import animate_episode

TABLE = pd.DataFrame({"x": [0, 1, 2], "y": [0.5, 0.25, 1 / 3]})


def make_figure():
    return sns.relplot(TABLE, x="x", y="y", height=1.5, aspect=2).figure


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_published_files_are_reproducible(project, shown, monkeypatch):
    style, results = dict(mpl.rcParams), []
    for date in ("0", "1000000000"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", date)
        publish(make_figure(), "figures/a/rate_0.5", "Two\n  lines.", ["params.yaml"], TABLE)
        results.append(read_files(project / "figures/a"))
    assert results[0] == results[1]
    assert set(results[0]) == {
        f"rate_0.5.{suffix}" for suffix in ("csv", "json", "pdf", "png", "svg")
    }
    record = json.loads(results[0]["rate_0.5.json"])
    assert record == {"caption": "Two lines.", "data": ["params.yaml"]}
    image = Image.open(project / "figures/a/rate_0.5.png").convert("RGB")
    assert (image.width / image.height, image.getpixel((0, 0))) == (2, (255, 255, 255))
    assert not plt.get_fignums()
    assert {**mpl.rcParams, "backend": None} == {**style, "backend": None}


def test_publish_outside_dvc_writes_to_scratch(project, shown, monkeypatch):
    monkeypatch.delenv("DVC_STAGE")
    publish(make_figure(), "figures/a/b", "A caption.")
    assert not (project / "figures").exists()
    assert (project / "scratch/figures/a/b.pdf").exists()
    assert "scratch/figures/a/b.pdf" in shown[-1]["text/markdown"]


def test_missing_data_raises_before_writing(project, shown):
    with pytest.raises(FileNotFoundError, match=r"data/typo\.csv"):
        publish(mpl.figure.Figure(), "figures/a/b", "A caption.", data=["data/typo.csv"])
    assert not (project / "figures").exists()


def test_newly_written_data_is_accepted(project, shown, monkeypatch):
    monkeypatch.delenv("DVC_STAGE")
    output_path("data/new.csv").write_text("a\n1\n")
    publish(plt.figure(), "figures/new", "A caption.", data=["data/new.csv"])
    assert (project / "scratch/figures/new.pdf").exists()


def test_table_cells_are_escaped(shown):
    show(pd.DataFrame({"name": ["a|b $1 <i>", "1e-3"], "steps": [310134.2, 0.12345]}))
    rows = [re.split(r"(?<!\\)\|", row)[1:-1] for row in shown[0]["text/markdown"].splitlines()]
    cells = [[cell.strip() for cell in row] for row in rows[2:]]
    assert cells == [[r"a\|b \$1 &lt;i&gt;", "310,134"], ["1e-3", "0.123"]]


def test_animation_is_displayed_as_gif(shown):
    show(animate_episode(np.zeros((3, 2, 2, 3), np.uint8), np.ones(2)))
    gif = re.search(r'src="data:image/gif;base64,(.*)"', shown[0]["text/html"])[1]
    assert Image.open(BytesIO(b64decode(gif))).n_frames == 3
