import pytest

from controlarm.errors import UserError
from controlarm.jobs import limits, machine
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


def test_a_card_that_torch_cannot_use_is_passed_over_aloud(monkeypatch, capsys):
    old, new = machine.Gpu(0, "GTX 1080", 8 * GB, "no kernel image"), machine.Gpu(1, "H100", 80 * GB)
    monkeypatch.setattr(machine, "find_gpus", lambda: [old, new])
    assert {place.gpu for place in machine.places(Execution(), 0)} == {1}
    with pytest.raises(UserError, match=r"cannot use the GTX 1080 \(no kernel image\)"):
        machine.places(Execution(device="cuda:0"), 0)
    monkeypatch.setattr(machine, "find_gpus", lambda: [old])
    assert {place.gpu for place in machine.places(Execution(), 0)} == {None}
    assert "Running on the CPU" in capsys.readouterr().err


CONTROL_GROUPS = {
    "version 2": {
        "own": "0::/job/step",
        "job/step/memory.max": "max",
        "job/memory.max": "1000",
        "cpu.max": "250000 100000",
    },
    "version 1, SLURM": {
        "own": "7:memory:/slurm/job/step\n5:cpuset:/other\n4:cpu,cpuacct:/slurm/job\n0::/",
        "memory/slurm/job/step/memory.limit_in_bytes": "9223372036854771712",
        "memory/slurm/job/memory.limit_in_bytes": "1000",
        "cpu/cpu.cfs_quota_us": "-1",
        "cpu/cpu.cfs_period_us": "100000",
        "cpu/slurm/job/cpu.cfs_quota_us": "150000",
        "cpu/slurm/job/cpu.cfs_period_us": "50000",
    },
    "version 1, Docker": {
        "own": "7:memory:/docker/1f\n4:cpu,cpuacct:/docker/1f",
        "memory/memory.limit_in_bytes": "1000",
        "cpu/cpu.cfs_quota_us": "300000",
        "cpu/cpu.cfs_period_us": "100000",
    },
}


@pytest.mark.parametrize("kind", CONTROL_GROUPS)
def test_limits_of_a_control_group_and_its_parents_count(tmp_path, monkeypatch, kind):
    for name, text in CONTROL_GROUPS[kind].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "OWN_CGROUP", tmp_path / "own")
    monkeypatch.setattr(limits.os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert (limits.usable_cores(), limits.usable_memory()) == (3, 1000)
