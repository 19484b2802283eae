import shutil

import pytest

from controlarm.fits.seen import CONTROLS, note_run
from controlarm.studies.families.design import load_design
from controlarm.studies.families.seen import NAME, families_seen, topics_of
from tests.sites import new_site
from tests.study import REPOSITORY

HERE = "studies/families"
MEMBERS = {member.name: member for member in load_design(REPOSITORY / HERE).panel.members}


@pytest.fixture
def site(tmp_path):
    site = new_site(tmp_path / "study")
    shutil.copytree(REPOSITORY / "conf", site.root / "conf")
    return site


def no_longer_new(site):
    data = site.data(folder=HERE)
    topics = {name: topics_of([member]) for name, member in MEMBERS.items()}
    return {
        name
        for name, own in topics.items()
        if any(seen.doubtful or seen.outcomes & data.ids(own) for seen in families_seen(data, own))
    }


def test_a_family_is_seen_through_the_overlap_study_on_the_same_items(site):
    site.run(site.data(range(500, 600), encoders={"x": "vit-b16"}))
    assert no_longer_new(site) == set()
    site.run(site.data(encoders={"x": "vit-b16"}), topics=[])
    assert no_longer_new(site) == {"vit-b32"}


def test_a_family_is_seen_through_the_fits_that_measure_precision(site):
    note_run(site.data(encoders={"x": "vit-b16", "y": "deleted since"}), CONTROLS, "precision", [])
    assert no_longer_new(site) == {"vit-b32"}


@pytest.mark.parametrize(("items", "in_a_clone"), [(range(100), {"gpt2"}), (range(10), set(MEMBERS))])
def test_a_family_that_was_scouted_is_not_new(site, items, in_a_clone):
    site.run(site.data(items, HERE), topics_of([MEMBERS["gpt2"]]), NAME)
    site.commit()
    assert no_longer_new(site) == {"gpt2"}
    assert no_longer_new(site.clone()) == in_a_clone
