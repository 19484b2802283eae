"""Figures of the overlap study's contrasts."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from controlarm.report.figures import INK, MUTED, RULE, label_rows, new_figure, say, styled
from controlarm.report.forest import ForestRow, draw_estimate, draw_forest, effect_axis
from controlarm.studies.overlap.analysis import Analysis
from controlarm.studies.overlap.arm_figures import colour, draw_clean_scores
from controlarm.studies.overlap.contrasts import PRIMARY, RAW, SECONDARY, SENSITIVITY, Contrast
from controlarm.studies.overlap.wording import arm_words, contrast_words, direction_words, margin_words, method_words

HEADINGS = {
    PRIMARY: "Primary",
    SECONDARY: "Secondary",
    SENSITIVITY: "Sensitivity",
    RAW: "Raw change, with no control",
}
EFFECT_AXIS = "Difference in FOSCTTM (positive: the removal hurt)"


def headline_title(analysis: Analysis) -> str:
    subject = "Removing the overlap, against removing as much at random" if analysis.contrasts else "Scores by arm"
    return f"{subject}: {analysis.results.plan['source']}"


def draw_headline(analysis: Analysis, narrow: bool = False) -> Figure:
    """Each primary effect and its verdicts, above the effects of its single random masks. A pilot has only scores."""
    if not analysis.contrasts:
        return draw_clean_scores(analysis, narrow)
    rows = []
    for contrast in analysis.primary:
        row = _forest_row(contrast_words(contrast, analysis, arms=False), contrast)
        if contrast.verdict:
            masks = np.array(contrast.verdict.mask_scores)
            verdicts = f"{direction_words(contrast)}\n{margin_words(contrast, analysis)}".strip()
            row = replace(row, verdict=verdicts, placebos=(masks - masks.mean()).tolist())
        rows.append(row)
    axis = "FOSCTTM less that of the mean random removal (positive: worse)"
    return draw_forest({"": rows}, axis, analysis.results.plan["settings"]["margin"], narrow=narrow)


def draw_contrasts(analysis: Analysis, contrasts: Sequence[Contrast]) -> Figure:
    """A forest plot with a heading for each role, in which a contrast's strata stand together."""
    names = [contrast.name for contrast in contrasts]
    groups: dict[str, list[ForestRow]] = {heading: [] for heading in HEADINGS.values()}
    for contrast in sorted(contrasts, key=lambda contrast: names.index(contrast.name)):
        label = f"{contrast_words(contrast, analysis)}, {contrast.stratum}"
        groups[HEADINGS[contrast.role]].append(_forest_row(label, contrast))
    return draw_forest(groups, EFFECT_AXIS, analysis.results.plan["settings"]["margin"])


def draw_methods(analysis: Analysis) -> Figure:
    """The two contrasts on the clean queries, with a row for each method."""
    groups: dict[str, list[ForestRow]] = {contrast_words(contrast, analysis): [] for contrast in analysis.primary}
    for method in analysis, *analysis.others:
        clean = {contrast.name: contrast for contrast in method.contrasts if contrast.stratum == "clean"}
        for rows, primary in zip(groups.values(), analysis.primary, strict=True):
            own = clean[primary.name]
            row = _forest_row(method_words(method, analysis), own)
            rows.append(replace(row, verdict=direction_words(own)) if own.effect else row)
    return draw_forest(groups, EFFECT_AXIS, analysis.results.plan["settings"]["margin"])


@styled()
def draw_seeds(analysis: Analysis) -> Figure:
    """The scores that each primary contrast pairs, seed by seed, above their difference."""
    seeds = list(analysis.results.grid)
    places = np.arange(len(seeds))
    figure = new_figure(4.8)
    panels = figure.subplots(2, len(analysis.primary), sharex=True, sharey="row", squeeze=False)
    for (upper, lower), contrast in zip(panels.T, analysis.primary, strict=True):
        tint = colour(contrast.targeted)
        targeted, controls = (
            analysis.scores[arm.name].values("clean") for arm in (contrast.targeted, contrast.control)
        )
        paired = np.hstack([targeted, controls])
        upper.vlines(places, np.fmin.reduce(paired, 1), np.fmax.reduce(paired, 1), color=RULE, linewidth=3, zorder=1)
        upper.plot(
            places, targeted, "o", color=tint, markersize=4.5, label=arm_words(contrast.targeted, "\n"), zorder=3
        )
        hollow = upper.plot(places, controls, "o", color=MUTED, mfc="none", markersize=4.5, markeredgewidth=0.8)
        hollow[0].set_label(arm_words(contrast.control, "\n"))
        upper.set_title(contrast_words(contrast, analysis))
        upper.legend(
            loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, borderpad=0, columnspacing=1, handletextpad=0
        )
        if contrast.effect and contrast.differences is not None:
            differences = contrast.differences.mean(axis=1)
            lower.axhline(0, color=MUTED, linewidth=0.8)
            lower.axhline(contrast.effect.estimate, color=tint, linewidth=1, linestyle="--")
            lower.vlines(places, 0, differences, color=RULE, linewidth=3, zorder=1)
            lower.plot(places, differences, "D", color=tint, markersize=4)
        else:
            say(lower, contrast.status)
        step = math.ceil(len(seeds) / 10)
        lower.set_xticks(places[::step], seeds[::step])
        lower.set(xlabel="Fit seed", xlim=(-0.8, len(seeds) - 0.2))
    panels[0, 0].set_ylabel("Clean-query FOSCTTM")
    panels[1, 0].set_ylabel("Targeted minus control")
    return figure


@styled()
def draw_uncertainty(analysis: Analysis) -> Figure:
    """Each source of uncertainty on its own, beside the interval that the verdicts use."""
    margin = analysis.results.plan["settings"]["margin"]
    figure = new_figure(2.4)
    panels = figure.subplots(1, len(analysis.primary), sharey=True, squeeze=False)[0]
    for axes, contrast in zip(panels, analysis.primary, strict=True):
        effect, tint = contrast.effect, colour(contrast.targeted)
        axes.set_title(contrast_words(contrast, analysis), pad=16)
        axes.tick_params(axis="y", length=0)
        if not (effect and contrast.arms) or contrast.differences is None:
            say(axes, contrast.status)
            axes.set(xticks=[], frame_on=False)
            continue
        intervals = [(effect.low, effect.high), contrast.seed_interval, effect.mask_part, contrast.query_interval]
        by_mask = [] if contrast.arms.fresh_masks else contrast.differences.mean(axis=0)
        effect_axis(axes, [*by_mask, *(bound for bounds in intervals for bound in bounds or ())], margin)
        axes.plot(by_mask, np.full(len(by_mask), 2), "|", color=INK, markersize=11)
        for place, bounds in enumerate(intervals):
            if bounds:
                draw_estimate(axes, place, effect.estimate, bounds, tint, primary=not place)
    label_rows(panels[0], ["Seeds and masks together", "Fit seeds", "Control masks", "Queries"])
    figure.supxlabel(EFFECT_AXIS, fontsize=9, color=MUTED)
    return figure


def _forest_row(label: str, contrast: Contrast) -> ForestRow:
    effect = contrast.effect
    result = (effect.estimate, effect.low, effect.high) if effect else contrast.status
    return ForestRow(label, result, colour(contrast.targeted), primary=contrast.role == PRIMARY)
