"""Images as they lie inside a page."""

import base64
import io
from collections.abc import Sequence

from controlarm.embeddings.image_files import ImageFile
from controlarm.embeddings.pictures import decode, map_files


def thumbnails(files: Sequence[ImageFile], longest_side: int) -> list[str]:
    """A data URI for each file."""

    def thumbnail(content: bytes) -> str:
        picture, buffer = decode(content), io.BytesIO()
        picture.thumbnail((longest_side, longest_side))
        picture.info.clear()  # a file's comment would be saved along
        picture.save(buffer, "JPEG", quality=85)
        return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"

    return map_files(thumbnail, files, "making the page")
