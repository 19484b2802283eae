import errno
import json
import os
import shutil
import signal

import pytest

from controlarm.errors import UserError
from controlarm.jobs import machine
from controlarm.jobs.job import Job
from controlarm.jobs.process import WorkerProcess
from controlarm.jobs.store import RECORD, read_stored, stored_jobs


def reused(outcomes):
    return [outcome.name for outcome in outcomes if outcome.reused]


def test_bytes_do_not_depend_on_workers_or_order(study):
    assert study.contents(study.run()) == study.expected
    shutil.rmtree(study.store)
    assert study.contents(study.run(study.jobs[::-1], workers=3)) == study.expected[::-1]


def test_a_run_with_nothing_to_do_starts_no_worker(study, monkeypatch):
    assert reused(study.run()) == []
    monkeypatch.setattr(WorkerProcess, "ask", lambda *_: pytest.fail("a worker was asked"))
    assert reused(study.run(workers=2)) == list("012345")


def test_failures_leave_the_others_alone_and_are_not_kept(study):
    faults = [study.signals / "raise-1", study.signals / "die-3"]
    for fault in faults:
        fault.touch()
    outcomes = study.run()
    assert [outcome.name for outcome in outcomes if outcome.folder] == list("0245")
    assert outcomes[1].error == "ArithmeticError: first line second line"
    assert "Traceback" in outcomes[1].log
    assert "signal 9" in outcomes[3].error
    for fault in faults:
        fault.unlink()
    outcomes = study.run()
    assert (reused(outcomes), study.contents(outcomes)) == (list("0245"), study.expected)


def test_damaged_jobs_run_again(study):
    folders = [outcome.folder for outcome in study.run()]
    (folders[0] / "sum.bin").write_bytes(study.expected[1])
    (folders[1] / "sum.bin").unlink()
    (folders[2] / RECORD).write_text("{")
    (folders[3] / RECORD).write_text(json.dumps(json.loads((folders[3] / RECORD).read_text()) | {"files": {}}))
    shutil.copytree(folders[5], folders[4], dirs_exist_ok=True)
    with pytest.raises(UserError, match="damaged"):
        stored_jobs(study.store)
    outcomes = study.run()
    assert (reused(outcomes), study.contents(outcomes)) == (["5"], study.expected)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_an_ended_run_leaves_no_worker_and_resumes(study, ending):
    (study.signals / "hold-2").touch()
    parent = study.start()
    [(worker, _)] = study.wait_until(lambda: study.starts(2))
    parent.send_signal(ending)
    assert parent.wait() != 0
    study.wait_for_end(worker)
    (study.signals / "hold-2").unlink()
    (study.store / ".partial").mkdir()
    (study.store / ".partial" / "half").touch()
    outcomes = study.run()
    assert (reused(outcomes), study.contents(outcomes)) == (["0", "1"], study.expected)
    assert not list(study.store.rglob("half"))


def test_a_full_disk_is_one_line_and_loses_nothing(study, monkeypatch):
    def sync(descriptor):
        if len(stored_jobs(study.store)) == 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        with pytest.raises(UserError, match=r"^cannot store 2 in .*: No space left on device; .*jobs$"):
            study.run()
    outcomes = study.run()
    assert (reused(outcomes), study.contents(outcomes)) == (["0", "1"], study.expected)


def test_two_runs_share_one_store(study):
    (study.signals / "hold-0").touch()
    runs = [study.start(), study.start()]
    study.wait_until(lambda: len(study.starts(0)) == 2)
    (study.signals / "hold-0").unlink()
    assert [run.wait() for run in runs] == [0, 0]  # which also says that neither imported torch
    outcomes = study.run()
    assert (reused(outcomes), study.contents(outcomes)) == (list("012345"), study.expected)


def test_another_platform_reuses_nothing(study, monkeypatch):
    study.run(study.jobs[:1])
    assert reused(study.run(study.jobs[:1], threads=2)) == []
    for part, other in [("_processor", lambda: "another"), ("_version", lambda library: "0.1")]:
        with monkeypatch.context() as patch:
            patch.setattr(machine, part, other)
            assert reused(study.run(study.jobs[:1])) == []
    assert reused(study.run(study.jobs[:1])) == ["0"]


def test_the_record(study):
    [outcome] = study.run(study.jobs[:1], tags={"profile": "pilot", "seeds": {2: (1,), 10: ()}})
    record = read_stored(outcome.folder)
    assert stored_jobs(study.store) == [record]
    assert (record.name, record.group, record.platform) == ("0", "seed 0", outcome.platform)
    assert record.tags == {"profile": "pilot", "seeds": {"2": [1], "10": []}}
    assert {"device", "threads", "torch", "numpy", "scipy", "numba"} <= set(record.platform)
    assert stored_jobs(study.store / "absent") == []


def test_a_worker_keeps_its_memo_and_takes_groups_whole(study):
    jobs = [Job(str(index), f"{index:x}", group, group) for index, group in enumerate("abab")]
    last = study.run(jobs, function="sample_jobs:look", threads=3)[-1]
    seen = json.loads((last.folder / "seen.json").read_text())
    assert (seen["groups"], seen["device"], seen["threads"], seen["writable"]) == (list("aabb"), "cpu", "3", [False])


def test_each_worker_sees_one_gpu(study, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    monkeypatch.setattr(machine, "find_gpus", lambda: [machine.Gpu(index, "mock", 10**11) for index in range(2)])
    jobs = [Job(group, group, group, group) for group in "ab"]
    outcomes = study.run(jobs, function="sample_jobs:look", workers=2, device="auto")
    seen = [json.loads((outcome.folder / "seen.json").read_text()) for outcome in outcomes]
    assert [(one["device"], one["visible"]) for one in seen] == [("cuda", "5"), ("cuda", "7")]


def test_files_must_be_bytes_with_plain_names(study):
    answers = [None, {"a": "text"}, {"../a": b""}, {RECORD: b""}]
    jobs = [Job(str(index), str(index), "", answer) for index, answer in enumerate(answers)]
    errors = [outcome.error.partition(":")[0] for outcome in study.run(jobs, function="sample_jobs:echo")]
    assert errors == ["TypeError", "TypeError", "ValueError", "ValueError"]
