import hashlib

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from controlarm.errors import UserError
from controlarm.tables.ids import unify


def unified(one, other):
    columns = unify({"one": pl.Series(one, dtype=pl.String), "other": pl.Series(other, dtype=pl.String)})
    return columns["one"].to_list(), columns["other"].to_list()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("00123", "123"),
        ("123", "123.0"),
        ("0", "000.00"),
        ("123", "\u00a0123\u200b "),
        ("123", "\uff11\uff12\uff13"),
        ("123", "'123"),
        ("00123", '="00123"'),
        ("2026-03-01", "2026-03-01 00:00:00"),
        ("IMG 7", "img  7"),
        ("café", "cafe\u0301"),
        ("0704.0010", "704.001"),
    ],
)
def test_one_id_in_two_spellings_is_joined(first, second):
    assert unified([first, "x"], ["y", second]) == ([first, "x"], ["y", first])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("1234567890123456789", "1234567890123456788"),
        ("train_12", "val_12"),
        ("coco:12", "vg:12"),
        ("1-23", "12-3"),
        ("12e45678", "12e45679"),
        ("100", "1"),
    ],
)
def test_different_ids_stay_apart(first, second):
    assert unified([first], [second]) == ([first], [second])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("12.jpg", "12"),
        ("cat.jpg", "cat.txt"),
        ("COCO_val2014_000000000139.jpg", "139"),
        ("coco:139", "000139"),
        ("img139", "139"),
        ("yt:abcd", "abcd"),
        ("img_007", "img-7"),
        ("img_7", "img7"),
        ("/data/a/cat.jpg", "C:\\photos\\cat.jpg"),
        ("http://example.org/cat", "https://example.org/cat"),
        ("1,234", "1234"),
        ("img_12", "12_img"),
        ("b4a528955b84f584974e92d025a75d1f", "b4a528955b84"),
        ("x.jpg#0", "x.jpg"),
        ("x.jpg#0", "x.jpg#4"),
        ("x.jpg_0", "x.jpg"),
        ("1000_ab_3", "1000_ab.jpg"),
        ("1272-128104-0000", "1272-128104"),
        ("tensor(12)", "12"),
        ("tensor([12.], device='cuda:0')", "12"),
        ("b'cat'", "cat"),
        ("PosixPath('a/cat.jpg')", "a/cat.jpg"),
        ("12;13;14", "13"),
        ("cat.jpg.npy", "cat.jpg"),
        ("http://example.org/a.jpg?w=9", "http://example.org/a.jpg"),
        ("example.org/a%20b/", "example.org/a b"),
        ("videos/v1/frame.jpg", "v1"),
        ("123e4567-e89b-12d3-a456-426614174000", "123E4567E89B12D3A456426614174000"),
    ],
)
def test_ids_that_may_be_the_same_are_refused(first, second):
    for one, other in [(first, second), (second, first)]:
        with pytest.raises(UserError, match="spell some ids in two ways"):
            unified([one, "shared"], ["shared", other])


def test_paths_whose_folders_matter():
    assert unified(["a/1.jpg", "b/1.jpg"], ["c/1.jpg", "a/1.jpg"])[1] == ["c/1.jpg", "a/1.jpg"]
    with pytest.raises(UserError, match="two ways"):
        unified(["/data/a/1.jpg", "/data/b/1.jpg"], ["a/1.jpg", "c/1.jpg"])


@pytest.mark.parametrize("root", ["", "./", "D:/other/"])
def test_paths_that_end_alike_are_refused(root):
    ends = [f"val/v{video}/s/{frame}.jpg" for video in range(3) for frame in range(3)]
    with pytest.raises(UserError, match="two ways"):
        unified([f"/mnt/{end}" for end in ends], [root + end for end in ends])


@pytest.mark.parametrize("twins", [["aB", "Ab"], ["07", "7"], ["1.1", "1.10"]])
def test_a_column_that_tells_spellings_apart_is_refused(twins):
    with pytest.raises(UserError, match="one has ids that differ only in"):
        unified(twins, twins[:1])


@pytest.mark.parametrize(
    "rounded", ["1234567890123456768", "1234567890123456800", "1234567890123450000", "1234567890123460000"]
)
def test_a_rounded_copy_of_a_long_id_is_refused(rounded):
    with pytest.raises(UserError, match=f"{rounded} in other looks like 1234567890123456789"):
        unified(["1234567890123456789"], [rounded])


def test_unknown_ids_are_null():
    assert unified(["NA", " ", None, "-1.0", "0"], ["N/A", "None", "nan"]) == ([None] * 4 + ["0"], [None] * 3)


def test_many_short_hashes_raise_no_false_alarm():
    hashes = [hashlib.sha256(str(number).encode()).hexdigest()[:8] for number in range(40_000)]
    assert unified(hashes[:25_000], hashes[15_000:]) == (hashes[:25_000], hashes[15_000:])


STYLES = st.sampled_from(["{}", "{:012}", "{}.0", " {} ", "{:,}", "{}.jpg", "img_{}", "a/{:06}.png", "{:.5E}"])


@given(st.lists(st.integers(0, 10**20), min_size=1, max_size=5, unique=True), STYLES, st.sampled_from(["{}", "{:07}"]))
def test_the_same_ids_never_pass_for_different_ones(numbers, style, plain):
    try:
        one, other = unified([style.format(n) for n in numbers], [plain.format(n) for n in numbers])
    except UserError:
        assert style not in ("{}", "{:012}", " {} ") or max(numbers) >= 10**15
    else:
        assert one == other
