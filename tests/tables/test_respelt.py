"""Overlap is found in full or refused, however ids are respelt, and ids of different things are left alone."""

import numpy as np
import polars as pl
import pytest

from controlarm.errors import UserError
from controlarm.tables.ids import comparison_keys, unify
from tests.tables.spellings import NAMINGS, RESPELLINGS, SEPARATE_SETS, WORDS


def overlap(ours, theirs, join=None):
    """How many of ours are found among theirs; None if they are refused."""
    try:
        one, other = unify({"ours": pl.Series(ours), "theirs": pl.Series(theirs)}, join).values()
    except UserError as error:
        assert "in two ways" in str(error)
        return None
    return one.is_in(other.implode()).sum()


def draw(random):
    """Two sets of numbers, dense or sparse, that share 50."""
    dense = random.integers(100, 300) + np.arange(300)
    numbers = dense if random.random() < 0.5 else random.choice(10**6, 300, replace=False)
    numbers = (random.permutation(numbers) if random.random() < 0.5 else numbers).tolist()
    return numbers[:200], numbers[150:]


@pytest.mark.parametrize("naming", NAMINGS)
def test_a_random_share_respelt_in_random_ways_is_never_undercounted_in_silence(naming):
    random, name = np.random.default_rng([0, *naming.encode()]), NAMINGS[naming]
    ours, theirs = draw(random)
    assert overlap([*map(name, ours)], [*map(name, theirs)]) == 50
    for _ in range(8):
        ours, theirs = draw(random)
        ways, share = random.choice(list(RESPELLINGS), random.integers(1, 4)), random.uniform(0.05, 1.1)
        rows = [name(number) for number in ours for _ in range(random.integers(1, 3))]
        respelt = [RESPELLINGS[random.choice(ways)](row) if random.random() < share else row for row in rows]
        found = overlap(respelt, others := [*map(name, theirs)])
        assert found is None or found >= np.isin(rows, others).sum(), (ways, share)


@pytest.mark.parametrize("naming", SEPARATE_SETS)
@pytest.mark.parametrize("leaked", [0, 20])
def test_sets_that_are_numbered_separately_are_not_refused(naming, leaked):
    ours, theirs = ([SEPARATE_SETS[naming](part, n) for n in range(count)] for part, count in [(0, 600), (1, 200)])
    assert overlap(ours + np.random.default_rng(0).permutation(theirs)[:leaked].tolist(), theirs) == leaked


@pytest.mark.parametrize(
    ("first", "second", "pattern"),
    [
        ("COCO_val2014_{:012}.jpg", "{:012}.jpg", "([0-9]+)[^0-9]*$"),
        ("https://e.example/{}.jpg?w=600", "https://e.example/{}.jpg?w=300", "^([^?#]*)"),
        ("Café_{}", "Caf%C3%A9_{}", "(.*)"),
        ("s{}.wav", "s{}.TextGrid", r"([^/\\.?#]+)[^/\\]*$"),
        ("img{}.jpg", "img{}_thumb.jpg", "([0-9]+)[^0-9]*$"),
        ("{}010", "{}.010", r"([0-9]+)[.,]?([0-9]{3})$"),
        ("s{:04}_t1", "s{}_t1", "(.*)"),
    ],
)
@pytest.mark.parametrize("every", [1, 2])
def test_a_refusal_shows_three_pairs_and_a_pattern_that_joins_them(first, second, pattern, every):
    ours = [(first if number % every else second).format(number) for number in range(500, 800)]
    theirs = [first.format(number) for number in range(700, 1000)]
    with pytest.raises(UserError, match=r"\('.*' and '.*'; '.*' and '.*'; '.*' and '.*'\)") as refusal:
        unify({"ours": pl.Series(ours), "theirs": pl.Series(theirs)})
    assert f"--ids '{pattern}'" in str(refusal.value)
    assert overlap(ours, theirs, pattern) == 100
    assert overlap(ours, theirs, "distinct") == 100 - 100 // every


def test_ids_that_are_called_distinct_keep_their_case_only_where_a_column_tells_it_apart():
    assert overlap(["aB", "Ab", "CD"], ["Ab", "cd"], "distinct") == 2


@pytest.mark.parametrize("pattern", ["(", "[0-9]+", "exact"])
def test_a_pattern_must_have_a_group(pattern):
    with pytest.raises(UserError, match="--ids"):
        unify({"ours": pl.Series(["1"])}, pattern)


@pytest.mark.parametrize(
    ("naming", "respell"),
    [
        *((naming, RESPELLINGS["glued"]) for naming in ("one word", "hash", "short hash")),
        ("one word", "thumbs/small{}.png".format),
        ("number", RESPELLINGS["other digits"]),
        *(("accented word", RESPELLINGS[way]) for way in ("json", "entities", "mojibake")),
        ("accented word", lambda text: str(text.encode())),
        ("accented word", lambda text: text.encode("ascii", "replace").decode()),
    ],
)
@pytest.mark.parametrize("every", [1, 10])
def test_ids_that_share_no_word_as_written_are_refused(naming, respell, every):
    name = NAMINGS[naming]
    ours = [name(number) if number % every else respell(name(number)) for number in range(500, 800)]
    theirs = [*map(name, range(700, 1000))]
    assert overlap(ours, theirs) is None
    assert overlap(theirs, ours) is None


@pytest.mark.parametrize(
    "ids",
    [
        [f"tile_{x}_{y}.png" for x in range(-12, 12) for y in range(-12, 12)],
        [f"{x / 4:.2f},{y / 4:.2f}" for x in range(-12, 12) for y in range(-12, 12)],
        [f"t3_{np.base_repr(36**5 + 331 * number, 36)}" for number in range(3000)],
        [start + word + end for start in ("", "un") for word in WORDS for end in ("", "ed", "ing", "wood", "land")],
    ],
    ids=["tiles", "coordinates", "codes", "words"],
)
def test_clean_ids_that_resemble_each_other_are_not_refused(ids):
    ids = np.random.default_rng(0).permutation(ids).tolist()
    assert overlap(ids[: len(ids) // 2 + 20], ids[len(ids) // 2 :]) == 20


def test_a_pattern_keeps_the_sign_of_a_number():
    keys = comparison_keys(pl.Series(["tile_-3_4", "tile_3_4", "Tile -03 004", "tile-3-04"]), "ids", "(.*)")
    assert keys[0] == keys[2] != keys[1] == keys[3]


@pytest.mark.parametrize(("first", "second", "every"), [("{}_full", "{}_thumb", 1), ("img_{}", "photo_{}", 200)])
def test_a_word_swapped_in_all_ids_or_in_very_few_is_refused(first, second, every):
    ours = [(first if number % every else second).format(number) for number in range(300)]
    assert overlap(ours, [*map(first.format, range(300))]) is None
