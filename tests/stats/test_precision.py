import json
import shutil
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner
from scipy import stats

from controlarm.cli.main import main
from controlarm.stats.precision import Assumption, assess_precision


def test_normal_scores_give_about_the_power_of_a_t_test():
    found = assess_precision(12, 1, 0.02, Assumption(fit_sd=0.02, bad_fit_rate=0, mask_sd=0), runs=1500)
    error = 0.02 * (2 / 12) ** 0.5
    critical = stats.t.ppf(0.975, 11)
    assert found["power"] == pytest.approx(stats.nct.sf(critical, 11, 0.02 / error), abs=0.05)
    assert found["margin_excluded_if_no_effect"] == pytest.approx(found["power"], abs=0.05)
    assert found["expected_width"] == pytest.approx(2 * critical * error, rel=0.05)


@pytest.fixture
def precision(tmp_path, monkeypatch):
    (tmp_path / ".dvc").mkdir()
    shutil.copytree(Path(__file__).parents[2] / "conf/profile", tmp_path / "conf/profile")
    shutil.copy(Path(__file__).parents[2] / "params.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("controlarm.stats.precision.assess_precision", partial(assess_precision, runs=50))
    return lambda *arguments: CliRunner().invoke(main, ["precision", *arguments])


def test_the_planned_budget_is_saved_and_a_trial_budget_leaves_it_alone(precision):
    assert "masks differ with SD 0.01" in precision("--mask-sd", "0.01").stdout
    trial = precision("--seeds", "2", "--masks", "1").stdout
    assert "unbounded" in trial
    assert "Not saved" in trial
    record = json.loads(Path("registration/precision.json").read_bytes())
    assert [record[key] for key in ("format_version", "seeds", "masks", "margin")] == [1, 20, 3, 0.02]
    assert record["assumption"]["mask_sd"] == 0.01


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--seeds", "0"], "1 to 500 seeds"),
        (["--seeds", "1000000"], "1 to 500 seeds"),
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
