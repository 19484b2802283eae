"""The panel of encoders, as conf/panel.yaml declares it, and the rules that make its families count as different."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from controlarm.embeddings.encoders import Encoder, load_encoder
from controlarm.errors import UserError
from controlarm.settings import Settings, load_settings
from controlarm.sources.settings import Source
from controlarm.tables.header import column_key

NEW, DEVELOPMENT, POSITIVE_CONTROL = "new", "development", "positive_control"
LEAST_NEW_FAMILIES = 2
# The method was developed on these.
PUBLISHED_MODEL = re.compile(r"dino[-_]?v2|mpnet", re.IGNORECASE)
PAIRED_MODEL = re.compile(r"clip|siglip|\b(blip|align|flava|coca|albef|imagebind|florence|llava|vilt|aimv)\d*\b")
SIZE_OR_VARIANT = re.compile(
    r"nano|micro|tiny|mini|small|base|medium|x*large|x+l|huge|giant|(un)?cased|[a-z]|(patch|in|[a-z])?\d+[bmk]?"
)

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")]
Side = Literal["x", "y"]


class Declaration(Settings):
    """`paired` says whether the training data paired images with texts.

    A `precomputed` encoder was run elsewhere, and its embeddings lie in the source's folder.
    """

    family: Words
    architecture: Words
    objective: Words
    data: Words
    paired: bool
    role: Literal["new", "development", "positive_control"] = "new"
    precomputed: bool = Field(False, exclude_if=lambda given: not given)  # a plan without any does not name it


class PanelFile(Settings):
    vision: dict[Name, Declaration] = Field(min_length=1)
    language: dict[Name, Declaration] = Field(min_length=1)


@dataclass(frozen=True)
class Member:
    side: Side
    name: str
    encoder: Encoder | None  # None if it is precomputed
    declared: Declaration

    @property
    def model(self) -> str:
        """Where a local model lies at this site stays out of the records. A precomputed one has only its name."""
        if not self.encoder:
            return self.name
        return Path(self.encoder.model).name if self.encoder.local else self.encoder.model

    @property
    def family(self) -> str:
        return column_key(self.declared.family)

    @property
    def lineage(self) -> str:
        return lineage(self.model)


@dataclass(frozen=True)
class Crossing:
    vision: Member
    language: Member

    @property
    def name(self) -> str:
        return f"{self.vision.name}+{self.language.name}"

    @property
    def role(self) -> str:
        """Only a crossing of two new families is evidence about new families."""
        roles = self.vision.declared.role, self.language.declared.role
        return next(role for role in (POSITIVE_CONTROL, DEVELOPMENT, NEW) if role in roles)


@dataclass(frozen=True)
class Panel:
    vision: list[Member]
    language: list[Member]

    @property
    def members(self) -> list[Member]:
        return self.vision + self.language

    @property
    def crossings(self) -> list[Crossing]:
        return [Crossing(*pair) for pair in product(self.vision, self.language)]


def load_panel(path: Path, source: Source, root: Path) -> Panel:
    declared = load_settings(path, PanelFile)

    def members(side: Side, entries: dict[str, Declaration]) -> list[Member]:
        return [
            Member(side, name, None if each.precomputed else load_encoder(name, root), each)
            for name, each in entries.items()
        ]

    panel = Panel(members("x", declared.vision), members("y", declared.language))
    if shared := sorted(declared.vision.keys() & declared.language.keys()):
        raise UserError(f"{path}: {shared[0]} is in both lists; give each encoder a name of its own")
    used = {lineage(load_encoder(name, root).model) for name in source.encoders.values()}
    for heading, listed in ("vision", panel.vision), ("language", panel.language):
        if fault := next(_faults(heading, listed, used), None):
            raise UserError(f"{path}: {fault}")
    return panel


def lineage(model: str) -> str:
    """A model's or folder's name without its size, patch, resolution and case: `resnet` for resnet-50 and resnet101."""
    first, *rest = re.split(r"[\W_]+", Path(model).name.lower())
    stem = first.removeprefix("distil").rstrip("0123456789")
    return "-".join([stem, *(word for word in rest if not SIZE_OR_VARIANT.fullmatch(word))])


def _faults(heading: str, members: list[Member], used: set[str]) -> Iterator[str]:
    for member in members:
        name, model, declared = member.name, member.encoder.model if member.encoder else member.name, member.declared
        if member.encoder and bool(member.encoder.image) != (member.side == "x"):
            yield f"{name} is not a {heading} encoder; move it to the other list"
        if PAIRED_MODEL.search(model.lower().replace("_", "-")) and not declared.paired:
            yield f"{model} was trained on image-text pairs; give {name} `paired: true` and `role: {POSITIVE_CONTROL}`"
        if declared.paired and declared.role != POSITIVE_CONTROL:
            yield f"{name} was trained on paired data, so it is no evidence; give it `role: {POSITIVE_CONTROL}`"
        if declared.role == NEW and (member.lineage in used or PUBLISHED_MODEL.search(member.model)):
            yield f"{name} is of a family that the overlap study uses, so it is not new; give it `role: {DEVELOPMENT}`"
    for one, other in combinations(members, 2):
        both = f"{one.name} and {other.name}"
        if one.family == other.family:
            if one.declared.role != other.declared.role:
                yield f"{both} are of one family and have different roles; give them the same"
        elif one.lineage == other.lineage or _training(one) == _training(other):
            yield (
                f"{both} differ in neither architecture nor objective, so they are sizes or poolings of one family; "
                "give them the same `family`"
            )
    if (count := len({member.family for member in members if member.declared.role == NEW})) < LEAST_NEW_FAMILIES:
        yield (
            f"the study needs {LEAST_NEW_FAMILIES} new {heading} families, and the panel has {count}; "
            "add an encoder of another architecture or training objective"
        )


def _training(member: Member) -> tuple[str, str, bool]:
    return column_key(member.declared.architecture), column_key(member.declared.objective), member.declared.paired
