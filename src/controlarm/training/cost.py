"""The time and energy that training takes."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Cost:
    """`joules` is None where the device does not report its energy, or was shared."""

    seconds: float = 0.0
    joules: float | None = 0.0


def start_meter(device: torch.device, earlier: Cost) -> Callable[[], Cost]:
    """A function that gives the cost from now until it is called, on top of an `earlier` one."""
    counter = _energy_counter(device)
    started, readings = time.perf_counter(), [counter()]

    def read() -> Cost:
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        elif device.type == "mps":
            torch.mps.synchronize()
        seconds, first, last = earlier.seconds + time.perf_counter() - started, readings[0], counter()
        readings.append(last)
        if earlier.joules is None or first is None or last is None or None in readings:
            return Cost(seconds, None)
        return Cost(seconds, earlier.joules + last - first)

    return read


def _energy_counter(device: torch.device) -> Callable[[], float | None]:
    """The joules that an NVIDIA card has used. It counts for the whole card, so None while another process is on it."""
    if device.type != "cuda":
        return lambda: None
    try:
        import pynvml
    except ImportError:
        return lambda: None

    def joules() -> float | None:
        try:
            pynvml.nvmlInit()
            card = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{torch.cuda.get_device_properties(device).uuid}")
            alone = len(pynvml.nvmlDeviceGetComputeRunningProcesses(card)) <= 1
            return float(pynvml.nvmlDeviceGetTotalEnergyConsumption(card)) / 1000 if alone else None
        except pynvml.NVMLError:
            return None

    return joules
