"""Folders as people have them, through `source add` to the identity table and the reduced embeddings."""

import json
import shutil

import numpy as np
import polars as pl
import pytest
import yaml
from click.testing import CliRunner

from controlarm.cli.main import main
from controlarm.embeddings.caches import open_cache
from controlarm.errors import UserError
from controlarm.sources.embeddings import write_embeddings
from controlarm.sources.identity import rows_of, shares_source
from controlarm.sources.metadata import gather_metadata, identity_of
from controlarm.sources.own_tables import read_items
from controlarm.sources.raw import raw_images, raw_texts
from controlarm.sources.roles import SPLIT_OF_ROLE
from controlarm.sources.settings import load_source
from tests.study import REPOSITORY
from tests.tables.archives import write_tar

IMAGES, TEXTS = [f"img_{number}" for number in range(12)], [f"text-{number}" for number in range(12)]
VECTORS = np.random.default_rng(0).normal(size=(24, 16)).astype(np.float32)
SHUFFLED = np.random.default_rng(1).permutation(12)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


class Folder:
    def __init__(self, root):
        self.root, self.path = root, root.parent / "data"
        self.path.mkdir()
        self.table("train_x.csv", item_id=IMAGES[:4])
        self.table("validation.csv", item_id=IMAGES[4:8])
        self.table("train_y.csv", item_id=TEXTS, source_id=IMAGES)

    def table(self, name, **columns):
        (path := self.path / name).parent.mkdir(parents=True, exist_ok=True)
        getattr(pl.DataFrame(columns), f"write_{path.suffix[1:]}")(path)

    def write(self, name, content):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(content.encode())

    def add(self, *options, refused=False):
        done = CliRunner().invoke(main, ["source", "add", "own", str(self.path), *options], catch_exceptions=False)
        assert bool(done.exit_code) == refused, done.output
        return done.output

    @property
    def source(self):
        return load_source("own")

    def split(self, name):
        gather_metadata(self.source, self.root / "raw")
        return rows_of(identity_of(self.source, self.root / "raw"), name)

    def leaked(self, other="validation"):
        return shares_source(self.split("train_y"), self.split(other)).arg_true().to_list()

    def embedded(self, role):
        write_embeddings(self.source, role, len(self.split(SPLIT_OF_ROLE[role])), self.root / role)
        return np.load(self.root / role / "rows.npy")

    def images(self, role):
        return [file.read().decode() for file in raw_images(self.source, role)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "study/.dvc").mkdir(parents=True)
    shutil.copytree(REPOSITORY / "conf", tmp_path / "study/conf")
    monkeypatch.chdir(tmp_path / "study")
    return Folder(tmp_path / "study")


@pytest.mark.parametrize("column", ["id", "caption_id", "key", "file_name", "__index_level_0__", "beside", "list"])
def test_embeddings_are_joined_by_their_ids(folder, column):
    ids, vectors = np.array(TEXTS)[SHUFFLED], VECTORS[SHUFFLED]
    if column in ("beside", "list"):
        np.save(folder.path / "train_y.npy", vectors)
        folder.write("train_y_ids.csv", "\n".join(["item_id", *ids] if column == "beside" else ids))
    else:
        folder.table("train_y.parquet", **{column: ids, "index": range(12), "embedding": vectors})
    assert "joined by its column" in folder.add()
    np.testing.assert_allclose(folder.embedded("train_y"), unit(VECTORS[:12]), atol=1e-6)


def test_reordered_validation_embeddings_need_the_ids_of_their_partners(folder):
    np.save(folder.path / "validation_x.npy", VECTORS[3::-1])
    np.save(folder.path / "validation_y.npy", VECTORS[7:3:-1])
    folder.table("validation_x_ids.csv", item_id=IMAGES[7:3:-1])
    assert "list its ids in validation_y_ids.csv" in folder.add(refused=True)
    folder.table("validation_y_ids.csv", item_id=IMAGES[7:3:-1])
    folder.add()
    np.testing.assert_allclose(folder.embedded("validation_x"), unit(VECTORS[:4]), atol=1e-6)
    np.testing.assert_allclose(folder.embedded("validation_y"), unit(VECTORS[4:8]), atol=1e-6)


def test_embeddings_of_a_larger_set_serve_each_role(folder):
    folder.table("all.parquet", image_id=np.array(IMAGES)[SHUFFLED], clip=VECTORS[SHUFFLED], box=VECTORS[:12, :4])
    options = [f"--embeddings={role}=all.parquet" for role in ("train_x", "validation_x")]
    assert "--column embedding=NAME" in folder.add(*options, refused=True)
    folder.add(*options, "--column", "embedding=clip")
    np.testing.assert_allclose(folder.embedded("validation_x"), unit(VECTORS[4:8]), atol=1e-6)


@pytest.mark.parametrize(
    ("ids", "message"),
    [([*TEXTS[:11], "other"], "lacks 1 of the ids"), ([f"{text}.txt" for text in TEXTS[::-1]], "in two ways")],
)
def test_embeddings_whose_ids_nearly_fit_are_refused(folder, ids, message):
    folder.table("train_y.parquet", key=ids, embedding=VECTORS[:12])
    assert message in folder.add(refused=True)


@pytest.mark.parametrize("other", ["item_id", "length", "original_width", "clip_l14", "box"])
def test_other_numbers_do_not_become_dimensions(tmp_path, other):
    values = pl.Series(other, VECTORS[:, :4] if other == "box" else np.arange(1000.0, 1024))
    table = pl.DataFrame(VECTORS).with_columns(values)
    table.select(sorted(table.columns)).write_parquet(tmp_path / "a.parquet")
    np.testing.assert_array_equal(open_cache(tmp_path / "a.parquet"), VECTORS)


def test_a_list_of_embeddings_beside_other_nested_columns(tmp_path):
    others = {"image": [{"bytes": b"a", "path": "a.jpg"}] * 2, "tags": [["sea"]] * 2, "box": [[0.5] * 4] * 2}
    pl.DataFrame(others | {"embedding": [VECTORS[:2].tolist(), VECTORS[2:3].tolist()]}).write_parquet(
        tmp_path / "a.parquet"
    )
    np.testing.assert_array_equal(open_cache(tmp_path / "a.parquet").flatten(0, 1), [*VECTORS[:3], [np.nan] * 16])


@pytest.mark.parametrize("name", ["train_y_{}.npy", "train_y/part{}.npy", "train_y/text_emb/text_emb_{}.npy"])
def test_numbered_shards_are_read_in_the_order_of_their_numbers(folder, name):
    has_ids = "text_emb" in name
    for number, row in enumerate(SHUFFLED if has_ids else range(12)):
        (folder.path / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(folder.path / name.format(number), VECTORS[[row]])
        if has_ids:
            folder.table(f"train_y/metadata/metadata_{number}.parquet", key=[TEXTS[row]])
    assert "passed over" not in folder.add()
    np.testing.assert_allclose(folder.embedded("train_y"), unit(VECTORS[:12]), atol=1e-6)
    np.save(folder.path / name.format(3), VECTORS[[20]])
    with pytest.raises(UserError, match="changed since it was pinned"):
        folder.embedded("train_y")


ITEMS = [4, 5, 4, 6, 7, 5, 4]  # the image of each validation row
NAMED = [IMAGES[item] for item in ITEMS]


@pytest.mark.parametrize(
    ("columns", "x_rows"),
    [
        ({"item_id": NAMED}, ITEMS),
        ({"item_id": NAMED}, [4, 5, 6, 7]),
        ({"item_id": list("abcdefg"), "source_id": NAMED}, ITEMS),
        ({"image_id": NAMED}, ITEMS),
        ({"item_id": list("abcdefg"), "source_id": ["img_4"] * 7, "file_name": NAMED}, ITEMS),
    ],
)
def test_the_cached_captions_of_one_image_are_one_item(folder, columns, x_rows):
    folder.table("validation.csv", **columns)
    np.save(folder.path / "validation_x.npy", VECTORS[x_rows])
    np.save(folder.path / "validation_y.npy", captions := VECTORS[12:19])
    folder.add()
    means = [unit(captions)[np.equal(ITEMS, item)].mean(axis=0) for item in range(4, 8)]
    np.testing.assert_allclose(folder.embedded("validation_x"), unit(VECTORS[4:8]), atol=1e-6)
    np.testing.assert_allclose(folder.embedded("validation_y"), unit(np.array(means)), atol=1e-6)


def test_different_items_of_one_source_stay_apart_and_unexplained_copies_are_refused(folder):
    folder.table("validation.csv", item_id=list("abcdefg"), source_id=NAMED)
    np.save(folder.path / "validation_x.npy", VECTORS[:7])
    folder.add()
    assert len(folder.embedded("validation_x")) == 7
    np.save(folder.path / "validation_x.npy", VECTORS[[0, 0, 0, 1, 1, 1, 1]])
    assert "only 2 of the 7 rows" in folder.add("--replace", refused=True)


def test_the_raw_captions_of_one_image_are_one_item_with_all_their_sources(folder):
    sources = [f"img_{number}" for number in (4, 5, 8, 6, 7, 5, 4)]
    folder.table("validation.csv", item_id=list("abcdefg"), source_id=sources, image=NAMED, caption=list("ABCDEFG"))
    for image in IMAGES:
        folder.write(f"images/{image}.jpg", image)
    folder.add()
    assert raw_texts(folder.source, "validation_y") == [["A", "C", "G"], ["B", "F"], ["D"], ["E"]]
    assert folder.images("validation_x") == IMAGES[4:8]
    assert folder.leaked() == [4, 5, 6, 7, 8]


def test_a_whole_path_names_an_image_although_another_ends_alike(folder):
    names = ["0.png", "1.png", "more/0.png", "more/1.png"]
    folder.table("train_x.csv", item_id=IMAGES[:4], image=names)
    for name in names:
        folder.write(f"images/train_x/{name}", name)
    folder.add()
    assert folder.images("train_x") == names


def test_images_in_shards_and_in_the_table(folder):
    write_tar(folder.path / "images/train_x/00000.tar", {f"{image}.png": image.encode() for image in IMAGES[3::-1]})
    (folder.path / "validation.csv").unlink()
    for shard in range(2):
        names = IMAGES[4 + 2 * shard :][:2]
        images = [{"bytes": name.encode(), "path": "a.jpg"} for name in names]
        folder.table(f"validation-0000{shard}-of-00002.parquet", image_id=names, image=images, caption=[["a", "b"]] * 2)
    folder.add()
    assert (folder.images("train_x"), folder.images("validation_x")) == (IMAGES[:4], IMAGES[4:8])
    assert raw_texts(folder.source, "validation_y") == [["a", "b"]] * 4


def test_options_name_files_and_columns_and_are_kept(folder):
    (folder.path / "train_y.csv").unlink()
    folder.table("texts.csv", id=range(12), photo=IMAGES, words=["a b"] * 12, source=["web"] * 12)
    folder.write("notes.md", "")
    options = ["--train-y", "texts.csv", "--column", "source=photo", "--column", "train_y.text=words"]
    said = " ".join(folder.add(*options).split())
    assert "train_y texts.csv: 12 items; columns photo as source_id, words as text" in said
    assert "of 12 train_y items, 4 share a source with validation, 4 with train_x, 0 are unknown" in said
    assert "passed over notes.md" in said
    pinned = folder.source
    folder.add()
    folder.add("--replace")
    assert folder.source == pinned
    assert (folder.leaked(), folder.split("train_y")["length"].max()) == ([4, 5, 6, 7], 2)
    assert "other encoders or options" in folder.add("--ids", "distinct", refused=True)


def test_other_tables_take_the_place_of_a_captions_file(folder):
    folder.table("captions.csv", image=IMAGES, caption=TEXTS)
    folder.add("--captions", "captions.csv")
    folder.add("--replace", "--train-y", "train_y.csv")
    assert (folder.source.planted_overlap, folder.leaked()) == (None, [4, 5, 6, 7])


def test_all_problems_are_listed_at_once(folder):
    folder.table("train_y.csv", item_id=TEXTS, source_id=[f"{image}.jpg" for image in IMAGES], text=["a"] * 11 + [""])
    for image in IMAGES[1:]:
        folder.write(f"photos/{image}.jpg", image)
    said = folder.add("--x-encoder", "dinov2", "--y-encoder", "mpnet", "--column", "category=kind", refused=True)
    for problem in (
        "column 'kind'",
        "in two ways",
        "no image in photos: 'img_0'",
        "have no text",
        "named text or text_y",
    ):
        assert problem in said
    assert not (folder.root / "conf/source/own.yaml").exists()


def test_the_suggested_pattern_joins_the_ids(folder):
    folder.table("train_y.csv", item_id=TEXTS, source_id=[f"a/{image}.jpg" for image in IMAGES[:6]] + IMAGES[6:])
    folder.add("--ids", folder.add(refused=True).split("--ids '")[1].split("'")[0])
    assert (folder.leaked("train_x"), folder.leaked()) == ([0, 1, 2, 3], [4, 5, 6, 7])


@pytest.mark.parametrize("form", ["csv", "token", "jsonl", "parquet", "tar"])
def test_one_table_of_captions_is_split_by_image(folder, form):
    shutil.rmtree(folder.path)
    names = [f"{number * 7919}_ab.jpg" for number in range(40)]
    rows = [(name, turn, f'"{name}" caption {turn}') for name in names for turn in range(1 if form == "tar" else 3)]
    for name in names if form not in ("parquet", "tar") else ():
        folder.write(f"Flicker8k_Dataset/{name}", name)
    options = ["--captions", f"captions.{form}"]
    if form == "csv":
        folder.table("captions.csv", id=range(120), image=[row[0] for row in rows], caption=[row[2] for row in rows])
    elif form == "token":
        folder.write("a.token.txt", "".join(f"{name}#{turn}\t{text}\n" for name, turn, text in rows))
        options = ["--captions", "a.token.txt", "--column", "image=#1", "--column", "text=#2"]
    elif form == "jsonl":
        folder.write("captions.jsonl", "\n".join(json.dumps({"file_name": row[0], "text": row[2]}) for row in rows))
    elif form == "parquet":
        images = [{"bytes": name.encode(), "path": None} for name in names]
        folder.table("captions.parquet", image=images, caption=np.reshape([row[2] for row in rows], (40, 3)).tolist())
    else:
        files = [((name, name), (name.replace("jpg", "txt"), text)) for name, _, text in rows]
        write_tar(folder.path / "captions.tar", {name: text.encode() for pair in files for name, text in pair})
    folder.add(*options, "--x-encoder", "dinov2", "--y-encoder", "mpnet")
    x, y, validation = (folder.images(role) for role in ("train_x", "train_y", "validation_x"))
    assert (len(x), len(validation), len({*x, *validation})) == (16, 8, 24)
    assert (len({*y} & {*x}), len({*y} & {*validation}), len({*y})) == (4, 2, 22)
    assert folder.leaked() == [row for row, image in enumerate(y) if image in validation]
    expected = [[text for name, _, text in rows if name == image] for image in validation]
    assert raw_texts(folder.source, "validation_y") == expected
    assert [texts[0].split('"')[1] for texts in raw_texts(folder.source, "train_y")] == y


def test_a_source_without_options_is_pinned_under_the_keys_of_the_first_format(folder):
    folder.add()
    assert list(yaml.safe_load((folder.root / "conf/source/own.yaml").read_text())) == [
        "layout",
        "metadata",
        "embeddings",
    ]


@pytest.mark.parametrize(
    ("separator", "cells", "lengths"),
    [
        (";", "1.200 800", [1200, 800]),
        (";", "1.234,5 2,5", [1234.5, 2.5]),
        (";", "1.25 1.200", [1.25, 1.2]),
        ("\t", "1,200 800", [1200, 800]),
        (",", "1.200 3.456", [1.2, 3.456]),
        (",", "n/a 7", [None, 7]),
        (";", "1.234 800", None),
    ],
)
def test_lengths_with_thousands_or_decimals(tmp_path, separator, cells, lengths):
    rows = [("item_id", "length"), *zip("ab", cells.split(), strict=True)]
    (tmp_path / "t.csv").write_text("\n".join(map(separator.join, rows)))
    if lengths:
        assert read_items(tmp_path / "t.csv", "train_y")["length"].to_list() == lengths
    else:
        with pytest.raises(UserError, match="may have decimals or thousands"):
            read_items(tmp_path / "t.csv", "train_y")
