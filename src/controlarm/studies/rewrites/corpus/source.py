"""A source of pairs, as conf/source/NAME.yaml describes it."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from controlarm.settings import Settings, load_settings, named_file
from controlarm.studies.rewrites.pins import Pin

Auto = Literal["auto"]


class Demo(Settings):
    seed: NonNegativeInt
    documents: int = Field(ge=40, le=200_000)
    sentences: int = Field(2, ge=1, le=100)


class HeldOut(Settings):
    """What training never sees. `auto` chooses from the metadata alone; an empty value holds nothing out."""

    disciplines: list[str] | Auto | None = "auto"
    until_year: int | Auto | None = "auto"
    prompts: list[str] | Auto | None = "auto"
    models: list[str] | Auto | None = "auto"
    variant: str | None = "auto"


class Columns(Settings):
    """The user's own names for the columns. Several under `rewrite` are the wide layout: one column for each prompt."""

    original: str = "original"
    rewrite: list[str] = Field(default=["rewrite"], min_length=1)
    doc_id: str | None = None
    passage_id: str | None = None
    pair_id: str | None = None
    variant: str | None = None
    prompt: str | None = None
    model: str | None = None
    authors: str | None = None
    discipline: str | None = None
    year: str | None = None
    section_role: str | None = None


class Source(Settings):
    """`variants` maps patterns of prompts to variants; the first that matches counts.

    `retrained` names outside systems, each with the split whose confirmatory originals the user says it never saw.
    """

    name: str = ""
    demo: Demo | None = None
    files: list[Pin] = []
    columns: Columns = Columns()
    variants: dict[str, str] = {}
    held_out: HeldOut = HeldOut()
    retrained: dict[str, str] = {}

    @model_validator(mode="after")
    def _have_one_origin(self) -> Self:
        if bool(self.demo) == bool(self.files):
            raise ValueError("give either `demo` or `files`")
        return self

    @property
    def synthetic(self) -> bool:
        return self.demo is not None


def load_source(name: str, folder: Path = Path()) -> Source:
    return load_settings(named_file(folder / "conf/source", name), Source).model_copy(update={"name": name})
