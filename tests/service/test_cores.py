import os

import psutil
import pytest

from memlaw_service.cores import usable_cores
from tests.processes import wait_until
from tests.service.support import service_with

VERSION_1 = "4:cpuset:/\n3:cpu,cpuacct:/docker/a\n0::/\n"


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        (None, {}, 16),
        ("0::/\n", {"cpu.max": "max 100000\n"}, 16),
        ("0::/\n", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/\n", {"cpu.max": "10000 100000\n"}, 1),
        ("0::/\n", {"cpu.max": "6400000 100000\n"}, 16),
        ("0::/a/b:c\n", {"a/b:c/cpu.max": "800000 100000", "a/cpu.max": "200000 50000", "d/cpu.max": "1 1"}, 4),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
        (VERSION_1, {"cpu/docker/a/cpu.cfs_quota_us": "-1\n", "cpu/docker/a/cpu.cfs_period_us": "100000\n"}, 16),
    ],
)
def test_a_quota_lowers_the_count(tmp_path, monkeypatch, membership, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": membership}
    for name, text in files.items():
        if text:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == cores


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="The system has no affinity.")
def test_a_service_that_is_bound_to_one_core_starts_one_worker(tmp_path):
    bind = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    with service_with(tmp_path, {}, bind) as service:
        assert len(wait_until(psutil.Process(service.process.pid).children)) == 1
