"""A source, as conf/source/NAME.yaml describes it."""

import re
from pathlib import Path, PurePosixPath
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from controlarm.settings import Settings, load_settings, named_file
from controlarm.sources.layout import ARCHIVES
from controlarm.sources.roles import Role
from controlarm.sources.world import World

SHA256 = "^[0-9a-f]{64}$"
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


class Source(Settings):
    name: str = ""
    layout: Literal["coco", "tables"] = "coco"
    world: World | None = None
    metadata: dict[str, PinnedFile] = {}
    embeddings: dict[Role, PinnedFile] = {}
    images: dict[Role, list[PinnedFile]] = {}  # folders or zips; those of train_y are the images behind its texts
    text_images: RevisionFile | None = None  # a cache of those images, in the space of the x caches
    annotations: dict[Literal["categories", "negatives"], list[PinnedFile]] = {}
    encoders: dict[Literal["x", "y"], str] = {}  # a side's encoder takes the place of its caches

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

    def encoder_of(self, role: Role) -> str | None:
        return self.encoders.get("x" if role.endswith("x") else "y")


def load_source(name: str, root: Path = Path()) -> Source:
    return load_settings(named_file(root / "conf/source", name), Source).model_copy(update={"name": name})
