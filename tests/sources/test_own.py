import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from controlarm.errors import UserError
from controlarm.sources.add import add_source
from controlarm.sources.coco import GenomeImage, identity_from_archives, read_archive
from controlarm.sources.identity import rows_of, shares_source
from controlarm.sources.metadata import gather_metadata
from controlarm.sources.metadata import identity_of as identity_of_source
from controlarm.sources.own import identity_from_tables
from controlarm.sources.own_files import find_files

PLAIN = {"train_x": "id 1 2", "train_y": "id 1 3 9", "validation": "id 3 4"}


def write(folder, **tables):
    """Each table is given with spaces for its line ends."""
    for name, text in tables.items():
        (folder / f"{name}.csv").write_text(text.replace(" ", "\n"))


def identity_of(folder, **tables):
    write(folder, **PLAIN | tables)
    return identity_from_tables(find_files(folder)[0])


def findings(identity):
    """For each train_y row: its source is in (v)alidation, in train_(x), unknown (?), or elsewhere (.)."""
    y = rows_of(identity, "train_y")
    shared = (shares_source(y, rows_of(identity, split)) for split in ("validation", "train_x"))
    return "".join(
        "v" if v else "x" if x else "." if known else "?" for known, v, x in zip(y["known"], *shared, strict=True)
    )


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ({}, "xv."),
        ({"train_x": "id train_1 train_2", "train_y": "id train_2 train_3", "validation": "id val_1 val_2"}, "x."),
        ({"train_x": "id oak path", "train_y": "id path key", "validation": "id key elm"}, "xv"),
        ({"train_y": "Item-ID 001 3.0 9 NA"}, "xv.?"),
        ({"train_y": "id,source a,1 b,3 c, d,9"}, "xv?."),
        ({"train_y": "Source,web id,source a,1"}, "x"),
        ({"train_y": "source_id 1 3"}, "xv"),
        ({"train_y": "id,source_id a,1 b, c,null", "validation": "id,source_id d, e,null"}, "x??"),
        ({"train_y": "Source,COCO  row,item_id 0,3 1,9"}, "v."),
        ({"train_y": "Source:,COCO row;item_id 0;3 1;9"}, "v."),
        ({"train_y": "id,lang 1,id 3,en"}, "xv"),
        ({"train_y": "id,category_id,file 1,3,1.jpg 3,4,3.jpg", "validation": "id,file 3,3.jpg 4,4.jpg"}, "xv"),
        ({"train_y": "id,source_id 0,1 1,s7 2,s8", "train_x": "source_id 1", "validation": "id,source_id 0,s7"}, "xv."),
        ({"train_y": "id,source_id 70,1 71,3 72,80", "validation": "id,source_id 80,3 81,4"}, "xv."),
        ({"train_y": "source_id ann bo", "train_x": "source_id cy", "validation": "source_id di"}, ".."),
        ({"train_y": "source_id wiki:Oak", "train_x": "source_id coco:1", "validation": "source_id coco:3"}, "."),
        ({"train_y": "id A b c d", "source_map": "item_id,source_id a,01 b,3.0 b,3 c, z,4"}, "xv??"),
        ({"train_y": "id,source_id a,1 b, c,", "source_map": "id,source_id a,1 b,3"}, "xv?"),
        ({"train_y": "id 1.txt 3.txt", "source_map": "id,source_id 1.txt,1 3.txt,3"}, "xv"),
        ({"train_y": "id 5 6 7", "source_map": "id,source_id 1,3 2,4 3,1 4,2 5,3 6,1 7,9"}, "xv."),
        ({"source_map": "split,id,source_id train_y,1,3 Train-Y,3,1 train_y,9,"}, "vx?"),
        (
            {
                "train_x": "id a.jpg",
                "train_y": "id a.txt b.txt",
                "validation": "id c.jpg",
                "source_map": "id,source a.jpg,s a.txt,s b.txt,t c.jpg,U",
            },
            "x.",
        ),
    ],
)
def test_overlap_is_found(tmp_path, tables, expected):
    assert findings(identity_of(tmp_path, **tables)) == expected


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"train_y": "id 1 3.jpg"}, r"two ways \('3.jpg' and '3'\); if those"),
        ({"train_y": "id cap-a cap-b"}, "share no source, and their ids are of different kinds"),
        ({"validation": "id pair-a pair-b"}, "validation.csv .* different kinds"),
        ({"train_y": "id a b", "source_map": "id,source_id y,1 z,3"}, "has none of the ids of train_y.csv"),
        ({"train_y": "id a b", "source_map": "id,source_id a,1 b,8"}, "has none of the ids of validation.csv"),
        ({"train_y": "id a b", "source_map": "id,source_id a,1 b.txt,3"}, "spell some ids in two ways"),
        ({"train_y": "id a 4", "source_map": "id,source_id a,1 b,3"}, "does not list '4' of train_y.csv"),
        ({"train_y": "id a", "source_map": "id,source_id a,1 a,3"}, "more than one source"),
        ({"train_y": "id,source_id a,1", "source_map": "id,source_id a,2 b,3"}, "is '1' in train_y.csv and '2' in"),
        ({"source_map": "id,source_id 1,3 3,1 9,2"}, "both an item and a source"),
        ({"source_map": "id,source_id 1,3 2,3 3,1 4,1 9,2"}, "both an item and a source"),
        ({"source_map": "split,id,source_id train,1,3"}, "the split 'train' is none of"),
        ({"source_map": "id,source_id a,1 b,3"}, "has none of the ids of train_y.csv"),
        ({"source_map": "id,source_id,split a,1,train_y b,3,train_y"}, "has none of the ids of train_y.csv"),
        ({"train_x": "id x", "source_map": "id,source_id x,1 vg:1,3 vg:3,1"}, "spell some ids in two ways"),
        # chains
        ({"train_y": "id a b", "source_map": "id,source_id a,1 b,crop crop,3 c,4"}, "'crop' is given as a source"),
        ({"train_y": "id a b", "source_map": "id,source_id a,1 b,50 50,3 c,4"}, "'50' is given as a source"),
        ({"train_y": "id,source_id a,1 b,img", "validation": "id,source_id img,scene"}, "'img' is given as a source"),
        ({"train_y": "id,source_id a,1 b,img", "validation": "id,source_id img, k,1"}, "'img' is given as a source"),
        ({"train_y": "id,source_id a,3 b,4", "validation": "id,source_id 3,3 4,70"}, "'4' is given as a source"),
        ({"train_y": "id,source_id post,3 reply,post"}, "'post' is given as a source"),
        ({"train_y": "id,source_id 50,3 60,50"}, "'50' is given as a source"),
        ({"train_y": "id,source_id 70,60 60,50 50,1"}, "'50' is given as a source"),
        ({"train_y": "id 50 60 70", "source_map": "id,source_id 50,3 60,50 70,1"}, "'50' is given as a source"),
        ({"train_y": "id,source_id a,9", "validation": "id,source_id 50,9 60,50"}, "'50' is given as a source"),
        ({"train_y": f"id,source_id 60,50 50,20 {' '.join(f'{n},{n}' for n in range(20, 30))}"}, "'50' is given as a"),
        (
            {"train_y": "id a b", "source_map": "split,id,source_id train_y,a,1 train_y,b,3 validation,3,70"},
            "'3' is given as a source",
        ),
        # one item, two sources
        ({"train_y": "id,source 1,web 3,web"}, "the item '1' has the source '1' in train_x.csv and 'web' in train_y"),
        ({"validation": "id,source_id 3,90 4,9"}, "the item '3' has the source '3' in train_y.csv and '90' in"),
        ({"train_y": "id,source_id a,1 u,", "validation": "id,source_id u,3"}, "'u' has the source 'unknown'"),
        ({"train_y": "id,source_id a,1 u,", "validation": "id,source_id u,"}, "'u' has the source 'unknown'"),
        ({"train_y": "id,source_id a,3 a,"}, "'a' has the source '3' in train_y.csv and 'unknown'"),
        ({"train_x": "id,source_id 4,1"}, "'4' has the source '1' in train_x.csv and '4' in validation.csv"),
        ({"train_y": "id,source a,web b,web c,web d,web e,web"}, "holds only 'web'; give --column"),
        # columns that are not read
        ({"train_y": "id,image_id 3,3 9,4"}, "column image_id of train_y.csv is not read, yet it shares '4' with the"),
        ({"train_y": "item_id,id 3,3 9,4"}, "column id of train_y.csv is not read"),
        ({"train_y": "id,File-Name 9,val/COCO_val2014_0004.jpg"}, "column File-Name of train_y.csv is not read"),
        ({"train_y": "id,speaker 9,ann", "validation": "id,speaker 3,Ann"}, "with the column speaker of validation"),
        ({"train_y": "id,source_id a,70", "validation": "id,video_id 3,70"}, "column video_id of validation.csv"),
        ({"train_y": "source_id n-a n-b", "validation": "source_id 3"}, "different kinds; name the sources in one way"),
        ({"train_y": "Source,COCO row,item_id 0,3"}, "could each be the header"),
        ({"train_y": "Source,COCO row;item_id 0;3"}, "could each be the header"),
        ({"source_map": "id,image 1,3"}, "no column named source_id"),
        ({"mapping": "id,source_id 1,3"}, "give --source-map mapping.csv"),
        ({"mapping": "id,source_id,split 1,3,train"}, "give --source-map mapping.csv"),
        ({"train_y": "id,source 1,1.23457E+18"}, "what a spreadsheet or a float left"),
        ({"train_y": "id,length 1,long"}, "the length 'long' is not a number"),
        ({"train_y": "name,text a,b"}, "no column named item_id"),
        ({"train_y": "1 3"}, "no column named item_id"),
        ({"source_map": "id,source_id"}, "has no rows"),
        ({"train_y": "id"}, "has no rows"),
    ],
)
def test_what_could_hide_overlap_is_refused(tmp_path, tables, message):
    with pytest.raises(UserError, match=message):
        identity_of(tmp_path, **tables)


def test_zero_overlap_is_never_silent(tmp_path, capsys):
    assert findings(identity_of(tmp_path, train_y="id 1 9")) == "x."
    assert "train_y.csv ('1', '9') and validation.csv ('3', '4') share no source" in capsys.readouterr().err


def test_unknown_sources_group_only_the_rows_of_one_item(tmp_path):
    identity = identity_of(tmp_path, train_y="id,source,text a,1,t b,,t b,,t c,,t ,,t ,,t NA,,t NA,,t")
    assert rows_of(identity, "train_y")["source"].unique_counts().to_list() == [1, 2, 1, 1, 1, 1, 1]


def test_strata(tmp_path):
    identity = identity_of(tmp_path, train_y='id,category,text 1,Cat,"two words" 3,dog,one')
    assert rows_of(identity, "train_y").select("category", "length").rows() == [("cat", 2), ("dog", 1)]


@given(st.lists(st.none() | st.integers(0, 8), max_size=8), st.sampled_from(["{}", "{:05}", "{}.0"]), st.booleans())
def test_findings_match_the_truth_whichever_way_it_is_told(tmp_path_factory, sources, style, by_map):
    sources = [1, 3, *sources]
    cells = " ".join(f"t{row},{'' if source is None else style.format(source)}" for row, source in enumerate(sources))
    tables = {"train_y": f"id,source_id {cells}"}
    if by_map:
        tables = {
            "source_map": tables["train_y"],
            "train_y": "id " + " ".join(f"T{row}" for row in range(len(sources))),
        }
    truth = "".join({1: "x", 2: "x", 3: "v", 4: "v", None: "?"}.get(source, ".") for source in sources)
    assert findings(identity_of(tmp_path_factory.mktemp("own"), **tables)) == truth


def test_the_published_overlap_from_plain_tables(real_data, tmp_path):
    """COCO and Visual Genome number their images alike, so the map must say whose ids it lists."""
    archives = real_data / "coco-identity"
    published = identity_from_archives(archives)
    for split in PLAIN:
        rows_of(published, split).select("item_id").write_csv(tmp_path / f"{split}.csv")
    genome = pl.DataFrame(read_archive(archives, "genome", list[GenomeImage]), infer_schema_length=None)
    source_map = genome.select(item_id="image_id", source_id=pl.col("coco_id").cast(pl.Float64))
    source_map.write_csv(tmp_path / "source_map.csv")
    with pytest.raises(UserError, match="a column `split`"):
        identity_from_tables(find_files(tmp_path)[0])
    source_map.with_columns(split=pl.lit("train_y")).write_csv(tmp_path / "source_map.csv")
    found = findings(identity_from_tables(find_files(tmp_path)[0]))
    assert (len(found), len(found) - found.count("v"), found.count("?")) == (19561, 16224, 9963)
    assert found == findings(published)


@pytest.mark.parametrize("kind", ["parquet", "ndjson", "xlsx"])
def test_ignored_ids_are_noticed_in_every_format(tmp_path, kind):
    table = pl.DataFrame({"id": [8, 9], "image": [{"width": 7}] * 2, "image_id": [None, 4]})
    getattr(table, f"write_{kind.replace('xlsx', 'excel')}")(tmp_path / f"train_y.{kind}")
    write(tmp_path, train_x="id 1", validation="id 4")
    with pytest.raises(UserError, match="column image_id of train_y"):
        identity_from_tables(find_files(tmp_path)[0])


def test_only_what_the_identity_needs_is_gathered(tmp_path, monkeypatch):
    folder, root = tmp_path / "own", tmp_path / "study"
    folder.mkdir()
    (root / "conf/source").mkdir(parents=True)
    (root / "dvc.yaml").touch()
    (root / "params.yaml").touch()
    (root / ".dvc").mkdir()
    monkeypatch.chdir(root)
    write(folder, train_x="id 1 2", validation="id,notes 3,private")
    vectors([1, 3, 9]).with_columns(image=pl.lit(b"\xff"), length=2.5).write_parquet(folder / "train_y.parquet")
    source = add_source(root, "own", folder, replace=False)
    gather_metadata(source, root / "raw")
    columns = {path.stem: pl.read_parquet(path).columns for path in (root / "raw").iterdir()}
    assert columns == {"train_x": ["id"], "train_y": ["id", "length"], "validation": ["id"]}
    assert identity_of_source(source, root / "raw").equals(identity_from_tables(find_files(folder)[0]))


def names(folder):
    return tuple(
        {key: path.relative_to(folder).as_posix() for key, path in part.items()} for part in find_files(folder)
    )


def vectors(ids):
    return pl.DataFrame({"id": ids, "embedding": [[0.5, 1.0]] * len(ids)})


def test_files_are_found_by_name(tmp_path):
    write(tmp_path, **{"Train Y": "id 1", "validation_ids": "id 3 4", "~$validation": "", "notes": "a,b"})
    (tmp_path / "embeddings").mkdir()
    for name in ("embeddings/train_y.npy", "validation_y_embeddings.pt", "README.md"):
        (tmp_path / name).touch()
    vectors([1, 2]).write_parquet(tmp_path / "train_x.parquet")
    vectors(["03", "04"]).write_parquet(tmp_path / "validation_x.parquet")
    assert names(tmp_path) == (
        {"train_x": "train_x.parquet", "train_y": "Train Y.csv", "validation": "validation_ids.csv"},
        {
            "train_x": "train_x.parquet",
            "train_y": "embeddings/train_y.npy",
            "validation_x": "validation_x.parquet",
            "validation_y": "validation_y_embeddings.pt",
        },
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda folder: (folder / "validation.csv").unlink(), "no table named validation"),
        (lambda folder: (folder / "train_x.tsv").touch(), "could each be the train_x table"),
        (lambda folder: (folder / "source_map.xls").touch(), "source_map.xls is not a kind of file"),
        (lambda folder: (folder / "validation_x.h5").touch(), "save it as one of .npy"),
        (lambda folder: (folder / "train_x.parquet").touch(), "cannot be read as Parquet"),
    ],
)
def test_folders_that_are_refused(tmp_path, change, message):
    write(tmp_path, **PLAIN)
    change(tmp_path)
    with pytest.raises(UserError, match=message):
        find_files(tmp_path)


@pytest.mark.parametrize("first_caption", [0, 37])
def test_captions_and_images_that_are_numbered_separately_are_no_chain(tmp_path, first_caption):
    random = np.random.default_rng(0)
    images, described = random.permutation(900), random.integers(900, size=2000)
    tables = {
        "train_x": {"source_id": images[:400]},
        "validation": {"source_id": images[400:600]},
        "train_y": {"id": first_caption + np.arange(2000), "source_id": described},
    }
    for name, columns in tables.items():
        pl.DataFrame(columns).write_csv(tmp_path / f"{name}.csv")
    found = findings(identity_from_tables(find_files(tmp_path)[0]))
    assert found.count("v") == np.isin(described, images[400:600]).sum()
