"""Hardware and containers that the tests' machine need not be, as /proc and /sys show them."""

import pytest

from benchreport.execution.machines.cores import Cores
from benchreport.execution.machines.facts import QUOTA, throttling
from benchreport.execution.measure.snapshot import Snapshot
from benchreport_plugins.hosts.local import LocalShell

CPU = "sys/devices/system/cpu/cpu"
# Four cores with two threads each, then four efficiency cores.
HYBRID = {"sys/devices/cpu_atom/cpus": "8-11"} | {
    f"{CPU}{n}/topology/thread_siblings_list": f"{n & ~1}-{n | 1}" if n < 8 else str(n) for n in range(12)
}
SPLIT_SIBLINGS = {f"{CPU}{n}/topology/thread_siblings_list": f"{n % 2},{n % 2 + 2}" for n in range(4)}
BIG_FIRST = {f"{CPU}{n}/cpu_capacity": speed for n, speed in enumerate(["1024", "1000", "400", "400"])}
# As Intel's servers number them: the nodes by turns, and then each core's second thread.
TWO_NODES = {f"sys/devices/system/node/node{n}/cpulist": ",".join(map(str, range(n, 16, 2))) for n in (0, 1)}
TWO_NODES |= {f"{CPU}{n}/topology/thread_siblings_list": f"{n % 8},{n % 8 + 8}" for n in range(16)}


@pytest.fixture
def cores(tmp_path):
    def lay_out(allowed, files):
        for name, text in (files | {"proc/self/status": f"Cpus_allowed_list:\t{allowed}"}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return Cores(LocalShell(), str(tmp_path))

    return lay_out


@pytest.mark.parametrize(
    ("allowed", "files", "count", "chosen"),
    [
        ("0-11", HYBRID, 1, [7]),
        ("0-11", HYBRID, 3, [3, 5, 7]),
        ("0-11", HYBRID, 9, [0, 1, 2, 3, 4, 5, 6, 7, 11]),
        ("0,2-3,8", HYBRID, 2, [0, 3]),
        ("0-3", SPLIT_SIBLINGS, 2, [2, 3]),
        ("0-3", BIG_FIRST, 1, [1]),
        ("0-3", {}, 2, [2, 3]),
        ("0-15", TWO_NODES, 4, [9, 11, 13, 15]),
        ("0-15", TWO_NODES, 6, [5, 7, 9, 11, 13, 15]),
        ("0-15", TWO_NODES, 9, [7, 8, 9, 10, 11, 12, 13, 14, 15]),
        ("0-4,6", TWO_NODES, 3, [2, 4, 6]),
    ],
)
def test_fast_cores_are_taken_first_and_one_thread_of_each(cores, allowed, files, count, chosen):
    assert sorted(cores(allowed, files).near(count)[:count]) == chosen


@pytest.mark.parametrize(
    ("group", "files", "quota"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 1.5),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000"}, 0.5),
        ("4:cpu,cpuacct:/docker/x", {"cpu,cpuacct/cpu.cfs_quota_us": "200000"}, 2),
        ("4:cpu,cpuacct:/", {"cpu,cpuacct/cpu.cfs_quota_us": "-1"}, None),
    ],
)
def test_a_quota_is_read_from_any_group_above(cores, group, files, quota):
    files = files | {"cpu,cpuacct/cpu.cfs_period_us": "100000"}
    layout = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": group}
    assert cores("0-15", layout).quota == quota


def test_cores_span_nodes_only_where_one_is_too_small(cores):
    host = cores("0-15", TWO_NODES)
    assert [host.spanned(host.near(count)[:count]) for count in (1, 8, 9)] == [1, 1, 2]
    assert host.shared_out(2) == [[15, 13, 11, 9], [14, 12, 10, 8]]
    assert host.shared_out(3) == [[15, 13], [11, 9], [14, 12]]


def test_a_quota_is_a_caveat_only_below_the_cores_in_use():
    assert throttling({QUOTA: "1.5 cores"}, 1) is None
    assert "1.5 cores on 16" in throttling({QUOTA: "1.5 cores"}, 16)


def test_what_is_taken_from_the_pinned_core_is_a_share_of_that_core():
    lines = [f"cpu{n} 0 0 0 1000 0 0 0 0 0 0" for n in range(15)] + ["cpu15 500 0 0 0 0 0 0 500 0 0"]
    lines += ["cpu  500 0 0 15000 0 0 0 500 0 0", "ctxt 1"]
    snapshot = Snapshot("\n".join(["/proc/uptime:10.0 0", *(f"/proc/stat:{line}" for line in lines)]))
    pinned, elsewhere = snapshot.host([15]), snapshot.host([40])
    assert (pinned.cores, pinned.steal, pinned.unused) == (1, 5, 0)
    assert (elsewhere.cores, elsewhere.unused) == (16, 150)


def test_huge_pages_count_once_towards_memory():
    fields = {
        "VmSize": 4096,
        "VmHWM": 1024,
        "RssAnon": 1024,
        "RssFile": 0,
        "RssShmem": 0,
        "HugetlbPages": 2048,
    }
    lines = [f"/proc/{pid}/status:{name}:\t{kib} kB" for pid in (7, 8) for name, kib in fields.items()]
    assert Snapshot("\n".join(lines)).memory().rss_mib == 4
