"""The CPU time of watching a long test ÷ its length, with the server's part in it. Target: under 1%.

python -m tests.benchmarks.sampler [SECONDS]
"""

import resource
import sys
from pathlib import Path

from tests.servers import runner_on, sampled, serving

from benchreport.execution.measure.monitor import Monitor

POSTGRES = {"version": "18"}
CASES = [("mariadb", {}, 1), ("myrocks", {}, 1), ("mysql", {"version": "8.4"}, 1)]
CASES += [("postgres", POSTGRES, 1), ("postgres", {"version": "14"}, 1), ("postgres", POSTGRES, 64)]


def cpu_seconds():
    """Of this process, which reads the samples, and of its ended children, which took them."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def server_seconds(top):
    pids = [top, *Path(f"/proc/{top}/task/{top}/children").read_text().split()]
    files = [file for pid in pids for file in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def share(engine, options, threads, seconds):
    with serving(engine, **options) as bench:
        (runner := runner_on(bench, tests="point-query")).prepare(bench)
        database, flags = bench.database, [f"--time={seconds}", f"--threads={threads}", "--report-interval=1"]
        database.settle(60)
        with database.watch_vitals() as look:
            before = server_seconds(database.pid)
            assert all(look() for _ in range(50))
            answering = (server_seconds(database.pid) - before) / 50
        script = runner.script(bench, runner.tests()[-1])
        command = runner.client.command(script, database.connection, "run", flags, seconds + 60)
        before = cpu_seconds()
        outcome, _ = sampled(bench.workspace.shell, command, "Threads started!", database, None, [Monitor])
        spent = cpu_seconds() - before - sum(outcome.check().cpu)
    return spent / outcome.seconds, answering


def main(seconds="60"):
    results = [(case, *share(*case, int(seconds))) for case in CASES]
    for (engine, options, threads), ours, its in results:
        name = f"{engine} {options.get('version', '')}".strip()
        print(f"{name}, {threads} clients: {ours + its:.2%} of a core, of which {its:.2%} in the server")
    return any(ours + its >= 0.01 for _, ours, its in results)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
