"""Installs the programs that the tests run: `python -m tests.install_programs`."""

import shutil
import sys

from tests import daemons

from benchreport.api import Boot
from benchreport.errors import BenchreportError
from benchreport.execution.machines import software
from benchreport.experiment.loader import load_experiment
from benchreport.provision.doctor import diagnose, fix
from benchreport.provision.packages import install_packages
from benchreport.registry import load_registry
from benchreport_plugins.hosts.qemu.kernels import find_kernel

PROGRAMS = {
    "sysbench": ["sysbench"],
    "mariadbd": ["mariadb-server-core"],
    "mariadb": ["mariadb-client-core"],
    "psql": ["postgresql-client"],
    "chromium": ["chromium", "fonts-liberation"],
    "git": ["git"],
    "git-lfs": ["git-lfs"],
    "shellcheck": ["shellcheck"],
    "ssh": ["openssh-client"],
    "ip": ["iproute2"],
    "time": ["time"],
    "gcc": ["gcc", "libc6-dev"],
    "qemu-system-x86_64": ["qemu-system-x86"],
    "busybox": ["busybox-static"],
    "mke2fs": ["e2fsprogs"],
    "mkfs.xfs": ["xfsprogs"],
    "dmsetup": ["dmsetup"],
    "depmod": ["kmod"],
    "perf": ["linux-perf"],
    "ccache": ["ccache"],
    "db_bench": ["rocksdb-tools"],
}
RELEASES = [
    ["postgresql=17"],
    ["postgresql=18"],
    ["mysql=5.7"],
    ["mysql-server=8.4", "mysql-client=8.4"],
    ["libjemalloc"],
    ["actionlint"],
]


def main():
    missing = [
        package
        for program, packages in PROGRAMS.items()
        if not shutil.which(program) and not shutil.which(program, path="/usr/sbin")
        for package in packages
    ]
    if missing:
        install_packages(missing)
    daemons.unpack()
    for recipe in ("malloc", "builds"):
        if not fix(diagnose(load_experiment(recipe, load_registry()))):
            sys.exit(3)
    for packages in RELEASES:
        software.fetch(packages)
    find_kernel(Boot())


if __name__ == "__main__":
    try:
        main()
    except BenchreportError as error:
        sys.exit(f"error: {error}")
