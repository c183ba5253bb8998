import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from tests.running import Background

# Started in the background or under nohup, the tests would pass ignored signals on to what they start.
for number in (signal.SIGINT, signal.SIGHUP):
    if signal.getsignal(number) is signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture
def benchreport(tmp_path):
    """Runs the real command line, in an empty folder unless told otherwise."""

    def run(*arguments, cwd=None, timeout=900, **options):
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
