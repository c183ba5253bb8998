"""Installs programs with the system's package manager. No package named here starts a service."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence

from benchreport.api import Command, Shell
from benchreport.errors import MeasurementError, printable

_SECONDS = 1800
_UNATTENDED = {"DEBIAN_FRONTEND": "noninteractive"}
_INSTALL = {
    "apt-get": ["apt-get", "install", "-y", "-qq", "--no-install-recommends"],
    "dnf": ["dnf", "install", "-y"],
    "zypper": ["zypper", "--non-interactive", "install"],
    "pacman": ["pacman", "-S", "--needed", "--noconfirm"],
}
# Where a name differs from Debian's.
_NAMES = {
    "mariadb-server-core": {"dnf": "mariadb-server", "zypper": "mariadb", "pacman": "mariadb"},
    "mariadb-client-core": {"dnf": "mariadb", "zypper": "mariadb-client", "pacman": "mariadb-clients"},
    "postgresql-client": {"dnf": "postgresql", "zypper": "postgresql", "pacman": "postgresql"},
    "libmimalloc-dev": {"dnf": "mimalloc", "zypper": "mimalloc-devel", "pacman": "mimalloc"},
    "libc6-dev": {"dnf": "glibc-devel", "zypper": "glibc-devel", "pacman": "glibc"},
    "libclang-rt-dev": {"dnf": "compiler-rt", "zypper": "clang", "pacman": "compiler-rt"},
    "linux-perf": {"dnf": "perf", "zypper": "perf", "pacman": "perf"},
    "qemu-system-x86": {"zypper": "qemu-x86"},
    "busybox-static": {"dnf": "busybox", "pacman": "busybox"},
    "libsnappy1v5": {"dnf": "snappy", "zypper": "libsnappy1", "pacman": "snappy"},
}


def install_line(packages: Sequence[str], shell: Shell | None = None) -> str:
    """What to type, or what to install where the package manager is unknown. Without a shell, here."""
    commands = _commands(packages, shell.which if shell else shutil.which)
    sudo = "" if _is_root(shell) else "sudo "
    return " && ".join(sudo + shlex.join(argv) for argv in commands) or f"install {', '.join(packages)}"


def install_packages(packages: Sequence[str]) -> None:
    commands, line = _commands(packages, shutil.which), install_line(packages)
    failure = MeasurementError(f"{', '.join(packages)} could not be installed. Do it yourself: {line}")
    if not commands or (os.geteuid() and not shutil.which("sudo")):
        raise failure
    print(f"Installing system packages{', through sudo' if os.geteuid() else ''}: {line}", file=sys.stderr)
    # With nobody there to type a password, sudo must fail and not wait.
    sudo = [] if not os.geteuid() else ["sudo"] if sys.stdin.isatty() else ["sudo", "-n"]
    for argv in commands:
        try:
            status = subprocess.run(
                [*sudo, *argv],
                env=os.environ | _UNATTENDED,
                stdout=subprocess.DEVNULL,
                timeout=_SECONDS,
            ).returncode
        except subprocess.TimeoutExpired:
            raise failure from None
    # An update that can't reach one repository may still have done enough.
    if status:
        raise failure


def install_packages_on(host: str, shell: Shell, packages: Sequence[str]) -> None:
    """Nobody can type a password there, so it takes root or a sudo that asks for none."""
    commands, line = _commands(packages, shell.which), install_line(packages, shell)
    sudo = [] if _is_root(shell) else ["sudo", "-n"]
    names = ", ".join(packages)
    failure = MeasurementError(f"{names} could not be installed on {host}. Do it yourself there: {line}")
    if not commands or (sudo and not shell.which("sudo")):
        raise failure
    print(f"Installing system packages on {host}{', through sudo' if sudo else ''}: {line}", file=sys.stderr)
    for argv in commands:
        outcome = shell.run(Command([*sudo, *argv], _SECONDS, _UNATTENDED, inherit_env=True))
    if not outcome.ok:
        print(printable(outcome.stderr), end="", file=sys.stderr)
        raise failure


def _is_root(shell: Shell | None) -> bool:
    return shell.output("id", "-u") == "0" if shell else os.geteuid() == 0


def _commands(packages: Sequence[str], which: Callable[[str], str | None]) -> list[list[str]]:
    for manager, install in _INSTALL.items():
        if which(manager):
            names = dict.fromkeys(_NAMES.get(package, {}).get(manager, package) for package in packages)
            update = [["apt-get", "update", "-qq"]] if manager == "apt-get" else []
            return [*update, [*install, *names]]
    return []
