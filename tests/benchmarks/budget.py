"""What a budget buys, in real runs of the default experiment's six tests.

python -m tests.benchmarks.budget identical postgres|mysql [RUNS [BUDGET]]  every cell `same`, and how soon
python -m tests.benchmarks.budget planted [RUNS]                            a loss of 4% in one test
python -m tests.benchmarks.budget agreement postgres|mysql [ROUNDS]         chosen lengths against long

`identical` needs another release to measure against: RELEASE=/path/to/its/benchreport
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
from pathlib import Path
from statistics import linear_regression, median
from unittest import mock

import tomlkit
from tabulate import tabulate

from benchreport.execution.measure import schedules
from benchreport.execution.strategy import budget
from benchreport.testing import run_experiment

BENCHREPORT = Path(sys.executable).with_name("benchreport")
ROOT = Path(__file__).parents[2]
SOURCES = {"postgres": "benchreport.toml", "mysql": "experiments/mysql-5.7-to-9.toml"}
SAME = {"postgres": "17", "mysql": "8.4"}
DIFFERENT = {"postgres": ("16", "17"), "mysql": ("5.7", "8.4")}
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
    """Gives the cells, and the seconds that the whole command took."""
    (site / "benchreport.toml").write_text(tomlkit.dumps(table))
    began = time.monotonic()
    post = subprocess.run([program, "run"], cwd=site, capture_output=True, text=True, check=True).stdout
    seconds = time.monotonic() - began
    cells = cells_of(site, Path(post.strip()).parent.name, program)
    told = ", ".join(f"{cell['ratio']:.3f} {cell['verdict']}" for cell in cells)
    print(f"{seconds:.0f} s: {told}", flush=True)
    return cells, seconds


def all_same(cells):
    return all(cell["verdict"] == "same" for cell in cells)


def identical(site, engine, runs="10", most="10 min"):
    versions = [SAME[engine]] * 2
    tables = [experiment(engine, versions, seed=seed, budget=most) for seed in range(1, int(runs) + 1)]
    outcomes = [run(site, table) for table in tables]
    same, ours = sum(all_same(cells) for cells, _ in outcomes), median(seconds for _, seconds in outcomes)
    print(f"{same} of {runs} runs end with every cell the same, in a median of {ours:.0f} s.", flush=True)
    if same < 0.9 * int(runs):
        # There is no time to settle that the other release's could be set against.
        return False

    # If it is still unsettled after this long, the target is met.
    table = experiment(engine, versions, budget=10.5 * ours)
    table["workload"] |= {"seconds": 2, "warmup": 1}
    cells, theirs = run(site, table, os.environ["RELEASE"])
    outcome = "needs" if all_same(cells) else "is unsettled after"
    print(f"The other release {outcome} {theirs / ours:.1f}× as long.")
    return theirs >= 10 * ours or not all_same(cells)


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
    table = with_spins(spins, rounds=16, budget="2 min")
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
    verdicts, loss = [cell["verdict"] for cell in cells], 1 - median(cell["ratio"] for cell in cells)
    print(f"A spin of {spin}‰ loses {loss:.1%}.")
    print(f"Of {runs} runs, {verdicts.count('worse')} call it worse and {verdicts.count('same')} the same.")
    return loss < 0.045 and verdicts.count("worse") >= 0.9 * int(runs) and "same" not in verdicts


def agreement(site, engine, rounds="4"):
    chosen, _ = run(site, experiment(engine, DIFFERENT[engine], budget="2 min"))
    table = experiment(engine, DIFFERENT[engine], rounds=int(rounds))
    del table["budget"]
    table["workload"] |= {"seconds": 5, "warmup": 1}
    with mock.patch.multiple(schedules, _SHORTEST=0.2, _LONGEST=0.2):
        long = cells_of(site, run_experiment(site, tomlkit.dumps(table)).info.name)

    def margin(cell):
        return min(math.log(cell["high"] / cell["ratio"]), math.log(cell["ratio"] / cell["low"]))

    rows = []
    for pair in zip(chosen, long, strict=True):
        apart, noise = math.log(pair[0]["ratio"] / pair[1]["ratio"]), math.hypot(*map(margin, pair))
        ratios = (f"{cell['ratio']:.3f} ±{margin(cell):.1%}" for cell in pair)
        rows.append([pair[0]["test"], *ratios, f"{apart:+.1%}", abs(apart) <= max(0.015, noise)])
    print(tabulate(rows, ["Test", "Chosen", "5 s in 200 ms turns", "Apart", "Agree"], disable_numparse=True))
    return all(row[-1] for row in rows)


def main(name, *arguments):
    with tempfile.TemporaryDirectory() as temporary:
        site = Path(os.environ.get("KEEP", temporary))
        site.mkdir(exist_ok=True)
        benchmark = {"identical": identical, "planted": planted, "agreement": agreement}[name]
        return int(not benchmark(site, *arguments))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
