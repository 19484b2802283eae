import sys
import time
from types import SimpleNamespace

import pytest
import torch

from controlarm.jobs import machine
from controlarm.training import jobs
from controlarm.training.cost import Cost, start_meter
from tests.training.toy import CUDA


@pytest.mark.parametrize(("processes", "joules"), [([1, 1, 1], 12.5), ([1, 2, 1], None), ([2, 1, 1], None)])
def test_a_card_that_was_shared_gives_no_energy(monkeypatch, processes, joules):
    counts, millijoules = iter(processes), iter([1000, 2000, 3500])
    library = SimpleNamespace(
        NVMLError=LookupError,
        nvmlInit=lambda: None,
        nvmlDeviceGetHandleByUUID={"GPU-7": "card"}.__getitem__,
        nvmlDeviceGetComputeRunningProcesses=lambda _: [None] * next(counts),
        nvmlDeviceGetTotalEnergyConsumption=lambda _: next(millijoules),
    )
    monkeypatch.setitem(sys.modules, "pynvml", library)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(uuid=7))
    monkeypatch.setattr(torch.cuda, "synchronize", lambda _: None)
    meter = start_meter(torch.device("cuda"), Cost(1, 10))
    meter()
    assert meter().joules == joules


@pytest.mark.parametrize("device", [CUDA])
def test_a_real_card_draws_a_plausible_power(device):
    pytest.importorskip("pynvml")
    work = torch.ones(2048, 2048, device=device)
    meter, end = start_meter(work.device, Cost()), time.monotonic() + 1
    while time.monotonic() < end:
        (work @ work).sum().item()
    if (cost := meter()).joules is None:
        pytest.skip("this card is shared, or does not count its energy")
    assert 5 < cost.joules / cost.seconds < 2000


@pytest.mark.parametrize(("gpus", "told", "workers"), [(2, "", 2), (2, "5", 5), (0, "", None)])
def test_a_run_has_a_gpu_to_itself_by_default(monkeypatch, gpus, told, workers):
    monkeypatch.setattr(machine, "find_gpus", lambda: [machine.Gpu(index, "card", 8 * 10**10) for index in range(gpus)])
    monkeypatch.setattr(machine, "usable_cores", lambda: 16)
    monkeypatch.setattr(machine, "usable_memory", lambda: 10**11)
    for name, value in {"WORKERS": told, "DEVICE": "", "SCHEDULER": "", "THREADS": ""}.items():
        monkeypatch.setenv(f"CONTROLARM_{name}", value)
    assert jobs._execution().workers == workers
