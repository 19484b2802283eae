"""The cores and memory that this process may use, which in a container or a batch job are not the machine's."""

import os
from collections.abc import Iterator
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUP = Path("/proc/self/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [*_cgroup_limits("", "cpu.max"), *_cgroup_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([cores, *(-(-quota // period) for quota, period in quotas)])


def usable_memory() -> int:
    limits = [*_cgroup_limits("", "memory.max"), *_cgroup_limits("memory", "memory.limit_in_bytes")]
    return min([int(psutil.virtual_memory().available), *(limit for (limit,) in limits)])


def _cgroup_limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The limits that a container or a batch system has set on this process's control group or on its parents.

    Version 1 has a tree for each controller; version 2 has one tree, whose controller is "". A container sees its own
    group as the root.
    """
    lines = (line.split(":", 2) for line in (OWN_CGROUP.read_text().splitlines() if OWN_CGROUP.exists() else []))
    group = Path(next((path for _, kinds, path in lines if controller in kinds.split(",")), "").lstrip("/"))
    for folder in (group, *group.parents):
        files = [CGROUPS / controller / folder / name for name in names]
        words = [word for file in files if file.is_file() for word in file.read_text().split()]
        if words and words[0] not in ("max", "-1"):
            yield [int(word) for word in words]
