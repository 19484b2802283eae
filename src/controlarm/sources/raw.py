"""A source's raw texts and images, in the order of its caches."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from typing_extensions import TypedDict

from controlarm.embeddings.image_files import ImageFile, list_images, sha256_images
from controlarm.errors import UserError
from controlarm.sources.coco import PARTITIONS, Image, Paragraph, read_archive
from controlarm.sources.files import locate
from controlarm.sources.metadata import gather_metadata
from controlarm.sources.own_items import Items, images_named
from controlarm.sources.roles import SPLIT_OF_ROLE, Role
from controlarm.sources.settings import Source

LAST_NUMBER = r"([0-9]+)(?:\.\w+)?$"  # the id that ends the name of a COCO or Visual Genome file


class Sentence(TypedDict):
    raw: str


class CaptionedImage(Image):
    sentences: list[Sentence]


class Captions(TypedDict):
    images: list[CaptionedImage]


def raw_texts(source: Source, role: Role) -> list[list[str]]:
    """For each item, its texts: a paragraph, an image's captions, or the cells of a table's column of texts."""
    if source.layout == "tables":
        return refuse_blank(items_of(source, role).texts(role), role, source.name)
    with _archives(source) as folder:
        if role == "train_y":
            texts = [[row["paragraph"]] for row in read_archive(folder, "paragraphs", list[Paragraph])]
        else:
            texts = [[sentence["raw"] for sentence in image["sentences"]] for image in _images(folder, role)]
    return refuse_blank([[text for text in row if text.strip()] for row in texts], role, source.name)


def raw_images(source: Source, role: Role) -> list[ImageFile]:
    """For each item, its image. For train_y, that is the image behind the text."""
    if not source.images.get(role):
        raise UserError(
            f"the source {source.name} has no {role} images; put them in its folder, as docs/encoders.md says, "
            f"and run `controlarm source add --replace {source.name} FOLDER`"
        )
    places = [locate(source, pin, sha256_images) for pin in source.images[role]]
    if source.layout == "tables":
        return items_of(source, role).images(role, places)[0]
    with _archives(source) as folder:
        if role == "train_y":
            numbers = [row["image_id"] for row in read_archive(folder, "paragraphs", list[Paragraph])]
        else:
            numbers = [image["cocoid"] for image in _images(folder, role)]
    files, place = [file for each in places for file in list_images(each)], " or ".join(each.name for each in places)
    return images_named(pl.Series(numbers).cast(pl.String), files, f"{role} items of {source.name}", place, LAST_NUMBER)


def items_of(source: Source, role: Role) -> Items:
    return Items(locate(source, source.metadata[SPLIT_OF_ROLE[role]]), SPLIT_OF_ROLE[role], source)


def refuse_blank(texts: list[list[str]], role: Role, name: str) -> list[list[str]]:
    if blank := [row for row, present in enumerate(texts) if not present]:
        raise UserError(
            f"{len(blank):,} {role} items of {name} have no text, the first being row {blank[0]} "
            "(counting from 0); fill them in, or take them out of the source"
        )
    return texts


def refuse_same_texts(x_texts: list[list[str]], y_texts: list[list[str]]) -> None:
    if all(ours[0] == theirs[0] for ours, theirs in zip(x_texts, y_texts, strict=True)):
        raise UserError(
            "both sides would embed the same validation texts; "
            "name their columns with --column text_x=NAME --column text_y=NAME, or give x an image encoder"
        )


@contextmanager
def _archives(source: Source) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        gather_metadata(source, Path(scratch))
        yield Path(scratch)


def _images(folder: Path, role: Role) -> list[CaptionedImage]:
    images = read_archive(folder, "coco", Captions)["images"]
    partition = PARTITIONS[SPLIT_OF_ROLE[role]]
    return sorted((image for image in images if image["filepath"] == partition), key=lambda image: image["cocoid"])
