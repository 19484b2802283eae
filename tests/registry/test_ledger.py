import errno
import json
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import yaml

from controlarm.cli.revision_table import revision_lines
from controlarm.provenance.atomic import write_text
from controlarm.registry import running
from controlarm.registry.changes import headline
from controlarm.registry.completeness import ran_to_the_end
from controlarm.registry.revisions import Revision, all_revisions, keep, read_workspace, settings_of
from tests.study import REPOSITORY, Study

SUMMARY = Path("metrics/summary.json")
EFFECT = {"estimate": 0.01234, "low": -0.001, "high": 0.02568, "direction": "not detected"}
FIRST = Revision(
    "first", "0", "2027-01-01T10:00", {"profile": "pilot", "aligner": {"iterations": 10}}, {"status": "ok"}
)


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".dvc").mkdir()
    write_text(SUMMARY, '{"status": "ok"}')
    write_text(Path("params.yaml"), "profile: pilot\n")
    stage = {"params": {"params.yaml": {"profile": "pilot"}}, "outs": [{"path": str(SUMMARY)}]}
    for name in "dvc.yaml", "dvc.lock":
        write_text(Path(name), yaml.safe_dump({"stages": {"analyse": stage}}))
    Study(tmp_path).run("git", "init")
    Study(tmp_path).commit()
    monkeypatch.setattr(running, "_dvc", psutil.Process().parent)
    return Study(tmp_path)


def entries(study):
    return [(each.status, each.error) for each in all_revisions(study.root)]


def test_a_plain_run_enters_the_ledger_once_it_makes_results(study):
    with running.recorded_stage("masks"):
        assert entries(study) == []
    assert study.json(SUMMARY)["status"] == "ok"
    with running.recorded_stage("fit"):
        assert entries(study) == [("crashed", "it was killed, or is still running, in the stage fit")]
        assert study.json(SUMMARY) == {"status": "unfinished", "stage": "fit"}
        write_text(Path("metrics/schedule.json"), '{"outcomes": ["seen"]}')
    assert all_revisions(study.root)[0].outcomes == ["seen"]
    assert entries(study) == [("partial", "only some of its stages ran, the last being fit")]
    write_text(SUMMARY, '{"status": "ok"}')
    running.finish_run()
    assert entries(study) == [("ok", None)]


def test_a_run_that_left_out_the_stages_of_a_changed_setting_is_not_ok(study):
    write_text(Path("params.yaml"), "profile: other\n")
    assert running.finish_run()[0].settings["profile"] == "other"
    assert entries(study) == [("partial", "only some of its stages ran")]
    assert study.json(SUMMARY)["status"] == "outdated"


def test_a_failed_stage_leaves_no_summary_that_says_ok(study):
    with pytest.raises(SystemExit), running.recorded_stage("report"):
        sys.exit(1)
    assert study.json(SUMMARY) == {"status": "crashed", "stage": "report"}


def test_a_full_disk_is_recorded_as_such(study, monkeypatch):
    def keep_if_there_is_room(*arguments):
        if (study.root / ".controlarm/reserve").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        return keep(*arguments)

    with pytest.raises(OSError, match="No space"), running.recorded_stage("fit"):
        monkeypatch.setattr(running, "keep", keep_if_there_is_room)
        running.keep()
    assert entries(study) == [("crashed", "in the stage fit: OSError: [Errno 28] No space left on device")]


def test_a_cause_keeps_paths_and_quoted_values_private():
    message = """/home/ann lee/ward 7/ids.csv: the study's table lacks 'Jo Smith', "O'Neil"; see conf/source/a.yaml"""
    assert (
        running.for_the_ledger(message) == ".../ids.csv: the study's table lacks '...', '...'; see conf/source/a.yaml"
    )


def test_a_record_that_git_has_had_stays_in_the_ledger(study):
    keep(study.root, FIRST)
    study.commit()
    study.run("git", "rm", "-r", "revisions")
    study.run("git", "commit", "--message", "Tidy")
    assert all_revisions(study.root) == [FIRST]


@pytest.mark.parametrize(
    ("folder", "file"), [("", "encoders"), ("families", "panel"), ("pretraining", "corpus"), ("rewrites", "protocol")]
)
def test_a_revision_holds_each_settings_file_of_its_study(folder, file):
    settings = settings_of(read_workspace(REPOSITORY / "studies" / folder if folder else REPOSITORY))
    assert settings["data"]
    assert settings["conf"][file]
    assert "fit_seeds" in settings or folder == "rewrites"


def test_only_what_leads_to_an_output_must_be_current():
    stages = {
        "fit": {"params": {"a.yaml": {"solver.rate": 0.001}}, "outs": [{"path": "data/fits", "md5": "1"}]},
        "analyse": {"deps": [{"path": "data/fits", "md5": "1"}], "outs": [{"path": "summary", "md5": "2"}]},
        "report": {"deps": [{"path": "summary", "md5": "older"}]},
    }
    files = dict.fromkeys(["dvc.yaml", "dvc.lock"], yaml.safe_dump({"stages": stages}))
    assert ran_to_the_end((files | {"a.yaml": "solver: {rate: 1e-3}"}).get, "summary")
    assert not ran_to_the_end((files | {"a.yaml": "solver: {rate: 1e-3}"}).get)
    assert not ran_to_the_end((files | {"a.yaml": "solver: {rate: 1e-2}"}).get, "summary")


def test_revisions_are_compared_within_120_columns():
    summary = {"status": "ok", "foscttm": {f"arm-{n}": n / 7 for n in range(20)}, "delta_validation": EFFECT}
    settings = json.loads(json.dumps(FIRST.settings).replace("10", "20"))
    second = replace(FIRST, name="longer", settings=settings, summary=summary, supersedes="first", reason="slow " * 50)
    lines = [*revision_lines([FIRST, second])]
    text = "\n".join(lines)
    assert max(map(len, lines)) <= 120
    for part in "ok, superseded by longer", "from first: aligner.iterations: 10 -> 20", "arm-19 2.714":
        assert part in text
    assert "delta_validation  +0.0123 [-0.001, +0.0257]  not detected" in text
    assert headline(FIRST, second) == {
        "changed": "aligner.iterations: 10 -> 20",
        "delta_validation": "+0.0123 [-0.001, +0.0257]",
    }
