import os
import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from controlarm.jobs.execution import Execution
from controlarm.jobs.job import Job
from controlarm.jobs.runner import run_jobs

RUN = """
import pickle, signal, sys
from controlarm.jobs.runner import run_jobs
signal.signal(signal.SIGINT, signal.default_int_handler)
outcomes = run_jobs(*pickle.loads(bytes.fromhex(sys.argv[1])))
sys.exit(any(outcome.error for outcome in outcomes) or "torch" in sys.modules)
"""


class Study:
    """Six jobs, "0" to "5", in two groups of three."""

    def __init__(self, folder):
        self.store, self.signals = folder / "store", folder / "signals"
        self.signals.mkdir()
        numbers = np.random.default_rng(0).integers(-99, 99, (64, 32)).astype(np.float32)
        self.arrays = {"numbers": folder / "numbers.npy"}
        np.save(self.arrays["numbers"], numbers)
        self.expected = [(numbers @ numbers[row]).tobytes() for row in range(6)]
        self.jobs = [
            Job(str(row), f"{row:064x}", f"seed {row // 3}", {"signals": str(self.signals), "name": row, "row": row})
            for row in range(6)
        ]
        self.children = []

    def run(self, jobs=None, tags=None, function="sample_jobs:work", **settings):
        execution = Execution(**{"workers": 1, "device": "cpu"} | settings)
        return run_jobs(function, jobs or self.jobs, self.arrays, self.store, execution, tags=tags)

    def start(self, **settings):
        """The same run in a process of its own."""
        execution = Execution(**{"workers": 1, "device": "cpu"} | settings)
        call = pickle.dumps(("sample_jobs:work", self.jobs, self.arrays, self.store, execution)).hex()
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        self.children.append(subprocess.Popen([sys.executable, "-c", RUN, call], env=environment))
        return self.children[-1]

    def starts(self, name):
        """The process id of the worker, and of its parent, for each time that a job started."""
        texts = (path.read_text() for path in sorted(self.signals.glob(f"started-{name}-*")))
        return [tuple(map(int, text.split())) for text in texts if text]

    def wait_until(self, condition):
        for _ in range(3000):
            if found := condition():
                return found
            time.sleep(0.02)
        pytest.fail("waited in vain")

    def wait_for_end(self, pid):
        def ended():
            try:
                return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        self.wait_until(ended)

    def contents(self, outcomes):
        return [outcome.folder and (outcome.folder / "sum.bin").read_bytes() for outcome in outcomes]


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    study = Study(tmp_path)
    yield study
    for child in study.children:
        child.kill()
        child.wait()
