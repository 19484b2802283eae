import pytest

from controlarm.errors import UserError
from controlarm.jobs import machine
from controlarm.jobs.execution import Execution

GB = 10**9


@pytest.fixture
def environment(monkeypatch):
    def read(**settings):
        for name in ("WORKERS", "THREADS", "DEVICE", "SCHEDULER"):
            monkeypatch.setenv(f"CONTROLARM_{name}", settings.get(name, ""))
        return Execution.from_environment()

    return read


def test_settings(environment):
    assert environment() == Execution(None, 1, "auto", None)
    execution = environment(WORKERS=" 3", THREADS="2", DEVICE="CUDA:1", SCHEDULER="tcp://me:secret@127.0.0.1:1")
    assert execution.describe() == {"backend": "dask", "workers": 3, "threads": 2, "device": "cuda:1"}
    assert "secret" not in repr(execution)


@pytest.mark.parametrize(
    ("name", "text"), [("WORKERS", "0"), ("WORKERS", "2.5"), ("THREADS", "9999"), ("DEVICE", "tpu")]
)
def test_bad_settings(environment, name, text):
    with pytest.raises(UserError, match=f"CONTROLARM_{name} is '{text}'"):
        environment(**{name: text})


@pytest.mark.parametrize(
    ("settings", "cores", "memory", "gpus", "expected"),
    [
        ({}, 4, 64, [], [None] * 4),
        ({}, 4, 5, [], [None] * 2),
        ({}, 4, 1, [], [None]),
        ({"threads": 2}, 5, 64, [], [None] * 2),
        ({"workers": 3}, 1, 1, [], [None] * 3),
        ({}, 16, 64, [80, 80], [0, 1] * machine.JOBS_A_GPU),
        ({}, 16, 64, [8], [0, 0]),
        ({"device": "cuda:1"}, 2, 64, [80, 80], [1, 1]),
        ({"device": "cpu"}, 2, 64, [80], [None] * 2),
    ],
)
def test_places(monkeypatch, settings, cores, memory, gpus, expected):
    monkeypatch.setattr(
        machine, "find_gpus", lambda: [machine.Gpu(at, "mock", size * GB) for at, size in enumerate(gpus)]
    )
    assert [place.gpu for place in machine.places(Execution(**settings), GB // 2, cores, memory * GB)] == expected


def test_large_arrays_mean_fewer_workers():
    assert len(machine.places(Execution(device="cpu"), 6 * GB, 16, 64 * GB)) == 3


def test_generations_under_one_name_are_two_platforms(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "CPU_INFO", tmp_path / "cpuinfo")
    machine.CPU_INFO.write_text("cpu family\t: 26\nmodel\t\t: 2\nmodel name\t: AMD  EPYC\n")
    assert machine.places(Execution(device="cpu"), 0)[0].platform["processor"] == "AMD EPYC (26/2)"


def test_cuda_without_a_gpu_is_refused(monkeypatch):
    monkeypatch.setattr(machine, "find_gpus", list)
    with pytest.raises(UserError, match="finds 0 GPUs"):
        machine.places(Execution(device="cuda"), 0)


def test_limits_of_a_parent_control_group_count(tmp_path, monkeypatch):
    (tmp_path / "job/step").mkdir(parents=True)
    files = {"own": "0::/job/step", "job/step/memory.max": "max", "job/memory.max": "1000", "cpu.max": "50000 100000"}
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUP", tmp_path / "own")
    assert (machine.usable_cores(), machine.usable_memory()) == (1, 1000)
