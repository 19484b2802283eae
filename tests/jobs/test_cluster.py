"""A real `dask scheduler` and two `dask worker`s on loopback. The workers cannot import the jobs' module."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from controlarm.errors import UserError
from controlarm.jobs.job import Job
from controlarm.jobs.store import stored_jobs

pytestmark = pytest.mark.slow


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        # Any use of the workers' own controlarm fails.
        (folder / "decoy").mkdir()
        (folder / "decoy/controlarm.py").write_text("raise ImportError('the workers have another controlarm')")

    def dask(self, *arguments, path="decoy"):
        command = [sys.executable, "-m", "dask", *arguments, "--host=127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address=127.0.0.1:0", f"--scheduler-file={self.folder / 'scheduler.json'}"]
        environment = os.environ | {"PYTHONPATH": str(self.folder / path)}
        self.processes.append(subprocess.Popen(command, cwd=self.folder, env=environment))
        return self.processes[-1]

    def add_worker(self, **options):
        scratch = f"--local-directory={self.folder / 'scratch'}"
        return self.dask("worker", "--nthreads=1", "--no-nanny", scratch, **options)

    def workers(self):
        from distributed import Client

        with Client(self.address) as client:
            return len(client.nthreads())

    def copies(self):
        return list(self.folder.glob("scratch/*/worker-*/controlarm-*"))  # not `**`: a copy may be half deleted


@pytest.fixture
def cluster(study, tmp_path):
    cluster = Cluster(tmp_path)
    try:
        cluster.dask("scheduler", "--port=0")
        file = tmp_path / "scheduler.json"
        study.wait_until(lambda: file.exists() and file.read_text().strip().endswith("}"))
        cluster.address = json.loads(file.read_text())["address"]
        cluster.add_worker()
        cluster.add_worker()
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_bytes_from_the_clients_code(study, cluster, monkeypatch):
    monkeypatch.setattr("controlarm.jobs.cluster.BYTES_A_MESSAGE", 3000)
    (study.signals / "raise-1").touch()
    (study.signals / "die-3").touch()
    outcomes = study.run(scheduler=cluster.address, workers=None)
    assert study.contents(outcomes) == [None if row in (1, 3) else study.expected[row] for row in range(6)]
    assert "ArithmeticError" in outcomes[1].error
    assert "signal 9" in outcomes[3].error
    assert "127.0.0.1" not in repr(stored_jobs(study.store))
    assert [outcome.name for outcome in study.run() if outcome.reused] == list("0245")

    [outcome] = study.run([Job("a", "a", "a", "a")], function="sample_jobs:look", scheduler=cluster.address)
    assert json.loads((outcome.folder / "seen.json").read_text())["file"].startswith(str(cluster.folder / "scratch"))
    study.wait_until(lambda: not cluster.copies())

    with pytest.raises(UserError, match="a Dask worker cannot run jobs: CONTROLARM_DEVICE is cuda:99"):
        study.run(scheduler=cluster.address, device="cuda:99")


def test_lost_workers_are_replaced_and_only_their_jobs_repeat(study, cluster):
    holds = [study.signals / "hold-1", study.signals / "hold-4"]
    for hold in holds:
        hold.touch()
    run = study.start(scheduler=cluster.address, workers=None)
    study.wait_until(lambda: study.starts(1) and study.starts(4))
    for child, dask_worker in study.starts(1) + study.starts(4):
        os.kill(dask_worker, signal.SIGKILL)
        study.wait_for_end(child)
    for hold in holds:
        hold.unlink()
    cluster.add_worker()
    assert run.wait() == 0
    assert [len(study.starts(row)) for row in range(6)] == [1, 2, 1, 1, 2, 1]
    outcomes = study.run()
    assert all(outcome.reused for outcome in outcomes)
    assert study.contents(outcomes) == study.expected


def test_an_ended_client_or_scheduler_leaves_nothing_running(study, cluster, capfd, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__LOCKS__LEASE_TIMEOUT", "5s")
    (study.signals / "hold-1").touch()
    for ending in (signal.SIGKILL, signal.SIGINT, None):
        shutil.rmtree(study.store, ignore_errors=True)
        for start in study.signals.glob("started-*"):
            start.unlink()
        run = study.start(scheduler=cluster.address)
        [(child, _)] = study.wait_until(lambda: study.starts(1))
        assert cluster.copies()
        run.send_signal(ending) if ending else cluster.processes[0].kill()
        assert run.wait() != 0
        study.wait_for_end(child)
        study.wait_until(lambda: not cluster.copies())
        assert [job.name for job in stored_jobs(study.store)] == ["0"]
    assert "the Dask scheduler has gone" in capfd.readouterr().err


def test_an_adaptive_cluster_sees_the_demand(study, tmp_path):
    from distributed import LocalCluster

    holds = [study.signals / f"hold-{row}" for row in range(6)]
    for hold in holds:
        hold.touch()
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path / "scratch"}
    with LocalCluster(n_workers=0, threads_per_worker=1, scheduler_port=0, **options) as cluster:
        cluster.adapt(minimum=0, maximum=2)
        run = study.start(scheduler=cluster.scheduler_address, workers=None)
        study.wait_until(lambda: len({worker for row in range(6) for _, worker in study.starts(row)}) == 2)
        for hold in holds:
            hold.unlink()
        assert run.wait() == 0
    assert study.contents(study.run()) == study.expected


def test_a_group_keeps_to_one_platform_among_workers_of_two(study, cluster):
    study.wait_until(lambda: cluster.workers() == 2)
    cluster.processes[-1].terminate()
    study.wait_until(lambda: cluster.workers() == 1)
    (other := cluster.folder / "other/torch-0.1.dist-info").mkdir(parents=True)
    (other / "METADATA").write_text("Name: torch\nVersion: 0.1\n")
    cluster.add_worker(path="other")
    study.wait_until(lambda: cluster.workers() == 2)
    outcomes = study.run(scheduler=cluster.address, workers=None)
    assert study.contents(outcomes) == study.expected
    workers = [{worker for row in rows for _, worker in study.starts(row)} for rows in (range(3), range(3, 6))]
    assert [len(each) for each in workers] == [1, 1]
    assert workers[0] != workers[1]
    assert [one.platform["torch"] for one in outcomes].count("0.1") == 3


def test_an_absent_scheduler_is_one_line(study):
    import dask

    with socket.socket() as unanswered, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="no Dask scheduler answers"):
            study.run(scheduler=f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")
