import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import psutil
import pytest

from tests.study import Study, new_study

pytestmark = pytest.mark.slow

SABOTAGE = """    import os
    if os.environ.get("BREAK") and task.labels["arm"] == "O":
        raise RuntimeError("out of luck")
    if os.environ.get("STALL"):
        open(os.environ["STALL"], "w").close()
        time.sleep(600)
    started ="""


@pytest.fixture
def fragile(study):
    study.edit("src/controlarm/fits/job.py", "    started =", SABOTAGE)
    study.commit()
    return study


def revisions(study):
    listed = json.loads(study.run("controlarm", "revisions", "--json"))
    return {each["name"]: each for each in listed}


def rows(study):
    """The status of each experiment, as `dvc exp show` has it."""
    baselines = json.loads(study.run("dvc", "exp", "show", "--json"))
    return {
        experiment["name"]: experiment["revs"][0]["data"]["metrics"]["metrics/summary.json"]["data"]["status"]
        for baseline in baselines
        for experiment in baseline["experiments"] or []
    }


def test_a_failure_keeps_its_row_fails_a_plain_run_and_is_retried_alone(fragile, tmp_path):
    study = fragile
    study.run("dvc", "exp", "run", "--name", "first", BREAK="1")
    assert rows(study) == {"first": "failed"}
    assert "out of luck" in (study.root / "plots/report.html").read_text("utf-8")
    finished = study.stored_fits()
    assert "out of luck" in study.run("dvc", "repro", ok=False, BREAK="1")
    assert study.stored_fits() == finished

    study.run("controlarm", "run", "1.10", "-S", "margin=0.03", "--supersedes", "first", "--reason", "more luck")
    assert finished.items() < study.stored_fits().items()
    assert len(study.stored_fits()) == len(finished) + 2  # arm O, and its repetition as the self-check
    assert rows(study) == {"first": "failed", "1.10": "ok"}
    assert "in use" in study.run("controlarm", "run", "first", ok=False)

    study.commit()
    study.run("dvc", "exp", "apply", "first")
    assert revisions(study)["first"]["superseded_by"] == "1.10"
    assert study.run("git", "diff", "HEAD", "--name-only", "revisions") == ""
    study.run("git", "reset", "--hard")
    study.run("git", "checkout", "--orphan", "squashed")
    study.commit()
    study.run("dvc", "gc", "--workspace", "--force")
    study.run("git", "clone", ".", tmp_path / "elsewhere")
    elsewhere = Study(tmp_path / "elsewhere")
    assert revisions(elsewhere) == revisions(study)
    assert "RuntimeError" in revisions(elsewhere)["first"]["failures"][0]["log"]
    listing = elsewhere.run("controlarm", "revisions")
    assert "first  failed, superseded by 1.10" in listing
    assert "from first: margin: 0.02 -> 0.03\n" in listing
    assert str(study.root) not in "".join(path.read_text("utf-8") for path in study.root.glob("revisions/*.json"))


def test_a_crash_and_an_interrupt_are_recorded(fragile, tmp_path):
    study = fragile
    output = study.run("controlarm", "run", "huge", "-S", "aligner.clusters=9999", ok=False)
    assert "crashed" in output
    assert "No file hash info" not in output
    assert revisions(study)["huge"]["settings"]["aligner"]["clusters"] == 9999
    assert "in the stage fit: " in revisions(study)["huge"]["error"]
    assert "9999 clusters" in revisions(study)["huge"]["error"].replace(",", "")

    command = ["controlarm", "run", "stopped", "-S", "aligner.clusters=5", "--supersedes", "huge", "--reason", "less"]
    command = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", *command]  # as a script's background job starts
    with subprocess.Popen(command, cwd=study.root, env=study.environment(STALL=str(tmp_path / "stalled"))) as process:
        while not (tmp_path / "stalled").exists() and process.poll() is None:
            time.sleep(0.1)
        assert revisions(study)["stopped"]["status"] == "crashed"  # what kill -9 would leave
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 1
    assert revisions(study)["stopped"]["error"] == "interrupted by SIGTERM"
    assert revisions(study)["stopped"]["settings"]["aligner"]["clusters"] == 5
    assert revisions(study)["huge"]["superseded_by"] is None
    assert rows(study) == {"huge": "crashed", "stopped": "crashed"}


def test_an_experiment_that_ran_no_stage_or_ran_in_a_copy_is_listed(study, tmp_path):
    study = Study(study.root.rename(tmp_path / "plain"))  # DVC's --temp fails at a path that is not ASCII
    study.run("dvc", "exp", "run", "--name", "same")
    assert list(study.root.glob("revisions/same-*.json"))
    before = study.stored_fits()
    study.run("dvc", "exp", "run", "--temp", "--name", "copy", "-S", "conf/profile/smoke.yaml:fit_seeds=[0,1]")
    assert len(study.stored_fits()) == len(before) + 5
    study.run("dvc", "exp", "run", "--name", "part", "-S", "conf/profile/smoke.yaml:aligner.iterations=9", "code")
    study.run("git", "restore", "conf")
    study.run("dvc", "exp", "run", "--queue", "--name", "queued", "-S", "conf/profile/smoke.yaml:aligner.clusters=9999")
    study.run("dvc", "exp", "run", "--run-all", ok=None)
    assert revisions(study)["queued"]["settings"]["aligner"]["clusters"] == 9999
    found = {name: (each["status"], each["summary"].get("fits_ok")) for name, each in revisions(study).items()}
    (plain,) = (name for name in found if name.startswith("repro-"))
    expected = {"same": ("ok", 5), "copy": ("ok", 10), "part": ("partial", None), "queued": ("crashed", None)}
    assert found == expected | {plain: ("ok", 5)}
    header = next(line for line in study.run("controlarm", "revisions", "--table").splitlines() if "Experiment" in line)
    assert "foscttm.Rp" in header
    assert len(header.split()) < 15


def test_a_kill_leaves_the_true_settings_no_workers_and_nothing_that_says_ok(fragile, tmp_path):
    study = fragile

    @contextmanager
    def stalled(*command):
        (tmp_path / "stalled").unlink(missing_ok=True)
        environment = study.environment(STALL=str(tmp_path / "stalled"))
        with subprocess.Popen(command, cwd=study.root, env=environment, start_new_session=True) as process:
            while not (tmp_path / "stalled").exists() and process.poll() is None:
                time.sleep(0.1)
            yield process, psutil.Process(process.pid).children(recursive=True)

    with stalled("controlarm", "run", "longer", "-S", "aligner.iterations=44") as (process, children):
        os.killpg(process.pid, signal.SIGKILL)
    psutil.wait_procs(children, timeout=20)  # DVC honours the lock of a process that is not yet reaped
    killed = revisions(study)["longer"]
    assert (killed["status"], killed["settings"]["aligner"]["iterations"]) == ("crashed", 44)
    assert killed["error"] == "it was killed, or is still running, in the stage fit"
    assert study.json("metrics/summary.json") == {"status": "unfinished", "stage": "fit"}
    assert "did not get past the stage fit" in study.run("controlarm", "verify", ok=False)

    with stalled("dvc", "repro") as (process, children):
        process.kill()
    _, alive = psutil.wait_procs(children, timeout=20)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
    assert [*revisions(study).values()][-1]["error"] == "in the stage fit: DVC was killed"


def test_slips_that_dvc_accepts_stop_the_run(study, tmp_path):
    study = Study(study.root.rename(tmp_path / "plain"))
    study.set("conf/profile/smoke.yaml", fit_seeds=[5])
    assert "some stages were left out" in study.run("dvc", "repro", "--downstream", "analyse", ok=False)
    assert study.json("metrics/summary.json")["status"] == "outdated"
    study.run("controlarm", "source", "add", "mine", shutil.copytree(study.root / "data/raw", tmp_path / "mine"))
    output = study.run("dvc", "exp", "run", "--temp", "-S", "source=mine", ok=False)
    assert "lacks the untracked conf/source/mine.yaml; run `git add`" in output
    output = study.run("dvc", "exp", "run", "-S", "+aligner.iterations=50", ok=False)
    assert "-S conf/profile/smoke.yaml:aligner.iterations=VALUE" in output
    assert [each["status"] for each in revisions(study).values()] == ["ok", "partial", "crashed", "crashed"]


def test_a_further_study_in_a_shallow_clone_keeps_the_same_ledger(tmp_path):
    origin = new_study(tmp_path / "origin", ["rewrites"])
    origin.set("studies/rewrites/conf/source/demo.yaml", demo={"documents": 200})
    origin.set("studies/rewrites/params.yaml", encoder="none")
    origin.commit()
    origin.run("git", "clone", "--depth=1", origin.root.as_uri(), tmp_path / "clone")
    study = Study(tmp_path / "clone/studies/rewrites")
    study.repro()
    study.commit()
    assert study.repro() == set()
    assert study.run("git", "status", "--porcelain") == ""
    assert "chrf_over_b0" in study.run("controlarm", "revisions")

    study.set("conf/protocol.yaml", split={"jaccard": 7})
    study.repro("code")
    assert study.json("metrics/summary.json")["status"] == "outdated"
    study.run("dvc", "exp", "run", "--name", "wrong", ok=False)
    first, wrong = revisions(study).values()
    assert (first["study"], first["status"], wrong["status"]) == ("rewrites", "ok", "crashed")
    assert wrong["settings"]["conf"]["protocol"]["split"]["jaccard"] == 7
    assert "split.jaccard" in wrong["error"]
