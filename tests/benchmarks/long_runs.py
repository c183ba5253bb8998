"""Long tests and large data, on real servers.

python -m tests.benchmarks.long_runs stalls   what the stalls of a full redo log are put down to
python -m tests.benchmarks.long_runs memory   the growth of benchreport's own memory ÷ its samples
python -m tests.benchmarks.long_runs kept     set-up with kept data ÷ with loading. Target: under a fifth
"""

import gc
import os
import re
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from tests.running import POSTGRES, oltp

from benchreport.execution.record.recorder import Recorder
from benchreport.testing import run_experiment

# It flushes far more slowly than its clients write.
REDO = """{engine = "mysql", version = "8.4", settings = {innodb_redo_log_capacity = "256M", \
innodb_buffer_pool_size = "512M", innodb_flush_log_at_trx_commit = 2, innodb_io_capacity = 1000, \
innodb_io_capacity_max = 2000, innodb_flush_sync = false, innodb_adaptive_flushing = false, \
log_bin = false}}"""
SMALL_POOL = """{engine = "mysql", version = "8.4", settings = {innodb_buffer_pool_size = "512M", \
innodb_flush_method = "O_DIRECT", innodb_flush_log_at_trx_commit = 2, log_bin = false}}"""


def start(site, experiment, *arguments):
    (site / "benchreport.toml").write_text(experiment)
    argv = [sys.executable, "-m", "benchreport", *(arguments or ["run"])]
    return subprocess.Popen(argv, cwd=site, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def stalls(site):
    workload = {"tests": ["update-inlist"], "rows": 800_000, "threads": [2], "seconds": 60}
    top = 'schedule = "blocks"\nprofile = "off"'
    printed = start(site, oltp({"redo": REDO}, rounds=2, top=top, **workload)).communicate()[0]
    print(*re.findall(r"(?m)^- .*", printed), sep="\n")
    return "with a full redo log" not in printed


def memory(site):
    """What Python holds, from a test's first news of its progress to its last. RSS moves in larger steps."""
    held, tell = [], Recorder.underway

    def noting(*news):
        tell(*news)
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])

    Recorder.underway = noting
    tracemalloc.start()
    run = run_experiment(site, oltp({"a": POSTGRES}, tests=["update-index"], seconds=120, rate=500))
    # The first ones fill caches.
    seconds, grown = 5 * (len(held) - 6), held[-2] - held[4]
    stored = sum(map(sys.getsizeof, run.timeline)) / 120
    print(f"It grew by {grown / seconds:,.0f} bytes a second, and its samples take {stored:,.0f} as rows.")
    return grown / seconds > stored


def kept(site):
    workload = {"tables": 2, "load_threads": 2, "rows": 11_500_000, "seconds": 20, "warmup": None}
    experiment, seconds = oltp({"a": SMALL_POOL}, top="keep_data = true", threads=[4], **workload), []
    try:
        for _ in range(2):
            began, process = time.monotonic(), start(site, experiment)
            next(line for line in process.stdout if "round 1, point-query" in line)
            seconds.append(time.monotonic() - began)
            print(process.communicate()[0])
    finally:
        print(start(site, experiment, "kept", "--clear").communicate()[0])
    print(f"Measuring began after {seconds[0]:.0f} s, and then after {seconds[1]:.0f} s.")
    return seconds[1] >= seconds[0] / 5


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        # So that what it keeps and clears is its own.
        Path(folder).chmod(0o755)
        os.environ["TMPDIR"] = folder
        sys.exit({"stalls": stalls, "memory": memory, "kept": kept}[sys.argv[1]](Path(folder)))
