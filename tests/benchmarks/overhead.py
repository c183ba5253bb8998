"""A five-minute `run`, post included ÷ a shell script with the same starts, loads and tests. Target: 1.05.

python -m tests.benchmarks.overhead [SCHEDULE [SECONDS]]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.running import oltp

SERVER = '{engine = "mariadb", settings.innodb_flush_log_at_trx_commit = 2}'
TESTS = ["read-only_range=100", "point-query", "insert"]
ROUNDS, ROWS = 3, 100_000


def timed(argv, folder):
    began = time.monotonic()
    subprocess.run(argv, cwd=folder, capture_output=True, check=True)
    return time.monotonic() - began


def main(schedule="turns", seconds="15"):
    servers, top = {"a": SERVER, "b": SERVER}, f'schedule = "{schedule}"'
    experiment = oltp(servers, rounds=ROUNDS, top=top, tests=TESTS, rows=ROWS, seconds=int(seconds), warmup=1)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        Path(folder, "benchreport.toml").write_text(experiment)
        ours = timed([sys.executable, "-m", "benchreport", "run"], folder)
        script = timed(
            ["sh", Path(__file__).with_suffix(".sh"), folder, str(ROUNDS), str(ROWS), seconds], folder
        )
    print(f"run ({schedule}) {ours:.1f} s ÷ script {script:.1f} s = {ours / script:.3f}")
    return ours / script > 1.05


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
