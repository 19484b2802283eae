"""Confirmatory means that nobody could have seen the effect before the lock."""

import shutil

import psutil
import pytest
import yaml

from controlarm.fits.seen import CONTROLS, note_run, visible_runs
from controlarm.provenance.atomic import write_text
from controlarm.registry import running
from controlarm.registry.study import history_caveats
from controlarm.studies.overlap.study import SECONDARY, part_of
from tests.sites import TOPICS, Site, new_site

SEEN, DOUBT = "Results on these data already existed", "may already have existed"
OLD_PILOT = {"purpose": "pilot", "aligner": {"clusters": 10, "restarts": 3, "batch_size": 512, "iterations": 10}}


@pytest.fixture
def site(tmp_path):
    return new_site(tmp_path / "study")


def test_an_honest_pilot_lock_and_run_are_confirmatory_here_and_in_any_clone(site):
    site.run(site.data(), topics=[])
    site.commit()
    assert site.register(site.data()) == ""
    site.run(site.data())
    site.commit()
    assert site.caveats(site.data()) == ""
    for options in [], ["--depth=1"]:
        clone = site.clone(*options)
        assert clone.caveats(clone.data()) == ""
        shutil.rmtree(clone.root)


def test_a_run_on_other_data_does_not_count(site):
    site.run(site.data(range(500, 600)))
    site.commit()
    assert site.register(site.data()) == ""


@pytest.mark.parametrize("earlier", [{}, {"saved": "again"}, {"items": range(5)}, {"items": range(1000)}])
def test_a_run_on_these_data_a_part_or_more_of_them_counts(site, earlier):
    site.run(site.data(**earlier))
    assert SEEN in site.register(site.data())


@pytest.mark.parametrize("wipe", ["git clean", "git init", "worktree"])
def test_an_uncommitted_run_is_remembered(site, wipe):
    site.run(site.data())
    if wipe == "git clean":
        site.git("clean", "-xfd")
    elif wipe == "git init":
        for name in ".git", "metrics":
            shutil.rmtree(site.root / name)
        site = new_site(site.root)
    else:
        site.git("worktree", "add", "--detach", str(site.root.with_name("other")))
        site = Site(site.root.with_name("other"))
    assert SEEN in site.register(site.data())


@pytest.mark.parametrize(
    ("options", "earlier", "caveat"),
    [
        ([], {}, SEEN),
        ([], {"saved": "again"}, SEEN),
        ([], {"items": range(5)}, "cannot compare"),
        (["--depth=1"], {}, "shallow"),
    ],
)
def test_a_clone_finds_a_deleted_run_or_does_not_certify(site, options, earlier, caveat):
    site.run(site.data(**earlier))
    site.commit()
    site.git("rm", "-r", "metrics")
    site.commit()
    clone = site.clone(*options)
    assert caveat in clone.register(clone.data())


def test_a_clone_of_one_branch_does_not_certify(site):
    clone = site.clone("--single-branch")
    assert "only some branches" in clone.register(clone.data())


def test_a_run_from_before_the_lock_counts_when_it_arrives_later(site):
    colleague = site.clone()
    colleague.run(colleague.data())
    colleague.commit(GIT_COMMITTER_DATE="2020-01-01T00:00:00Z")
    assert site.register(site.data()) == ""
    site.git("fetch", str(colleague.root), "HEAD:refs/heads/colleague")
    assert SEEN in site.caveats(site.data())


def test_a_run_under_the_lock_counts_against_an_amendment_that_did_not_know_of_it(site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("controlarm.registry.lock.now", lambda: "2019-01-01T00:00:00+00:00")
        site.register(site.data(), margin=0.02)
    site.commit()
    colleague = site.clone()
    colleague.run(colleague.data())
    colleague.commit(GIT_COMMITTER_DATE="2020-01-01T00:00:00Z")
    assert site.register(site.data(), amending=True, margin=0.5) == ""
    assert history_caveats(site.root) == []
    site.git("fetch", str(colleague.root), "HEAD:refs/heads/colleague")
    assert SEEN in site.caveats(site.data(), margin=0.5)
    assert SEEN in history_caveats(site.root)[0]


def test_a_site_that_scouted_a_subsample_does_not_certify_a_lock_from_elsewhere(site, monkeypatch):
    colleague = site.clone()
    with monkeypatch.context() as patch:
        patch.setattr("controlarm.fits.seen.now", lambda: "2020-01-01T00:00:00+00:00")
        site.run(site.data(range(5)))
    assert colleague.register(colleague.data()) == ""
    shutil.copytree(colleague.root / "registration", site.root / "registration")
    assert SEEN in site.caveats(site.data())


def test_a_run_that_was_killed_counts_in_a_clone(site, monkeypatch):
    data = site.data()
    write_text(site.root / "params.yaml", "source: own\n")
    write_text(site.root / "conf/source/own.yaml", yaml.safe_dump(data.settings))
    monkeypatch.chdir(site.root)
    monkeypatch.setattr(running, "_dvc", psutil.Process().parent)
    with pytest.raises(KeyboardInterrupt), running.recorded_stage("fit"):
        note_run(data, "overlap", "mine", TOPICS)
        raise KeyboardInterrupt
    site.commit()
    clone = site.clone()
    assert SEEN in clone.register(clone.data())


def test_blind_controls_count_neither_for_a_lock_nor_for_a_review(site):
    note_run(site.data(), CONTROLS, "precision", [])
    assert (site.register(site.data()), visible_runs(site.root, site.data().settings)) == ("", 0)


def test_fewer_fits_of_the_secondary_methods_leave_the_primary_one_alone():
    fields = {"primary_method": "paper"}
    assert [part_of(key, fields) for key in ("seeds.secondary.masks", "seeds.fit")] == [SECONDARY, None]


@pytest.mark.parametrize("committed", [True, False])
def test_a_lock_that_was_committed_or_used_is_not_undone_by_deleting_it(site, committed):
    site.register(site.data(), margin=0.02)
    if committed:
        site.commit()
        site = site.clone()
    (site.root / "registration/lock.json").unlink()
    assert "An earlier lock of these data" in site.register(site.data(), margin=0.5)


def test_a_lock_of_other_data_may_be_put_away(site):
    site.register(site.data(range(500, 600)))
    site.commit()
    site.git("rm", "registration/lock.json")
    assert site.register(site.data()) == ""


def test_a_blind_amendment_cannot_be_taken_back_and_a_later_one_leaves_the_first_results(site):
    site.register(site.data(), margin=0.02)
    assert site.register(site.data(), amending=True, margin=0.03) == ""
    site.run(site.data())
    assert "amended once its results could have been seen (margin)" in site.register(site.data(), True, margin=0.5)
    site.commit()
    site.git("rm", "registration/amendment-002.json")
    assert site.caveats(site.data(), margin=0.03) == ""
    site.git("rm", "registration/amendment-001.json")
    assert "An amendment of" in site.caveats(site.data(), margin=0.02)


@pytest.mark.parametrize(
    ("profile", "counts"),
    [
        (OLD_PILOT | {"caps": {"train": 500}}, False),
        (OLD_PILOT | {"caps": {"train": 4096}}, True),
        (OLD_PILOT | {"caps": {"train": 500}, "aligner": {}}, True),
        (OLD_PILOT | {"caps": {"train": None}, "purpose": "exploratory"}, True),
    ],
)
def test_a_run_of_the_first_release_is_judged_by_its_settings(site, profile, counts):
    site.record(site.data(), ["the id of one fit"], profile)
    site.commit()
    assert (SEEN in site.register(site.data())) == counts


def test_results_that_came_with_a_clone_count_as_visible_to_a_reviewer(site):
    site.run(site.data(), topics=[])
    site.commit()
    clone = site.clone()
    assert [visible_runs(clone.root, clone.data(items).settings) for items in (range(100), range(3))] == [1, 0]
