"""The pretraining study's report."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from controlarm.provenance.formats import read_record
from controlarm.report.figures import BLUE, INK, MUTED, ORANGE, describe_rows, new_figure, styled
from controlarm.report.forest import ForestRow, draw_forest
from controlarm.report.numbers import number
from controlarm.report.page import render_page
from controlarm.stats.components import Decomposition
from controlarm.studies.pretraining.analysis import FORMAT_VERSION, Analysis
from controlarm.studies.pretraining.design import CORPORA, OBJECTIVES

NEAR_CHANCE = 0.4
COLOURS = dict(zip(OBJECTIVES, (BLUE, ORANGE), strict=True))
SOURCES_OF_VARIANCE = {
    "first": "the objective",
    "second": "the corpus",
    "interaction": "the objective and corpus together",
    "training_seed": "the encoder's random seed",
    "fit_seed": "the aligner's random seed",
}
EFFECTS = {
    "first": f"Objective: {OBJECTIVES[1]} minus {OBJECTIVES[0]}",
    "second": f"Corpus: {CORPORA[1]} minus {CORPORA[0]}",
    "interaction": "Interaction of the two",
}
LINES = dict(zip(CORPORA, ("-", "--"), strict=True))


def pretraining_report(analysis: Analysis, data: Path) -> str:
    parts = analysis.decomposition
    return render_page(
        "studies/pretraining/assets/report.html",
        evidence_label=analysis.plan["evidence"],
        analysis=analysis,
        plan=analysis.plan,
        parts=parts,
        components=SOURCES_OF_VARIANCE,
        near_chance=NEAR_CHANCE,
        draw_scores=draw_scores,
        draw_effects=draw_effects,
        **(_of_training(analysis, data) if analysis.trainings else {}),
    )


def _of_training(analysis: Analysis, data: Path) -> dict[str, Any]:
    manifests = (data / "manifests" / f"{member.name}.json" for member in analysis.trainings)
    return {
        "corpora": read_record(data / "corpora/corpora.json", FORMAT_VERSION),
        "audit": read_record(data / "audit.json", FORMAT_VERSION),
        "manifests": [read_record(path, FORMAT_VERSION) for path in manifests],
        "losses": draw_losses(analysis),
    }


@styled()
def draw_scores(analysis: Analysis, narrow: bool = False) -> Figure:
    encoders = analysis.encoders
    figure = new_figure(0.9 + (0.56 if narrow else 0.27) * len(encoders), narrow)
    axes = figure.subplots()
    for place, encoder in enumerate(encoders.iter_rows(named=True)):
        scores = analysis.fits.filter(encoder=encoder["encoder"])["foscttm"].drop_nulls().to_numpy()
        axes.plot(scores, np.full(len(scores), place), "o", color=COLOURS[encoder["objective"]], alpha=0.6, mew=0)
        axes.plot(encoder["paired_ceiling"], place, "D", color=MUTED, mfc="white", markersize=5)
        if encoder["foscttm"] is not None:
            axes.plot(encoder["foscttm"], place, "|", color=INK, markersize=12)
    axes.axvline(0.5, color=MUTED, linestyle="--", linewidth=0.8)
    axes.text(0.5, 1.01, "chance", transform=axes.get_xaxis_transform(), ha="center", va="bottom", size=8)
    axes.set_xlim(left=0)
    axes.set_xlabel("FOSCTTM of the clean queries (lower is better)")
    axes.grid(axis="y")
    means = {place: f"mean {number(mean)}" for place, mean in enumerate(encoders["foscttm"])}
    describe_rows(axes, encoders["encoder"].to_list(), means, narrow)
    return figure


def draw_effects(parts: Decomposition, narrow: bool = False) -> Figure:
    rows = []
    for key, label in EFFECTS.items():
        effect = parts.effects[key]
        verdict = "no difference detected" if effect.low <= 0 <= effect.high else "a difference"
        rows.append(ForestRow(label, (effect.value, effect.low, effect.high), verdict=verdict))
    return draw_forest({"": rows}, "Difference in FOSCTTM, with its 95% interval (negative: better)", narrow=narrow)


@styled()
def draw_losses(analysis: Analysis) -> Figure:
    figure = new_figure(2.8)
    panels = dict(zip(OBJECTIVES, figure.subplots(1, len(OBJECTIVES), squeeze=False)[0], strict=True))
    first_seed = next(iter(analysis.trainings)).seed
    for member, record in analysis.trainings.items():
        steps, losses = ([entry[key] for entry in record["history"]] for key in ("step", "validation_loss"))
        label = f"corpus {member.corpus}" if member.seed == first_seed else None
        style = {"color": COLOURS[member.objective], "linewidth": 1, "marker": ".", "label": label}
        panels[member.objective].plot(steps, losses, LINES[member.corpus], **style)
    for objective, axes in panels.items():
        axes.set(title=objective, xlabel="step", ylabel="validation loss a token")
        axes.legend()
    return figure
