import subprocess
import sys

import pytest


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
