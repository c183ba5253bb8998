"""Whether a gate trips on losses that shortcuts hide, and only on losses.

python -m tests.benchmarks.gates run budget-late-loss|budget-periodic-stall [RUNS [BUDGET]]
python -m tests.benchmarks.gates check mutex|sleep|occasional-sleep|nothing [RUNS [THREADS [busy]]]

Exits with 1 if under 9 of 10 losses trip it, or over 1 of 20 runs with none.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from tests.benchmarks.budget import BENCHREPORT
from tests.hidden_losses import busy_cores, copy_case, make_program


def statuses(site, runs, *arguments):
    for _ in range(int(runs)):
        began = time.monotonic()
        done = subprocess.run([BENCHREPORT, *arguments], cwd=site, capture_output=True, text=True)
        way = "turns" if "Schedule: turns" in done.stderr else "blocks"
        last = done.stderr.splitlines()[-1] if done.returncode else ""
        print(f"{time.monotonic() - began:.0f} s in {way}: exit {done.returncode}. {last}", flush=True)
        yield done.returncode


def run(site, case, runs="10", budget="150 s"):
    copy_case(case, site)
    arguments = ["run", "--fail-on-regression", "20", "--set", f"budget={budget}"]
    return [*statuses(site, runs, *arguments)].count(1) >= 0.9 * int(runs)


def check(site, change, runs="10", threads="2", neighbour=None):
    make_program(site, change, threads=int(threads))
    with busy_cores() if neighbour else nullcontext():
        found = [*statuses(site, runs, "check", "--base", "main", "--fail-on-regression", "5")]
    return found.count(0) >= 0.95 * len(found) if change == "nothing" else found.count(1) >= 0.9 * len(found)


def main(name, *arguments):
    with tempfile.TemporaryDirectory() as site:
        return int(not {"run": run, "check": check}[name](Path(site), *arguments))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
