"""The page on which a reviewer judges pairs of images. It holds no score, name, text or outcome."""

import base64
import io
from collections.abc import Sequence
from typing import get_args

from controlarm.embeddings.pictures import decode, map_files
from controlarm.leaks.decisions import FORMAT_VERSION, Verdict
from controlarm.leaks.review import Sampled
from controlarm.report.page import render_page

LONGEST_SIDE = 512


def review_page(source: str, sample: Sequence[Sampled]) -> str:
    """A pair that several detectors drew is shown once."""
    pairs = {pair.id: pair.images for pair in sample}
    uris = map_files(_thumbnail, [file for images in pairs.values() for file in images], "making the review page")
    return render_page(
        "leaks/assets/review_page.html",
        source=source,
        pairs=list(zip(pairs, uris[::2], uris[1::2], strict=True)),
        verdicts=get_args(Verdict),
        format_version=FORMAT_VERSION,
    )


def _thumbnail(content: bytes) -> str:
    picture, buffer = decode(content), io.BytesIO()
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    picture.info.clear()  # a file's comment would be saved along
    picture.save(buffer, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
