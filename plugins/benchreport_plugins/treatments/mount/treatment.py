"""Puts a variant's work directory on a fresh filesystem."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.resources import files

from benchreport.api import (
    Check,
    Factor,
    HostLost,
    Inspection,
    MeasurementError,
    Problem,
    Setup,
    Shell,
    SystemTreatment,
    Training,
    Workspace,
)
from benchreport_plugins.root import SYSTEM_PATH, Root, complaint
from benchreport_plugins.treatments.mount import write_cache
from benchreport_plugins.treatments.mount.device import Device, new_uuid, survey
from benchreport_plugins.treatments.mount.effective import dropped, in_effect
from benchreport_plugins.treatments.mount.filesystems import FILESYSTEMS, format_argv
from benchreport_plugins.treatments.mount.options import MountOptions

# Long enough to write the inode tables of a large hard disk, or to write back all of RAM.
_SLOW_SECONDS = 3600
_TOOLS = {"lsblk": "util-linux", "wipefs": "util-linux", "findmnt": "util-linux", "losetup": "mount"}
_ABSENT = 'for program; do command -v "$program" >/dev/null || echo "$program"; done'
# Prints what the kernel said meanwhile, since mount itself has one message for every mistake.
_MOUNT = """
before=$(dmesg 2>/dev/null | tail -n 1)
mount -t "$1" -o "$2" -- "$3" "$4" && chown "$5" -- "$4" && chmod 711 -- "$4"
status=$?
dmesg 2>/dev/null | tail -n 20 | before=$before awk '
    $0 == ENVIRON["before"] { said = ""; next } { said = said $0 "\\n" } END { printf "%s", said }'
exit $status
"""
# /proc/mounts leaves out ext4's defaults, and which those are changes between kernels.
_LISTED = """
findmnt --raw --noheadings --output FSTYPE,MAJ:MIN,OPTIONS --target "$1" || exit
cat /proc/fs/ext4/"$2"/options 2>/dev/null; :
"""
_ROUTINE = re.compile(r"mounted filesystem|Mounting V\d|Ending clean mount|SGI XFS|supports timestamps")


class MountTreatment(SystemTreatment[MountOptions]):
    """A fresh ext4 or XFS on a disposable device, with mount options and a write-cache mode."""

    shorthand = "filesystem"
    changes = frozenset({"workdir"})
    declared_factors = dict.fromkeys(("filesystem", "mount"), Factor(levels="names", subject="filesystem"))

    _root: Root
    _device: Device
    _described = ""
    _mkfs_version = ""
    _kernel_said = ""

    def factors(self) -> Mapping[str, str]:
        options = self.options
        return {
            "filesystem": options.filesystem,
            "mount": ",".join(options.options) or "defaults",
            "format_options": options.format_options or "defaults",
            "write_cache": options.write_cache or "unchanged",
        }

    def room(self) -> float:
        return len(self.options.devices)

    def examine(self, shell: Shell) -> Sequence[Problem]:
        root = Root(shell)
        if problems := self._lacking(shell, root):
            return problems
        for path in self.options.devices:
            device = survey(root, path)
            # What a dead run left mounted is undone when it is resumed.
            if not (device and device.is_ours) and (problem := self._refusal(root, path, device)):
                problems.append(problem)
        return problems

    def install(self, workspace: Workspace, training: Training) -> None:
        self._root = Root(workspace.shell)
        for problem in self._lacking(workspace.shell, self._root):
            raise _failure(problem)
        devices = (survey(self._root, path) for path in self.options.devices)
        self._described = " or ".join(dict.fromkeys(device.description for device in devices if device))
        mkfs = FILESYSTEMS[self.options.filesystem].mkfs
        version = re.search(r"\d+(\.\d+)+", self._root.run('"$1" -V', mkfs).output)
        self._mkfs_version = f"{mkfs} {version[0]}" if version else mkfs

    @contextmanager
    def apply(self, workspace: Workspace) -> Iterator[Setup]:
        options, root = self.options, self._root
        self._device, uuid = self._first_free(), new_uuid()
        with self._undone_afterwards(workspace, uuid):
            self._format(workspace, uuid)
            if options.write_cache:
                write_cache.set_cache(root, self._device, options.write_cache)
            self._mount(workspace)
            yield replace(workspace.setup, workdir=f"{_mount_point(workspace)}/work")

    def inspect(self, workspace: Workspace) -> Inspection:
        options, node = self.options, self._device.itself
        kind, number, brief, *full = workspace.shell.script(
            _LISTED, _mount_point(workspace), node.name
        ).split()
        listed = list(dict.fromkeys([*brief.split(","), *full]))
        cache = write_cache.read_cache(self._root, self._device)
        on_device = number == node.number
        checks = [
            Check.that(
                "filesystem",
                on_device and kind == options.filesystem,
                f"the work directory is on {kind}, on {'the named' if on_device else 'another'} device",
            ),
            self._check_options(listed),
            *([cache.check(options.write_cache)] if options.write_cache else []),
        ]
        cached = {"write_cache": cache.mode} if cache.mode else {}
        facts = {"filesystem": kind, "mount": brief, "mkfs": self._mkfs_version}
        result = (
            options.devices,
            kind,
            options.format_options,
            cache,
            sorted(in_effect(kind, listed).items()),
        )
        sound = all(check.status == "passed" for check in checks)
        return Inspection(
            facts=facts | cached | {"device": self._described},
            checks=checks,
            cautions=cache.cautions(),
            traits={**cached},
            asked=["write_cache"] if options.write_cache else [],
            # A variant that fails its check is not measured, and so is nobody's twin.
            fingerprints={"mounts": (repr(self.factors()), repr(result))} if sound else {},
        )

    def _lacking(self, shell: Shell, root: Root) -> list[Problem]:
        mkfs, package = FILESYSTEMS[self.options.filesystem]
        packages = _TOOLS | {mkfs: package}
        problems = [
            Problem(f"{program} is not installed.", packages=(packages[program],))
            for program in shell.script(SYSTEM_PATH + _ABSENT, *packages).split()
        ]
        if not root.is_granted():
            cure = 'Use an account that is root or has sudo without a password, or a host of kind "qemu".'
            problems.append(Problem("Formatting and mounting need root.", cure))
        return problems

    def _first_free(self) -> Device:
        """Variants come up in another order in each round, so none keeps the better device."""
        for path in self.options.devices:
            device = survey(self._root, path)
            if not (problem := self._refusal(self._root, path, device)):
                assert device
                return device
            if not (device and device.is_ours):
                break
        assert problem
        raise _failure(problem)

    def _refusal(self, root: Root, path: str, device: Device | None) -> Problem | None:
        if not device:
            return Problem(f"There is no block device {path}.", "Correct mount.device.")
        return device.refusal() or (
            write_cache.cache_refusal(root, device) if self.options.write_cache else None
        )

    @contextmanager
    def _undone_afterwards(self, workspace: Workspace, uuid: str) -> Iterator[None]:
        """The script is on the host before anything changes, for the janitor if this process dies."""
        root, path = self._root, self._device.path
        setting = write_cache.read_cache(root, self._device).setting if self.options.write_cache else ""
        script = write_cache.FUNCTIONS + files(__package__).joinpath("undo.sh").read_text()
        undo = (script, path, uuid, _mount_point(workspace), setting)
        workspace.shell.write(f"{workspace.scratch}/mount.undo", root.line(*undo))
        try:
            yield
        except BaseException:
            # The first cause is the one to report, and the janitor tries again.
            with suppress(MeasurementError, HostLost):
                root.run(*undo, timeout=_SLOW_SECONDS)
            raise
        root.require(f"restore {path}", *undo, timeout=_SLOW_SECONDS)

    def _format(self, workspace: Workspace, uuid: str) -> None:
        options, root, path = self.options, self._root, self._device.path
        if self._device.is_ours:
            root.require(f"erase {path}", 'wipefs --all --quiet "$1"', path)
        argv = [*format_argv(options.filesystem, options.format_options.split(), uuid), path]
        output = root.require(f"format {path}", '"$@"', *argv, timeout=_SLOW_SECONDS)
        workspace.log(f"$ {shlex.join(argv)}\n{output}")

    def _mount(self, workspace: Workspace) -> None:
        options, root, point = self.options, self._root, _mount_point(workspace)
        asked, path = self.factors()["mount"], self._device.path
        workspace.shell.output("mkdir", "-p", point)
        outcome = root.run(_MOUNT, options.filesystem, asked, path, point, root.user, timeout=600)
        said = [re.sub(r"^\[[ \d.]+\] ", "", line) for line in outcome.stdout.splitlines()]
        said = [line for line in said if options.filesystem in line.lower()]
        workspace.log("\n".join([f"$ mount -t {options.filesystem} -o {asked}", *said]))
        warnings = [line.rstrip(".!") for line in said if not _ROUTINE.search(line)]
        self._kernel_said = f' The kernel said "{warnings[0]}".' if warnings else ""
        if not outcome.ok:
            reason = self._kernel_said.strip() or complaint(outcome)
            text = f"{options.filesystem} could not be mounted with {asked}. {reason}"
            raise MeasurementError(text, outcome.output, "check")

    def _check_options(self, listed: list[str]) -> Check:
        if missing := dropped(self.options.filesystem, self.options.options, listed):
            detail = f"mount succeeded, but without {', '.join(missing)}.{self._kernel_said}"
            return Check("mount options", "failed", detail)
        return Check("mount options", "passed", f"in effect: {', '.join(listed)}")


def _mount_point(workspace: Workspace) -> str:
    return f"{workspace.scratch}/mounted"


def _failure(problem: Problem) -> MeasurementError:
    cure = problem.cure or "`benchreport doctor --fix` installs it."
    return MeasurementError(f"{problem.text} {cure}", kind="check")
