"""The files that a reader can save from a page. They lie inside it, and each carries the evidence label."""

import base64
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import polars as pl
from markupsafe import Markup
from matplotlib.figure import Figure

from controlarm.provenance.summary import rounded
from controlarm.report.figures import pdf_bytes, svg_bytes
from controlarm.report.numbers import ABSENT, Numeral, cell
from controlarm.tables.write import csv_bytes, latex_bytes

LONGEST_NAME = 60


@dataclass(frozen=True)
class Download:
    kind: str
    name: str
    uri: str


@dataclass(frozen=True)
class Downloads:
    """One for each page, within which no two files share a name."""

    evidence: str
    _names: Counter[str] = field(default_factory=Counter)

    def image(self, drawing: Figure, title: str) -> str:
        return _uri("image/svg+xml", svg_bytes(drawing, title, self.evidence))

    def figure(self, drawing: Figure, title: str) -> tuple[str, list[Download]]:
        """The image to show, and its files. page.js points the link of the SVG at that image."""
        name, shown = self._name(title or "figure"), self.image(drawing, title)
        files = [Download("SVG", f"{name}.svg", "#")]
        if pdf := pdf_bytes(drawing, title, self.evidence):
            files.append(Download("PDF", f"{name}.pdf", _uri("application/pdf", pdf)))
        return shown, files

    def table(self, header: Sequence[str], rows: Sequence[Sequence[Any]], title: str, caption: str) -> list[Download]:
        """The CSV holds the numbers themselves, and the LaTeX holds them as the page shows them."""
        headings: Counter[str] = Counter()
        columns = {
            _numbered(_plain(heading), headings, " "): [cell(value) for value in values]
            for heading, values in zip(header, zip(*rows, strict=True), strict=True)
        }
        numerals = [heading for heading, cells in columns.items() if all(isinstance(each, Numeral) for each in cells)]
        shown = pl.DataFrame({heading: [_plain(each) for each in cells] for heading, cells in columns.items()})
        exact = pl.DataFrame(
            [
                series
                for heading, cells in columns.items()
                for series in (_numbers(heading, cells) if heading in numerals else [_texts(heading, cells)])
            ]
        )
        sentences = [f"{_plain(title)}." if title else "", _plain(caption)]
        if self.evidence:
            exact = exact.with_columns(pl.lit(self.evidence).alias(_numbered("Evidence", headings, " ")))
            sentences.append(f"Evidence: {self.evidence}.")
        name, latex = self._name(title or "table"), latex_bytes(shown, " ".join(filter(None, sentences)), numerals)
        return [
            Download("CSV", f"{name}.csv", _uri("text/csv", csv_bytes(exact))),
            Download("LaTeX", f"{name}.tex", _uri("application/x-tex", latex)),
        ]

    def _name(self, title: str) -> str:
        return _numbered("-".join(re.findall(r"\w+", _plain(title).lower()))[:LONGEST_NAME], self._names, "-")


def _numbered(name: str, taken: Counter[str], separator: str) -> str:
    taken[name] += 1
    return name if taken[name] == 1 else f"{name}{separator}{taken[name]}"


def _plain(value: Any) -> str:
    """Only what a macro made is markup. Angle brackets in anything else are the user's own text."""
    return value.striptags() if isinstance(value, Markup) else str(value)


def _texts(heading: str, cells: list[Any]) -> pl.Series:
    return pl.Series(heading, [None if each is ABSENT else _plain(each) for each in cells], pl.String)


def _numbers(heading: str, cells: list[Numeral]) -> Iterator[pl.Series]:
    """A column of intervals becomes two."""
    names = [f"{heading}, from", f"{heading}, to"] if any(len(each.values) == 2 for each in cells) else [heading]
    for place, name in enumerate(names):
        values = [each.values[place] if place < len(each.values) else None for each in cells]
        if all(value is None or isinstance(value, Integral) for value in values):
            yield pl.Series(name, [value if value is None else int(value) for value in values], pl.Int64)
        else:
            yield pl.Series(name, [value if value is None else rounded(float(value)) for value in values], pl.Float64)


def _uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
