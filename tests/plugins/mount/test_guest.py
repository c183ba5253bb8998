"""Real filesystems and disks. Everything here happens in one emulated guest, never on this machine."""

import json
from contextlib import contextmanager, nullcontext

import pytest
from tests.running import causes, findings, values

from benchreport.api import Boot, Command, Host, HostOptions, MeasurementError, Setup, Workspace, hookimpl
from benchreport.execution.machines.scratch import make_scratch
from benchreport.testing import run_experiment
from benchreport_plugins.hosts.qemu.host import QemuHost
from benchreport_plugins.hosts.qemu.options import QemuOptions
from benchreport_plugins.treatments.mount.device import new_uuid
from benchreport_plugins.treatments.mount.filesystems import format_argv
from benchreport_plugins.treatments.mount.options import MountOptions
from benchreport_plugins.treatments.mount.treatment import MountTreatment

pytestmark = pytest.mark.real(shares="guest")

DISK = "/dev/vdb"
FILEIO = 'runner = "sysbench-fileio"\nworkload = {tests = "rndwr-4K", size = "1M", seconds = 1, warmup = 0}'


@pytest.fixture(scope="module")
def guest():
    host = QemuHost(QemuOptions(kind="qemu", emulate=True, disk_gib=1, memory_mib=512, spare_disks=2))
    # Under emulation they make every command several times as slow.
    host.first_boot = Boot(arguments=("mitigations=off",))
    with host.open() as shell:
        assert shell.output("uname", "-n") == "benchreport-guest"
        yield shell


@pytest.fixture
def run_in_guest(guest, tmp_path):
    class BootedGuest(Host[HostOptions]):
        def open(self):
            return nullcontext(guest)

    class Plugin:
        @hookimpl
        def benchreport_hosts(self, register):
            register("booted", BootedGuest)

    def run(runner, variants, device=DISK, rounds=1):
        lines = [
            'title = "Test"',
            f"rounds = {rounds}",
            'host = "guest"',
            'hosts.guest.kind = "booted"',
            runner,
        ]
        lines += [f"defaults.mount = {{device = {json.dumps(device)}, disposable = true}}"]
        for name, keys in variants.items():
            lines += ["[[variant]]", f'name = "{name}"', keys]
        return run_experiment(tmp_path, "\n".join(lines), Plugin())

    return run


def installed(shell, scratch="/scratch/a 'b' $(c)", **options):
    shell.output("mkdir", "-p", scratch)
    workspace = Workspace(shell, Setup(f"{scratch}/work"), scratch, "/tmp", "owner", str, lambda text: None)
    treatment = MountTreatment(MountOptions(**{"device": DISK, "disposable": True} | options))
    treatment.install(workspace, None)
    return treatment, workspace


def state(guest):
    """Where the disk is mounted, its signatures, and its cache's mode."""
    script = 'grep "^$1 " /proc/mounts; wipefs "$1"; cat /sys/block/vdb/cache_type'
    return guest.script(script, DISK)


@contextmanager
def changed(guest, change, undo):
    guest.script(change, timeout=120)
    try:
        yield
    finally:
        guest.script(undo, timeout=120)


@pytest.mark.long
def test_filesystems_are_compared_and_options_are_read_back(benchreport, guest, run_in_guest):
    variants = {
        "ext4": "",
        "xfs": 'mount = {filesystem = "xfs", options = "noatime,logbsize=65536"}',
        "twin": 'mount.options = "dioread_nolock"',
        "dropped": 'mount.options = "data=journal,dioread_nolock"',
        "rejected": 'mount = {filesystem = "xfs", options = "nobarrier"}',
    }
    run = run_in_guest(FILEIO, variants)
    failed = causes(run)
    assert set(failed) == {"dropped", "rejected"}, failed
    assert "without dioread_nolock" in failed["dropped"]
    assert "Unknown parameter 'nobarrier'" in failed["rejected"]
    assert {failure.kind for failure in run.info.failures} == {"check"}
    assert {variant for variant, *_ in values(run, "mib_s")} == {"ext4", "xfs", "twin"}

    facts = run.info.variants[1].facts
    assert facts["filesystem"] == "xfs"
    assert {"noatime", "logbsize=64k"} <= set(facts["mount"].split(","))
    twins = "twin and ext4 were asked to differ, but have identical mounts."
    assert [notice.text for notice in run.info.notices if notice.kind == "identical"] == [twins]
    assert any(twins in finding["text"] for finding in findings(benchreport, run))
    assert state(guest) == "write back"


def test_the_disks_own_cache_changes_and_ctrl_c_puts_all_back(guest):
    treatment, workspace = installed(guest, write_cache="write-through", options="dioread_lock,barrier=0")

    def interrupted():
        with treatment.apply(workspace):
            found = treatment.inspect(workspace)
            assert [check.status for check in found.checks] == ["passed"] * 3, found.checks
            # This file reads the device's configuration, unlike queue/write_cache.
            assert guest.output("cat", "/sys/block/vdb/cache_type") == "write through"
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert state(guest) == "write back"


def test_the_janitor_puts_all_back_when_benchreport_dies(guest):
    with make_scratch(guest, "dead", ["/scratch/benchreport-dead"], None) as held:
        treatment, workspace = installed(held.shell, f"{held.folder}/1", write_cache="write-through")
        never_left = treatment.apply(workspace)
        never_left.__enter__()
        held.shell.spawn(Command(["sleep", "600"], cwd=f"{workspace.scratch}/mounted"))
        assert "benchreport" in state(guest)
    assert state(guest) == "write back"
    assert guest.script("ls /scratch | grep dead; :") == ""


def test_a_scsi_disk_is_asked_too_and_a_kernel_that_only_believes_is_found_out(guest):
    arrive = "modprobe sd_mod && modprobe scsi_debug dev_size_mb=16 && until [ -b /dev/sda ]; do :; done"
    mode = "cat /sys/block/sda/device/scsi_disk/*/cache_type"
    guest.script(arrive, timeout=120)
    treatment, workspace = installed(guest, device="/dev/sda", write_cache="write-through")
    with treatment.apply(workspace):
        # A rescan asks the disk again, which would undo a change that was only the kernel's.
        assert guest.script(f"echo 1 >/sys/block/sda/device/rescan; {mode}") == "write through"
        guest.script("""echo "write back" | tee /sys/block/sda/device/scsi_disk/*/cache_type
            echo "write through" >/sys/block/sda/queue/write_cache""")
        found = treatment.inspect(workspace)
        assert (found.checks[-1].name, found.checks[-1].status) == ("write cache", "failed")
        assert [caution.kind for caution in found.cautions] == ["no-flushes"]
    assert guest.script(mode) == "write back"


# A DOS table with one partition of 8 MiB, at 1 MiB.
PARTITION = r"""
printf '\0\0\0\0\203\0\0\0\0\10\0\0\0\100\0\0' | dd of=/dev/vdb bs=1 seek=446 status=none
printf '\125\252' | dd of=/dev/vdb bs=1 seek=510 status=none
blockdev --rereadpt /dev/vdb
"""
ERASE = "dd if=/dev/zero of=/dev/vdb bs=1M count=2 conv=fsync status=none && blockdev --rereadpt /dev/vdb"


@pytest.mark.parametrize(
    ("change", "undo", "options", "message"),
    [
        (":", ":", {"device": "/dev/vda"}, "in use: it is mounted on /scratch"),
        (":", ":", {"device": "/dev/null"}, "There is no block device /dev/null"),
        ("mkfs.ext4 -q -L benchreport /dev/vdb 8M", ERASE, {}, "type ext4, which benchreport did not make"),
        ("mkswap /dev/vdb 1024 && swapon /dev/vdb", f"swapoff /dev/vdb && {ERASE}", {}, "it is swap"),
        (PARTITION, ERASE, {}, "holds a partition table"),
        (PARTITION, ERASE, {"device": "/dev/vdb1", "write_cache": "write-through"}, "not a whole disk"),
        (
            f"{PARTITION} mkfs.ext4 -q /dev/vdb1 && mount /dev/vdb1 /mnt",
            f"umount /mnt && {ERASE}",
            {},
            "vdb1 is mounted on /mnt",
        ),
        (
            "modprobe dm_mod && dmsetup create --noudevsync held --table '0 8 linear /dev/vdb 0'",
            "dmsetup remove --noudevsync held",
            {},
            "dm-0 is built on it",
        ),
        ("modprobe loop && losetup /dev/loop0 /dev/vdb", "losetup -d /dev/loop0", {}, "loop0 is built on it"),
    ],
    ids=[
        "mounted",
        "no disk",
        "foreign",
        "swap",
        "table",
        "partition's cache",
        "mounted partition",
        "dm",
        "loop",
    ],
)
def test_a_device_that_is_not_free_is_refused_untouched(guest, change, undo, options, message):
    digest = "head -c 2M /dev/vdb | cksum"
    treatment, workspace = installed(guest, **options)
    with changed(guest, change, undo):
        before = guest.script(digest)
        with pytest.raises(MeasurementError, match=message), treatment.apply(workspace):
            pass
        assert guest.script(digest) == before


def test_the_doctor_sees_a_program_that_has_the_device_open(guest):
    holder = guest.spawn(Command(["sh", "-c", "exec 3</dev/vdb; echo open; read -r _"]))
    try:
        assert holder.read(60)
        (problem,) = installed(guest)[0].examine(guest)
    finally:
        holder.kill()
    assert problem.text == "/dev/vdb is in use: sh has it open."


def test_a_filesystem_that_a_power_cut_left_is_ours_to_replace(guest):
    guest.output(*format_argv("ext4", [], new_uuid()), DISK, "8M")
    treatment, workspace = installed(guest, filesystem="xfs", format_options="-m bigtime=0")
    with treatment.apply(workspace):
        assert "bigtime=0" in guest.output("xfs_db", "-r", "-c", "info", DISK)
    assert state(guest) == "write back"


def test_two_mounts_take_turns_swap_their_devices_and_keep_their_prepared_files(
    run_in_guest, guest, tmp_path
):
    # Each prints its own device, and fails unless it is as prepared and the other is mounted too.
    script = "findmnt -no SOURCE -T . | cut -c 6-; [ -f prepared ] && findmnt -t {filesystem} -T . >/dev/null"
    script += " && [ $(grep -c '^/dev/vd[bc] ' /proc/mounts) = 2 ]"
    workload = 'workload.metric = "cpu_seconds"\nworkload.prepare = [["touch", "prepared"]]\n'
    workload += f'workload.tests = [{{name = "t", argv = ["sh", "-c", "{script}"]}}]'
    variants = {"ext4": 'mount.filesystem = "ext4"', "xfs": 'mount.filesystem = "xfs"'}
    before = state(guest)
    run = run_in_guest(f'runner = "command"\nschedule = "turns"\n{workload}', variants, [DISK, "/dev/vdc"], 2)
    assert (causes(run), len(values(run, "cpu_seconds"))) == ({}, 4)
    for folder in tmp_path.glob("data/*/raw/*"):
        lines = [line for log in folder.glob("round-*.log") for line in log.read_text().splitlines()]
        assert sorted(line for line in lines if line.startswith("vd")) == ["vdb", "vdc"]
    assert state(guest) == before
