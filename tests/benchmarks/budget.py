"""What a budget buys, in real runs mostly of the default experiment's six tests.

python -m tests.benchmarks.budget identical postgres|mysql [RUNS [BUDGET]]  no loss in any cell, and how soon
python -m tests.benchmarks.budget planted [RUNS]                            a loss of 4% in one test
python -m tests.benchmarks.budget published postgres|mysql CSV              32 tests against day-long runs

The CSV has the columns test, version, base and ratio. With RELEASE=/path/to/another/benchreport,
`published` also sets its intervals against that one's, on one core.
KEEP=folder keeps the runs. Exits with 1 if a target is missed.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
import tomllib
from csv import DictReader
from pathlib import Path
from statistics import linear_regression, median
from unittest import mock

import tomlkit
from tabulate import tabulate

from benchreport.execution.strategy import budget
from benchreport.results.metrics import MEASURED
from benchreport.results.store import read_run
from benchreport.testing import run_experiment

BENCHREPORT = Path(sys.executable).with_name("benchreport")
ROOT = Path(__file__).parents[2]
SOURCES = {"postgres": "benchreport.toml", "mysql": "experiments/mysql-5.7-to-9.toml"}
SAME = {"postgres": "17", "mysql": "8.4"}
DIFFERENT = {"postgres": ("16.11", "17.7"), "mysql": ("5.7", "8.4")}
# In the published table.
NEWER = {"postgres": "17.7", "mysql": "8.4.7"}
BUDGETS = {"postgres": "3 min", "mysql": "10 min"}
MEASURED_SHARE = {"postgres": 0.6, "mysql": 0.45}
CORES = {"together": 1, "apart": max(len(os.sched_getaffinity(0)) - 1, 2)}
# point-query, except that the client spins for as many thousandths of its time as an idle setting says.
# A spin also changes how client and server are scheduled, so its real cost is measured first.
PLANTED = """
require("oltp_point_select")
local ffi = require("ffi")
ffi.cdef([[ typedef struct { long s, ns; } moment; int planted_clock(int, moment *) asm("clock_gettime"); ]])
local moment, select, worked, share = ffi.new("moment"), event, 0
local function now()
   ffi.C.planted_clock(1, moment)
   return tonumber(moment.s) + tonumber(moment.ns) / 1e9
end
function event()
   share = share or tonumber(con:query_row("SHOW commit_siblings")) / 1000
   local began = now()
   select()
   worked = worked + now() - began
   if worked > 0.0005 then
      local ends = now() + worked * share
      while now() < ends do end
      worked = 0
   end
end
"""


def experiment(engine, versions, **keys):
    table = tomllib.loads((ROOT / "benchreport.toml").read_text())
    table["defaults"] = tomllib.loads((ROOT / SOURCES[engine]).read_text())["defaults"]
    table["variant"] = [{"name": n, "server": {"version": v}} for n, v in zip("ab", versions, strict=True)]
    return table | {"rounds": 3, "base": "a", "budget": "10 min"} | keys


def cells_of(site, name, program=BENCHREPORT):
    argv = [program, "compare", name, "--format", "json"]
    return json.loads(subprocess.run(argv, cwd=site, capture_output=True, check=True).stdout)["cells"]


def run(site, table, program=BENCHREPORT):
    """Gives the cells, and the stored run."""
    (site / "benchreport.toml").write_text(tomlkit.dumps(table))
    began = time.monotonic()
    post = subprocess.run([program, "run"], cwd=site, capture_output=True, text=True, check=True).stdout
    seconds, name = time.monotonic() - began, Path(post.splitlines()[-1]).parent.name
    cells = cells_of(site, name, program)
    told = ", ".join(
        f"{cell['ratio']:.3f} {'no loss' if cell.get('no_loss') else cell['verdict']}" for cell in cells
    )
    print(f"{seconds:.0f} s: {told}", flush=True)
    return cells, read_run(site / "data" / name)


def is_on_the_clock(stored, engine):
    """Whether enough of the run was measured work, and no server did more than its cores allow."""
    values = {(*row[:5], row.metric): row.value for row in stored.measurements}
    cores = {(each.test, each.round): CORES[each.placement] for each in stored.info.trials}
    used = max(
        cpu * values[(*key[:5], "qps")] / 1e6 / cores[key[1], key[4]]
        for key, cpu in values.items()
        if key[5] == "cpu_us_per_op"
    )
    share = sum(row.value for row in stored.measurements if row.metric == MEASURED) / stored.info.seconds
    print(f"  {share:.0%} was measured work. A server used at most {used:.2f} of its cores.", flush=True)
    return share >= MEASURED_SHARE[engine] and used <= 1.05


def identical(site, engine, runs="10", most=None):
    answered, on_the_clock = 0, True
    for seed in range(1, int(runs) + 1):
        table = experiment(engine, [SAME[engine]] * 2, seed=seed, budget=most or BUDGETS[engine])
        cells, stored = run(site, table)
        answered += all(cell["no_loss"] for cell in cells)
        on_the_clock &= is_on_the_clock(stored, engine)
    print(f"{answered} of {runs} runs rule out a loss in every test.")
    return answered >= 0.9 * int(runs) and on_the_clock


def published(site, engine, path):
    with Path(path).open() as file:
        theirs = {
            row["test"]: float(row["ratio"]) for row in DictReader(file) if row["version"] == NEWER[engine]
        }
    table = experiment(engine, DIFFERENT[engine], profile="off")
    table["workload"]["tests"] = [*theirs]
    cells, stored = run(site, table)
    rows = [[cell["test"], cell["ratio"], cell["low"], cell["high"], theirs[cell["test"]]] for cell in cells]
    print(tabulate(rows, ["Test", "Ratio", "Low", "High", "Published"], floatfmt=".3f"))
    met = is_on_the_clock(stored, engine)
    for writes, within in ((False, 0.05), (True, 0.08)):
        own = [cell for cell in cells if (cell["group"] == "write") == writes]
        near = sum(abs(cell["ratio"] / theirs[cell["test"]] - 1) <= within for cell in own)
        print(f"{near} of {len(own)} {'writes' if writes else 'reads'} are within {within:.0%}.", flush=True)
        met &= near >= 0.9 * len(own)
    if release := os.environ.get("RELEASE"):
        ours, before = map(
            width_of_reads, (cells, run(site, table | {"hosts": {"local": {"cores": 1}}}, release)[0])
        )
        print(f"The reads' median interval is {ours:.1%} wide, and the other release's {before:.1%}.")
        met &= ours <= 0.6 * before
    return met


def width_of_reads(cells):
    return median(math.log(cell["high"] / cell["low"]) for cell in cells if cell["group"] != "write")


def with_spins(spins, **keys):
    table = experiment("postgres", [SAME["postgres"]] * 2, schedule="turns", **keys)
    table["workload"]["tests"].remove("point-query")
    table["workload"]["scripts"] = [{"path": "planted.lua", "group": "point"}]
    table["variant"] = [
        {"name": name, "server": {"version": SAME["postgres"], "settings": {"commit_siblings": spin}}}
        for name, spin in zip("abc", [0, *spins], strict=False)
    ]
    return table


def planted(site, runs="10"):
    (site / "planted.lua").write_text(PLANTED)
    spins = [15, 40]
    table = with_spins(spins, rounds=16, budget="1 min")
    table["workload"]["tests"] = []
    ratios = [cell["ratio"] for cell in run(site, table)[0]]
    slope, start = linear_regression(ratios, spins)
    spin = round(start + slope * 0.96)

    def while_open(*arguments, find=budget._open_tests):
        """A settled test drops out, so the rest of the run would add nothing to it."""
        found = find(*arguments)
        return found if ("planted", 1) in found else {}

    cells = []
    for seed in range(1, int(runs) + 1):
        with mock.patch.object(budget, "_open_tests", while_open):
            info = run_experiment(site, tomlkit.dumps(with_spins([spin], seed=seed, budget="3 min"))).info
        cells += [cell for cell in cells_of(site, info.name) if cell["test"] == "planted"]
        print(f"{info.seconds:.0f} s: {cells[-1]['ratio']:.3f} {cells[-1]['verdict']}", flush=True)
    missed = sum(cell["no_loss"] for cell in cells)
    verdicts, loss = [cell["verdict"] for cell in cells], 1 - median(cell["ratio"] for cell in cells)
    print(f"A spin of {spin}‰ loses {loss:.1%}.")
    print(f"Of {runs} runs, {verdicts.count('worse')} call it worse and {missed} no loss.")
    return loss < 0.045 and verdicts.count("worse") >= 0.9 * int(runs) and not missed


def main(name, *arguments):
    with tempfile.TemporaryDirectory() as temporary:
        site = Path(os.environ.get("KEEP", temporary))
        site.mkdir(exist_ok=True)
        benchmark = {"identical": identical, "planted": planted, "published": published}[name]
        return int(not benchmark(site, *arguments))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
