"""False claims in runs that look after every round and stop once they are settled.

Run from the repository's root:  python -m tests.benchmarks.stopping [POSTS] [CASE...]
Exits with 1 if a target is missed.
"""

import sys

import numpy as np
from tabulate import tabulate
from tests.analysis import simulation
from tests.analysis.simulation import claims, draw, stopped_early

from benchreport.analysis import analyse

MOST_FALSE = 0.05

# Name: profile, tests, the rounds that fit in the budget, precision, schedule.
# The fewer the tests, the sooner one false claim ends the run, so one loud test is the worst case.
CASES = {
    "quiet": ("QUIET", 42, 10, 0.08, "blocks"),
    "restarts": ("RESTARTS", 42, 10, 0.1, "blocks"),
    "heavy": ("HEAVY", 42, 10, 0.15, "blocks"),
    "loud": ("LOUD", 4, 15, 0.5, "blocks"),
    "shifty": ("SHIFTY", 4, 15, 0.3, "blocks"),
    "bursty": ("BURSTY", 4, 15, 0.4, "blocks"),
    "turns": ("TURNS", 4, 15, 0.06, "turns"),
    "duet": ("DUET", 4, 15, None, "duet"),
    "loud-1-test": ("LOUD", 1, 50, None, "turns"),
}


def measure(posts, profile, tests, most, precision, schedule):
    generator = np.random.default_rng(5)
    outcomes = []
    for _ in range(posts):
        values = draw(generator, getattr(simulation, profile), 2, tests, most)
        run = stopped_early(values, precision, schedule=schedule)
        outcomes.append((claims(analyse(run)), run.info.rounds))
    return np.mean(outcomes, axis=0)


def main(posts="1000", *names):
    rows, missed = [], False
    for name in names or CASES:
        _, tests, most, precision, schedule = CASES[name]
        false, rounds = measure(int(posts), *CASES[name])
        missed |= false > MOST_FALSE
        asked = f"{precision:.0%}" if precision else ""
        rows.append([name, schedule, tests, asked, most, f"{rounds:.1f}", f"{false:.1%}"])
    headers = ["Case", "Schedule", "Tests", "Precision", "Most rounds", "Mean rounds", "Any false claim"]
    print(tabulate(rows, headers, tablefmt="pipe", disable_numparse=True))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
