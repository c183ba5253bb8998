"""What precision costs: the variance of an A/A ratio × the time spent measuring it, against blocks.

Targets, with the bursty neighbour: turns 10× less, duet 100× less.

python -m tests.benchmarks.schedules [PAIRS [SCHEDULE...]]
"""

import itertools
import math
import multiprocessing
import os
import random
import sys
import tempfile
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path
from statistics import fmean

from tabulate import tabulate
from tests.running import POSTGRES, oltp, values

from benchreport.execution.executor import Executor
from benchreport.execution.progress import Progress
from benchreport.experiment.loader import load_experiment
from benchreport.registry import load_registry
from benchreport.results.store import read_run

TARGETS = {"blocks": 1, "turns": 10, "duet": 100}
PAIR_SECONDS = 4
# The mean lengths of a burst and of the calm after it.
BURST, CALM = 0.5, 1.5


class Stopwatch(Progress):
    """Adds up the wall time from each test's start to its result."""

    measuring = 0.0

    def step(self, label, expected):
        self.began = time.monotonic()

    def result(self, label, text):
        self.measuring += time.monotonic() - self.began

    def say(self, line):
        if line.startswith("error"):
            print(line, file=sys.stderr)


def disturb(core):
    os.setsid()
    os.sched_setaffinity(0, {core})
    generator = random.Random(1)
    while True:
        time.sleep(generator.expovariate(1 / CALM))
        end = time.monotonic() + generator.expovariate(1 / BURST)
        while time.monotonic() < end:
            pass


@contextmanager
def neighbour():
    """On the core that the servers use."""
    process = multiprocessing.Process(target=disturb, args=[max(os.sched_getaffinity(0))], daemon=True)
    process.start()
    try:
        yield
    finally:
        process.kill()


def measure(schedule, pairs):
    """The mean squared log ratio, its count, and a pair's seconds of measuring and of everything else."""
    seconds = PAIR_SECONDS if schedule == "duet" else PAIR_SECONDS // 2
    top = f'schedule = "{schedule}"\nhosts.local.cores = 1'
    with tempfile.TemporaryDirectory() as site:
        path = Path(site, "aa.toml")
        path.write_text(
            oltp({"a": POSTGRES, "b": POSTGRES}, rounds=pairs, top=top, rows=20_000, seconds=seconds)
        )
        stopwatch = Stopwatch()
        folder, info = Executor(Path(site), load_experiment(str(path), load_registry()), stopwatch).run(
            resume=False
        )
        rates = values(read_run(folder))
    logs = [math.log(rate / rates[("b", *key[1:])]) for key, rate in rates.items() if key[0] == "a"]
    # About zero and not about their mean, so that a bias counts. A withheld pair's time counts too.
    other = info.seconds - stopwatch.measuring
    return fmean(log**2 for log in logs), len(logs), stopwatch.measuring / len(logs), other / pairs


def main(pairs="16", *schedules):
    rows, missed, baseline = [], False, {}
    for disturbed, schedule in itertools.product((True, False), schedules or TARGETS):
        with neighbour() if disturbed else nullcontext():
            variance, count, seconds, other = measure(schedule, int(pairs))
        gain = baseline.setdefault(disturbed, variance * seconds) / (variance * seconds)
        missed |= disturbed and gain < TARGETS[schedule]
        spread = f"{math.sqrt(variance):.2%}"
        rows.append(["bursty" if disturbed else "none", schedule, count, spread, seconds, other, gain])
    headers = ["Neighbour", "Schedule", "Pairs", "Spread", "Measuring, s", "Start-up, s", "Times less"]
    print(tabulate(rows, headers, tablefmt="github", floatfmt=".1f"))
    return missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
