"""The cleaned score among the scores of single random masks."""

import textwrap
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from controlarm.report.figures import BLUE, INK, RED, label_rows, new_figure, styled
from controlarm.stats.items import ALL, CLEAN, LEAKED
from controlarm.stats.verdicts import Verdict

ROWS = {ALL: "All test items", LEAKED: "Leaked test items", CLEAN: "Clean test items"}
TITLE_CHARACTERS = 100


@styled()
def comparison_figure(verdicts: dict[str, Verdict], all_rows: float, path: str | Path | None) -> Figure:
    shown = [name for name in ROWS if name in verdicts]
    figure = new_figure(1.6 + 0.6 * len(shown))
    axes = figure.subplots()
    for row, name in enumerate(shown):
        among_masks(axes, verdicts[name], row)
    axes.plot([all_rows] * 2, [-0.35, 0.35], color=INK, label="Nothing removed")
    label_rows(axes, [ROWS[name] for name in shown])
    axes.set_xlabel(f"Score ({'higher' if verdicts[ALL].scale.higher_is_better else 'lower'} is better)")
    axes.set_title(textwrap.fill(verdicts[ALL].sentence(), TITLE_CHARACTERS))
    axes.grid(axis="x")
    figure.legend(loc="outside lower center", ncols=3)
    if path:
        figure.savefig(path, dpi=150)
    return figure


def among_masks(axes: Axes, verdict: Verdict, row: int = 0) -> None:
    """One row: a dot for each random mask, and a diamond for the targeted one. Row 0 names them for a legend."""
    heights = row + np.linspace(-0.22, 0.22, len(verdict.mask_scores))
    hidden = "_" * bool(row)
    axes.plot(verdict.mask_scores, heights, "o", color=BLUE, alpha=0.55, ms=4, label=f"{hidden}One random removal")
    axes.plot(verdict.targeted_score, row, "D", color=RED, ms=8, label=f"{hidden}Leaked rows removed")
