from dataclasses import replace

import pytest

from controlarm.errors import UserError
from controlarm.provenance.formats import write_json
from controlarm.registry.document import write_document
from controlarm.registry.lock import amend, lock, read_registration, require_match
from controlarm.registry.plan import Plan, Seen
from tests.sites import new_site

PLAN = Plan("test", {"margin": 0.02, "seeds": {"fit": [1, 2]}}, frozenset("ab"))
OTHER_SEEDS = Plan("test", {"margin": 0.02, "seeds": {"fit": [3, 4]}}, frozenset("cd"))
PILOT, RESULTS = Seen("a pilot", frozenset("p")), Seen("the results", frozenset("a"))


@pytest.fixture
def folder(tmp_path):
    return new_site(tmp_path / "study").root / "registration"


def test_a_run_needs_a_lock_for_exactly_its_plan(folder):
    with pytest.raises(UserError, match="controlarm lock"):
        require_match(folder, PLAN)
    lock(folder, PLAN, [PILOT], "grounds")
    assert require_match(folder, PLAN).summary()["outcomes_seen"] == ["a pilot"]
    with pytest.raises(UserError, match=r"seeds\.fit: \[1, 2\] -> \[3, 4\].*controlarm amend"):
        require_match(folder, OTHER_SEEDS)
    with pytest.raises(UserError, match="was locked"):
        lock(folder, OTHER_SEEDS, [], "again")


def test_a_lock_after_the_results_says_so(folder):
    registration = lock(folder, PLAN, [PILOT, RESULTS], "grounds")
    assert registration.lock["caveats"] == ["Results on these data already existed: the results."]
    assert "Why the results are exploratory" in write_document(registration, folder).read_text()


@pytest.mark.parametrize(
    ("seen", "touched"),
    [(PILOT, set()), (RESULTS, {"seeds.fit"}), (Seen("the new seeds", frozenset("d")), {"seeds.fit"})],
)
def test_an_amendment_counts_against_results_only_after_unblinding(folder, seen, touched):
    lock(folder, PLAN, [], "grounds")
    amend(folder, OTHER_SEEDS, [seen], "a reason")
    assert require_match(folder, OTHER_SEEDS).changed_after_unblinding == touched


def test_unblinding_is_not_undone_by_deleting_the_results(folder):
    lock(folder, PLAN, [], "grounds")
    amend(folder, PLAN, [RESULTS], "a note")
    assert amend(folder, OTHER_SEEDS, [], "later").changed_after_unblinding == {"seeds.fit"}


def test_the_lock_needs_a_reason_and_the_precision_of_its_own_budget(folder):
    plan = replace(PLAN, margin=0.02, budget={"seeds": 2})
    with pytest.raises(UserError, match="controlarm precision"):
        lock(folder, plan, [], "grounds")
    write_json(folder / "precision.json", {"format_version": 1, "seeds": 20, "margin": 0.02})
    with pytest.raises(UserError, match="seeds: 20 -> 2"):
        lock(folder, plan, [], "grounds")
    with pytest.raises(UserError, match="reason"):
        lock(folder, PLAN, [], " ")


def test_an_edited_or_missing_record_is_noticed(folder):
    lock(folder, PLAN, [], "grounds")
    for reason in ("first", "second"):
        amend(folder, PLAN, [], reason)
    (folder / "amendment-001.json").unlink()
    with pytest.raises(UserError, match="missing or was replaced"):
        read_registration(folder)
    (folder / "lock.json").write_text((folder / "lock.json").read_text().replace("0.02", "0.05"))
    with pytest.raises(UserError, match="was edited"):
        read_registration(folder)


def test_the_document_keeps_users_text_as_text(folder):
    lock(folder, PLAN, [], "<b>small</b>\n# [x](y)")
    text = write_document(amend(folder, OTHER_SEEDS, [RESULTS], "why"), folder).read_text()
    assert r"\<b\>small\</b\> \# \[x\](y)" in text
    assert "exploratory" in text
