"""Installs the programs that the tests run: `python -m tests.install_programs`."""

import shutil
import sys

from benchreport.errors import BenchreportError
from benchreport.execution import software
from benchreport.provision.hugo import examine_hugo, install_hugo
from benchreport.provision.packages import install_packages
from benchreport_plugins.hosts.local import LocalShell
from benchreport_plugins.servers.mysql.rocksdb_plugin import missing_libraries

PROGRAMS = {
    "sysbench": ["sysbench"],
    "mariadbd": ["mariadb-server-core"],
    "mariadb": ["mariadb-client-core"],
    "psql": ["postgresql-client"],
    "chromium": ["chromium", "fonts-liberation"],
    "git": ["git"],
}
RELEASES = [["postgresql=17"], ["postgresql=18"], ["mysql-server=8.4", "mysql-client=8.4"]]


def main():
    missing = [
        package
        for program, packages in PROGRAMS.items()
        if not shutil.which(program) and not shutil.which(program, path="/usr/sbin")
        for package in packages
    ]
    missing += [package for problem in missing_libraries(LocalShell()) for package in problem.packages]
    if missing:
        install_packages(missing)
    if examine_hugo():
        install_hugo()
    for packages in RELEASES:
        software.fetch(packages)


if __name__ == "__main__":
    try:
        main()
    except BenchreportError as error:
        sys.exit(f"error: {error}")
