"""Installs programs with the system's package manager. No package named here starts a service."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence

from benchreport.errors import MeasurementError

_SECONDS = 1800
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
    "qemu-system-x86": {"zypper": "qemu-x86"},
    "busybox-static": {"dnf": "busybox", "pacman": "busybox"},
    "libsnappy1v5": {"dnf": "snappy", "zypper": "libsnappy1", "pacman": "snappy"},
}


def install_line(packages: Sequence[str]) -> str:
    """What to type, or what to install where the package manager is unknown."""
    commands = _commands(packages)
    sudo = "sudo " if os.geteuid() else ""
    return " && ".join(sudo + shlex.join(argv) for argv in commands) or f"install {', '.join(packages)}"


def install_packages(packages: Sequence[str]) -> None:
    commands, line = _commands(packages), install_line(packages)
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
                env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"},
                stdout=subprocess.DEVNULL,
                timeout=_SECONDS,
            ).returncode
        except subprocess.TimeoutExpired:
            raise failure from None
    # An update that can't reach one repository may still have done enough.
    if status:
        raise failure


def _commands(packages: Sequence[str]) -> list[list[str]]:
    for manager, install in _INSTALL.items():
        if shutil.which(manager):
            names = dict.fromkeys(_NAMES.get(package, {}).get(manager, package) for package in packages)
            update = [["apt-get", "update", "-qq"]] if manager == "apt-get" else []
            return [*update, [*install, *names]]
    return []
