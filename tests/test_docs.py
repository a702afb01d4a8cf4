import json
import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest

import rewardlab as rl
from rewardlab.report.stats import Interval

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONAL_MODULES = {"logs.md": "minari", "own_loop.md": "torch"}  # which the dev extra lacks


@pytest.mark.filterwarnings("ignore:the best .* lies at the grid")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if b"```python" in page.read_bytes()], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    if page.name in OPTIONAL_MODULES:
        pytest.importorskip(OPTIONAL_MODULES[page.name])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.setenv("REWARDLAB_WORKERS", "1")
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S)
    assert blocks
    # Two seeds and a tenth of the steps show as well that a Gymnasium example runs.
    code = re.sub(
        r"seeds=range\(\d\), steps=(\d+)0", r"seeds=range(2), steps=\1", "\n".join(blocks)
    ).replace("seeds=range(6))", "seeds=range(2))")
    exec(code, {})


@pytest.mark.parametrize(
    "path",
    [*PAGES, *ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/run/*.ipynb")],
    ids=lambda path: path.name,
)
def test_link_targets_exist(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        cells = nbformat.reads(text, 4).cells
        text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert not [target for target in targets if not (path.parent / target).exists()]


def format_settings_table():
    """Return the rows of the table in docs/library.md."""
    runs = [rl.Run(rl.Shooter(), rl.preset(name)) for name in ("paper", "efficient")]
    runs += map(rl.Run, ["rewardlab/Catch-v0", "CartPole-v1", "FrozenLake-v1", "Reacher-v5"])
    rows = ["| Field | Meaning | Paper | Efficient | Images | Vectors | Discrete | Box actions |"]
    rows.append("|---" * 8 + "|")
    for name, field in rl.TrainConfig.model_fields.items():
        values = [getattr(run.config, name) for run in runs]
        cells = ["" if value is None else str(value).removesuffix(".0") for value in values]
        if name == "episode_length":
            cells[2:] = ["see below"] * 4
        if name == "rollouts_per_action":
            cells[2] = "see below"
        rows.append(f"| `{name}` | {field.description} | {' | '.join(cells)} |")
    return "\n".join(rows)


def test_settings_table_matches_the_config():
    assert format_settings_table() in (ROOT / "docs/library.md").read_text(encoding="utf-8")


def read_published_interval(name, query):
    (row,) = pd.read_csv(ROOT / f"figures/{name}.csv").query(query).itertuples()
    return Interval(row.estimate, row.low, row.high)


def test_readme_quotes_the_frozen_results():
    main = "variant == 'small_window' and algorithm == 'h_dagger_mc' and reward =="
    ours, control, perfect = (
        read_published_interval("shooter/final_returns", f"{main} '{reward}' and grid == 'wider'")
        for reward in ("hallucinated", "env", "perfect")
    )
    new, usual = (
        read_published_interval(
            "bounds/shooter", f"{main} 'hallucinated' and measure == '{measure}'"
        ).estimate
        for measure in ("hallucinated_reward_error", "bound_5")
    )
    appraisal, progress = (
        read_published_interval(
            "rooms/controls", f"measure == 'time' and agent == '{agent}'"
        ).estimate
        for agent in ("appraisal", "progress")
    )
    replanner, full, plain = (
        read_published_interval(
            "autonomy/lost_value", f"case == 'changing' and agent == '{agent}'"
        ).estimate
        for agent in ("replanner", "full", "plain")
    )
    claims = pd.read_csv(ROOT / "figures/claims/claims.csv")
    results = claims.query("kind == 'result'").drop_duplicates("claim")
    talvitie, marinier = (
        results[results["source"].str.startswith(name)]["verdict"].value_counts()
        for name in ("Talvitie", "Marinier")
    )
    ranks = claims[claims["claim"].str.contains("more closely related")]["outcome"]
    steps = claims[claims["claim"].str.contains("quarter of the paper's steps")]["effect"]
    headlines = json.loads((ROOT / "figures/claims/headlines.json").read_bytes())
    gains = {
        (is_strong, reward): read_published_interval(
            "rewards/gain",
            f"world == 'Pooled' and is_strong == {is_strong} and reward == '{reward}'",
        )
        for is_strong in (True, False)
        for reward in ("hallucinated", "calibrated")
    }
    over_control = read_published_interval(
        "rewards/statistics", "statistic == 'calibrated_over_control'"
    )
    over_dqn = read_published_interval(
        "stock_worlds/beside_dqn", "world == 'Geometric mean where DQN learns'"
    )
    targets = pd.read_csv(ROOT / "figures/stock_worlds/targets.csv")
    met_count = (targets["estimate"] >= targets["target"]).sum()
    ingredients = pd.read_csv(ROOT / "figures/efficiency/ingredients.csv")
    small = ingredients[ingredients["recipe"].str.contains("small batches")]["estimate"]
    continuous = pd.read_csv(ROOT / "figures/continuous/claims.csv")
    leads = continuous[continuous["comparison"].str.contains("SAC")]
    quotes = [
        f"above SAC's on {(leads['effect'] > 0).sum()} of {len(leads)} MuJoCo tasks",
        f"clearly so on {(leads['low'] > 0).sum()} |",
        *(f"{gain:z.0f}" for gain in gains.values()),
        f"terminate | | {over_control:z.0f}",
        f"in small batches average {-small.mean():.1f} less",
        f"Talvitie's {talvitie.sum()} claims, {talvitie['reproduced']} are reproduced, "
        f"{talvitie['not reproduced']} are not and {talvitie['inconclusive']} are inconclusive",
        f"the {marinier.sum()} results of Marinier et al., {marinier['reproduced']} are reproduced "
        f"and {marinier['inconclusive']} is inconclusive",
        f"{ours:.1f} with hallucinated reward | {control:.1f} with the usual reward",
        f"({headlines['small_window']['env']:.1f} with the paper's step sizes",
        f"own reward earns {perfect.estimate:.1f}",
        f"a perfect model {headlines['small_window']['perfect_model']:.1f}",
        f"returns to {new:.1f} | The usual bound gives {usual:.0f}",
        f"in {(ranks == 'fails').sum()} of {len(ranks)} settings",
        f"takes {appraisal:.2f} times the optimal time | The progress reward takes {progress:.2f}",
        f"{full:.2f} blocks | A replanner without appraisals loses {replanner:.2f}",
        f"does not replan {plain:.2f}",
        f"{100 * steps.min():.0f} to {steps.max():.0%} of the steps",
        f"our target in {met_count} of {len(targets)} environments",
        f"scores {over_dqn:.1f} times as much as DQN",
    ]
    readme = " ".join((ROOT / "README.md").read_text(encoding="utf-8").split())
    assert not [quote for quote in quotes if quote not in readme]
