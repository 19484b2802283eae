"""Figures of the overlap study's arms: their rows, scores and ranks."""

from collections.abc import Iterator
from itertools import cycle, groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from controlarm.masks.arms import Arm
from controlarm.masks.selection import STRATA, Selection
from controlarm.report.figures import (
    BLUE,
    GREEN,
    INK,
    MUTED,
    ORANGE,
    PINK,
    RED,
    SKY,
    annotate_rows,
    label_rows,
    new_figure,
    plain_log_ticks,
    say,
    styled,
)
from controlarm.stats.arrays import Doubles
from controlarm.studies.overlap.analysis import Analysis
from controlarm.studies.overlap.scores import ArmScores, gallery_size, recall_curve, spaced_ranks

CHANCE, NEAR_CHANCE = 0.5, 0.4


def colour(arm: Arm) -> str:
    """A control shares the colour of the arm that it matches."""
    return {"O": MUTED, "C": BLUE, "D": RED}.get(arm.matches or arm.name, GREEN)


def paired_order(analysis: Analysis) -> list[ArmScores]:
    """Each targeted arm, followed by its controls."""
    names = list(analysis.scores)
    return sorted(analysis.scores.values(), key=lambda scores: names.index(scores.arm.matches or scores.arm.name))


@styled()
def draw_rows(analysis: Analysis) -> Figure:
    """What each arm keeps of the original texts. A control's bar is the mean of its masks."""
    arms = [scores.arm for scores in paired_order(analysis)]
    counts = np.array([_composition(analysis.results.selection, arm) for arm in arms])
    kept = counts.sum(axis=1)
    figure = new_figure(1.1 + 0.36 * len(arms))
    axes = figure.subplots()
    kinds = {
        "Source is in validation": PINK,
        "Source is a training image": ORANGE,
        "Other known source": SKY,
        "Source unknown": "#c3cad3",
    }
    places = np.arange(len(arms))
    for (kind, fill), widths, ends in zip(kinds.items(), counts.T, counts.cumsum(axis=1).T, strict=True):
        if widths.any():
            bars = axes.barh(places, widths, 0.68, ends - widths, color=fill, label=kind)
            labels = [f"{width:,.0f}" if width > 0.05 * kept.max() else "" for width in widths]
            axes.bar_label(bars, labels, label_type="center", fontsize=8)
    axes.barh(places, kept.max() - kept, 0.68, kept, fill=False, edgecolor="#c3cad3", linestyle=":", label="Removed")
    label_rows(axes, [arm.label for arm in arms])
    annotate_rows(axes, {place: f"{rows:,.0f} rows" for place, rows in enumerate(kept)})
    axes.set(xlim=(0, kept.max() * 1.002), xlabel="Training texts")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    figure.legend(loc="outside upper center", ncols=5)
    return figure


@styled()
def draw_scores(analysis: Analysis) -> Figure:
    """Every fit's FOSCTTM, by arm and stratum."""
    arms = paired_order(analysis)
    figure = new_figure(1.3 + 0.42 * len(arms))
    panels = figure.subplots(1, len(STRATA), sharex=True, sharey=True)
    everything = np.concatenate([scores.values(stratum).ravel() for scores in arms for stratum in STRATA])
    shown = everything[~np.isnan(everything)]
    for axes, stratum in zip(panels, STRATA, strict=True):
        has_queries = _title_stratum(axes, analysis.results.selection, stratum)
        for place, scores in enumerate(arms):
            values, tint = scores.values(stratum), colour(scores.arm)
            heights = np.broadcast_to(place + _spread(len(values), 0.24)[:, None], values.shape)
            face = "none" if scores.arm.matches else tint
            axes.scatter(values, heights, 16, facecolors=face, edgecolors=tint, linewidths=0.8, alpha=0.8)
            if (mean := scores.mean(stratum)) is not None:
                axes.plot([mean, mean], [place - 0.34, place + 0.34], color=INK, linewidth=1.6)
        if has_queries and shown.size and shown.max() > NEAR_CHANCE:
            axes.axvline(CHANCE, color=MUTED, linestyle=":", linewidth=1)
        axes.grid(has_queries, axis="x")
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    # Fits that align can score a thousandth of those that do not.
    if logarithmic := shown.size and 0 < 100 * shown.min() < shown.max():
        panels[0].set_xscale("log")
        plain_log_ticks(panels[0].xaxis)
    failures = [f"\n{len(scores.failed)} failed" if scores.failed else "" for scores in arms]
    label_rows(panels[0], [scores.arm.label + failed for scores, failed in zip(arms, failures, strict=True)])
    panels[1].set_xlabel(f"FOSCTTM{', log scale' if logarithmic else ''} (lower is better; chance is 0.5)")
    for axes in panels:
        axes.tick_params(axis="y", length=0)
    return figure


@styled()
def draw_ranks(analysis: Analysis) -> Figure:
    """The share of queries whose partner is within each rank."""
    selection = analysis.results.selection
    size = gallery_size(selection, "all")
    ranks = spaced_ranks(size, 150)
    figure = new_figure(3.2)
    panels = figure.subplots(1, len(STRATA), sharex=True, sharey=True)
    for axes, stratum in zip(panels, STRATA, strict=True):
        if _title_stratum(axes, selection, stratum):
            for scores, dashes in _with_dashes(paired_order(analysis)):
                if (curve := recall_curve(scores, selection, stratum)) is not None:
                    axes.plot(ranks, curve[ranks - 1], dashes, color=colour(scores.arm), lw=1.3, label=scores.arm.label)
            axes.plot(ranks, ranks / size, ":", color=INK, linewidth=1, label="chance")
            axes.grid()
        axes.set(xscale="log", xlim=(1, size), ylim=(0, 1.02))
        plain_log_ticks(axes.xaxis)
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    panels[0].set_ylabel("Queries with their partner in the top k")
    panels[1].set_xlabel(f"Rank k in the gallery of {size:,}")
    figure.legend(
        *panels[1].get_legend_handles_labels(), loc="outside lower center", ncols=6 if len(analysis.scores) < 6 else 4
    )
    return figure


def _composition(selection: Selection, arm: Arm) -> Doubles:
    audits = [mask.audits["population"] for mask in selection.masks if mask.arm == arm]
    rows, validation, training, unknown = (
        np.mean([audit[key] for audit in audits]) for key in ("train_y_rows", "in_validation", "in_training", "unknown")
    )
    return np.array([validation, training, max(rows - validation - training - unknown, 0), unknown]).round(6)


def _with_dashes(arms: list[ArmScores]) -> Iterator[tuple[ArmScores, str]]:
    """Arms of one colour differ in line style, and the targeted one is solid."""
    for _, alike in groupby(arms, lambda scores: scores.arm.matches or scores.arm.name):
        yield from zip(alike, cycle(["-", "--", "-.", ":"]))


def _spread(count: int, reach: float) -> Doubles:
    return np.linspace(-reach, reach, count + 2)[1:-1]


def _title_stratum(axes: Axes, selection: Selection, stratum: str) -> bool:
    """Name a stratum's panel, and say whether it has queries."""
    count = len(selection.queries[stratum])
    axes.set_title(f"{stratum.capitalize()} queries ({count:,})")
    if not count:
        say(axes, "empty")
    return count > 0
