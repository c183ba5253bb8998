"""How long `--help`, `compare` and `post` take, each beside the least that its job could cost.

python -m tests.benchmarks.speed [help] [compare] [growth] [post]

`compare` needs benchstat on PATH: go install golang.org/x/perf/cmd/benchstat@latest
Commands take turns, and a figure is the median of its wall times. Exits with 1 if a target is missed.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tabulate import tabulate
from tests.report.runs import builds

from benchreport.results.writer import store_run

BENCHREPORT = Path(sys.executable).with_name("benchreport")
# Linux counts a parent's memory in the peak of the child that it starts, so a small process does that.
PEAK_RSS = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""
VL_CONVERT = """
import pathlib, sys, vl_convert
for path in sorted(pathlib.Path(sys.argv[1]).glob("content/posts/*/charts/*.vl.json")):
    vl_convert.vegalite_to_svg(path.read_text(), allowed_base_urls=[])
"""


class Figure(NamedTuple):
    what: str
    against: str
    ours: float
    theirs: float
    most: float
    unit: str = "s"


def seconds(folder, commands, turns, warm_up=True):
    def timed(command):
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start

    times = [[timed(command) for command in commands] for _ in range(warm_up + turns)]
    return [median(column) for column in zip(*times[warm_up:], strict=True)]


def peak_mib(command):
    return float(subprocess.check_output([sys.executable, "-c", PEAK_RSS, *command]))


def benchstat_files(folder, run):
    """The same values in Go's benchmark format, a file for each variant."""
    lines = defaultdict(lambda: ["Unit qps better=higher\n"])
    for row in run.measurements:
        name = re.sub(r"\W", "_", row.test)
        lines[row.variant].append(f"Benchmark_{name}/threads={row.threads} 1 {row.value} qps\n")
    for variant, each in lines.items():
        (folder / variant).write_text("".join(each))
    return list(lines)


def help_(folder):
    times = seconds(folder, [[BENCHREPORT, "--help"], [sys.executable, "-c", "import typer"]], 21)
    yield Figure("`--help`", '`python -c "import typer"`', *times, 3)


def compare(folder):
    if not shutil.which("benchstat"):
        sys.exit(__doc__)
    run = builds(rounds=10)
    stored = store_run(folder, run)
    sources = {"a run": stored, "a CSV file": stored / "measurements.csv"}
    commands = [[BENCHREPORT, "compare", source] for source in sources.values()]
    *ours, theirs = seconds(folder, [*commands, ["benchstat", *benchstat_files(folder, run)]], 9)
    for name, each in zip(sources, ours, strict=True):
        yield Figure(f"`compare` on {name}", "benchstat", each, theirs, 6)


def growth(folder):
    runs = {"tests": builds(tests=420, rounds=10), "rounds": builds(rounds=100), "": builds(rounds=10)}
    commands = [[BENCHREPORT, "compare", store_run(folder, run)] for run in runs.values()]
    for unit, (*large, usual) in (("s", seconds(folder, commands, 3)), ("MiB", map(peak_mib, commands))):
        for name, each in zip(runs, large, strict=False):
            yield Figure(f"`compare` on ten times the {name}", "the usual run", each, usual, 10, unit)


def post(folder):
    command = [BENCHREPORT, "post", store_run(folder, builds(rounds=10))]
    times = seconds(folder, [command, [sys.executable, "-c", VL_CONVERT, folder]], 3, warm_up=False)
    yield Figure("`post`", "vl-convert on its charts", *times, 1.5)


PARTS = {"help": help_, "compare": compare, "growth": growth, "post": post}


def main(*names):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    figures = []
    for name in names or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            figures += PARTS[name](Path(folder))
    rows = [
        [what, f"{ours:.3g} {unit}", against, f"{theirs:.3g} {unit}", f"{ours / theirs:.2f}×", f"{most}×"]
        for what, against, ours, theirs, most, unit in figures
    ]
    print(tabulate(rows, ["What", "Takes", "Against", "Takes", "Ratio", "Target"], tablefmt="pipe"))
    return any(each.ours > each.most * each.theirs for each in figures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
