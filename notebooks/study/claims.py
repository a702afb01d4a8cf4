"""A claim, the comparisons that test it, and its verdict."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from rewardlab.pipeline import is_dvc_stage, output_path, to_csv
from rewardlab.report.publish import display_markdown, escape_markdown
from rewardlab.report.stats import Interval

# For each kind of claim, its verdict when it holds and its verdict when it fails.
VERDICTS = {
    "result": ("reproduced", "not reproduced"),
    "proposal": ("supported", "not supported"),
    "target": ("met", "missed"),
}
MAX_EXPANDED_COMPARISONS = 4  # A longer list is collapsed in a <details> element.
COLUMNS = [
    *("kind", "source", "section", "claim", "verdict", "reason"),
    *("comparison", "holds_if", "effect", "low", "high", "outcome"),
]


@dataclass(frozen=True)
class Comparison:
    """One measured effect, and the range in which a claim requires it to lie.

    Attributes:
        description: What was measured, as plain text.
        effect: The estimate and its 95% interval.
        above: The exclusive lower threshold.
        below: The exclusive upper threshold.

    Raises:
        ValueError: If neither threshold is finite, or `above` is not less than `below`.
    """

    description: str
    effect: Interval
    above: float = -np.inf
    below: float = np.inf

    def __post_init__(self) -> None:
        if not (self.above < self.below and self.criterion):
            raise ValueError(
                f"comparison {self.description!r} needs a finite threshold and above < below, "
                f"but has above={self.above} and below={self.below}"
            )

    @property
    def criterion(self) -> str:
        """The finite thresholds as text, such as "above 0 and below 4"."""
        thresholds = (("above", self.above), ("below", self.below))
        return " and ".join(f"{side} {value:g}" for side, value in thresholds if np.isfinite(value))

    @property
    def outcome(self) -> str:
        """Whether all of the interval ("holds"), none ("fails") or part of it is in the range."""
        if self.above < self.effect.low and self.effect.high < self.below:
            return "holds"
        if self.effect.high <= self.above or self.effect.low >= self.below:
            return "fails"
        return "inconclusive"


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement that one or more comparisons test.

    Attributes:
        kind: A "result" that a paper reports, a "proposal" that a paper leaves untested, or a
            "target" of this project.
        source: Who makes the claim, such as "Talvitie 2018".
        section: The section of the source that makes it.
        text: The claim, as plain text.
        reason: The justification of the comparisons' thresholds.
        comparisons: The tests, all of which must hold.

    Raises:
        ValueError: If `kind` is unknown, or `comparisons` is empty.
    """

    kind: Literal["result", "proposal", "target"]
    source: str
    section: str = ""
    text: str
    reason: str
    comparisons: Sequence[Comparison]

    def __post_init__(self) -> None:
        if self.kind not in VERDICTS:
            raise ValueError(f"kind must be one of {list(VERDICTS)}, not {self.kind!r}")
        if not self.comparisons:
            raise ValueError(f"the claim {self.text!r} has no comparison to test it")

    @property
    def verdict(self) -> str:
        """Positive if every comparison holds, negative if any fails, else "inconclusive"."""
        outcomes = {comparison.outcome for comparison in self.comparisons}
        positive, negative = VERDICTS[self.kind]
        if "fails" in outcomes:
            return negative
        return positive if outcomes == {"holds"} else "inconclusive"


def tabulate_claims(claims: Iterable[Claim]) -> pd.DataFrame:
    """Return `COLUMNS` for each comparison: its own `outcome`, and its claim's `verdict`."""
    rows = [
        (
            *(claim.kind, claim.source, claim.section, claim.text, claim.verdict, claim.reason),
            *(comparison.description, comparison.criterion, *comparison.effect, comparison.outcome),
        )
        for claim in claims
        for comparison in claim.comparisons
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def publish_claims(claims: Sequence[Claim], directory: str) -> None:
    """Display each claim with its evidence, and write them all to `claims.csv`.

    Args:
        claims: The claims that a notebook tests.
        directory: The output directory, relative to the project's root, such as "figures/bounds".
            Outside a DVC stage the file goes under `scratch/`.
    """
    output_path(f"{directory}/claims.csv").write_bytes(to_csv(tabulate_claims(claims)))
    display_markdown("\n\n".join(map(_format_claim, claims)))
    if not is_dvc_stage():
        display_markdown(f"Written to `scratch/{directory}/claims.csv`.")


def summarise_outcomes(outcomes: Iterable[str]) -> str:
    """Count comparisons' outcomes, as in "9 of 10 hold, 0 fail, 1 inconclusive"."""
    counts = Counter(outcomes)
    holding = f"{counts['holds']} of {counts.total()} hold"
    return f"{holding}, {counts['fails']} fail, {counts['inconclusive']} inconclusive"


def _format_claim(claim: Claim) -> str:
    citation = f"{claim.source}, section {claim.section}" if claim.section else claim.source
    evidence = "\n".join(
        f"- {escape_markdown(comparison.description)}: {comparison.effect}. "
        f"The claim needs it {comparison.criterion}: *{comparison.outcome}*."
        for comparison in claim.comparisons
    )
    if len(claim.comparisons) > MAX_EXPANDED_COMPARISONS:
        summary = summarise_outcomes(comparison.outcome for comparison in claim.comparisons)
        evidence = f"<details><summary>Comparisons: {summary}</summary>\n\n{evidence}\n\n</details>"
    heading = f"**{escape_markdown(claim.text)}: {claim.verdict}**"
    return f"{heading} {escape_markdown(f'({citation}). {claim.reason}')}\n\n{evidence}"
