"""A known difference on cached reads under each schedule: MariaDB's performance schema fully on ÷ off.

Targets: the intervals of turns and of long blocks overlap, and duet is within 6% of blocks.

python -m tests.benchmarks.agreement
"""

import sys
import tempfile
from pathlib import Path

from tests.running import INSTRUMENTED, MARIADB, oltp

from benchreport.analysis import analyse
from benchreport.testing import run_experiment

# Rounds, and seconds in each. With fewer, the interval of blocks is wider than the 6% that a duet is allowed.
SIZES = {"blocks": (70, 4), "turns": (12, 2), "duet": (12, 2)}


def measure(schedule):
    rounds, seconds = SIZES[schedule]
    top = f'schedule = "{schedule}"\nhosts.local.cores = 1'
    experiment = oltp(
        {"off": MARIADB, "on": INSTRUMENTED}, rounds=rounds, top=top, rows=20_000, seconds=seconds
    )
    with tempfile.TemporaryDirectory() as site:
        (cell,) = analyse(run_experiment(Path(site), experiment)).cells
    print(f"{schedule}: {cell.ratio:.3f} ({cell.low:.3f} to {cell.high:.3f}), {rounds} rounds of {seconds} s")
    return cell


def main():
    blocks, turns, duet = map(measure, SIZES)
    overlap = turns.low <= blocks.high and blocks.low <= turns.high
    print(f"turns overlaps blocks: {overlap}; duet ÷ blocks is {duet.ratio / blocks.ratio:.3f}")
    return not overlap or abs(duet.ratio / blocks.ratio - 1) > 0.06


if __name__ == "__main__":
    sys.exit(main())
