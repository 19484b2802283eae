"""A source, as conf/source/NAME.yaml describes it."""

import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from controlarm.settings import Settings, load_settings, named_file
from controlarm.sources.layout import ARCHIVES
from controlarm.sources.roles import Role
from controlarm.sources.world import World

SHA256 = "^[0-9a-f]{64}$"
TABLE, ROLE = "train_[xy]|validation|source_map", "train_[xy]|validation_[xy]"
MEANING = "id|source|(text|image)(_[xy])?|category|length|split|x_item"
COLUMN_KEY = rf"^((({TABLE})\.)?({MEANING})|(({ROLE})\.)?embedding)$"
FILE_KEY = rf"^({TABLE}|images|(images|embeddings)\.({ROLE}))$"
METADATA_OF_LAYOUT = {"coco": set(ARCHIVES), "tables": {"train_x", "train_y", "validation"}}


class SourceFile(Settings):
    """A file by its path within the source. Without a URL it lies in the folder that this site registered."""

    path: str
    url: str | None = None

    @field_validator("path")
    @classmethod
    def _stay_inside(cls, path: str) -> str:
        if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
            raise ValueError("must be a path inside the source's folder")
        return path


class PinnedFile(SourceFile):
    sha256: str = Field(pattern=SHA256)


class RevisionFile(SourceFile):
    """A file whose hash may be unknown. Its URL then names a commit, and its first download records the hash."""

    sha256: str | None = Field(default=None, pattern=SHA256)

    @model_validator(mode="after")
    def _be_pinned(self) -> Self:
        if not self.sha256 and not re.search("/[0-9a-f]{40}/", self.url or ""):
            raise ValueError("needs a sha256, or a url that names a commit")
        return self


class Reading(Settings):
    """How a source's tables are read, where the usual names do not say."""

    columns: dict[Annotated[str, Field(pattern=COLUMN_KEY)], Annotated[str, Field(min_length=1)]] = {}
    ids: str | None = None  # `distinct`, or a pattern for the part of an id that counts
    planted_overlap: float | None = Field(default=None, ge=0, le=1)  # set where one table of captions is split
    x_item: str | None = None  # validation rows that agree in this column are one item with several texts

    def embedding_column(self, role: Role) -> str | None:
        return self.columns.get(f"{role}.embedding") or self.columns.get("embedding")


class Options(Reading):
    """What `controlarm source add` was told."""

    files: dict[Annotated[str, Field(pattern=FILE_KEY)], str] = {}
    encoders: dict[Literal["x", "y"], str] = {}  # a side's encoder takes the place of its caches

    def reading(self) -> Reading:
        return Reading(**self.model_dump(include=set(Reading.model_fields)))

    def over(self, earlier: "Options") -> "Options":
        """These, and the earlier ones that they do not give anew."""
        kept = earlier.model_dump(include=set(Options.model_fields) - {"x_item"})
        if earlier.planted_overlap is not None and self.files.keys() & METADATA_OF_LAYOUT["tables"]:
            files = {key: path for key, path in earlier.files.items() if key not in METADATA_OF_LAYOUT["tables"]}
            kept |= {"planted_overlap": None, "files": files}  # these tables take the place of the one of captions
        for key, value in self.model_dump(exclude_defaults=True).items():
            kept[key] = kept[key] | value if isinstance(value, dict) else value
        return Options(**kept)


class Source(Options):
    name: str = ""
    layout: Literal["coco", "tables"] = "coco"
    world: World | None = None
    metadata: dict[str, PinnedFile] = {}
    embeddings: dict[Role, PinnedFile] = {}
    embedding_ids: dict[Role, PinnedFile] = {}  # a file beside them that names their rows
    images: dict[Role, list[PinnedFile]] = {}  # those of train_y are the images behind its texts
    text_images: RevisionFile | None = None  # a cache of those images, in the space of the x caches
    annotations: dict[Literal["categories", "negatives", "embeddings"], list[PinnedFile]] = {}

    @model_validator(mode="after")
    def _be_complete(self) -> Self:
        if self.world and (self.metadata or self.embeddings or self.images or self.layout != "coco"):
            raise ValueError("a source is either a generated world or pinned files, not both")
        if not self.world and (missing := METADATA_OF_LAYOUT[self.layout] - set(self.metadata)):
            raise ValueError(f"metadata lacks {', '.join(sorted(missing))}")
        return self

    @property
    def synthetic(self) -> bool:
        return self.world is not None

    def pinned_files(self) -> list[PinnedFile]:
        lists = [*self.images.values(), *self.annotations.values()]
        single = [*self.metadata.values(), *self.embeddings.values(), *self.embedding_ids.values()]
        return single + [file for files in lists for file in files]

    def encoder_of(self, role: Role) -> str | None:
        return self.encoders.get("x" if role.endswith("x") else "y")


def load_source(name: str, root: Path = Path()) -> Source:
    return load_settings(named_file(root / "conf/source", name), Source).model_copy(update={"name": name})
