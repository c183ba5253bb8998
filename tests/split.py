"""A pytest plugin that keeps real components out of `make check`, and shares the tests among workers."""

import os
import tempfile
from pathlib import Path

import pytest

COMPONENTS = ["sysbench", "postgres", "mariadbd", "mysqld", "db_bench", "ssh", "salloc", "qemu-system-x86_64"]
COMPONENTS += ["cc", "gcc", "clang", "hugo", "chromium"]
STAND_IN = '#!/bin/sh\nbasename "$0" >>"${0%/*}/started"\nexit 1\n'
BARRIER = pytest.StashKey[Path]()


def pytest_configure(config):
    folder = tempfile.TemporaryDirectory(prefix="only-for-tests-marked-real-")
    config.add_cleanup(folder.cleanup)
    barrier = config.stash[BARRIER] = Path(folder.name)
    for name in COMPONENTS:
        (barrier / name).write_text(STAND_IN)
        (barrier / name).chmod(0o755)
    # Fetched releases, sshd and Slurm are in the cache, which can't be a folder where this file is.
    (barrier / "benchreport").touch()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Unlike a fixture, this comes before the fixtures of a wider scope."""
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("real"):
            patch.setenv("PATH", str(item.config.stash[BARRIER]), prepend=os.pathsep)
            patch.setenv("XDG_CACHE_HOME", str(item.config.stash[BARRIER]))
        return (yield)


@pytest.fixture(autouse=True)
def _no_stand_in_was_started(pytestconfig):
    yield
    started = pytestconfig.stash[BARRIER] / "started"
    if started.exists():
        names = ", ".join(sorted(set(started.read_text().split())))
        started.unlink()
        pytest.fail(f"This test starts {names}. Mark it `real`.", pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """The longest go first, so that the workers end together. Those that share a fixture go to one worker."""
    for item in items:
        real = item.get_closest_marker("real")
        if group := real.kwargs.get("shares") if real else item.nodeid.partition("::")[0]:
            item.add_marker(pytest.mark.xdist_group(group))
    yield
    items.sort(key=lambda item: [not item.get_closest_marker(name) for name in ("long", "real")])
