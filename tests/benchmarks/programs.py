"""What turns buy the command runner: gzip against itself, and against a level that does more work.

python -m tests.benchmarks.programs [ROUNDS]
"""

import math
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from tabulate import tabulate
from tests.running import command, values

from benchreport.analysis import analyse
from benchreport.testing import run_experiment

LEVELS = {"base": 4, "twin": 4, "harder": 5}
WORKLOAD = """
metric = "cpu_seconds"
prepare = [["sh", "-c", "seq 4000000 >numbers"]]
"""


def measure(schedule, rounds):
    variants = {name: f"factors.level = {level}" for name, level in LEVELS.items()}
    tests = {"gzip": ["sh", "-c", "exec gzip -{level} <numbers >/dev/null"]}
    top = f'schedule = "{schedule}"\nhosts.local.cores = 1\n'
    with tempfile.TemporaryDirectory() as site:
        run = run_experiment(Path(site), top + command(tests, variants, rounds=rounds, workload=WORKLOAD))
    cpu = values(run, "cpu_seconds")
    logs = [math.log(each / cpu[("base", *key[1:])]) for key, each in cpu.items() if key[0] == "twin"]
    harder = next(cell for cell in analyse(run).cells if cell.variant == "harder")
    return fmean(log**2 for log in logs), run.info.seconds, harder


def main(rounds="20"):
    rows, blocks = [], None
    for schedule in ("blocks", "turns"):
        variance, seconds, cell = measure(schedule, int(rounds))
        blocks = blocks or variance * seconds
        known = f"{cell.ratio:.3f} ({cell.low:.3f}–{cell.high:.3f})"
        rows.append([schedule, f"{math.sqrt(variance):.2%}", seconds, blocks / (variance * seconds), known])
    print(tabulate(rows, ["Schedule", "Spread", "Run, s", "Times less", "-5 ÷ -4"], "github", floatfmt=".0f"))


if __name__ == "__main__":
    main(*sys.argv[1:])
