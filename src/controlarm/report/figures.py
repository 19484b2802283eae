"""The one matplotlib style, and figures as bytes that depend on nothing but their content."""

import base64
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

INK, MUTED, RULE = "#1c2430", "#5d6878", "#e1e5ea"
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, SKY, PINK = PALETTE = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7"
WIDTH_INCHES = 9.6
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


def new_figure(height_inches: float) -> Figure:
    return Figure(figsize=(WIDTH_INCHES, height_inches))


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


def png_bytes(figure: Figure) -> bytes:
    return _saved(figure, format="png", dpi=150, metadata={"Software": None})


def svg_uri(figure: Figure) -> str:
    """The figure as the `src` of an image, so that a page needs no other file."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        svg = _saved(figure, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(NOT_IN_XML.sub(b" ", svg)).decode()


@styled()
def _saved(figure: Figure, **options: Any) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, **options)
    return buffer.getvalue()
