"""How long `--help`, `compare` and `post` take, each beside a yardstick.

python -m tests.benchmarks.speed [help] [compare] [growth] [post] [blog] [logs]

`compare` needs another release to measure against: RELEASE=/path/to/its/benchreport
Commands take turns, and a figure is the mean of its wall times: a shared host has a fast and a slow state,
and a median jumps between them. Exits with 1 if a target is missed.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean
from typing import NamedTuple
from unittest import mock

from tabulate import tabulate
from tests.report.runs import builds, study
from tests.site.built import new_site

from benchreport.report.generated import GeneratedFolder
from benchreport.report.publishing import bundle_of, write_post
from benchreport.results.writer import store_run

BENCHREPORT = Path(sys.executable).with_name("benchreport")
TESTS = Path(__file__).parents[1]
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
    return [fmean(column) for column in zip(*times[warm_up:], strict=True)]


def peak_mib(command):
    return float(subprocess.check_output([sys.executable, "-c", PEAK_RSS, *command]))


def help_(folder):
    times = seconds(folder, [[BENCHREPORT, "--help"], [sys.executable, "-c", "import typer"]], 21)
    yield Figure("`--help`", '`python -c "import typer"`', *times, 3)


def compare(folder):
    if not (release := shutil.which(os.environ.get("RELEASE", ""))):
        sys.exit(__doc__)
    run = builds(rounds=10)
    # So that every release opens it.
    run.info.format = 1
    large = store_run(folder, run)
    small = TESTS / "results/format-1"
    sources = {
        "a small run": [small],
        "its CSV file": [small / "measurements.csv"],
        "two sysbench logs": [f"{name}={TESTS}/plugins/sysbench/1.0.txt" for name in "ab"],
        "the large run": [large],
        "its large CSV file": [large / "measurements.csv"],
    }
    for name, each in sources.items():
        commands = [[program, "compare", *each] for program in (BENCHREPORT, os.path.abspath(release))]
        yield Figure(f"`compare` on {name}", "the other release", *seconds(folder, commands, 15), 2)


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


def copies(site, count):
    """A site with this many runs, all with current posts. Gives the first."""
    first = store_run(new_site(site), study())
    write_post(site, first)
    bundle = GeneratedFolder(bundle_of(site, first))
    files = {name: (bundle.path / name).read_bytes() for name in bundle.files}
    # Drawing each would take an hour, so all are given the first one's post.
    with mock.patch("benchreport.report.post.compose", return_value=files):
        for number in range(1, count):
            write_post(site, shutil.copytree(first, first.with_name(f"copy-{number}")))
    subprocess.run([BENCHREPORT, "post"], cwd=site, capture_output=True, check=True)
    return first


def blog(folder):
    runs = {count: copies(folder / str(count), count) for count in (1, 100, 1000)}
    change = 'cd "$1/../.." && echo >>"$1/run.json" && exec "$2" post 2>&1'
    times = seconds(folder, [["sh", "-c", change, "sh", runs[count], BENCHREPORT] for count in (1000, 1)], 5)
    yield Figure("`post` with 1,000 runs and one changed", "that one alone", *times, 1.5)
    # The small site is built more often, so that both meet as much of the host's noise.
    build = ["hugo", "build", "--quiet", "--renderToMemory", "--source"]
    large, *small = seconds(folder, [[*build, count] for count in ["1000", *["100"] * 5]], 2, warm_up=False)
    yield Figure("`hugo build` with 1,000 posts", "100 posts", large, fmean(small), 10)


def logs(folder):
    head, _, rest = (TESTS / "plugins/sysbench/1.0.txt").read_text().partition("[ 1s ]")
    interval, _, tail = rest.partition("\n")
    for name, count in (("large", 1_000_000), ("small", 100_000)):
        lines = (f"[ {second}s ]{interval}\n" for second in range(1, count))
        (folder / name).write_text(head + "".join(lines) + tail)
    times = seconds(folder, [[BENCHREPORT, "export", name] for name in ("large", "small")], 1, warm_up=False)
    yield Figure("`export` of a 110 MB sysbench log", "a tenth of it", *times, 10)


PARTS = {"help": help_, "compare": compare, "growth": growth, "post": post, "blog": blog, "logs": logs}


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
