"""The ids that annotation files give to images, in a form that joins them to the identity table."""

import polars as pl

from controlarm.errors import UserError
from controlarm.sources.settings import Source
from controlarm.tables.header import shown
from controlarm.tables.ids import EXTENSION, comparison_keys

COCO_ID = rf"^(?:.*/)?(?:coco_[a-z]+20[0-9]{{2}}_)?0*([0-9]+)(?:{EXTENSION.removesuffix('$')})?$"


def item_keys(source: Source, ids: pl.Series, origin: object) -> pl.Series:
    """An image may be named by its id or by its file: `42`, `000000000042.jpg`, `COCO_val2014_000000000042.jpg`."""
    keys = comparison_keys(ids, str(origin)).str.replace_all("\\", "/", literal=True)
    if source.layout == "tables":
        return comparison_keys(keys.str.replace(r"\.(jpe?g|png|webp|bmp|gif|tiff?)$", ""), str(origin))
    numbers = keys.str.extract(COCO_ID)
    if len(wrong := ids.filter(numbers.is_null() & keys.is_not_null())):
        raise UserError(f"{origin}: {shown(wrong, 1)} is neither a COCO image id nor a COCO file name; correct it")
    return numbers
