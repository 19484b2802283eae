import numpy as np
import pytest
import yaml

from controlarm.errors import UserError
from controlarm.fits.method import load_methods
from controlarm.masks.arms import COMMON_SEEDS
from controlarm.masks.derive import Population, further_controls
from controlarm.masks.select import Caps, mask_paths, select
from controlarm.masks.selection import read_selection, write_selection
from controlarm.settings import parse_settings
from controlarm.studies.overlap.profile import Profile, load_profile
from tests.identities import identity_with
from tests.study import REPOSITORY


def selection_of(y, cap):
    identity = identity_with([f"x{n}" for n in range(90)], y, [f"v{n}" for n in range(100)] + ["v99"])
    masks = [Population(identity).derive(name) for name in ("original", "validation_clean")]
    return select(identity, masks, Caps(train=cap, queries=cap, subset_seed=1))


def test_caps_draw_rows_and_each_query_sample_comes_from_its_own_population():
    selection = selection_of([f"v{n // 2}" for n in range(80)] + [f"y{n // 2}" for n in range(80)], 31)
    assert {len(rows) for rows in selection.rows.values()} == {31}
    assert selection.rows["validation_clean"].min() >= 80
    queries = selection.queries
    assert queries["exposed"].max() < 40 <= queries["clean"].min()
    assert [len(queries[name]) for name in ("clean", "all", "exposed", "gallery")] == [31, 31, 31, 101]
    assert queries["group"][-3:].tolist() == [98, 99, 99]
    audits = selection.masks[0].audits
    assert audits["population"]["in_validation"] == 80
    assert audits["selected"]["in_validation"] == (selection.rows["original"] < 80).sum()


def test_an_empty_stratum_is_stored_as_empty_and_damage_is_noticed(tmp_path):
    write_selection(selection_of(["a", "b"], None), tmp_path)
    selection = read_selection(tmp_path)
    assert selection.populations == {"clean": 101, "all": 101, "exposed": 0}
    assert selection.queries["exposed"].size == 0
    np.savez(tmp_path / "queries.npz", **selection.queries | {"clean": [0]})
    with pytest.raises(UserError, match="SHA-256"):
        read_selection(tmp_path)


def test_the_profiles_have_the_protocols_settings():
    pilot, exploratory, full = (load_profile(name, REPOSITORY) for name in ("pilot", "exploratory", "confirmatory"))
    assert list(pilot.aligner.values()) == [10, 3, 512, 10, "fast"]
    assert (pilot.caps.train, pilot.caps.queries, pilot.caps.subset_seed) == (4096, 2048, 20261010)
    assert (pilot.fit_seeds, pilot.selection_seeds) == ([0, 1, 2], [0])
    assert list(full.aligner.values()) == [30, 30, 10_000, 100, "fast"]
    assert (full.caps.train, full.caps.queries, full.margin) == (None, None, 0.02)
    assert (full.fit_seeds, full.selection_seeds) == (list(range(100, 120)), [1000, 1001, 1002])
    assert not set(exploratory.fit_seeds) & set(full.fit_seeds)


def test_a_misspelt_setting_is_named_with_its_likely_spelling():
    values = load_profile("pilot", REPOSITORY).model_dump()
    values["aligner"]["solver"] = "published"
    with pytest.raises(UserError, match=r"aligner\.solver is not a setting \(did you mean solvers\?\)"):
        load_methods(parse_settings(values, Profile, "pilot.yaml"), REPOSITORY)


def test_only_a_pilot_may_cap_its_training_rows():
    values = load_profile("pilot", REPOSITORY).model_dump() | {"purpose": "exploratory"}
    with pytest.raises(UserError, match=r"caps\.train"):
        parse_settings(values, Profile, "copy.yaml")


def test_the_masks_and_match_stages_together_draw_the_controls_of_any_seed_once(tmp_path):
    common = yaml.safe_load((REPOSITORY / "dvc.yaml").read_bytes())["stages"]["masks"]["foreach"]
    seeds = [7, *COMMON_SEEDS]
    (tmp_path / "matched").mkdir()
    made = [tmp_path / f"{name}.json" for name in common]
    made += [tmp_path / f"matched/{name}.json" for name in further_controls(["length_matched"], seeds)]
    for path in made:
        path.touch()
    assert sorted(mask_paths(tmp_path, seeds)) == sorted(made)
    assert len(made) == 3 + 4 * len(seeds)
