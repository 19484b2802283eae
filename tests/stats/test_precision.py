import json
import re
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from controlarm.cli.main import main
from controlarm.stats.precision import (
    Assumption,
    Design,
    assess_precision,
    cautious_assumption,
    cheapest_design,
    measured_assumption,
    simulate_scores,
)


def test_masks_that_differ_give_the_power_of_a_t_test_for_one_mask():
    found = assess_precision(Design(3, 8), 0.02, Assumption(fit_sd=0, bad_fit_rate=0, mask_sd=0.007), runs=600)
    # The targeted arm has no shift of its own, so only the controls' mean and spread vary.
    critical = stats.t.ppf(0.975, 7) * (8 + 1) ** 0.5
    assert found["power"] == pytest.approx(stats.nct.sf(critical, 7, 0.02 / 0.007 * 8**0.5), abs=0.05)


def test_measuring_recovers_the_variation_and_leaves_out_what_a_seed_does_to_all_masks():
    true, random = Assumption(fit_sd=0.002, mask_sd=0.003), np.random.default_rng(0)
    table = simulate_scores(random, Design(30, 80), true, 1)[0, :, 1:] + random.normal(0, 0.003, (30, 1))
    assert measured_assumption(table, 0.02).model_dump() == pytest.approx(true.model_dump(), rel=0.2)
    assert set(measured_assumption(np.full((6, 5), 0.25), 0.02).model_dump().values()) == {0}


def test_thirty_good_fits_leave_room_for_bad_ones():
    cautious = cautious_assumption(measured_assumption(np.full((6, 5), 0.25), 0.02), 30)
    assert cautious == Assumption(fit_sd=0, mask_sd=0, bad_fit_rate=round(1 - 0.025 ** (1 / 30), 3))
    mild = Assumption(bad_fit_rate=2 / 30, bad_fit_low=0.02, bad_fit_high=0.03)
    assert cautious_assumption(mild, 30).bad_fit_high == cautious.bad_fit_high


def test_the_cheapest_design_has_the_power_and_a_steadier_method_needs_fewer_fits():
    def fits(design):
        return design.seeds * (3 + 2 * design.masks)

    steady, noisy = (Assumption(fit_sd=sd, bad_fit_rate=0, mask_sd=0.001) for sd in (0.001, 0.01))
    found = [cheapest_design(0.02, assumption, fits, runs=100) for assumption in (steady, noisy)]
    designs = [Design(each["seeds"], each["masks"], each["fresh_masks"]) for each in found]
    assert fits(designs[0]) < fits(designs[1])
    assert assess_precision(designs[1], 0.02, noisy, runs=200, seed=1)["power_after_holm"] > 0.8
    assert cheapest_design(0.02, Assumption(mask_sd=0.05), fits, runs=20) is None


@pytest.fixture
def precision(tmp_path, monkeypatch):
    (tmp_path / ".dvc").mkdir()
    shutil.copytree(Path(__file__).parents[2] / "conf/profile", tmp_path / "conf/profile")
    shutil.copy(Path(__file__).parents[2] / "params.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("controlarm.stats.precision.assess_precision", partial(assess_precision, runs=30))
    monkeypatch.setattr("controlarm.stats.precision.cheapest_design", lambda *_: None)
    return lambda *arguments: CliRunner().invoke(main, ["precision", *arguments])


def test_the_planned_design_is_saved_and_a_trial_leaves_it_alone(precision):
    assert "Assumed, not measured" in precision("--mask-sd", "0.01").stdout
    trial = precision("--seeds", "2", "--masks", "1").stdout
    assert all(words in trial for words in ("masks differ with SD 0.01", "unbounded", "10 fits", "Not saved"))
    assert "take the targeted arm to vary as the controls do" in trial
    record = json.loads(Path("registration/precision.json").read_bytes())
    assert [record[key] for key in ("format_version", "seeds", "masks", "margin")] == [1, 20, 3, 0.02]
    assert record["assumption"]["mask_sd"] == 0.01


def test_thirty_good_fits_do_not_lead_with_full_power_or_name_a_design_that_bad_fits_defeat(precision, monkeypatch):
    steady = Assumption(fit_sd=0.001, bad_fit_rate=0, mask_sd=0.0006)
    measured = {"source": "demo", "method": "paper", "fits": 30, "at_chance": False, "seconds_a_fit": 1}
    monkeypatch.setattr("controlarm.studies.overlap.precision._measure", lambda *_: (steady, measured))
    monkeypatch.setattr("controlarm.stats.precision.assess_precision", lambda *of: assess_precision(*of[:3], runs=20))
    monkeypatch.setattr("controlarm.stats.precision.cheapest_design", partial(cheapest_design, runs=20))
    said = precision().stdout
    cautious, hopeful = map(int, re.search(r"other effect is zero +(\d+)% +(\d+)%", said).groups())
    assert cautious < 50 < hopeful
    named = re.findall(r"The cheapest design with 90% power after Holm, (even|only) if .*, (\d+) fits", said)
    assert [word for word, _ in named] == ["even", "only"]
    assert int(named[0][1]) > 3 * int(named[1][1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--seeds", "0"], "1 to 500 seeds"),
        (["--seeds", "1000000"], "1 to 500 seeds"),
        (["--seeds", "500", "--masks", "1000"], "more than the 25,000 fits"),
        (["--margin", "nan"], "a margin between 0 and 1"),
        (["--bad-fit-rate", "10"], "bad_fit_rate: Input should be less than or equal to 1"),
        (["--bad-fit-low", "0.5"], "bad_fit_low must not exceed bad_fit_high"),
    ],
)
def test_a_bad_budget_or_assumption_gets_one_line(precision, arguments, message):
    result = precision(*arguments)
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert message in result.output
    assert not Path("registration").exists()
