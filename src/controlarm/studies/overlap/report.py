"""The report of the overlap study. Its words are in assets/report*.html."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from controlarm.report.page import render_page
from controlarm.stats.paired import ASSUMPTIONS, PROCEDURE
from controlarm.studies.overlap import arm_figures, contrast_figures, detected, wording
from controlarm.studies.overlap.analysis import Analysis
from controlarm.studies.overlap.answer import answer_of, overlap_of

Seconds = dict[str, dict[str, float]]
DOUBTFUL_BELOW = 0.8


def overlap_report(analysis: Analysis, seconds: Seconds) -> str:
    results = analysis.results
    finished = [fit for fit in results.fits if not fit.error]
    platforms = {str(sorted(fit.platform.items())): fit.platform for fit in finished}
    return render_page(
        "studies/overlap/assets/report.html",
        evidence_label=wording.evidence_words(analysis),
        analysis=analysis,
        answer=answer_of(analysis),
        overlap=overlap_of(results.selection),
        plan=results.plan,
        settings=results.plan["settings"],
        selection=results.selection,
        arm_figures=arm_figures,
        contrast_figures=contrast_figures,
        words=wording,
        detected=detected,
        timings=list(_timings(analysis, seconds)),
        confidences=list(_confidences(analysis)),
        doubtful_below=DOUBTFUL_BELOW,
        finished=finished,
        platforms=list(platforms.values()),
        provenance_differs=_provenance_differs(analysis),
        fresh_masks=results.plan["settings"].get("fresh_masks", False),
        test=(results.plan["registration"] or {}).get("test") or {"procedure": PROCEDURE, "assumptions": ASSUMPTIONS},
    )


def _provenance_differs(analysis: Analysis) -> bool:
    """Whether D holds only rows of unknown source, and its control does not."""
    audits = {mask.arm.name: mask.audits["population"] for mask in analysis.results.selection.masks}
    known = {arm: audits[arm]["train_y_rows"] - audits[arm]["unknown"] for arm in ("D", "Rp")}
    return bool(known["Rp"]) and not known["D"]


def _confidences(analysis: Analysis) -> Iterator[list[Any]]:
    """For each arm of each method that rates its own fits: their number, the median, the least, and the doubtful."""
    for method in analysis, *analysis.others:
        for scores in arm_figures.paired_order(method):
            notes = (fit.details.get("notes", {}).get("confidence") for fit in scores.scheduled)
            if (rated := np.array([each for each in notes if isinstance(each, int | float)], np.float64)).size:
                about = wording.method_words(method, analysis), wording.arm_words(scores.arm), rated.size
                yield [*about, np.median(rated), rated.min(), (rated < DOUBTFUL_BELOW).sum()]


def _timings(analysis: Analysis, seconds: Seconds) -> Iterator[dict[str, Any]]:
    for scores in analysis.scores.values():
        if times := [seconds[fit.name] for fit in scores.scheduled if not fit.error]:
            fitting, evaluating = np.array([(time["fit"], time["evaluate"]) for time in times]).T
            yield {
                "arm": scores.arm,
                "fits": len(times),
                "median_fit": np.median(fitting),
                "longest_fit": fitting.max(),
                "median_evaluation": np.median(evaluating),
                "total": fitting.sum() + evaluating.sum(),
            }
