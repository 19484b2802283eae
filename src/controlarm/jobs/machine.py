"""What a machine offers: how many jobs at once, on which devices, and what kind of platform each is."""

import ctypes
import json
import os
import platform
import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from controlarm.errors import UserError
from controlarm.jobs.execution import Execution
from controlarm.jobs.limits import usable_cores, usable_memory

BYTES_A_JOB = 2 * 10**9
GPU_BYTES_A_JOB = 4 * 10**9
COPIES_OF_ARRAYS = 3  # what a job needs instead, once the arrays are large
JOBS_A_GPU = 8  # a fit alternates between the GPU and a core, so one fit leaves the GPU partly idle
LIBRARIES = ("torch", "numpy", "scipy", "numba")
CPU_INFO = Path("/proc/cpuinfo")
LIST_GPUS = """
import json, torch
def fault(index):
    try:
        torch.ones(2, device=f"cuda:{index}").sum().item()  # torch also lists cards that it has no code for
    except RuntimeError as error:
        return str(error).partition("\\n")[0]
found = map(torch.cuda.get_device_properties, range(torch.cuda.device_count() if torch.cuda.is_available() else 0))
print(json.dumps([[gpu.name, gpu.total_memory, fault(index)] for index, gpu in enumerate(found)]))
"""


@dataclass(frozen=True)
class Gpu:
    index: int
    name: str
    memory: int
    fault: str | None = None  # why this build of torch cannot use it


@dataclass(frozen=True)
class Place:
    """Room for one job at a time. `platform` is all that can change the bytes of a result between machines."""

    gpu: int | None
    platform: dict[str, Any]


def places(execution: Execution, array_bytes: int, cores: int | None = None, memory: int | None = None) -> list[Place]:
    """This machine's places. `cores` and `memory` are the share of a Dask worker, where it is not the whole."""
    gpus = _chosen_gpus(execution.device)
    need, gpu_need = (max(least, COPIES_OF_ARRAYS * array_bytes) for least in (BYTES_A_JOB, GPU_BYTES_A_JOB))
    count = min((cores or usable_cores()) // execution.threads, (memory or usable_memory()) // need)
    if gpus:
        count = min(count, len(gpus) * min(JOBS_A_GPU, *(gpu.memory // gpu_need or 1 for gpu in gpus)))
    count = execution.workers or max(count, 1)
    processor = _processor()
    common = {"processor": processor, "threads": execution.threads} | {name: _version(name) for name in LIBRARIES}
    kinds = [Place(gpu.index, {"device": gpu.name} | common) for gpu in gpus]
    return list(islice(cycle(kinds or [Place(None, {"device": f"CPU {processor}"} | common)]), count))


def find_gpus() -> list[Gpu]:
    """Ask torch, in a process of its own so that the caller neither imports it nor holds a CUDA context."""
    if not _has_driver():
        return []
    answer = subprocess.run([sys.executable, "-c", LIST_GPUS], capture_output=True, text=True)
    if answer.returncode:
        cause = answer.stderr.strip().rpartition("\n")[2]
        raise UserError(f"torch cannot list the GPUs ({cause}); mend that, or set CONTROLARM_DEVICE=cpu")
    return [Gpu(index, *gpu) for index, gpu in enumerate(json.loads(answer.stdout.splitlines()[-1]))]


def _has_driver() -> bool:
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1"))
    except OSError:
        return False


def _chosen_gpus(device: str) -> list[Gpu]:
    if device == "cpu":
        return []
    found = find_gpus()
    number = device.partition(":")[2]
    named = [gpu for gpu in found if not number or gpu.index == int(number)]
    if chosen := [gpu for gpu in named if not gpu.fault]:
        return chosen
    trouble = f"cannot use the {named[0].name} ({named[0].fault})" if named else f"finds {len(found)} GPUs here"
    trouble, remedy = f"torch {_version('torch')} {trouble}", "check the driver and that torch is a CUDA build for it"
    if device != "auto":
        raise UserError(f"CONTROLARM_DEVICE is {device}, but {trouble}; unset it, or {remedy}")
    if found or _has_driver():
        print(f"Running on the CPU, as {trouble}. To use a GPU, {remedy}.", file=sys.stderr)
    return []


def _processor() -> str:
    """The name with its family and model, since virtual machines give one name to several generations."""
    lines = CPU_INFO.read_text().splitlines() if CPU_INFO.exists() else []
    facts = {key.strip(): " ".join(value.split()) for key, _, value in (line.partition(":") for line in lines)}
    name = facts.get("model name") or platform.processor() or platform.machine()
    numbers = "/".join(facts[key] for key in ("cpu family", "model", "CPU implementer", "CPU part") if key in facts)
    return f"{name} ({numbers})" if numbers else name


def _version(library: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=library)), None)
