import json
from collections import Counter

import polars as pl
import pytest

from controlarm.errors import UserError
from controlarm.semantics import category_files as categories_module
from controlarm.semantics import negatives as negatives_module
from controlarm.semantics.category_files import image_categories, text_categories
from controlarm.semantics.negative_rules import ATTRIBUTES, COUNTS, ROLES, RULES, SPATIAL
from controlarm.semantics.negatives import hard_negatives
from controlarm.sources.annotations import find_annotations
from controlarm.sources.coco import identity_from_archives
from controlarm.sources.identity import build_identity
from controlarm.sources.keywords import mentioned_categories
from controlarm.sources.settings import Source
from controlarm.sources.world import World

COCO = Source.model_construct(name="photos", layout="coco")
TABLES = Source.model_construct(name="own", layout="tables")
INSTANCES = {
    "categories": [{"id": 18, "name": "dog"}, {"id": 58, "name": "hot dog"}],
    "annotations": [
        {"image_id": image, "category_id": kind, "bbox": []} for image, kind in [(9, 18), (42, 18), (42, 58), (42, 58)]
    ],
}


def identity_of(**ids):
    ids = {"train_x": ["9", "10"], "train_y": ["1", "2"], "validation": ["7", "42"]} | ids
    return build_identity(
        {split: pl.DataFrame({"item_id": each, "source": each, "known": True}) for split, each in ids.items()}
    )


def written(path, content):
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return [path]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("categories.csv", "image_id,categories\n9,dog\n42,dog|hot dog\n7,\n10,NA\n5,cat\n"),
        ("categories.csv", "Image ID;Category\n9;Dog\n0042;dog\n0042;Hot  dog\n"),
        (
            "categories.csv",
            "filename,categories\nCOCO_train2014_000000000009.jpg,dog\nval/000000000042.jpg,\"['dog', 'hot dog']\"\n",
        ),
        ("instances_val2014.json", INSTANCES),
    ],
)
def test_every_form_of_category_file_gives_the_same_table(tmp_path, name, content):
    table = image_categories(COCO, identity_of(), written(tmp_path / name, content))
    assert table.rows() == [("train_x", 0, "dog"), ("validation", 1, "dog"), ("validation", 1, "hot dog")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("categories.csv", "image_id,categories\n9,dog\n", "gives no validation item a category"),
        ("categories.csv", "image_id,label\n42,dog\n", "no column named categories or category"),
        ("categories.csv", 'image_id,categories\n"1,042",dog\n', "neither a COCO image id nor"),
        ("categories.csv", "image_id,categories\n42,dog\n,cat\n", "categories and no id"),
        ("instances_a.json", INSTANCES | {"categories": []}, "uses the category 18 and does not name it"),
        ("instances_a.json", {"images": []}, "COCO's instances format"),
    ],
)
def test_a_category_file_that_cannot_be_joined_is_refused(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        image_categories(COCO, identity_of(), written(tmp_path / name, content))


def test_own_ids_join_with_or_without_a_suffix_but_not_across_splits(tmp_path):
    files = written(tmp_path / "categories.csv", "item_id,category\nA1.jpg,gull\n")
    assert image_categories(TABLES, identity_of(validation=["b", "a1"]), files).rows() == [("validation", 1, "gull")]
    with pytest.raises(UserError, match="of a training image and of a validation item"):
        image_categories(TABLES, identity_of(train_x=["a1"], validation=["a1"]), files)


def test_texts_take_their_categories_from_keywords_and_from_the_users_own_names(monkeypatch):
    monkeypatch.setattr(categories_module, "raw_texts", lambda *_: [["A puppy, two Gulls, a cat."], ["A gully."]])
    table = text_categories(TABLES, identity_of(), ["dog", "gull", "c++"])
    assert table.rows() == [("train_y", 0, "dog"), ("train_y", 0, "gull")]
    stated = identity_of().with_columns(category=pl.lit("gull | cat"))
    assert text_categories(TABLES, stated, ["cat"]).rows() == [("train_y", 0, "cat"), ("train_y", 1, "cat")]


def test_a_generated_world_knows_its_own_categories():
    table = image_categories(Source(world=World(images=900, categories=4)), identity_of(), [])
    assert Counter(table["split"]) == {"train_x": 900, "validation": 1500}
    assert table["category"].n_unique() == 4


@pytest.mark.parametrize(
    ("kind", "caption", "negative"),
    [
        (COUNTS, "Two dogs and three cats.", "Four dogs and three cats."),
        (COUNTS, "A network of roads.", None),
        (ATTRIBUTES, "A black and white photo of a red bus.", "A black and white photo of a blue bus."),
        (SPATIAL, "A cat on top of a car.", "A cat underneath a car."),
        (ROLES, "A man riding an elephant.", "An elephant riding a man."),
        (ROLES, "A woman is holding a small dog", "A dog is holding a small woman"),
        (ROLES, "A man holding a boy.", None),
        (ROLES, "A man and a dog.", None),
    ],
)
def test_rules_change_one_fact(kind, caption, negative):
    assert RULES[kind](caption) == negative


def entry(image, caption, negative):
    return {"filename": f"{image:012}.jpg", "caption": caption, "negative_caption": negative}


def test_files_come_first_and_rules_fill_the_kinds_that_they_leave(tmp_path, monkeypatch):
    monkeypatch.setattr(
        negatives_module, "raw_texts", lambda *_: [["Two dogs."], ["A cat.", "Three cats under a bed."]]
    )
    entries = [entry(42, "A cat on a bed.", "A cat near a bed."), entry(42, "A cat eats.", "A\xa0cat  sleeps.\n")]
    entries += [entry(7, "An exposed item.", "No."), entry(5, "Another data set.", "No.")]
    files = written(tmp_path / "replace_rel.json", dict(enumerate(entries)))
    found = hard_negatives(COCO, identity_of(), files, [1])
    assert [(pair.row, pair.kind, pair.origin, pair.negative) for pair in found] == [
        (1, COUNTS, "rule-made", "Five cats under a bed."),
        (1, SPATIAL, "files", "A cat near a bed."),
        (1, "other relations", "files", "A cat sleeps."),
    ]


@pytest.mark.parametrize(
    ("name", "entries", "message"),
    [
        ("mine.json", {}, "does not say its kind"),
        ("swap_obj.json", {"0": entry(5, "a", "b")}, "name no validation item"),
        ("swap_obj.json", {"3": entry(42, "a", " ")}, r"\['3'\]\['negative_caption'\]"),
    ],
)
def test_unusable_negatives_are_refused(tmp_path, name, entries, message):
    with pytest.raises(UserError, match=message):
        hard_negatives(COCO, identity_of(), written(tmp_path / name, entries), [0, 1])


def test_the_real_sample_joins_and_its_rule_made_negatives_keep_their_objects(real_data, monkeypatch):
    folder = real_data / "coco-sample"
    monkeypatch.setattr("controlarm.sources.metadata.locate", lambda _, path: path)
    archives = {"coco": "caption_datasets.zip", "genome": "image_data.json.zip", "paragraphs": "paragraphs_v1.json.zip"}
    source = COCO.model_copy(update={"metadata": {key: folder / name for key, name in archives.items()}})
    identity, files = identity_from_archives(folder), find_annotations(folder)
    assert image_categories(source, identity, files["categories"]).n_unique(["split", "row"]) == 6150
    assert (
        Counter(pair.origin for pair in hard_negatives(source, identity, files["negatives"], range(1209)))["files"]
        == 282
    )
    made = pl.DataFrame(hard_negatives(source, identity, [], range(1209)))
    assert set(made["kind"]) == set(RULES)
    objects = made.select(mentioned_categories(pl.col(name)).list.sort() for name in ("caption", "negative"))
    assert objects["caption"].equals(objects["negative"])
