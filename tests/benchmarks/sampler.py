"""The sampler's CPU time ÷ the time it watched. Target: under 1%.

python -m tests.benchmarks.sampler [SECONDS]
"""

import resource
import sys

from tests.servers import runner_on, sampled, serving

from benchreport_plugins.runners.oltp.client import Client
from benchreport_plugins.runners.oltp.options import OltpOptions
from benchreport_plugins.runners.oltp.suite import POINT_QUERY

CASES = [("mariadb", {}, 1), ("postgres", {"version": "18"}, 1), ("postgres", {"version": "18"}, 64)]


def cpu_seconds():
    """Of this process, which reads the samples, and of its ended children, which took them."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def share(engine, options, threads, seconds):
    with serving(engine, **options) as bench:
        runner_on(bench).prepare(bench)
        database, flags = bench.database, [f"--time={seconds}", f"--threads={threads}", "--report-interval=1"]
        client = Client(bench.workspace, OltpOptions())
        command = client.command(POINT_QUERY, database.connection, "run", flags, seconds + 60)
        before = cpu_seconds()
        outcome, report = sampled(bench.workspace.shell, command, "Threads started!", database)
        spent = cpu_seconds() - before - sum(outcome.check().cpu)
    return spent / outcome.seconds, len(report.timeline)


def main(seconds="20"):
    results = [(case, *share(*case, int(seconds))) for case in CASES]
    for (engine, _, threads), fraction, samples in results:
        print(f"{engine}, {threads} clients: {fraction:.2%} of a core, {samples} samples")
    return any(fraction >= 0.01 or not samples for _, fraction, samples in results)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
