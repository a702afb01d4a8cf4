import numpy as np
import pandas as pd
import pytest

from rewardlab.report.stats import Interval
from study.claims import Claim, Comparison, publish_claims, summarise_outcomes

HOLDS = Comparison("a minus b", Interval(2, 1, 3), above=0)
FAILS = Comparison("a minus c", Interval(-2, -3, -1), above=0)
INCONCLUSIVE = Comparison("a minus d", Interval(1, -1, 3), above=0)


def make_claim(*comparisons, kind="result"):
    return Claim(kind=kind, source="A", text="a wins", reason="Any gain.", comparisons=comparisons)


@pytest.mark.parametrize(
    ("low", "high", "thresholds", "outcome"),
    [
        (1, 3, {"above": 0}, "holds"),
        (1, 3, {"below": 0}, "fails"),
        (1, 3, {"below": 4}, "holds"),
        (1, 3, {"above": 4}, "fails"),
        (1, 3, {"above": 1.5}, "inconclusive"),
        (1, 3, {"below": 1.5}, "inconclusive"),
        (1, 3, {"above": 0, "below": 4}, "holds"),
        (1, 3, {"above": 1.5, "below": 2.5}, "inconclusive"),
        (0, 3, {"above": 0}, "inconclusive"),
        (0, 0, {"above": 0}, "fails"),
        (0, 0, {"below": 0}, "fails"),
        (np.nan, np.nan, {"above": 0}, "inconclusive"),
    ],
)
def test_outcome_depends_on_whole_interval(low, high, thresholds, outcome):
    effect = Interval((low + high) / 2, low, high)
    assert Comparison("x", effect, **thresholds).outcome == outcome


@pytest.mark.parametrize(
    ("kind", "comparisons", "verdict"),
    [
        ("result", [HOLDS, HOLDS], "reproduced"),
        ("result", [HOLDS, INCONCLUSIVE], "inconclusive"),
        ("result", [HOLDS, INCONCLUSIVE, FAILS], "not reproduced"),
        ("proposal", [HOLDS], "supported"),
        ("proposal", [FAILS], "not supported"),
        ("target", [HOLDS], "met"),
        ("target", [FAILS], "missed"),
    ],
)
def test_verdict_follows_worst_outcome(kind, comparisons, verdict):
    assert make_claim(*comparisons, kind=kind).verdict == verdict


def test_claim_without_comparison_or_threshold_raises():
    with pytest.raises(ValueError, match="no comparison"):
        make_claim()
    with pytest.raises(ValueError, match="needs a finite threshold"):
        Comparison("x", Interval(2, 1, 3))


def test_publish_claims_writes_to_scratch_outside_dvc(tmp_path, monkeypatch):
    (tmp_path / "params.yaml").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DVC_STAGE", raising=False)
    publish_claims([make_claim(HOLDS, FAILS)], "figures/custom")
    table = pd.read_csv(tmp_path / "scratch/figures/custom/claims.csv")
    assert table[["verdict", "holds_if", "effect", "low", "high", "outcome"]].values.tolist() == [
        ["not reproduced", "above 0", 2, 1, 3, "holds"],
        ["not reproduced", "above 0", -2, -3, -1, "fails"],
    ]
    assert not (tmp_path / "figures").exists()


def test_summarise_outcomes():
    outcomes = ["holds", "inconclusive", "holds", "fails", "holds", "inconclusive"]
    assert summarise_outcomes(outcomes) == "3 of 6 hold, 1 fail, 2 inconclusive"
