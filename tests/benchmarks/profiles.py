"""Whether profiles find what is known to be there.

python -m tests.benchmarks.profiles planted [RUNS]     5% more work in one function of a C program
python -m tests.benchmarks.profiles moved [RUNS]       the same, while 30% moves to another thread
python -m tests.benchmarks.profiles identical [RUNS]   the same program twice
python -m tests.benchmarks.profiles mysql              8.0.28 against 8.0.30 on `scan`: MySQL bug 111538

KEEP=folder keeps the runs. Exits with 1 if a target is missed.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.programs import MOVING, WORK
from tests.running import command, oltp

from benchreport.analysis import analyse
from benchreport.analysis.profiles import break_down
from benchreport.report.topics import tldr
from benchreport.testing import run_experiment


def functions(site, toml):
    (profile,) = run_experiment(site, toml).profiles
    found = break_down(profile)
    shown = (
        f"{row.name} {row.change / found.total.base:+.1%}{'' if row.settled else '?'}"
        for row in found.functions[:5]
    )
    print(f"{found.total.change / found.total.base:+.1%}: {', '.join(shown)}", flush=True)
    return found


def program(site, percent):
    (site / "app.c").write_text(WORK)
    subprocess.run(["gcc", "-O2", "app.c", "-o", "app"], cwd=site, check=True)
    variants = {"a": "factors.planted = 0", "b": f"factors.planted = {percent}"}
    # One round has no verdict, and so it is "all" that asks for the profile.
    toml = command({"t": ["./app", "20000", "{planted}"]}, variants)
    return functions(site, f'profile = "all"\nhosts.local.cores = 1\n{toml}')


def planted(site, runs="10"):
    found = [program(site, 5) for _ in range(int(runs))]
    firsts = [(each.functions[0].name, each.functions[0].change / each.total.base) for each in found]
    right = sum(name == "parse" and abs(size / 0.05 - 1) <= 0.25 for name, size in firsts)
    print(f"In {right} of {runs} runs it is first, and within a quarter of its size.")
    return right >= 0.9 * int(runs)


def moved(site, runs="10"):
    (site / "app.c").write_text(MOVING)
    subprocess.run(["gcc", "-O2", "-pthread", "app.c", "-o", "app"], cwd=site, check=True)
    variants = {"a": "factors.moved = 0", "b": "factors.moved = 1"}
    toml = command(
        {"t": ["./app", "20000", "{moved}"]}, variants, rounds=6, workload='metric = "cpu_seconds"'
    )
    right = 0
    for _ in range(int(runs)):
        found = tldr(analyse(run_experiment(site, f"hosts.local.cores = 1\n{toml}")))
        print(said := " ".join(each.text for each in found if each.kind == "profile"), flush=True)
        right += re.findall(r" in (\w+)", said) == ["parse"]
    print(f"In {right} of {runs} runs only the added work is named.")
    return right >= 0.9 * int(runs)


def identical(site, runs="10"):
    named = sum(any(row.settled for row in program(site, 0).functions) for _ in range(int(runs)))
    print(f"{named} of {runs} runs name a function.")
    return named <= 0.1 * int(runs)


def mysql(site):
    servers = {release: f'{{engine = "mysql", version = "{release}"}}' for release in ("8.0.28", "8.0.30")}
    top = 'hosts.local.cores = 1\nbudget = "2 min"'
    toml = oltp(servers, rounds=3, top=top, tests=["scan"], rows=100_000, seconds=None, warmup=None)
    first = {row.name for row in functions(site, toml).functions[:5]}
    return {
        "rec_get_nth_field_offs",
        "rec_offs_nth_extern",
    } <= first and "row_sel_store_mysql_field" not in first


def main(name, *arguments):
    with tempfile.TemporaryDirectory() as temporary:
        site = Path(os.environ.get("KEEP", temporary))
        site.mkdir(exist_ok=True)
        benchmarks = {each.__name__: each for each in (planted, moved, identical, mysql)}
        return int(not benchmarks[name](site, *arguments))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
