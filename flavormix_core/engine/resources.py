"""The cores and the memory that this process may use."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

from flavormix_core.configuration import configuration

ROOT = Path("/")


def usable_cores() -> int:
    """FLAVORMIX_CORES, or else the smaller of the affinity mask and the container's quota."""
    if chosen := configuration().cores:
        return chosen
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, cpu_quota() or cores or 1)


def usable_megabytes() -> int:
    """FLAVORMIX_MEMORY_MB, or else the smaller of the machine's and the container's."""
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return configuration().memory_mb or min(installed, memory_limit() or installed) // 2**20


def cpu_quota(root: Path = ROOT) -> int | None:
    quotas = _limits(root, "cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    return min((math.ceil(quota / period) for quota, period in quotas), default=None)


def memory_limit(root: Path = ROOT) -> int | None:
    limits = _limits(root, "memory", ["memory.max"], ["memory.limit_in_bytes"])
    return min((limit for (limit,) in limits), default=None)


def _limits(root: Path, controller: str, in_v2: list[str], in_v1: list[str]) -> Iterator[list[int]]:
    """Of this process's cgroup and of each one above it, since all of them bind."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        mount, names = (controller, in_v1) if controllers else ("", in_v2)
        own = Path(path.lstrip("/"))
        for folder in (root / "sys/fs/cgroup" / mount / each for each in (own, *own.parents)):
            with contextlib.suppress(OSError):
                words = " ".join((folder / name).read_text() for name in names).split()
                if words[0].isdigit():  # otherwise "max" or -1
                    yield list(map(int, words))
