"""The one matplotlib style, and figures as bytes that depend on nothing but their content."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from matplotlib.transforms import Bbox

INK, MUTED, RULE = "#1c2430", "#5d6878", "#e1e5ea"
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, SKY, PINK = PALETTE = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7"
WIDTH_INCHES, NARROW_INCHES = 9.6, 4.2
LINE_INCHES = 0.19
CHARACTERS_AN_INCH = 12
MISSING_GLYPH = "Glyph .* missing from font"
TAG = re.compile(rb"(<[^>]*>)(?:\n *(?=<))?")  # with the indentation after it; in a label, < and > are escaped
# Decimals past the second, the names of groups, and turns by no angle only make a page larger.
NEEDLESS_IN_TAG = re.compile(rb'(?<=\.\d\d)\d+|(?<=<g) id="\w+_\d+"| transform="rotate\(-0 [^"]*"')
NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")

STYLE: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})".replace("#", ""),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "figure.constrained_layout.use": True,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],  # the first comes with matplotlib, so layouts agree
    "font.size": 9,
    "grid.color": RULE,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # TrueType, which journals ask for
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "controlarm",
    "text.color": INK,
    "text.parse_math": False,  # a label with two $ signs is not a formula
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "ytick.labelcolor": INK,
}


@contextmanager
def styled() -> Iterator[None]:
    """Use as `@styled()` on each function that draws. It also sets the user's matplotlibrc aside."""
    with matplotlib.style.context(["default", STYLE]):
        yield


def new_figure(height_inches: float, narrow: bool = False) -> Figure:
    """A narrow figure is for a phone, where its text is as large as a wide one's on a desktop."""
    return Figure(figsize=(NARROW_INCHES if narrow else WIDTH_INCHES, height_inches))


def wrapped(text: str, figure: Figure) -> str:
    """In lines that fit across the figure."""
    return textwrap.fill(text, int(CHARACTERS_AN_INCH * figure.get_figwidth()))


def plain_log_ticks(axis: Axis, multiples: tuple[float, ...] = (1,)) -> None:
    """Label a logarithmic axis with plain numbers; matplotlib's own labels are formulas, which the style turns off."""
    axis.set_major_locator(LogLocator(subs=multiples))
    axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axis.set_minor_formatter(NullFormatter())


def say(axes: Axes, text: str) -> None:
    """Say why a panel has nothing to show."""
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color=MUTED, style="italic")


def label_rows(axes: Axes, labels: list[str]) -> None:
    """Name the rows at heights 0, 1, ..., from the top."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def annotate_rows(axes: Axes, texts: dict[int, str]) -> None:
    """Write a column of text to the right of the rows."""
    right = axes.secondary_yaxis("right")
    right.set_yticks(list(texts), list(texts.values()))
    right.tick_params(length=0, pad=8)
    right.spines["right"].set_visible(False)


def describe_rows(axes: Axes, labels: list[str], notes: dict[int, str], narrow: bool) -> None:
    """A name to the left of each row and a note to its right or, in a narrow figure, both above it."""
    if not narrow:
        label_rows(axes, labels)
        annotate_rows(axes, notes)
        return
    axes.set(yticks=[], ylim=(len(labels) - 0.65, -0.85))
    axes.spines["left"].set_visible(False)
    beside = axes.get_yaxis_transform()
    backing = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.5}
    for place, label in enumerate(labels):
        words = f"{label}\n{notes[place]}" if place in notes else label
        axes.text(0, place - 0.16, words, transform=beside, va="bottom", size=8.5, bbox=backing, in_layout=False)


def png_bytes(figure: Figure, title: str = "", evidence: str = "") -> bytes:
    return _saved(figure, title, evidence, format="png", dpi=150, metadata={"Software": None})


def svg_bytes(figure: Figure, title: str = "", evidence: str = "") -> bytes:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", MISSING_GLYPH)
        svg = _saved(figure, title, evidence, format="svg", metadata={"Date": None, "Creator": None})
    return NOT_IN_XML.sub(b" ", TAG.sub(lambda tag: NEEDLESS_IN_TAG.sub(b"", tag[1]), svg))


def pdf_bytes(figure: Figure, title: str = "", evidence: str = "") -> bytes | None:
    """None where a label is in a script that the font lacks, since the PDF would show boxes for it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", MISSING_GLYPH)
        metadata = dict.fromkeys(["CreationDate", "Creator", "Producer"])
        pdf = _saved(figure, title, evidence, format="pdf", metadata=metadata)
    return None if any(re.match(MISSING_GLYPH, str(warning.message)) for warning in caught) else pdf


@styled()
def _saved(figure: Figure, title: str, evidence: str, **options: Any) -> bytes:
    """The title and the evidence label go on a strip above the figure, since it travels without its report."""
    if engine := figure.get_layout_engine():  # laying out takes most of the time, and once serves every format
        engine.execute(figure)
    width, top = figure.get_size_inches()
    lines = []
    for text, style in (evidence and f"Evidence: {evidence}", {"color": MUTED}), (title, {"weight": "bold"}):
        for line in reversed(wrapped(text, figure).splitlines()):
            lines.append(figure.text(0.04, top + 0.08, line, style, transform=figure.dpi_scale_trans, in_layout=False))
            top += LINE_INCHES
    buffer = io.BytesIO()
    with matplotlib.rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        figure.savefig(buffer, bbox_inches=Bbox.from_extents(0, 0, width, top + 0.05), **options)
    for added in lines:
        added.remove()
    return buffer.getvalue()
