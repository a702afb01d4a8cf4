"""Statistics and figures for any experiment. Nothing here trains."""

from rewardlab.report.learning_curves import (
    draw_baselines,
    draw_curves,
    draw_intervals,
    draw_live,
    final_returns,
)
from rewardlab.report.publish import display_markdown, publish, show
from rewardlab.report.style import (
    COLUMN_WIDTH,
    PAGE_WIDTH,
    get_display_name,
    legend_below,
    title_panels,
    use_style,
)

__all__ = [
    "COLUMN_WIDTH",
    "PAGE_WIDTH",
    "display_markdown",
    "draw_baselines",
    "draw_curves",
    "draw_intervals",
    "draw_live",
    "final_returns",
    "get_display_name",
    "legend_below",
    "publish",
    "show",
    "title_panels",
    "use_style",
]
