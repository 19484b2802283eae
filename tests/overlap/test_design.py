import json

import polars as pl
import pytest
import yaml

from controlarm.errors import UserError
from controlarm.fits.method import load_methods
from controlarm.settings import parse_settings
from controlarm.studies.overlap.departures import departures
from controlarm.studies.overlap.grid import grid_of
from controlarm.studies.overlap.profile import Profile, load_profile
from tests.study import REPOSITORY

PROFILE = "conf/profile/confirmatory.yaml"


def profile_with(**changes):
    return parse_settings(load_profile("confirmatory", REPOSITORY).model_dump() | changes, Profile, "the profile")


def test_fresh_masks_are_dealt_out_and_a_secondary_method_takes_the_first():
    seeds = {"fit_seeds": [7, 8], "selection_seeds": [1, 2, 3, 4], "secondary": {"seeds": 1, "masks": 1}}
    fixed, fresh = (profile_with(**seeds, fresh_masks=fresh).model_dump() for fresh in (False, True))
    assert grid_of(fixed) == {7: [1, 2, 3, 4], 8: [1, 2, 3, 4]}
    assert grid_of(fresh) == {7: [1, 2], 8: [3, 4]}
    assert grid_of(fixed, primary=False) == grid_of(fresh, primary=False) == {7: [1]}
    with pytest.raises(UserError, match="a multiple of 20, not 3"):
        profile_with(fresh_masks=True)


def test_the_protocols_profile_departs_from_nothing_and_each_change_is_named():
    def found(source="published", **changes):
        profile = profile_with(**changes)
        return departures(profile, load_methods(profile, REPOSITORY)[0], source)

    assert found() == []
    assert found("mine", aligner={"restarts": 5}, fit_seeds=[1, 2, 3]) == [
        "The source is mine, where the protocol has published.",
        "The aligner's restarts is 5, where the protocol has 30.",
        "The set of fit seeds is 1 to 3, where the protocol has 100 to 119.",
    ]


@pytest.mark.slow
def test_blind_fits_leave_a_study_with_fresh_masks_confirmatory(study):
    smoke = yaml.safe_load((study.root / "conf/profile/smoke.yaml").read_text())
    seeds = {"fit_seeds": [100, 101, 102], "selection_seeds": [5, 6, 7]}
    study.set(PROFILE, aligner=smoke["aligner"], **seeds, fresh_masks=True)
    study.set("params.yaml", profile="confirmatory")
    before = study.stored_fits()
    said = study.run("controlarm", "precision")
    assert "Measured on 30 fits of random controls (paper on demo)" in said
    assert "3 seeds x 1 fresh mask, 15 fits of paper, about" in said
    assert "cannot exclude" in said
    assert study.stored_fits() == before

    said = study.run("controlarm", "lock", "--accept-margin", "0.02", "--reason", "a test")
    assert all(words in said for words in ("0% after Holm", "30 blind fits", "fresh ones for each seed"))
    study.repro()
    plan = study.json("data/plan.json")
    assert plan["standing"] == "confirmatory"
    assert plan["registration"]["power"]["measured"]["fits"] == 30
    assert "fresh ones" in json.dumps(plan["registration"]["departures"])
    fits = pl.read_csv(study.root / "metrics/tables/fits.csv").filter(arm="Rp", stratum="clean")
    assert fits["fit_seed", "selection_seed"].rows() == [(100, 5), (101, 6), (102, 7)]

    study.set(PROFILE, fresh_masks=False)
    assert "seeds.fresh_masks" in study.run("dvc", "repro", "fit", ok=False)
