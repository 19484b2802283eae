from dataclasses import replace

import pytest

from controlarm.errors import UserError
from controlarm.provenance.formats import write_json
from controlarm.registry.document import write_document
from controlarm.registry.lock import amend, lock, read_registration, require_match
from controlarm.registry.plan import Plan, Seen

PLAN = Plan("test", {"margin": 0.02, "seeds": {"fit": [1, 2]}}, frozenset("ab"))
OTHER_SEEDS = Plan("test", {"margin": 0.02, "seeds": {"fit": [3, 4]}}, frozenset("cd"))
PILOT, RESULTS = Seen("a pilot", frozenset("p")), Seen("the results", frozenset("a"))


def test_a_run_needs_a_lock_for_exactly_its_plan(tmp_path):
    with pytest.raises(UserError, match="controlarm lock"):
        require_match(tmp_path, PLAN)
    lock(tmp_path, PLAN, [PILOT], "grounds")
    assert require_match(tmp_path, PLAN).summary()["outcomes_seen"] == ["a pilot"]
    with pytest.raises(UserError, match=r"seeds\.fit: \[1, 2\] -> \[3, 4\].*controlarm amend"):
        require_match(tmp_path, OTHER_SEEDS)
    with pytest.raises(UserError, match="was locked"):
        lock(tmp_path, OTHER_SEEDS, [], "again")


def test_there_is_no_retroactive_registration(tmp_path):
    with pytest.raises(UserError, match=r"the results.*never be confirmatory"):
        lock(tmp_path, PLAN, [PILOT, RESULTS], "grounds")
    assert read_registration(tmp_path) is None


@pytest.mark.parametrize(
    ("seen", "touched"),
    [(PILOT, set()), (RESULTS, {"seeds.fit"}), (Seen("the new seeds", frozenset("d")), {"seeds.fit"})],
)
def test_an_amendment_counts_against_results_only_after_unblinding(tmp_path, seen, touched):
    lock(tmp_path, PLAN, [], "grounds")
    amend(tmp_path, OTHER_SEEDS, [seen], "a reason")
    assert require_match(tmp_path, OTHER_SEEDS).changed_after_unblinding == touched


def test_unblinding_is_not_undone_by_deleting_the_results(tmp_path):
    lock(tmp_path, PLAN, [], "grounds")
    amend(tmp_path, PLAN, [RESULTS], "a note")
    assert amend(tmp_path, OTHER_SEEDS, [], "later").changed_after_unblinding == {"seeds.fit"}


def test_the_lock_needs_a_reason_and_the_precision_of_its_own_budget(tmp_path):
    plan = replace(PLAN, margin=0.02, budget={"seeds": 2})
    with pytest.raises(UserError, match="controlarm precision"):
        lock(tmp_path, plan, [], "grounds")
    write_json(tmp_path / "precision.json", {"format_version": 1, "seeds": 20, "margin": 0.02})
    with pytest.raises(UserError, match="seeds: 20 -> 2"):
        lock(tmp_path, plan, [], "grounds")
    with pytest.raises(UserError, match="reason"):
        lock(tmp_path, PLAN, [], " ")


def test_an_edited_or_missing_record_is_noticed(tmp_path):
    lock(tmp_path, PLAN, [], "grounds")
    for reason in ("first", "second"):
        amend(tmp_path, PLAN, [], reason)
    (tmp_path / "amendment-001.json").unlink()
    with pytest.raises(UserError, match="missing or was replaced"):
        read_registration(tmp_path)
    (tmp_path / "lock.json").write_text((tmp_path / "lock.json").read_text().replace("0.02", "0.05"))
    with pytest.raises(UserError, match="was edited"):
        read_registration(tmp_path)


def test_the_document_keeps_users_text_as_text(tmp_path):
    lock(tmp_path, PLAN, [], "<b>small</b>\n# [x](y)")
    text = write_document(amend(tmp_path, OTHER_SEEDS, [RESULTS], "why"), tmp_path).read_text()
    assert r"\<b\>small\</b\> \# \[x\](y)" in text
    assert "exploratory" in text
