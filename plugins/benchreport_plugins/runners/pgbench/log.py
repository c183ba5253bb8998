"""What a pgbench left behind: its report, and its per-transaction log as condense.awk gives it."""

from collections import defaultdict
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from benchreport.api import Command, Histogram, MeasurementError, Outcome, Shell
from benchreport_plugins.latency import own_histogram
from benchreport_plugins.pgbench_output import Report, split_reports

_CONDENSE = 'awk -v "rated=$2" "$1" - "$3".*; status=$?; rm -f -- "$3".*; exit $status'


class Turn(NamedTuple):
    """By the clock of the client's host. Only the part between `start` and `end` is measured."""

    opens: float
    closes: float
    start: float
    end: float


class Log(NamedTuple):
    latencies: Histogram
    # The transactions that ended in the measured part of each turn, and in the turns as a whole.
    by_turn: list[int]
    served: int
    failed: int
    # By the tenth of a second in which they ended, the least that any waited to be sent, in seconds.
    lags: dict[int, float]
    # For the timeline: each second's longest latency.
    tails: list[tuple[float, str, float]]

    def least_lag(self, seconds: float) -> float:
        """In the last third of a test this long. All of it, if nothing ended there."""
        since = min(self.lags, default=0) + 10 * seconds * 2 / 3
        return min((lag for tenth, lag in self.lags.items() if tenth >= since), default=seconds)


def read_log(shell: Shell, prefix: str, turns: Sequence[Turn], *, rated: bool, timeout: float) -> Log:
    """And remove it."""
    program = files(__package__).joinpath("condense.awk").read_text()
    listed = "".join(" ".join(f"{moment:.6f}" for moment in turn) + "\n" for turn in turns)
    argv = ["sh", "-c", _CONDENSE, "sh", program, str(int(rated)), prefix]
    found: dict[str, dict[int, int]] = defaultdict(dict)
    for line in shell.run(Command(argv, timeout, stdin=listed, any_core=True)).check().stdout.splitlines():
        kind, number, count = line.split()
        found[kind][int(number)] = int(count)
    return Log(
        own_histogram(found["bucket"]),
        [found["turn"].get(number, 0) for number in range(1, len(turns) + 1)],
        served=found["served"][0],
        failed=found["failed"][0],
        lags={tenth: lag / 1e6 for tenth, lag in found["lag"].items()},
        tails=[(second, "latency_max_ms", us / 1000) for second, us in sorted(found["longest"].items())],
    )


def require_report(outcome: Outcome) -> Report:
    # In the order of a terminal: progress and errors come before the summary.
    lines = [*outcome.stderr.splitlines(), *outcome.stdout.splitlines()]
    reports = split_reports(enumerate((line for line in lines if not line.startswith("pgbench (")), 1))
    if outcome.timed_out:
        raise MeasurementError(
            f"pgbench {outcome.ending}. If it was only slow, raise workload.grace.", outcome.output
        )
    for report in reports:
        if fault := report.fault:
            raise MeasurementError(fault[1], outcome.output)
    outcome.check()
    if not reports:
        raise MeasurementError("pgbench ended without a report.", outcome.output)
    return reports[-1]
