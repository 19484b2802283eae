"""The time and energy that training takes."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Cost:
    """`joules` is None where the device does not report its energy."""

    seconds: float = 0.0
    joules: float | None = 0.0


def start_meter(device: torch.device, earlier: Cost) -> Callable[[], Cost]:
    """A function that gives the cost from now until it is called, on top of an `earlier` one."""
    counter = _energy_counter(device)
    started, energy = time.perf_counter(), counter() if counter else 0.0

    def read() -> Cost:
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        joules = earlier.joules + counter() - energy if counter and earlier.joules is not None else None
        return Cost(earlier.seconds + time.perf_counter() - started, joules)

    return read


def _energy_counter(device: torch.device) -> Callable[[], float] | None:
    """The joules that a whole NVIDIA card has used, where nvidia-ml-py is installed and the card counts them."""
    if device.type != "cuda":
        return None
    try:
        import pynvml
    except ImportError:
        return None
    try:
        pynvml.nvmlInit()
        card = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{torch.cuda.get_device_properties(device).uuid}")
        pynvml.nvmlDeviceGetTotalEnergyConsumption(card)
    except pynvml.NVMLError:
        return None
    return lambda: pynvml.nvmlDeviceGetTotalEnergyConsumption(card) / 1000
