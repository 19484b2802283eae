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
    describe_rows,
    label_rows,
    new_figure,
    plain_log_ticks,
    say,
    styled,
    wrapped,
)
from controlarm.report.numbers import number
from controlarm.stats.arrays import Doubles
from controlarm.studies.overlap.analysis import Analysis
from controlarm.studies.overlap.scores import CHANCE, NEAR_CHANCE, ArmScores, gallery_size, recall_curve, spaced_ranks
from controlarm.studies.overlap.wording import arm_words


def colour(arm: Arm) -> str:
    """A control shares the colour of the arm that it matches."""
    return {"O": MUTED, "C": BLUE, "D": RED}.get(arm.matches or arm.name, GREEN)


def paired_arms(selection: Selection) -> list[Arm]:
    """Each targeted arm, followed by its controls."""
    names = [arm.name for arm in selection.arms]
    return sorted(selection.arms, key=lambda arm: names.index(arm.matches or arm.name))


def paired_order(analysis: Analysis) -> list[ArmScores]:
    """The scores of those that were fitted."""
    return [analysis.scores[arm.name] for arm in paired_arms(analysis.results.selection) if arm.name in analysis.scores]


@styled()
def draw_rows(analysis: Analysis) -> Figure:
    """What each arm keeps of the original texts. A control's bar is the mean of its masks."""
    arms = paired_arms(analysis.results.selection)
    counts = np.array([_composition(analysis.results.selection, arm) for arm in arms])
    kept = counts.sum(axis=1)
    figure = new_figure(1.1 + 0.36 * len(arms))
    axes = figure.subplots()
    kinds = {
        "Describes a validation image": PINK,
        "Describes a training image": ORANGE,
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
    label_rows(axes, [arm_words(arm) for arm in arms])
    annotate_rows(axes, {place: f"{rows:,.0f} texts" for place, rows in enumerate(kept)})
    axes.set(xlim=(0, kept.max() * 1.002), xlabel="Training texts")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    figure.legend(loc="outside lower center", ncols=5)
    return figure


@styled()
def draw_clean_scores(analysis: Analysis, narrow: bool = False) -> Figure:
    """Every fit's FOSCTTM on the clean queries, by arm."""
    arms = paired_order(analysis)
    figure = new_figure(0.8 + (0.66 if narrow else 0.46) * len(arms), narrow)
    axes = figure.subplots()
    label = _plot_fits({"clean": axes}, arms, reach=0.14 if narrow else 0.3)
    if not len(analysis.results.selection.queries["clean"]):
        say(axes, "There are no clean queries")
    notes = {place: _typical(scores) for place, scores in enumerate(arms)}
    describe_rows(axes, [arm_words(scores.arm) for scores in arms], notes, narrow)
    axes.set_xlabel(wrapped(label, figure))
    return figure


@styled()
def draw_scores(analysis: Analysis) -> Figure:
    """Every fit's FOSCTTM, by arm and kind of query."""
    arms = paired_order(analysis)
    figure = new_figure(1.1 + 0.42 * len(arms))
    panels = dict(zip(STRATA, figure.subplots(1, len(STRATA), sharex=True, sharey=True), strict=True))
    figure.supxlabel(_plot_fits(panels, arms, reach=0.3), fontsize=9, color=MUTED)
    for stratum, axes in panels.items():
        _title_stratum(axes, analysis.results.selection, stratum)
        label_rows(axes, [arm_words(scores.arm, "\n") for scores in arms])
    return figure


def _plot_fits(panels: dict[str, Axes], arms: list[ArmScores], reach: float) -> str:
    """A point for each fit and a bar at each arm's mean, on panels by stratum. Gives the label of their one axis."""
    everything = np.concatenate([scores.values(stratum).ravel() for scores in arms for stratum in panels])
    shown = everything[~np.isnan(everything)]
    # Fits that align can score a thousandth of those that do not.
    logarithmic = shown.size and 0 < 100 * shown.min() < shown.max()
    for stratum, axes in panels.items():
        for place, scores in enumerate(arms):
            values, tint = scores.values(stratum).ravel(), colour(scores.arm)
            face = "none" if scores.arm.matches else tint
            heights = place + np.linspace(-reach, reach, len(values) + 2)[1:-1]
            axes.plot(values, heights, "o", color=tint, mfc=face, markersize=4, markeredgewidth=0.8, alpha=0.8)
            if (mean := scores.mean(stratum)) is not None:
                axes.plot([mean, mean], [place - reach, place + reach], color=INK, linewidth=1.6)
        if shown.size and shown.max() > CHANCE - NEAR_CHANCE:
            axes.axvline(CHANCE, color=MUTED, linestyle=":", linewidth=1)
        axes.grid(axis="x")
        axes.xaxis.set_major_locator(MaxNLocator(4 if len(panels) > 1 else 6, steps=[1, 2, 5, 10]))
        if logarithmic:
            axes.set_xscale("log")
            plain_log_ticks(axes.xaxis)
    return f"FOSCTTM{', log scale' if logarithmic else ''} (0 is perfect; chance is 0.5)"


def _typical(scores: ArmScores) -> str:
    if scores.failed:
        return f"{len(scores.failed)} of {len(scores.scheduled)} fits failed"
    return f"median {number(scores.spread('clean')['median'])}, mean {number(scores.mean('clean'))}"


@styled()
def draw_ranks(analysis: Analysis) -> Figure:
    """The share of queries whose partner is within each rank."""
    selection = analysis.results.selection
    size = gallery_size(selection, "all")
    ranks = spaced_ranks(size, 80)
    figure = new_figure(3 + 0.09 * len(analysis.scores))
    panels = figure.subplots(1, len(STRATA), sharex=True, sharey=True)
    for axes, stratum in zip(panels, STRATA, strict=True):
        if _title_stratum(axes, selection, stratum):
            for scores, dashes in _with_dashes(paired_order(analysis)):
                if (curve := recall_curve(scores, selection, stratum)) is not None:
                    label = arm_words(scores.arm)
                    axes.plot(ranks, curve[ranks - 1], dashes, color=colour(scores.arm), lw=1.3, label=label)
            axes.plot(ranks, ranks / size, ":", color=INK, linewidth=1, label="chance")
            axes.grid()
        axes.set(xscale="log", xlim=(1, size), ylim=(0, 1.02))
        plain_log_ticks(axes.xaxis)
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    panels[0].set_ylabel("Own text in the top k")
    panels[1].set_xlabel(f"Rank k in the gallery of {size:,}")
    figure.legend(
        *panels[1].get_legend_handles_labels(), loc="outside lower center", ncols=3 if len(analysis.scores) < 6 else 2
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


def _title_stratum(axes: Axes, selection: Selection, stratum: str) -> bool:
    """Name a stratum's panel, and say whether it has queries."""
    count = len(selection.queries[stratum])
    axes.set_title(f"{stratum.capitalize()} queries ({count:,})")
    if not count:
        say(axes, "empty")
    return count > 0
