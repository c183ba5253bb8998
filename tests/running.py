"""Watching a real run from outside."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.forked import Forked

from benchreport.results.store import read_run, run_folders

POSTGRES = '{engine = "postgres", version = "18"}'
MARIADB = '{engine = "mariadb"}'
MYROCKS = '{engine = "myrocks"}'
MYSQL = '{engine = "mysql", version = "8.4"}'
_FULLY_ON = ['performance_schema = true, performance_schema_instrument = "%=ON"'] + [
    f"performance_schema_consumer_events_{kind}_{table} = true"
    for kind in ("waits", "stages", "statements")
    for table in ("current", "history", "history_long")
]
INSTRUMENTED = f'{{engine = "mariadb", settings = {{{", ".join(_FULLY_ON)}}}}}'
# A command experiment that lacks only its tests, which must print "size N".
SIZES = """\
title = "Sizes"
runner = "command"
rounds = 1
profile = "off"
matrix.factors.more = [0, 1]
[workload]
metrics.size = { pattern = 'size (\\d+)', unit = "bytes", better = "lower" }
"""


def oltp(servers, *, rounds=1, top="", **workload):
    """A small experiment's TOML. `servers` maps a variant's name to its server table."""
    workload = {"tests": ["point-query"], "rows": 1000, "seconds": 0.3, "warmup": 0} | workload
    lines = ['title = "Test"', 'runner = "sysbench-oltp"', f"rounds = {rounds}", top, "[workload]"]
    lines += [f"{key} = {json.dumps(value)}" for key, value in workload.items() if value is not None]
    for name, server in servers.items():
        lines += ["[[variant]]", f"name = {json.dumps(name)}", f"server = {server}"]
    return "\n".join(lines) + "\n"


def pgbench(servers, *, rounds=1, top="", **workload):
    workload = {"tests": ["select-only"], "rows": None, "seconds": 1} | workload
    return oltp(servers, rounds=rounds, top=top, **workload).replace("sysbench-oltp", "pgbench")


def only_run(site):
    (folder,) = run_folders(site)
    return read_run(folder)


def values(run, metric="qps"):
    return {(m.variant, m.test, m.threads, m.round): m.value for m in run.measurements if m.metric == metric}


def published_text(site):
    files = [path for folder in ("data", "content") for path in (site / folder).rglob("*") if path.is_file()]
    # A picture's bytes spell any short word by chance.
    files = [path for path in files if path.suffix != ".png"]
    assert files
    return "\n".join(f"{path.relative_to(site)}\n{path.read_text(errors='replace')}" for path in files)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return found


def processes(mark):
    """Live processes with `mark` in their command line, environment or working folder, by id."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        traces = []
        for name in ("cmdline", "environ"):
            with suppress(OSError):
                traces.append((folder / name).read_bytes().decode(errors="replace"))
        with suppress(OSError):
            traces.append(str((folder / "cwd").readlink()))
        if any(mark in trace for trace in traces):
            found[int(folder.name)] = traces[0].replace("\0", " ")
    return found


def owners(site):
    journals = [json.loads(path.read_text()) for path in site.glob(".benchreport/*.json")]
    return [attempt["owner"] for journal in journals for attempt in journal["attempts"]]


def leftovers(site, scratch):
    marks = owners(site)
    assert marks
    folders = [
        path for mark in marks for parent in (scratch, Path("/tmp")) for path in parent.glob(f"*{mark}")
    ]
    return folders + [command for mark in marks for command in processes(mark).values()]


class Background:
    def __init__(self, site, scratch, arguments, inside=()):
        self.site, self.scratch = site, scratch
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._path = Path(f"/proc/{os.getpid()}/fd/{self._log.fileno()}")
        if inside:
            argv = [*inside, sys.executable, Path(__file__).with_name("sharing.py"), "run", *arguments]
            self.process = subprocess.Popen(argv, cwd=site, stdout=self._log, stderr=self._log)
        else:
            self.process = Forked(["run", *arguments], site, self._path, self._path)

    @property
    def output(self):
        return self._path.read_text()

    def own_processes(self):
        return processes(owners(self.site)[-1])

    def wait_until_measuring(self, step):
        """Until the progress line `step` has appeared and its sysbench is well under way."""
        wait_for(lambda: step in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output
        wait_for(lambda: any("--histogram" in command for command in self.own_processes().values()))
        time.sleep(0.4)

    def server_pids(self, position="*"):
        """The top process of the only server that is up, or of that variant's, then the rest of it."""
        owner = owners(self.site)[-1]
        files = [
            *self.scratch.glob(f"*{owner}/{position}/work/data/postmaster.pid"),
            *Path("/tmp").glob(f"*{owner}/s{position}/mysql.pid"),
        ]
        (top,) = (int(file.read_text().split()[0]) for file in files)
        return [top, *map(int, Path(f"/proc/{top}/task/{top}/children").read_text().split())]


def command(tests, variants=None, *, rounds=1, workload="", defaults=""):
    """A command experiment's TOML. `tests` maps names to argvs, and `variants` maps names to their keys."""
    lines = ['title = "Test"', 'runner = "command"', f"rounds = {rounds}", "[defaults]", defaults]
    lines += ["[workload]", workload]
    for name, argv in tests.items():
        lines += ["[[workload.tests]]", f"name = {json.dumps(name)}", f"argv = {json.dumps(argv)}"]
    for name, keys in (variants or {"a": ""}).items():
        lines += ["[[variant]]", f"name = {json.dumps(name)}", keys]
    return "\n".join(lines) + "\n"


def findings(benchreport, run):
    """The tl;dr, then what it had no room for. A bullet that was cut comes again, whole."""
    result = json.loads(benchreport("compare", run.info.name, "--format", "json").stdout)
    return result["findings"] + result["more_findings"]


def causes(run):
    return {failure.variant: failure.cause for failure in run.info.failures}


def write_shorter_builds(site, benchreport):
    """The builds recipe, with a fifth of its work."""
    shorter = {"fib(35)": "fib(32)", "400000 do": "90000 do", "400 do": "80 do", "300 do": "60 do"}
    benchreport("new", "builds")
    recipe = (site / "builds.toml").read_text()
    for size, fifth in shorter.items():
        assert size in recipe
        recipe = recipe.replace(size, fifth)
    (site / "benchreport.toml").write_text(recipe)
