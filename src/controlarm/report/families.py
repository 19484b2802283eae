"""The reports of the families study and of `controlarm semantics`. Their words are in assets/families*.html."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from controlarm.report import families_figures
from controlarm.report.numbers import interval, number, signed
from controlarm.report.page import render_page

Row = Mapping[str, Any]


def families_report(results: Row) -> str:
    tables = results["tables"]
    errors = {
        source: float(np.mean([abs(row[source] - row["observed"]) for row in tables["predictions"]]))
        for source in ("from_cka", "from_mean")
        if tables["predictions"]
    }
    controls = _grouped(tables["controls"], "crossing")
    return render_page("families.html", **results, draw=families_figures, errors=errors, controls=controls)


def controls_report(found: Row) -> str:
    return render_page(
        "families_any_fit.html", **found, draw=families_figures, groups=_grouped(found["controls"], "fits")
    )


def controls_text(found: Row) -> str:
    """For the terminal."""
    lines = []
    for name, rows in _grouped(found["controls"], "fits").items():
        lines.append(f"{name}: {rows[0]['seeds']} fits, {found['evidence']}")
        for control, group in _grouped(rows, "control").items():
            lines.append(f"  {control}")
            lines += [
                f"    {row['condition']}: {row['metric']} {number(row['score'], 3)}, {row['against']} "
                f"{number(row['baseline'], 3)}, difference {signed(row['difference'], 3)} "
                f"({interval((row['low'], row['high']), 3)}): {row['verdict']}"
                for row in group
            ]
    return "\n".join(lines)


def _grouped(rows: Sequence[Row], column: str) -> dict[str, list[Row]]:
    return {key: [row for row in rows if row[column] == key] for key in dict.fromkeys(row[column] for row in rows)}
