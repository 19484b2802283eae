"""The report of the families study. Its words are in assets/report*.html."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from controlarm.report.page import render_page
from controlarm.semantics.report import draw_controls, grouped
from controlarm.studies.families import figures

Row = Mapping[str, Any]


def families_report(results: Row) -> str:
    tables = results["tables"]
    errors = {
        source: float(np.mean([abs(row[source] - row["observed"]) for row in tables["predictions"]]))
        for source in ("from_cka", "from_mean")
        if tables["predictions"]
    }
    controls = grouped(tables["controls"], "crossing")
    return render_page(
        "studies/families/assets/report.html",
        evidence_label=results["evidence"],
        **results,
        draw=figures,
        draw_controls=draw_controls,
        errors=errors,
        controls=controls,
    )
