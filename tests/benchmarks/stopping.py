"""How often runs with a budget are wrong, in simulations that drive the real strategy.

Run from the repository's root:  python -m tests.benchmarks.stopping [POSTS] [CASE...]
Exits with 1 if a target is missed.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
from tabulate import tabulate
from tests.analysis import simulation
from tests.analysis.simulation import Recorded, as_run, claims, draw, stopped_early

from benchreport.analysis import analyse

MOST_FALSE, MOST_MISSED, LEAST_COVERED = 0.05, 0.01, 0.95
# In the first test: twice the tolerance.
LOSS = 0.96
# In the others. An interval is stretched to reach 1, so around that it would hold whatever its width.
GAIN = 1.05

# Name: profile, tests, the rounds that fit in the budget, schedule.
# The fewer the tests, the sooner one false claim ends the run, so one loud test is the worst case.
CASES = {
    "recorded": (None, 6, None, "turns"),
    "quiet": ("QUIET", 6, 15, "blocks"),
    "restarts": ("RESTARTS", 6, 15, "blocks"),
    "heavy": ("HEAVY", 6, 15, "blocks"),
    "loud": ("LOUD", 4, 10, "blocks"),
    "shifty": ("SHIFTY", 4, 10, "blocks"),
    "bursty": ("BURSTY", 4, 10, "blocks"),
    "turns": ("TURNS", 4, 15, "turns"),
    "duet": ("DUET", 4, 15, "duet"),
    "one-test": ("TURNS", 1, 30, "turns"),
}
recorded = cache(Recorded)


def one_pair(case, seed):
    """Of a run on identical variants, and of one with the loss."""
    profile, tests, most, schedule = CASES[case]
    generator, truths, runs = np.random.default_rng(seed), np.array([LOSS] + [GAIN] * (tests - 1)), []
    for ratios in (np.ones(tests), truths):
        if profile:
            values = draw(generator, getattr(simulation, profile), 2, tests, most)
            values[1] *= ratios[:, None]
            runs.append(stopped_early(values, schedule=schedule))
        else:
            runs.append(recorded().run(generator, ratios))
    alike, slower = map(analyse, runs)
    # As if a run of three rounds had been published first, and then extended.
    first = as_run(alike.study.grid.of("qps")[:, :, :3], schedule=schedule)
    return (
        alike.rounds,
        claims(alike),
        claims(alike) or claims(analyse(first)),
        slower.cells[0].no_loss,
        np.mean([cell.low <= truth <= cell.high for cell, truth in zip(slower.cells, truths, strict=True)]),
        all(cell.no_loss for cell in alike.cells),
    )


def main(posts="400", *names):
    rows, missed = [], False
    with ProcessPoolExecutor() as pool:
        for name in names or CASES:
            outcomes = list(pool.map(partial(one_pair, name), range(int(posts)), chunksize=10))
            rounds, *shares = np.mean(outcomes, axis=0)
            false, extended, same, covered, _ = shares
            missed |= max(false, extended) > MOST_FALSE or same > MOST_MISSED or covered < LEAST_COVERED
            rows.append([name, CASES[name][1], f"{rounds:.1f}", *(f"{share:.1%}" for share in shares)])
    headers = [
        "Case",
        "Tests",
        "Mean rounds",
        "Any false claim",
        "Also before extending",
        "Loss called no loss",
    ]
    print(
        tabulate(
            rows,
            [*headers, "Intervals hold", "No loss on every test"],
            tablefmt="pipe",
            disable_numparse=True,
        )
    )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
