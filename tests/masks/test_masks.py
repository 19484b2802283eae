import json
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from controlarm.errors import UserError
from controlarm.masks.arms import ARMS
from controlarm.masks.audit import audit_rows
from controlarm.masks.derive import MATCHED_ARMS, Population
from controlarm.masks.mask import write_mask
from controlarm.sources.coco import identity_from_archives
from tests.identities import identity_with

SMALL = identity_with(["a", "b", "?u"], ["v", "a", "?u", "c", "v", "?w"], ["v", "z", "?w"])
PUBLISHED = {
    "original": (19561, "409ea64e1bc685cfbb06415805708e4183e0600a3d5fce88f5b4b25a389a4c3f"),
    "validation_clean": (16224, "725fc58de6982ff4552817530e435e4e3ba16b53ef2acb483e4855972eb8399a"),
    "fully_dedup": (9963, "5dc46d2358e7dd0545a64123784c39f9655ef081cea1b632d3ee68c0b0f7ada6"),
    "random_drop_validation_size_matched-1000": (
        16224,
        "c7ebd5a8f2db784418bbc36c323a89632885a09782ed59c66c46f8eecd330622",
    ),
    "random_drop_size_matched-2000": (9963, "ab744db42a969cdaa43157733255861d927cd8220a36e895f316f83737c1a524"),
}


def test_the_published_identity_masks_and_audits(real_data):
    population = Population(identity_from_archives(real_data / "coco-identity"))
    assert population.sha256 == "e4e0e295e82ead25e7afca9a81b4d0c9513e6f56c64247848f6cb5bf9006b455"
    masks = {name: population.derive(name) for name in PUBLISHED}
    assert {name: (len(mask.train_y_indices), mask.sha256) for name, mask in masks.items()} == PUBLISHED
    for arm, counts in {"Rv": (2772, 5119, 8333), "Rp": (0, 3777, 6186)}.items():
        rows = population.derive(f"{ARMS[arm].variant}-0").train_y_indices
        audit = audit_rows(population.identity, ARMS[arm], range(82783), rows)
        assert (audit["in_validation"], audit["in_training"], audit["unknown"]) == counts


def test_only_known_sources_are_removed():
    population = Population(SMALL)
    assert population.derive("validation_clean").train_y_indices == [1, 2, 3, 5]
    assert population.derive("fully_dedup").train_y_indices == [2, 3, 5]


@given(st.lists(st.integers(0, 120), min_size=5, max_size=80), st.integers(0, 9))
def test_controls_are_whole_sources_of_their_parent_and_match_their_arm(numbers, seed):
    y = [f"s{number}" for number in numbers for _ in range(2 + number % 2)]
    population = Population(identity_with([f"s{n}" for n in range(40)], y, [f"s{n}" for n in range(100, 130)]))
    for arm in (ARMS["Rv"], ARMS["Rp"], *MATCHED_ARMS):
        rows = population.derive(f"{arm.variant}-{seed}").train_y_indices
        parent, targeted = (population.derive(ARMS[name].variant).train_y_indices for name in (arm.parent, arm.matches))
        kept = {y[row] for row in rows}
        assert rows == [row for row in parent if y[row] in kept]
        assert len(rows) == len(targeted)
        if MATCHED_ARMS.get(arm) == "class_matched":
            assert Counter(y[row][-1] for row in rows) == Counter(y[row][-1] for row in targeted)


def test_a_length_matched_control_loses_long_texts_where_the_targeted_arm_did():
    short, long = [f"{n:02}" for n in range(50)], [f"long {n:02}" for n in range(50)]
    population = Population(identity_with(["x"], short + long, long[:30]))
    rows = population.derive("random_drop_validation_length_matched-0").train_y_indices
    assert rows[:50] == list(range(50))
    assert len(rows) == 70
    assert rows != population.derive("validation_clean").train_y_indices


def test_a_pass_comes_with_its_unknown_share_and_a_leak_is_a_hard_failure():
    checks = audit_rows(SMALL, ARMS["C"], range(3), [1, 2, 3, 5])["checks"]
    assert (checks["holdout"]["result"], checks["holdout"]["unknown_share"]) == ("no known overlap", 0.5)
    assert checks["disjoint"]["result"] == "overlaps"
    with pytest.raises(UserError, match=r"C fails the holdout check.*train_y row 4"):
        audit_rows(SMALL, ARMS["C"], range(3), [1, 4])
    with pytest.raises(UserError, match="D fails the disjoint check"):
        audit_rows(SMALL, ARMS["D"], range(3), [1])


def test_a_validation_source_among_the_training_images_fails_the_holdout():
    with pytest.raises(UserError, match=r"holdout.*train_x row 1"):
        audit_rows(identity_with(["a", "v"], ["b"], ["v"]), ARMS["C"], range(2), [0])


@pytest.mark.parametrize("sources", [(["a"], ["?b"], ["v"]), (["?a"], ["b"], ["?v"])])
def test_without_comparable_ids_nothing_is_called_clean(sources):
    checks = audit_rows(identity_with(*sources), ARMS["D"], [0], [0])["checks"]
    assert {check["result"] for check in checks.values()} == {"not checkable"}


def test_a_damaged_edited_or_foreign_mask_is_refused(tmp_path):
    population, path = Population(SMALL), tmp_path / "validation_clean.json"
    mask = population.derive("validation_clean")
    write_mask(mask, tmp_path)
    assert population.load(path) == mask
    with pytest.raises(UserError, match="other rows"):
        Population(identity_with(["a"], ["b"], ["c"])).load(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"train_y_indices": [1]}))
    with pytest.raises(UserError, match="corrupted or was edited"):
        population.load(path)
    write_mask(replace(mask, train_y_indices=[1]), tmp_path)
    with pytest.raises(UserError, match=r"was edited.*verify --mend"):
        population.load(path)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(UserError, match=r"corrupted.*verify --mend"):
        population.load(path)
