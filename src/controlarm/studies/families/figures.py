"""The figure of the families study."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from controlarm.report.figures import (
    BLUE,
    GREEN,
    INK,
    MUTED,
    ORANGE,
    annotate_rows,
    label_rows,
    new_figure,
    styled,
)
from controlarm.report.numbers import number

Row = Mapping[str, Any]
COLOUR_OF_ROLE = {"new": BLUE, "development": MUTED, "positive_control": ORANGE}


@styled()
def crossings(results: Row) -> Figure:
    """Every fit of every crossing, between its ceiling and its floor."""
    tables, roles = results["tables"], list(COLOUR_OF_ROLE)
    rows = sorted(tables["crossings"], key=lambda row: roles.index(row["role"]))
    figure = new_figure(1.5 + 0.32 * len(rows))
    axes = figure.subplots()
    for place, row in enumerate(rows):
        scores = [fit["foscttm"] for fit in tables["fits"] if fit["crossing"] == row["crossing"] and not fit["failed"]]
        axes.plot(scores, [place] * len(scores), "o", color=COLOUR_OF_ROLE[row["role"]], alpha=0.65, markeredgewidth=0)
        axes.plot(row["ceiling"], place, "|", color=GREEN, markersize=13, markeredgewidth=2)
        axes.errorbar(row["floor"], place, xerr=2 * row["floor_error"], fmt="x", color=INK, markersize=5, linewidth=0.8)
    axes.axvline(0.5, color=MUTED, linewidth=0.8)
    axes.axvline(results["settings"]["aligned_below"], color=MUTED, linewidth=0.8, linestyle=":")
    axes.set_xlim(left=-0.01)
    axes.grid(axis="y")
    label_rows(axes, [row["crossing"].replace("+", " + ") for row in rows])
    annotate_rows(axes, {place: _outcome(row) for place, row in enumerate(rows)})
    axes.set_xlabel("FOSCTTM of the clean queries (0 is perfect, 0.5 is chance; a fit left of the dotted line aligned)")
    axes.set_title(f"Unpaired alignment by crossing: {results['evidence']}")
    shown = [role for role in roles if any(row["role"] == role for row in rows)]
    marks = [(f"a fit: {role.replace('_', ' ')}", "o", COLOUR_OF_ROLE[role]) for role in shown]
    marks += [("paired ceiling", "|", GREEN), ("shuffled floor ± 2 s.e.", "x", INK)]
    handles = [Line2D([], [], label=label, marker=mark, color=colour, linestyle="") for label, mark, colour in marks]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    return figure


def _outcome(row: Row) -> str:
    if row["failed"]:
        return f"{row['failed']} of {row['fits']} failed"
    return f"mean {number(row['foscttm'], 3)}, {row['aligned']} of {row['fits']} aligned"
