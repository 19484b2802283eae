"""HTML pages that open offline. A report's template extends page.html and imports page_macros.html."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from controlarm.report import numbers
from controlarm.report.figures import svg_uri


def render_page(template: str, **context: Any) -> str:
    """Fill a template, named by its path in the package. Every value is escaped, and a misspelt name is an error."""
    environment = Environment(
        loader=FileSystemLoader([Path(__file__).with_name("assets"), Path(__file__).parents[1]]),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update({function.__name__: function for function in (*numbers.FILTERS, svg_uri)})
    environment.tests["numeral"] = lambda value: isinstance(value, numbers.Numeral)
    return environment.get_template(template).render(context)
