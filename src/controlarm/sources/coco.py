"""The COCO, Visual Genome and paragraph archives, to one identity table."""

import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, NotRequired

import polars as pl
from pydantic import Field
from typing_extensions import TypedDict

from controlarm.errors import UserError
from controlarm.sources.checked_json import parse_json
from controlarm.sources.identity import build_identity
from controlarm.sources.keywords import first_category
from controlarm.sources.layout import ARCHIVES, MEMBERS

PARTITIONS = {"train_x": "train2014", "validation": "val2014"}

Id = Annotated[int, Field(ge=0, lt=10**18)]


class Image(TypedDict):
    cocoid: Id
    filepath: Literal["train2014", "val2014"]  # the partition; the field `split` is a later one and must not be used


class Dataset(TypedDict):
    images: list[Image]


class GenomeImage(TypedDict):
    image_id: Id
    coco_id: NotRequired[Id | None]


class Paragraph(TypedDict):
    image_id: Id
    paragraph: str


def identity_from_archives(folder: Path) -> pl.DataFrame:
    images = pl.DataFrame(read_archive(folder, "coco", Dataset)["images"], {"cocoid": pl.Int64, "filepath": pl.String})
    genome = pl.DataFrame(
        read_archive(folder, "genome", list[GenomeImage]), {"image_id": pl.Int64, "coco_id": pl.Int64}
    )
    paragraphs = pl.DataFrame(
        read_archive(folder, "paragraphs", list[Paragraph]), {"image_id": pl.Int64, "paragraph": pl.String}
    )
    genome = genome.unique(maintain_order=True)
    for archive, ids in ("coco", images["cocoid"]), ("genome", genome["image_id"]):
        if len(repeated := ids.filter(ids.is_duplicated())):
            raise UserError(f"{ARCHIVES[archive]} has several records for {ids.name} {repeated[0]}; keep the right one")
    if len(absent := paragraphs.join(genome, on="image_id", how="anti", maintain_order="left")):
        raise UserError(
            f"{len(absent):,} paragraphs name images that {ARCHIVES['genome']} lacks, the first being "
            f"{absent['image_id'][0]}; use archives that belong together"
        )

    images = images.sort("cocoid").with_columns(item_id="cocoid", source=pl.format("coco:{}", "cocoid"), known=True)
    splits = {split: images.filter(pl.col("filepath") == partition) for split, partition in PARTITIONS.items()}
    splits["train_y"] = paragraphs.join(genome, on="image_id", maintain_order="left").select(
        item_id="image_id",
        source=pl.coalesce(pl.format("coco:{}", "coco_id"), pl.format("vg:{}", "image_id")),
        known=pl.col("coco_id").is_not_null(),
        category=first_category(pl.col("paragraph")),
        length=pl.col("paragraph").str.count_matches(r"\S+"),
    )
    return build_identity(splits)


def read_archive(folder: Path, archive: str, shape: Any) -> Any:
    """The archive's JSON member, checked against `shape`. Other fields, which are most of 144 MB, are skipped."""
    path, member = folder / ARCHIVES[archive], MEMBERS[archive]
    try:
        with zipfile.ZipFile(path) as zipped:
            names = [name for name in zipped.namelist() if PurePosixPath(name).name == member]
            if len(names) != 1:
                raise UserError(f"{path.name} holds {len(names)} files named {member}; it must hold exactly one")
            return parse_json(zipped.read(names[0]), shape, f"{path.name}: {member}", "mend it or fetch it again")
    except (zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{path.name} is damaged, or is not a zip ({error}); fetch it again") from error
