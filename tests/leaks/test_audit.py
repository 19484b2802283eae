import json
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from controlarm import audit
from controlarm.cli.main import main
from controlarm.errors import UserError
from controlarm.leaks.audit import run
from tests.leaks.scenes import pairs_in, saved, scene, write_images

TRAIN = {
    "id": ["a1", "a2", "a3", "a4"],
    "text": ["=SUM(<b>one</b>)", "two", "three", "four"],
    "who": ["p", "P ", "q", None],
}
TEST = {"id": ["b1", "a3", "b3"], "text": ["=sum(<b>ONE</b>)", "drei", "fünf"], "who": ["r", "s", None]}


def command(*arguments):
    return CliRunner().invoke(main, ["audit", *map(str, arguments)])


@pytest.fixture
def tables(tmp_path):
    pl.DataFrame(TRAIN).write_csv(tmp_path / "train.csv")
    pl.DataFrame(TEST).write_parquet(tmp_path / "test.parquet")
    return tmp_path / "train.csv", tmp_path / "test.parquet"


def test_the_command_writes_its_files_and_fails_only_if_asked(tables, tmp_path):
    before, out = [path.read_bytes() for path in tables], tmp_path / "out"
    done = command(*tables, "--out", out)
    assert done.exit_code == 0
    assert done.output.startswith("2 of 3 test items (66.7%) match 2 of the 4 training rows.")
    assert (out / "matches.csv").read_text() == "train,test,detector,score\na1,b1,text,1.0\na3,a3,id,1.0\n"
    assert pl.read_csv(out / "keep_train.csv").rows() == [("a2", 1), ("a4", 3)]
    assert pl.read_csv(out / "keep_test.csv").rows() == [("b3", 2)]
    assert json.loads((out / "summary.json").read_text())["detectors"]["text"] == {"test": 1, "train": 1}
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;one" in page
    assert "<b>one" not in page
    assert [path.read_bytes() for path in tables] == before
    assert command(*tables, "--fail-on-leak").exit_code == 3
    pl.DataFrame(TEST)[2:].write_parquet(tables[1])
    assert command(*tables, "--fail-on-leak", "--out", out).exit_code == 0
    assert pl.read_csv(out / "matches.csv").is_empty()


def test_groups_overlap_and_an_unknown_group_joins_nothing():
    train, test = {"who": ["p", "p ", "q", None, "NA"]}, {"who": ["P", None, "NA"]}
    result = audit(train, test, group="who")
    assert (result.train_leaked.tolist(), result.test_leaked.tolist()) == ([1, 1, 0, 0, 0], [1, 0, 0])
    assert result.train_groups.tolist() == ["p", "p", "q", "(row 3)", "(row 4)"]
    assert audit(["a"], ["b"]).train_groups is None


@pytest.mark.parametrize(
    ("train", "test", "leaked"),
    [
        (range(10), range(4), 0),
        ([3, 1, 2, 4], range(3), 0),
        ([0, 1, 3, 4, 6], [1, 2, 3, 5], 0),
        (range(10), range(8, 14), 2),
        ([17, 90, 512], [90, 700], 1),
    ],
)
def test_row_numbers_are_no_ids(train, test, leaked):
    tables = [{"id": list(ids), "text": [f"{side} {n}" for n in ids]} for side, ids in (("x", train), ("y", test))]
    assert audit(*tables).test_leaked.sum() == leaked


def test_ids_that_are_spelt_in_two_ways_are_refused_until_the_user_says_how_they_join():
    numbers = np.random.default_rng(0).choice(10**6, 60, replace=False)
    train, test = {"id": [f"photo_{n}.jpg" for n in numbers[:40]]}, {"id": [f"{n}" for n in numbers[30:]]}
    with pytest.raises(UserError, match="--ids"):
        audit(train, test)
    assert [audit(train, test, ids=rule).test_leaked.sum() for rule in ("([0-9]+)", "distinct")] == [10, 0]


def test_past_the_limit_every_leaked_row_still_has_a_match(monkeypatch):
    monkeypatch.setattr(run, "MOST_LISTED", 100)
    result = audit(["yes"] * 50 + ["no"], ["yes"] * 20 + ["maybe"])
    assert (result.train_leaked.sum(), result.test_leaked.sum(), len(result.matches)) == (50, 20, 69)
    assert "Of 1,000 matching pairs" in str(result)


def test_images_give_one_result_in_every_container(tmp_path):
    contents = {f"cat/{n}.png": saved(scene(n)) for n in range(5)}
    folder = write_images(tmp_path / "train", contents)
    test = write_images(tmp_path / "test", {"0.png": scene(9), "copy.jpg": saved(scene(3), "JPEG"), "raw.heic": b"?"})
    with zipfile.ZipFile(tmp_path / "train.zip", "w") as packed, tarfile.open(tmp_path / "train.tar.gz", "w:gz") as tar:
        for name in contents:
            packed.write(folder / name, name)
            tar.add(folder / name, name)
    cells = [{"bytes": content, "path": name} for name, content in contents.items()]
    pl.DataFrame({"image": cells, "label": range(5)}).write_parquet(tmp_path / "train.parquet")
    for name in "train", "train.zip", "train.tar.gz", "train.parquet":
        result = audit(tmp_path / name, test)
        assert pairs_in(result) == {("copy.jpg", "cat/3.png", "aligned")}, name
    assert "not compared: 1 .heic" in str(result)
    pixels = np.stack([scene(n) for n in range(5)])
    np.save(tmp_path / "train.npy", pixels)
    paths = [str(folder / name) for name in contents]
    for held in pixels, pixels.transpose(0, 3, 1, 2), tmp_path / "train.npy", paths:
        assert audit(held, test).train_leaked.tolist() == [0, 0, 0, 1, 0]
    result.write(tmp_path / "out")
    assert (tmp_path / "out/report.html").read_text().count('<img src="data:image/jpeg') == 2


def test_a_table_may_name_its_images_and_their_captions_are_not_compared(tmp_path):
    write_images(tmp_path, {"a.png": scene(0), "b.png": scene(1), "c.png": scene(0), "d.png": scene(2)})
    for name, files in ("train", ["a.png", "b.png"]), ("test", ["c.png", "d.png"]):
        pl.DataFrame({"file": files, "text": "A scene."}).write_csv(tmp_path / f"{name}.csv")
    assert pairs_in(audit(tmp_path / "train.csv", tmp_path / "test.csv", image="file")) == {("c.png", "a.png", "bytes")}


def test_embeddings_match_by_cosine_in_memory_and_in_files(tmp_path):
    rows = np.random.default_rng(0).normal(size=(60, 32)).astype(np.float32)
    train, test = rows[:50], np.vstack([rows[50:], 3 * rows[7] + 0.1])
    assert pairs_in(audit(train, test)) == {("10", "7", "cosine")}
    np.save(tmp_path / "train.npy", train)
    pl.DataFrame({"id": [f"train_{n}" for n in range(50)]}).write_csv(tmp_path / "train_ids.csv")
    pl.DataFrame({"id": [f"test_{n}" for n in range(11)], "embedding": test}).write_parquet(tmp_path / "test.parquet")
    assert pairs_in(audit(tmp_path / "train.npy", tmp_path / "test.parquet")) == {("test_10", "train_7", "cosine")}
    with pytest.raises(UserError, match="does not tell copies from other items"):
        audit(rows[:30] + 50, rows[30:] + 50)


def test_shards_are_one_set_and_boxes_beside_texts_are_no_embeddings(tmp_path):
    (tmp_path / "train").mkdir()
    for name, texts in {"train/part-0": ["a", "b"], "train/part-1": ["c", "d"], "test": ["d", "e"]}.items():
        pl.DataFrame({"text": texts, "box": [[1.0, 1.0, 9.0, 9.0]] * 2}).write_parquet(tmp_path / f"{name}.parquet")
    for train in tmp_path / "train", tmp_path / "train/part-*.parquet":
        assert pairs_in(audit(train, tmp_path / "test.parquet")) == {("0", "3", "text")}


def test_webdataset_samples_bring_their_groups(tmp_path):
    for name, samples in {"train": [(0, "p"), (1, "q")], "test": [(0, "r"), (2, "q"), (3, "s")]}.items():
        with tarfile.open(tmp_path / f"{name}.tar", "w") as tar:
            for row, (seed, who) in enumerate(samples):
                files = {f"{row}.json": json.dumps({"who": who}).encode(), f"{row}.png": scene(seed)}
                for file in files:
                    tar.add(write_images(tmp_path / name, files) / file, file)
    found = pairs_in(audit(tmp_path / "train.tar", tmp_path / "test.tar", group="who"))
    assert found == {("0.png", "0.png", "bytes"), ("1.png", "1.png", "group")}


def test_an_encoder_adds_what_the_other_detectors_miss():
    def by_letters(texts):
        return np.array([[text.count(letter) for letter in "abcdefghijklmnopqrstuvwxyz"] for text in texts])

    result = audit(["listen", "same", "", "listen", "other"], ["silent", "same", "jump"], encoder=by_letters)
    assert pairs_in(result) == {("0", "0", "cosine"), ("0", "3", "cosine"), ("1", "1", "text")}


@pytest.mark.slow
def test_a_named_encoder_finds_a_paraphrase_outside_any_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train = ["My new card has not arrived yet.", "What is the exchange rate?"]
    result = audit(train, ["I still have not received my new card."], encoder="minilm", cosine=0.7)
    assert pairs_in(result) == {("0", "0", "cosine")}


@pytest.mark.parametrize(
    ("train", "test", "options", "message"),
    [
        ([], ["a"], {}, "the training set has no rows"),
        (["a"], np.eye(2), {}, "give two sets of one kind"),
        ({"sentence": ["a"]}, {"sentence": ["a"]}, {}, "no column named text or id .it has 'sentence'"),
        (TRAIN, TEST, {"group": "patient"}, "no column named patient"),
        ({"id": [0, 1, 2]}, {"id": [0, 1]}, {}, "nothing to compare"),
        ([None], ["a"], {}, "no row of the training set has a word"),
        (np.eye(2), np.eye(3), {}, "wide"),
        (np.eye(2), np.zeros((1, 2)), {}, "row 0 .* is zero"),
        (np.zeros((2, 8, 8, 3)), [scene(0)], {}, "give images as uint8"),
        ("absent.csv", ["a"], {}, "there is no file or folder absent.csv"),
        (["a"], ["b"], {"cosine": 97}, "cosine must be"),
        (["a"], ["b"], {"encoder": "dinov2"}, "the encoder takes images"),
    ],
)
def test_bad_input_is_named(train, test, options, message):
    with pytest.raises(UserError, match=message):
        audit(train, test, **options)


def test_it_never_writes_into_an_input_and_lists_unreadable_images(tmp_path):
    folder = write_images(tmp_path / "images", {"a.png": scene(0), "b.png": b"", "c.jpg": b"text"})
    assert "would change the input" in command(folder, folder, "--out", folder / "audit").output
    assert "would change the input" in command(tmp_path / "matches.csv", folder, "--out", tmp_path).output
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.png", "b.png", "c.jpg", "images"]
    assert "2 of the images cannot be read: images/b.png (not an image), images/c.jpg" in command(folder, folder).output


def test_the_package_and_the_command_load_nothing_heavy_and_texts_need_no_torch():
    script = (
        "import sys, controlarm.cli.commands.audit; assert not {'numpy', 'polars'} & {*sys.modules};"
        "controlarm.audit(['a'], ['a']); assert not {'torch', 'dvc'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
