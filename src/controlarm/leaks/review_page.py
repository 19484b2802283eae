"""The page on which a reviewer judges pairs of images. It holds no score, name, text or outcome."""

from collections.abc import Sequence
from typing import get_args

from controlarm.leaks.decisions import FORMAT_VERSION, Verdict
from controlarm.leaks.images.thumbnails import thumbnails
from controlarm.leaks.review import Sampled
from controlarm.report.page import render_page

LONGEST_SIDE = 512


def review_page(source: str, sample: Sequence[Sampled]) -> str:
    """A pair that several detectors drew is shown once."""
    pairs = {pair.id: pair.images for pair in sample}
    uris = thumbnails([file for images in pairs.values() for file in images], LONGEST_SIDE)
    return render_page(
        "leaks/assets/review_page.html",
        source=source,
        pairs=list(zip(pairs, uris[::2], uris[1::2], strict=True)),
        verdicts=get_args(Verdict),
        format_version=FORMAT_VERSION,
    )
