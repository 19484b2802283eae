"""HTML pages that open offline. A report's template extends page.html and imports page_macros.html."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from controlarm.report import numbers
from controlarm.report.downloads import Downloads

ASSETS = Path(__file__).with_name("assets")


def render_page(template: str, evidence_label: str = "", **context: Any) -> str:
    """Fill a template, named by its path in the package. Every value is escaped, and a misspelt name is an error.

    `evidence_label` goes on each figure and table that is saved from the page.
    """
    environment = Environment(
        loader=FileSystemLoader([ASSETS, Path(__file__).parents[1]]),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update({function.__name__: function for function in numbers.FILTERS})
    script = (ASSETS / "page.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals.update(downloads=Downloads(evidence_label), script=script, script_sha256=digest)
    environment.tests["numeral"] = lambda value: isinstance(value, numbers.Numeral)
    return environment.get_template(template).render(context)
