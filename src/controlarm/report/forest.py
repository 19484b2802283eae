"""Forest plots: estimates and their intervals against zero and a margin."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from controlarm.report.figures import BLUE, INK, MUTED, ORANGE, describe_rows, new_figure, styled, wrapped
from controlarm.report.numbers import interval, signed


@dataclass(frozen=True)
class ForestRow:
    """`result` is the estimate and its two bounds, or a few words on why there is none.

    `placebos` are what single random removals gave, on the same scale.
    """

    label: str
    result: tuple[float, float, float] | str
    colour: str = BLUE
    primary: bool = True
    verdict: str = ""
    placebos: Sequence[float] = ()


@styled()
def draw_forest(
    groups: Mapping[str, Sequence[ForestRow]],
    axis_label: str,
    margin: float | None = None,
    digits: int | None = None,
    narrow: bool = False,
) -> Figure:
    """Each group of rows under its heading, if that is not empty, with the numbers and verdicts beside them."""
    lines: list[ForestRow | str] = []
    for heading, group in groups.items():
        lines += [heading, *group] if group and heading else group
    rows = {place: line for place, line in enumerate(lines) if isinstance(line, ForestRow)}
    text_lines = max((1 + len(row.verdict.splitlines()) for row in rows.values()), default=1)
    placebos = any(row.placebos for row in rows.values())
    row_inches = (0.1 + 0.17 * text_lines + 0.33 * narrow) * (1.5 if placebos else 1)
    figure = new_figure(1 + row_inches * len(lines), narrow)
    axes = figure.subplots()
    values = [value for row in rows.values() if isinstance(row.result, tuple) for value in (*row.result, *row.placebos)]
    effect_axis(axes, values, margin)
    notes = {}
    for place, row in rows.items():
        if isinstance(row.result, str):
            notes[place] = row.result
        else:
            estimate, low, high = row.result
            draw_estimate(axes, place, estimate, (low, high), row.colour, row.primary)
            heights = place + np.linspace(0.08, 0.24, len(row.placebos))
            axes.plot(row.placebos, heights, "o", color=MUTED, mfc="none", markersize=4, markeredgewidth=0.8)
            notes[place] = f"{signed(estimate, digits)} ({interval((low, high), digits)})"
        if row.verdict:
            notes[place] += f"\n{row.verdict}"
    describe_rows(axes, [line if isinstance(line, str) else line.label for line in lines], notes, narrow)
    for place, label in enumerate(axes.texts[-len(lines) :] if narrow else axes.get_yticklabels()):
        label.set_fontweight("normal" if place in rows else "bold")
    if placebos:
        targeted = Line2D([], [], color=INK, marker="o", label="Targeted removal, 95% interval")
        single = Line2D([], [], color=MUTED, marker="o", mfc="none", markersize=4, ls="", label="One random removal")
        figure.legend(handles=[targeted, single], loc="outside lower center", ncols=1 if narrow else 2)
    axes.set_xlabel(wrapped(axis_label, figure))
    return figure


def effect_axis(axes: Axes, values: list[float], margin: float | None) -> None:
    """Limits that hold zero, the margin and every finite value, with effects above the margin shaded."""
    finite = [0, margin or 0, *filter(math.isfinite, values)]
    padding = 0.08 * (max(finite) - min(finite)) or 1
    axes.set_xlim(min(finite) - padding, max(finite) + padding)
    axes.axvline(0, color=MUTED, linewidth=0.8)
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if margin is not None:
        axes.axvspan(margin, axes.get_xlim()[1], color=ORANGE, alpha=0.09, linewidth=0)
        axes.axvline(margin, color=ORANGE, linestyle="--", linewidth=1)
        above = axes.get_xaxis_transform()
        axes.text(margin, 1.01, f"margin {margin:g}", transform=above, ha="center", va="bottom", size=8)


def draw_estimate(
    axes: Axes, place: int, estimate: float, bounds: tuple[float, float], colour: str, primary: bool
) -> None:
    """An unbounded interval is dotted, and runs to the edge."""
    style = "-" if all(map(math.isfinite, bounds)) else ":"
    ends = np.clip(bounds, *axes.get_xlim())
    axes.plot(ends, [place, place], style, color=colour, linewidth=2.6 if primary else 1.3, solid_capstyle="butt")
    axes.plot(estimate, place, "o", color=colour, mfc=colour if primary else "white", markersize=7 if primary else 5)
