"""Long tests and large data, on real servers.

python -m tests.benchmarks.long_runs stalls   what a full redo log and RocksDB's stops are put down to
python -m tests.benchmarks.long_runs memory   benchreport's own memory ÷ the samples that it holds
python -m tests.benchmarks.long_runs kept     set-up with kept data ÷ with loading. Target: under a fifth
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.running import POSTGRES, oltp, only_run

# Both flush far more slowly than their clients write.
REDO = """{engine = "mysql", version = "8.4", settings = {innodb_redo_log_capacity = "256M", \
innodb_buffer_pool_size = "512M", innodb_flush_log_at_trx_commit = 2, innodb_io_capacity = 1000, \
innodb_io_capacity_max = 2000, innodb_flush_sync = false, innodb_adaptive_flushing = false, \
log_bin = false}}"""
STOPS = """{engine = "myrocks", settings = {rocksdb_flush_log_at_trx_commit = 2, \
rocksdb_rate_limiter_bytes_per_sec = "4M"}}"""
SMALL_POOL = """{engine = "mysql", version = "8.4", settings = {innodb_buffer_pool_size = "512M", \
innodb_flush_method = "O_DIRECT", innodb_flush_log_at_trx_commit = 2, log_bin = false}}"""


def start(site, experiment, *arguments):
    (site / "benchreport.toml").write_text(experiment)
    argv = [sys.executable, "-m", "benchreport", *(arguments or ["run"])]
    return subprocess.Popen(argv, cwd=site, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def stalls(site):
    workload = {"tests": ["update-inlist"], "rows": 800_000, "threads": [2], "seconds": 60}
    top = 'schedule = "blocks"\nprofile = "off"'
    printed = start(site, oltp({"redo": REDO, "stops": STOPS}, rounds=2, top=top, **workload)).communicate()[
        0
    ]
    print(*re.findall(r"(?m)^- .*", printed), sep="\n")
    return not ("with a full redo log" in printed and "with a compaction stall" in printed)


def memory(site):
    """From a test's first line of progress to its last."""
    process, resident = start(site, oltp({"a": POSTGRES}, tests=["update-index"], seconds=180)), []
    for line in process.stdout:
        if " of 3:00" in line:
            status = Path(f"/proc/{process.pid}/status").read_text()
            resident.append(int(re.findall(r"RssAnon:\s*(\d+)", status)[0]) * 1024)
    process.wait()
    samples, grown = len(only_run(site).timeline), resident[-1] - resident[0]
    print(
        f"It grew by {grown / 1024:,.0f} KiB, or {grown / samples:,.0f} bytes each for {samples:,} samples."
    )
    # What one takes once it is a row.
    return grown / samples > 200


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
