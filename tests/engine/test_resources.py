import pytest

from flavormix_core.engine.resources import cpu_quota, memory_limit
from flavormix_core.jobs.pool import SERVER_MB, WORKER_MB, most_workers


@pytest.mark.parametrize(
    ("membership", "files", "cores", "memory"),
    [
        ("0::/", {"cpu.max": "150000 100000\n", "memory.max": "4096\n"}, 2, 4096),
        ("0::/", {"cpu.max": "max 100000\n", "memory.max": "max\n"}, None, None),
        (
            "0::/jobs/mine",
            {
                "jobs/cpu.max": "300000 100000",
                "jobs/mine/cpu.max": "max 100000",
                "jobs/memory.max": "9000",
                "jobs/mine/memory.max": "5000",
                "other/memory.max": "1",
            },
            3,
            5000,
        ),
        (
            "4:memory:/a/b\n2:cpu,cpuacct:/a\n1:pids:/c",
            {
                "cpu/cpu.cfs_quota_us": "-1",
                "cpu/cpu.cfs_period_us": "100000",
                "cpu/a/cpu.cfs_quota_us": "100000",
                "cpu/a/cpu.cfs_period_us": "100000",
                "memory/a/memory.limit_in_bytes": "7000",
            },
            1,
            7000,
        ),
    ],
)
def test_the_tightest_of_nested_cgroups_binds(tmp_path, membership, files, cores, memory):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (cpu_quota(tmp_path), memory_limit(tmp_path)) == (cores, memory)


def test_a_large_host_with_a_small_container_gets_few_workers():
    assert SERVER_MB + WORKER_MB * most_workers(40, 4096) <= 4096
    assert (most_workers(2, 4096), most_workers(40, 100)) == (5, 2)
