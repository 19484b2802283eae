"""A source's raw texts and images, in the order of its caches."""

import re
import tempfile
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from typing_extensions import TypedDict

from controlarm.embeddings.image_files import ImageFile, list_images, sha256_images
from controlarm.errors import UserError
from controlarm.sources.coco import PARTITIONS, Image, Paragraph, read_archive
from controlarm.sources.files import locate
from controlarm.sources.metadata import gather_metadata
from controlarm.sources.own_tables import ID_COLUMNS
from controlarm.sources.roles import SPLIT_OF_ROLE, Role
from controlarm.sources.settings import Source
from controlarm.tables.header import shown
from controlarm.tables.read import read_table


class Sentence(TypedDict):
    raw: str


class CaptionedImage(Image):
    sentences: list[Sentence]


class Captions(TypedDict):
    images: list[CaptionedImage]


def raw_texts(source: Source, role: Role) -> list[list[str]]:
    """For each row, its texts: a paragraph, an image's captions, or the cell of a table's `text` column."""
    if source.layout == "tables":
        texts = [[cell] for cell in _column(source, role, "text")]
    else:
        with _archives(source) as folder:
            if role == "train_y":
                texts = [[row["paragraph"]] for row in read_archive(folder, "paragraphs", list[Paragraph])]
            else:
                texts = [[sentence["raw"] for sentence in image["sentences"]] for image in _images(folder, role)]
    texts = [[text for text in row if text.strip()] for row in texts]
    if blank := [row for row, present in enumerate(texts) if not present]:
        raise UserError(
            f"{len(blank):,} {role} items of {source.name} have no text, the first being row {blank[0]} "
            "(counting from 0); fill them in, or take them out of the source"
        )
    return texts


def raw_images(source: Source, role: Role) -> list[ImageFile]:
    """For each row, its image. For train_y, that is the image behind the text."""
    if not source.images.get(role):
        raise UserError(
            f"the source {source.name} has no {role} images; put them in its folder, as docs/encoders.md says, "
            f"and run `controlarm source add --replace {source.name} FOLDER`"
        )
    files = [file for pin in source.images[role] for file in list_images(locate(source, pin, sha256_images))]
    if source.layout == "tables":
        # Text 7 need not describe image 7, so the training texts must name theirs.
        wanted = [_normal(cell) for cell in _column(source, role, "image", () if role == "train_y" else ID_COLUMNS)]
    else:
        with _archives(source) as folder:
            if role == "train_y":
                wanted = [str(row["image_id"]) for row in read_archive(folder, "paragraphs", list[Paragraph])]
            else:
                wanted = [str(image["cocoid"]) for image in _images(folder, role)]
    named = defaultdict(list)
    for file in files:
        for name in _names(file) if source.layout == "tables" else re.findall(r"0*([0-9]+)\.\w+$", file.name):
            named[name].append(file)
    if absent := [name for name in dict.fromkeys(wanted) if name not in named]:
        raise UserError(
            f"{len(absent):,} {role} items of {source.name} have no image in "
            f"{' or '.join(pin.path for pin in source.images[role])}: {shown(absent, 20)}; "
            "add the files, or take the items out of the source"
        )
    if unclear := next((name for name in wanted if len(named[name]) > 1), None):
        raise UserError(
            f"{shown(map(str, named[unclear]))} could each be the image of {role} item {shown([unclear])}; "
            "keep one, or name it in full in a column `image`"
        )
    return [named[name][0] for name in wanted]


@contextmanager
def _archives(source: Source) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        gather_metadata(source, Path(scratch))
        yield Path(scratch)


def _images(folder: Path, role: Role) -> list[CaptionedImage]:
    images = read_archive(folder, "coco", Captions)["images"]
    partition = PARTITIONS[SPLIT_OF_ROLE[role]]
    return sorted((image for image in images if image["filepath"] == partition), key=lambda image: image["cocoid"])


def _column(source: Source, role: Role, kind: str, others: tuple[str, ...] = ()) -> list[str]:
    """A table that has texts or images for both sides tells them apart as text_x and text_y."""
    path, names = locate(source, source.metadata[SPLIT_OF_ROLE[role]]), (f"{kind}_{role[-1]}", kind, *others)
    table = read_table(path, (), tuple(dict.fromkeys((*ID_COLUMNS, "source", *names))))
    if not (present := [name for name in names if name in table]):
        raise UserError(f"{path} has no column named {kind} or {names[0]} for its {role} items; add one")
    return table[present[0]].fill_null("").to_list()


def _names(file: ImageFile) -> set[str]:
    """Its path from any folder on, with and without the suffix."""
    parts = PurePosixPath(_normal(str(file))).parts
    paths = ["/".join(parts[start:]) for start in range(len(parts))]
    return {*paths, *(path.rpartition(".")[0] for path in paths)}


def _normal(name: str) -> str:
    """macOS spells accents in file names in another way, and Windows its separators."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")
