"""The pool of texts that both corpora are drawn from, as conf/corpus/NAME.yaml describes it."""

from pathlib import Path
from typing import Literal, Self

import polars as pl
import yaml
from pydantic import Field, model_validator

from controlarm.errors import UserError
from controlarm.provenance.atomic import write_text
from controlarm.provenance.hashes import sha256_file
from controlarm.provenance.pins import Place, check_place
from controlarm.provenance.site import project_root
from controlarm.settings import Settings, load_settings, named_file
from controlarm.sources.world import World
from controlarm.studies.pretraining.demo import demo_pool
from controlarm.tables.header import shown
from controlarm.tables.ids import DISTINCT, comparison_keys
from controlarm.tables.synonyms import read_by_meaning

MOST_SCENES = 1_000_000
COLUMNS = {"source": ("source_id", "image_id"), "text": ("text", "caption")}


class Pool(Settings):
    """A table pinned by its hash, a number of scenes to generate in the source's world, or none: `elsewhere`."""

    sha256: str | None = None
    ids: str | None = None  # how its sources join the source's, as for `source add --ids`
    scenes: int | None = Field(default=None, gt=0, le=MOST_SCENES)
    elsewhere: Literal[True] | None = None

    @model_validator(mode="after")
    def _be_one_kind(self) -> Self:
        if [self.sha256, self.scenes, self.elsewhere].count(None) != 2:
            raise ValueError("give either sha256 or scenes, or else elsewhere")
        return self


def load_pool(name: str, study: Path = Path()) -> Pool:
    return load_settings(named_file(study / "conf/corpus", name), Pool)


def add_pool(study: Path, name: str, file: Path, replace: bool, ids: str | None = None) -> pl.DataFrame:
    """Pin a table. Where the name exists, as at a second site, check the table against it."""
    texts, pool, root = read_pool(file), Pool(sha256=sha256_file(file), ids=ids), project_root(study)
    check_place(file, root)
    path = study / "conf/corpus" / f"{name}.yaml"
    if path.exists() and not replace and load_pool(name, study).sha256 != pool.sha256:
        raise UserError(f"the corpus {name} exists, and {file} is not its file; choose another name, or pass --replace")
    if replace or ids or not path.exists():
        write_text(path, yaml.safe_dump(pool.model_dump(exclude_none=True)))
    _place(root, name).remember(file)
    return texts


def pool_texts(name: str, world: World | None, identity: pl.DataFrame) -> pl.DataFrame:
    pool = load_pool(name)
    if world and pool.scenes:
        return demo_pool(world, identity, pool.scenes)
    if world or pool.scenes:
        raise UserError(
            f"of the source and the corpus {name}, one is generated and the other real; change both in params.yaml "
            "(`controlarm corpus add NAME FILE` adds a real corpus)"
        )
    return read_pool(_place(project_root(), name).locate(pool.sha256))


def read_pool(file: Path) -> pl.DataFrame:
    """`source` and `text` of each row with a text, and `corpus` (0 or 1) where the table itself names two."""
    texts = read_by_meaning(file, COLUMNS, ["corpus"]).drop_nulls("text")
    if comparison_keys(texts["source"], str(file), DISTINCT).is_null().all():
        raise UserError(f"{file} has no row with both a source and a text; fill in both columns")
    if "corpus" not in texts:
        return texts
    labels = texts["corpus"].fill_null("").str.normalize("NFKC").str.to_lowercase()
    if len(named := labels.unique().sort()) != 2 or "" in named:
        raise UserError(f"{file}: the column corpus holds {shown(named)}; give each row one of two names, or drop it")
    return texts.with_columns(corpus=(labels == named[1]).cast(pl.Int64))


def _place(root: Path, name: str) -> Place:
    return Place(root, "corpus", name, f"controlarm corpus add {name} FILE")
