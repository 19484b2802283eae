import numpy as np
import polars as pl
import pytest

from controlarm.errors import UserError
from controlarm.sources.coco import identity_from_archives
from controlarm.sources.identity import build_identity
from controlarm.sources.world import World
from controlarm.studies.pretraining.audit import audit_corpora
from controlarm.studies.pretraining.corpora import PARTS, draw_corpora
from controlarm.studies.pretraining.design import Split
from controlarm.studies.pretraining.pool import add_pool, pool_texts, read_pool

SPLIT = Split(seed=0, validation_sources=3, held_out_sources=10, most_words=None)
TAKEN = {"train_x": [1, 2], "train_y": [3, 4, 5], "validation": [5, 6]}


def identity(known=True):
    frames = {split: pl.DataFrame({"item_id": ids}) for split, ids in TAKEN.items()}
    source = pl.format("coco:{}", "item_id")
    return build_identity({split: frame.with_columns(source=source, known=known) for split, frame in frames.items()})


def pool(seed=0):
    rng = np.random.default_rng(seed)
    sources = [*range(100), *rng.integers(100, size=200)]
    texts = [f"text {row}" + " word" * rng.integers(9) for row in range(len(sources))]
    return pl.DataFrame({"source": [f"{source:06}" for source in sources], "text": texts})


@pytest.mark.parametrize("seed", range(5))
def test_parts_are_disjoint_whole_sources_of_matched_size_in_any_row_order(seed):
    texts = pl.concat([pool(seed), pl.DataFrame({"source": [None, "NA"], "text": ["from where", "and this"]})])
    parts, record = draw_corpora(texts, identity(), "coco:", SPLIT)
    assert parts.equals(draw_corpora(texts.sample(fraction=1, shuffle=True, seed=1), identity(), "coco:", SPLIT)[0])
    assert not {f"coco:{source}" for source in range(1, 7)} & set(parts["source"])
    by_source = parts.group_by("source").agg(pl.col("part").n_unique(), pl.len())
    assert all(
        (count, size) == (1, len(texts.filter(source=f"{int(source[5:]):06}")))
        for source, count, size in by_source.iter_rows()
    )
    left_out = {"unknown_source_texts": 2, "train_x_sources": 2, "train_y_sources": 3, "validation_sources": 2}
    assert record["left_out"] == left_out
    largest = texts.group_by("source").agg(pl.col("text").str.split(" ").list.len().sum())["text"].max()
    assert abs(record["parts"]["a"]["words"] - record["parts"]["b"]["words"]) < largest
    assert len(audit_corpora(parts, identity(), {})["disjoint_pairs"]) == 25


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize(("source", "split"), [(1, "train_x"), (3, "train_y"), (6, "validation")])
def test_the_audit_catches_one_leaked_source(part, source, split):
    parts = pl.DataFrame({"part": [*PARTS, part], "source": [*PARTS, f"coco:{source}"]})
    with pytest.raises(UserError, match=f"{part} and {split} share 1 sources, the first being 'coco:{source}'"):
        audit_corpora(parts, identity(), {})


def test_given_corpora_are_kept_and_fail_the_audit_if_they_share_sources():
    texts = pool().with_columns(corpus=(pl.col("source") >= "000050").cast(pl.Int64))
    parts, _ = draw_corpora(texts, identity(), "coco:", SPLIT)
    assert parts.filter(part="b")["source"].str.strip_prefix("coco:").cast(int).min() >= 50
    mixed, _ = draw_corpora(texts.with_columns(corpus=pl.int_range(pl.len()) % 2), identity(), "coco:", SPLIT)
    with pytest.raises(UserError, match="a and b share"):
        audit_corpora(mixed, identity(), {})


def test_a_pool_that_names_items_in_place_of_their_sources_loses_them():
    albums = identity().with_columns(
        source=pl.format("album-{}", pl.col("item_id").replace_strict(dict(zip("123456", "uvwxyz", strict=True))))
    )
    parts, record = draw_corpora(pool(), albums, "", SPLIT)
    assert record["left_out"]["validation_sources"] == 2 and not set(range(1, 7)) & set(parts["source"].cast(int))


def test_the_gallerys_texts_under_other_ids_fail_the_audit():
    gallery = [[f"A long caption, of picture {row} in the gallery."] for row in range(10)]
    texts = ["a long caption of picture 0 in the gallery", "other", "other", "other", "other"]
    parts = pl.DataFrame({"part": PARTS, "source": PARTS, "text": texts})
    found = audit_corpora(parts, identity(), {"validation_y": gallery})["verbatim"]
    assert found == {"validation_y": {"compared": 10, "found": 1}}
    with pytest.raises(UserError, match="5 of the source's 10 longer validation_y texts"):
        audit_corpora(
            parts.with_columns(text=pl.Series(gallery[:5]).list.first()), identity(), {"validation_y": gallery}
        )


def test_what_cannot_be_shown_disjoint_is_refused():
    with pytest.raises(UserError, match="nothing can be shown disjoint"):
        audit_corpora(draw_corpora(pool(), identity(), "coco:", SPLIT)[0], identity(known=False), {})
    files = pool().with_columns(pl.format("COCO_val2014_{}.jpg", "source").alias("source"))
    with pytest.raises(UserError, match="in two ways"):
        draw_corpora(files, identity(), "coco:", SPLIT)
    joined = draw_corpora(files, identity(), "coco:", SPLIT, r"([0-9]+)\.jpg")[1]["left_out"]
    assert (
        joined["validation_sources"]
        == draw_corpora(pool(), identity(), "coco:", SPLIT)[1]["left_out"]["validation_sources"]
        > 0
    )
    with pytest.raises(UserError, match="would be empty"):
        draw_corpora(pool().head(20), identity(), "coco:", SPLIT)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("image_id,words\n1,a cat\n", "no column named text or caption"),
        ("source_id,text\nNA,a cat\n2,\n", "no row with both"),
        ("source_id,text,corpus\n1,a cat,news\n2,a dog,news\n", "one of two names"),
    ],
)
def test_unusable_tables_are_refused(tmp_path, content, message):
    (tmp_path / "texts.csv").write_text(content)
    with pytest.raises(UserError, match=message):
        read_pool(tmp_path / "texts.csv")


def test_a_pinned_table_stays_out_of_git_and_must_not_change(tmp_path, monkeypatch):
    (tmp_path / ".dvc").mkdir()
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "private texts.csv"
    file.write_text("Image ID;Caption\n7;a cat\n")
    add_pool(tmp_path, "mine", file, replace=False)
    assert "private" not in (tmp_path / "conf/corpus/mine.yaml").read_text()
    assert "private" in (tmp_path / ".gitignore").read_text()
    assert pool_texts("mine", None, identity()).rows() == [("7", "a cat")]
    with pytest.raises(UserError, match="one is generated and the other real"):
        pool_texts("mine", World(), identity())
    file.write_text("Image ID;Caption\n7;a dog\n")
    with pytest.raises(UserError, match="has changed since it was pinned"):
        pool_texts("mine", None, identity())
    with pytest.raises(UserError, match="--replace"):
        add_pool(tmp_path, "mine", file, replace=False)


def test_the_known_overlap_of_the_real_captions_is_removed(real_data):
    sample = identity_from_archives(real_data / "coco-sample")
    parts, record = draw_corpora(read_pool(real_data / "coco-captions.parquet"), sample, "coco:", SPLIT)
    assert (record["pool"]["texts"], record["pool"]["sources"]) == (153_904, 41_997)
    assert [record["left_out"][f"{split}_sources"] for split in TAKEN] == [0, 909, 0]
    audit_corpora(parts, sample, {})
