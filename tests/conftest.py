import gc
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from tests import forked, sharing
from tests.running import Background

# Started in the background or under nohup, the tests would pass ignored signals on to what they start.
for number in (signal.SIGINT, signal.SIGHUP):
    if signal.getsignal(number) is signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def pytest_configure(config):
    # The workers inherit it.
    if sharing.VARIABLE not in os.environ:
        os.environ[sharing.VARIABLE] = folder = tempfile.mkdtemp(prefix="tests-share-")
        config.add_cleanup(lambda: shutil.rmtree(folder))
        os.chmod(folder, 0o755)
        # A container's apt keeps no index, and so reads all its lists again for every question.
        index = "".join(f'Dir::Cache::{name} "{folder}/{name}";\n' for name in ("pkgcache", "srcpkgcache"))
        Path(folder, "apt.conf").write_text(index)
        os.environ.setdefault("APT_CONFIG", f"{folder}/apt.conf")
    sharing.begin()


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture
def benchreport(tmp_path):
    """Runs the real command line, by default in an empty folder. `options` start a new Python."""

    def run(*arguments, cwd=None, timeout=900, **options):
        if not options:
            return forked.run([*map(str, arguments)], cwd or tmp_path, timeout)
        return subprocess.run(
            [sys.executable, "-m", "benchreport", *map(str, arguments)],
            cwd=cwd or tmp_path,
            capture_output=True,
            text=True,
            timeout=timeout,
            **options,
        )

    return run


@pytest.fixture
def scratch(monkeypatch):
    """Where runs make their scratch folders. Unlike tmp_path, root's servers can reach it."""
    folder = Path(tempfile.mkdtemp(dir="/var/tmp"))
    folder.chmod(0o755)
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def background(tmp_path, scratch):
    """Starts `benchreport run` without waiting for it."""
    started = []

    def start(*arguments, site=tmp_path, **options):
        started.append(Background(site, scratch, arguments, **options))
        return started[-1]

    yield start
    for run in started:
        run.process.terminate()
        run.process.wait(60)
