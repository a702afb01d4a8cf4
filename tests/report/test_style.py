import subprocess
import sys

import matplotlib as mpl
import pytest
import seaborn as sns

from rewardlab.report import use_style


@pytest.fixture(autouse=True)
def default_rc_params():
    with mpl.rc_context():
        mpl.rcdefaults()
        yield


def test_default_palette_is_colorblind_safe():
    use_style()
    assert sns.color_palette() == sns.color_palette("colorblind")


def test_style_keeps_user_rc_params():
    mpl.rcParams.update({"font.size": 20, "figure.figsize": (3, 9), "axes.grid": True})
    use_style()
    assert mpl.rcParams["font.size"] == 20
    assert mpl.rcParams["figure.figsize"] == [3, 9]
    assert mpl.rcParams["axes.grid"]
    assert not mpl.rcParams["axes.spines.top"]


# "tab10" and the line width of "notebook" equal matplotlib's defaults.
@pytest.mark.parametrize(("palette", "context"), [("tab10", "notebook"), ("Set2", "talk")])
@pytest.mark.parametrize("is_styled_first", [False, True])
def test_seaborn_palette_and_context_take_effect(palette, context, is_styled_first):
    if is_styled_first:
        use_style()
    sns.set_palette(palette)
    sns.set_context(context)
    use_style()
    assert sns.color_palette() == sns.color_palette(palette)
    assert sns.plotting_context() == sns.plotting_context(context)


def test_import_needs_no_project_and_changes_no_rc_params(tmp_path):
    program = """
import sys
sys.modules["IPython"] = sys.modules["dvc"] = sys.modules["papermill"] = None
import matplotlib.pyplot as plt
before = plt.rcParams.copy()
import rewardlab.report.views
assert all(plt.rcParams[key] == before[key] for key in before if key != "backend")
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
