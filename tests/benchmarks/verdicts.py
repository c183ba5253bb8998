"""How often posts on identical variants claim a change, and how often a planted loss is found.

Run from the repository's root:  python -m tests.benchmarks.verdicts [POSTS] [CASE...]
Exits with 1 if a target is missed.
"""

import itertools
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tabulate import tabulate
from tests.analysis.simulation import (
    BURSTY,
    HEAVY,
    LOUD,
    QUIET,
    RESTARTS,
    SHIFTY,
    STEADY,
    UNEVEN,
    false_rate,
    found_rate,
)

from benchreport.results.model import VariantRecord

MOST_FALSE = 0.05
LEAST_FOUND = 0.80

BUILDS = [
    VariantRecord(name="-".join(levels), factors=dict(zip(("lto", "pgo", "native"), levels, strict=True)))
    for levels in itertools.product(("off", "on"), repeat=3)
]
TWINS = [f"read-{number}{suffix}" for number in range(3) for suffix in (".pre", "")]
EVERYTHING = {"variants": BUILDS, "names": TWINS, "threads": (1, 8, 64), "bases": ["off-off-off", "on-on-on"]}

# Name: profile, variants × tests × rounds, the loss planted in one test and in all, other options.
CASES = {
    "quiet": (QUIET, (2, 42, 3), 0.1, 0.1, {}),
    "restarts": (RESTARTS, (2, 42, 3), 0.1, 0.1, {}),
    "heavy": (HEAVY, (2, 42, 3), 0.1, 0.1, {}),
    "loud": (LOUD, (2, 42, 3), 0.5, 0.2, {}),
    "loud-2-rounds": (LOUD, (2, 42, 2), 0.5, 0.2, {}),
    "loud-5-rounds": (LOUD, (2, 42, 5), 0.5, 0.1, {}),
    "loud-10-rounds": (LOUD, (2, 42, 10), 0.2, 0.1, {}),
    "loud-4-tests": (LOUD, (2, 4, 3), 0.5, 0.2, {}),
    "loud-turns": (LOUD, (2, 42, 3), 0.5, 0.2, {"schedule": "turns"}),
    "loud-turns-4-tests": (LOUD, (2, 4, 3), 0.5, 0.2, {"schedule": "turns"}),
    "loud-unpaired": (LOUD, (2, 42, 3), 0.5, 0.2, {"schedule": "unpaired"}),
    "shifty": (SHIFTY, (2, 42, 3), 0.5, 0.5, {}),
    "bursty-6-tests": (BURSTY, (2, 6, 3), 0.5, 0.2, {}),
    "bursty-3-tests": (BURSTY, (2, 3, 3), 0.5, 0.2, {}),
    "bursty-2-rounds": (BURSTY, (2, 4, 2), 0.5, 0.2, {}),
    "steady": (STEADY, (2, 4, 3), 0.5, 0.2, {}),
    "uneven": (UNEVEN, (2, 6, 3), 0.1, 0.1, {}),
    "uneven-turns": (UNEVEN, (2, 6, 3), 0.1, 0.1, {"schedule": "turns"}),
    "loud-everything": (LOUD, (8, 18, 3), None, None, EVERYTHING),
}
# Their false claims are too near the limit for the usual number of posts to tell.
TWENTY_FOLD = ("loud-4-tests", "steady", "uneven", "uneven-turns")
WITH_TARGET = ("quiet", "restarts", "heavy")


def measure(posts, name):
    """Its row, and whether it misses a target."""
    profile, shape, in_one, in_all, options = CASES[name]
    false = false_rate(profile, posts * (20 if name in TWENTY_FOLD else 1), shape=shape, **options)
    row, missed = [name, " × ".join(map(str, shape)), f"{false:.1%}"], false > MOST_FALSE
    for loss, everywhere in ((in_one, False), (in_all, True)):
        if loss:
            found = found_rate(profile, posts, loss, everywhere=everywhere, shape=shape, **options)
            row.append(f"{found:.1%} of {loss:.0%} losses")
            missed |= name in WITH_TARGET and not everywhere and found < LEAST_FOUND
    return row, missed


def main(posts="2000", *names):
    with ProcessPoolExecutor() as pool:
        rows, missed = zip(*pool.map(partial(measure, int(posts)), names or CASES), strict=True)
    headers = [
        "Case",
        "Variants × tests × rounds",
        "Any false claim",
        "Found in one test",
        "Found in all tests",
    ]
    print(tabulate(rows, headers, tablefmt="pipe", disable_numparse=True))
    return int(any(missed))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
