import numpy as np
import polars as pl
import pytest

from controlarm.errors import UserError
from controlarm.semantics.categories import Categories
from controlarm.semantics.category_files import SCHEMA
from controlarm.semantics.shifts import SHIFTS, missing_categories, shifted_tasks
from tests.tasks import paper_task


def categories_of(**items):
    rows = [(split, row, name) for split, each in items.items() for row, names in enumerate(each) for name in names]
    return Categories(pl.DataFrame(rows, SCHEMA, orient="row"), {split: len(each) for split, each in items.items()})


def test_an_item_with_several_categories_counts_under_its_rarest():
    found = categories_of(train_x=["p", "p", "d"], train_y=["k", "k", "k", "k"], validation=["pd", "dp", "pk", "", "p"])
    assert found.names == ["k", "d", "p"]
    assert found.rarest("validation").tolist() == [1, 1, 0, -1, 2]
    assert found.combination("validation").tolist() == [0, 0, 2, -1, 4]


ITEMS = ["abcdefgh"[row % 8] + "h" * (row % 5 == 0 and row % 8 < 7) for row in range(1600)]
CATEGORIES = categories_of(train_x=ITEMS, train_y=ITEMS, validation=ITEMS)
ROWS = np.arange(800, 1600, dtype=np.int32)


@pytest.mark.parametrize("seed", range(4))
def test_shifts_change_one_thing_and_their_controls_only_the_size(seed):
    refits = shifted_tasks({"fit": paper_task(ROWS, ROWS, seed, clusters=10)}, CATEGORIES, SHIFTS)
    missing = set(missing_categories(CATEGORIES, seed))
    assert len(missing) == 2
    left = [row for row in ROWS if not missing & set(ITEMS[row])]
    images, texts = refits["fit/missing_images"], refits["fit/missing_texts"]
    assert images.x_rows.tolist() == texts.y_rows.tolist() == left
    assert images.y_rows.tolist() == texts.x_rows.tolist() == ROWS.tolist()

    thinned = refits["fit/frequencies"]
    x_counts, y_counts = (np.bincount(rows % 8).tolist() for rows in (thinned.x_rows, thinned.y_rows))
    assert sorted(x_counts) == sorted(y_counts) == [13, 17, 23, 31, 42, 56, 75, 100]
    assert x_counts != y_counts
    for shift in SHIFTS:
        shifted, control = refits[f"fit/{shift}"], refits[f"fit/{shift}-random"]
        for rows, random in (shifted.x_rows, control.x_rows), (shifted.y_rows, control.y_rows):
            assert len(np.intersect1d(random, ROWS)) == len(random) == len(rows)
            assert np.bincount(random % 8).min() > len(random) / 16


def test_a_shift_that_leaves_too_few_rows_is_refused():
    with pytest.raises(UserError, match=r"frequencies leaves fit too few rows.*358 clusters.*has 357"):
        shifted_tasks({"fit": paper_task(ROWS, ROWS, clusters=358)}, CATEGORIES, SHIFTS)
