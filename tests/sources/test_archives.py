import json
import zipfile

import numpy as np
import polars as pl
import pytest

from controlarm.errors import UserError
from controlarm.sources.coco import identity_from_archives
from controlarm.sources.demo import write_archives
from controlarm.sources.identity import rows_of, shares_source
from controlarm.sources.keywords import mentioned_categories
from controlarm.sources.layout import ARCHIVES, MEMBERS
from controlarm.sources.world import World, draw_embeddings

IMAGES = [(10, "val2014"), (9, "val2014"), (3, "train2014")]
RECORDS = {
    "coco": {"images": [{"cocoid": id, "filepath": partition, "split": "train"} for id, partition in IMAGES]},
    "genome": [
        {"image_id": 1, "coco_id": 9},
        {"image_id": 2, "coco_id": 9},
        {"image_id": 3, "coco_id": None},
        {"image_id": 4},
    ],
    "paragraphs": [{"image_id": id, "paragraph": "Two dogs and a cat"} for id in (4, 2, 3, 1)],
}


def write(folder, encoding="utf-8", indent=None, **changed):
    for archive, records in (RECORDS | changed).items():
        with zipfile.ZipFile(folder / ARCHIVES[archive], "w") as zipped:
            zipped.writestr(f"__MACOSX/._{MEMBERS[archive]}", "junk")
            zipped.writestr(f"inner/{MEMBERS[archive]}", json.dumps(records, indent=indent).encode(encoding))
    return folder


@pytest.mark.parametrize("saved", [{}, {"encoding": "utf-8-sig", "indent": 2}])
def test_rows_follow_the_caches_and_unknown_mappings_stay_unknown(tmp_path, saved):
    assert identity_from_archives(write(tmp_path, **saved)).rows() == [
        ("train_x", 0, "3", "coco:3", True, None, None),
        ("train_y", 0, "4", "vg:4", False, "dog", 5),
        ("train_y", 1, "2", "coco:9", True, "dog", 5),
        ("train_y", 2, "3", "vg:3", False, "dog", 5),
        ("train_y", 3, "1", "coco:9", True, "dog", 5),
        ("validation", 0, "9", "coco:9", True, None, None),
        ("validation", 1, "10", "coco:10", True, None, None),
    ]


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"genome": RECORDS["genome"][1:]}, "lacks, the first being 1"),
        ({"genome": [*RECORDS["genome"], {"image_id": 1, "coco_id": 3}]}, "several records for image_id 1"),
        ({"coco": {"images": [{"cocoid": 1, "filepath": "test2014"}]}}, r"\['images'\]\[0\]\['filepath'\]"),
        ({"paragraphs": []}, "no train_y rows"),
        ({"paragraphs": {"a": 1}}, "paragraphs_v1.json"),
    ],
)
def test_archives_that_disagree_are_refused(tmp_path, changed, message):
    with pytest.raises(UserError, match=message):
        identity_from_archives(write(tmp_path, **changed))


def test_a_truncated_archive_is_refused(tmp_path):
    path = write(tmp_path) / ARCHIVES["genome"]
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(UserError, match=r"image_data\.json\.zip is damaged"):
        identity_from_archives(tmp_path)


def test_the_demo_world_has_the_overlap_asked_for_and_every_awkward_row(tmp_path):
    world = World(images=500, texts=400, validation=300, validation_overlap=0.25, training_overlap=0.5, repeated=0.1)
    write_archives(world, tmp_path)
    identity = identity_from_archives(tmp_path)
    x, y, validation = (rows_of(identity, split) for split in ("train_x", "train_y", "validation"))
    assert (len(x), len(y), len(validation)) == (500, 400, 300)
    assert (shares_source(validation, y).sum(), shares_source(x, y).sum()) == (90, 180)
    assert y["source"].n_unique() < y["item_id"].n_unique() < len(y)
    assert not y["known"].all()
    assert np.isnan(draw_embeddings(world, "validation_y")).all(axis=2).any()


def test_a_world_that_cannot_hold_its_overlap_is_refused():
    with pytest.raises(UserError, match="more images or texts"):
        World(validation=10)


def test_keywords_take_the_longest_name_and_whole_words():
    texts = pl.Series(["Hot dogs, a Teddy bear and a dog", "Orange skies over a carpet", "Men and women on buses"])
    found = pl.select(mentioned_categories(pl.lit(texts))).to_series().to_list()
    assert found == [["hot dog", "teddy bear", "dog"], [], ["person", "bus"]]
