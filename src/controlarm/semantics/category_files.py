"""The categories of a source's images, from annotation files, and of its training texts, from keywords."""

from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

import polars as pl
from typing_extensions import TypedDict

from controlarm.errors import UserError
from controlarm.sources.annotations import INSTANCES
from controlarm.sources.checked_json import parse_json
from controlarm.sources.identity import rows_of
from controlarm.sources.item_keys import item_keys
from controlarm.sources.keywords import mentioned_categories
from controlarm.sources.raw import raw_texts
from controlarm.sources.settings import Source
from controlarm.sources.vocabulary import CATEGORIES
from controlarm.sources.world import World, draw_scenes
from controlarm.tables.header import shown
from controlarm.tables.ids import UNKNOWN
from controlarm.tables.synonyms import read_by_meaning

# Each function here gives one row for each category of each item.
SCHEMA = pl.Schema({"split": pl.String(), "row": pl.Int64(), "category": pl.String()})
COLUMNS = {"id": ("image_id", "item_id", "filename", "id"), "category": ("categories", "category")}


class Category(TypedDict):
    id: int
    name: str


class Instance(TypedDict):
    image_id: int | str
    category_id: int


class Instances(TypedDict):
    categories: list[Category]
    annotations: list[Instance]


def image_categories(source: Source, identity: pl.DataFrame, files: Sequence[Path]) -> pl.DataFrame:
    """Of train_x and validation. An image that no file names has none."""
    if not files:
        return _drawn(source.world) if source.world else pl.DataFrame(schema=SCHEMA)
    images = identity.filter(pl.col("split") != "train_y")
    keys = [item_keys(source, rows_of(images, split)["item_id"], split) for split in ("train_x", "validation")]
    images = images.select("split", "row", key=pl.concat(keys))
    listed = pl.concat(
        table.select(key=item_keys(source, table["id"], path), category="category")
        for path, table in ((path, read_categories(path)) for path in files)
    )
    found, names = images.join(listed, on="key"), " and ".join(path.name for path in files)
    if listed.is_empty():
        raise UserError(f"{names} names no category; fill it in, or leave it out")
    if rows_of(found, "validation").is_empty():
        raise UserError(
            f"{names} gives no validation item a category: it has the ids {shown(listed['key'].drop_nulls())}, and "
            f"the items have {shown(keys[1].drop_nulls())}; use the categories of these items"
        )
    if len(both := found.filter(pl.col("split").n_unique().over("key") > 1)):
        raise UserError(
            f"{shown(both['key'].sort(), 1)} in {names} is the id of a training image and of a validation item; "
            "give the two tables different ids"
        )
    return found.select(SCHEMA.names()).unique().sort(SCHEMA.names())


def text_categories(source: Source, identity: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Which of `names` each training text mentions; or its `category`, where a user's table has that column."""
    rows = rows_of(identity, "train_y")
    if source.layout == "coco" or rows["category"].is_null().all():
        text = pl.lit(pl.Series([" ".join(texts) for texts in raw_texts(source, "train_y")]))
        mentions = [mentioned_categories(text)] + [
            pl.when(text.str.contains(rf"(?i)\b{pl.escape_regex(name)}(e?s)?\b")).then(pl.lit(name))
            for name in names
            if name not in CATEGORIES
        ]
        rows = rows.with_columns(category=pl.concat_list(mentions)).explode("category", empty_as_null=True)
    else:
        rows = _tidied(_one_in_each_row(rows))
    return rows.filter(pl.col("category").is_in(names)).select(SCHEMA.names())


def read_categories(path: Path) -> pl.DataFrame:
    """`id` and `category`, from COCO's instances file, or a table with one or more categories in each row."""
    table = _tidied(_read_instances(path) if fnmatch(path.name, INSTANCES) else _read_plain(path))
    if table["id"].has_nulls():
        raise UserError(f"{path} has a row with categories and no id; fill it in, or delete the row")
    return table


def _read_plain(path: Path) -> pl.DataFrame:
    return _one_in_each_row(read_by_meaning(path, COLUMNS))


def _one_in_each_row(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col("category").str.extract_all(r"[^|;,\n]+")).explode("category", empty_as_null=True)


def _tidied(table: pl.DataFrame) -> pl.DataFrame:
    name = pl.col("category").str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
    return table.with_columns(name.str.strip_chars(" []'\"")).filter(~pl.col("category").is_in(UNKNOWN))


def _read_instances(path: Path) -> pl.DataFrame:
    instances = parse_json(path.read_bytes(), Instances, path, "save it as UTF-8 JSON in COCO's instances format")
    names = {category["id"]: category["name"] for category in instances["categories"]}
    if unknown := {instance["category_id"] for instance in instances["annotations"]} - set(names):
        raise UserError(f"{path} uses the category {min(unknown)} and does not name it; add it to `categories`")
    rows = [(str(instance["image_id"]), names[instance["category_id"]]) for instance in instances["annotations"]]
    return pl.DataFrame(rows, {"id": pl.String, "category": pl.String}, orient="row")


def _drawn(world: World) -> pl.DataFrame:
    scenes = draw_scenes(world)
    splits = {"train_x": scenes.of_role["train_x"], "validation": scenes.of_role["validation_x"]}
    return pl.concat(
        pl.select(
            split=pl.lit(split), row=pl.int_range(len(rows)), category=pl.Series(CATEGORIES)[scenes.category[rows]]
        )
        for split, rows in splits.items()
    )
