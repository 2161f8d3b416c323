"""The cores that may be used, and the end of processes that this one started."""

import contextlib
import math
import os
from pathlib import Path

from flavormix_core.configuration import configuration


def usable_cores() -> int:
    """FLAVORMIX_CORES, or else the smaller of the affinity mask and the container's quota."""
    if chosen := configuration().cores:
        return chosen
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, cpu_quota(Path("/sys/fs/cgroup")) or cores or 1)


def cpu_quota(cgroup: Path) -> int | None:
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with contextlib.suppress(OSError):
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
            return math.ceil(int(quota) / int(period)) if quota.isdigit() else None
    return None


def kill_descendants(pid: int | None = None) -> None:
    import psutil

    with contextlib.suppress(psutil.NoSuchProcess):
        for child in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()
