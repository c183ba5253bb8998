"""Whether searches find what was planted.

python -m tests.benchmarks.bisection planted [RUNS]   5% in 200 commits with a busy neighbour; also git bisect
python -m tests.benchmarks.bisection shapes           two steps, broken commits, a merge, a drift, no change
python -m tests.benchmarks.bisection setting          one slow setting among 20, on PostgreSQL

Exits with 1 if a target is missed.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

from tests.histories import git, make_history
from tests.running import oltp

BENCHREPORT = Path(sys.executable).with_name("benchreport")
NEIGHBOUR = """
import os, random, time
random.seed(1)
while True:
    os.sched_setaffinity(0, [random.randrange(os.cpu_count())])
    ends = time.monotonic() + random.expovariate(1 / 0.5)
    while time.monotonic() < ends: pass
    time.sleep(random.expovariate(1 / 0.5))
"""
# The best of three CPU times, as a careful engineer would take it.
TIMING = """
import os, subprocess, sys
subprocess.run("gcc -O2 main.c -o count", shell=True, check=True)
runs = (os.wait4(subprocess.Popen("./count", stdout=subprocess.DEVNULL).pid, 0)[2] for _ in range(3))
best = min(each.ru_utime + each.ru_stime for each in runs)
print(best)
sys.exit(len(sys.argv) > 1 and best > float(sys.argv[1]))
"""
HARMLESS = {
    **dict.fromkeys(("enable_gathermerge", "enable_hashagg", "enable_hashjoin", "enable_material"), "off"),
    **dict.fromkeys(("enable_memoize", "enable_mergejoin", "enable_tidscan", "geqo", "jit"), "off"),
    **dict.fromkeys(
        ("work_mem", "temp_buffers", "maintenance_work_mem", "logical_decoding_work_mem"), "32MB"
    ),
    **dict.fromkeys(("from_collapse_limit", "join_collapse_limit", "geqo_effort", "commit_siblings"), "9"),
    **dict.fromkeys(("vacuum_cost_limit", "default_statistics_target"), "150"),
}


def bisect(site, good, bad):
    argv = [BENCHREPORT, "bisect", "--good", good, "--bad", bad, "--format", "json", "--set", "profile=off"]
    began, env = (
        time.monotonic(),
        os.environ | {"XDG_CACHE_HOME": f"{site}/cache"} if (site / "repo").exists() else None,
    )
    result = json.loads(subprocess.run(argv, cwd=site, env=env, capture_output=True, check=True).stdout)
    found = [f"{each['at'][-1][:20]} {each['ratio']:.3f} {each['layout']}" for each in result["culprits"]]
    print(
        f"{time.monotonic() - began:.0f} s, {result['builds']} builds: {result['outcome']} {found}",
        flush=True,
    )
    return result


def places(result):
    return sorted(culprit["at"] for culprit in result["culprits"])


def with_git(repo, good, bad):
    def timed(commit):
        git(repo, "checkout", "-q", commit)
        return float(subprocess.check_output([sys.executable, "-c", TIMING], cwd=repo))

    threshold = (timed(good) + timed(bad)) / 2
    git(repo, "bisect", "start", bad, good)
    git(repo, "bisect", "run", sys.executable, "-c", TIMING, threshold)
    return git(repo, "rev-parse", "refs/bisect/bad")


def planted(parent, runs="20"):
    ours, theirs, builds = 0, 0, []
    with subprocess.Popen([sys.executable, "-c", NEIGHBOUR]) as neighbour:
        try:
            for seed in range(int(runs)):
                (site := parent / str(seed)).mkdir()
                step = random.Random(seed).randrange(1, 200)
                work = [1] * step + [1.05] * 200
                commits, _ = make_history(site, 200, work.__getitem__, workload='metric = "cpu_seconds"')
                result = bisect(site, commits[0], commits[-1])
                builds.append(result["builds"])
                ours += places(result) == [[commits[step]]]
                theirs += with_git(site / "repo", commits[0], commits[-1]) == commits[step]
                print(f"    So far: {ours} of {seed + 1}, and git bisect {theirs}.", flush=True)
        finally:
            neighbour.kill()
    print(f"Right in {ours} of {runs}, with {fmean(builds):.1f} builds on average. git bisect run: {theirs}.")
    return ours >= 0.95 * int(runs) and fmean(builds) <= 14


def shapes(parent):
    cases = {
        "two steps": (
            lambda n: 1.06 ** ((n >= 41) + (n >= 150)),
            {},
            "found",
            lambda c, _: [[c[41]], [c[150]]],
        ),
        "unbuildable": (
            lambda n: 1.06 ** (n >= 93),
            {"broken": range(90, 97)},
            "found",
            lambda c, _: [c[90:98]],
        ),
        "in a merge": (
            lambda n: 1,
            {"merge": (30, 120, [1] * 11 + [1.06] * 9)},
            "found",
            lambda _, s: [[s[11]]],
        ),
        "drift": (lambda n: 1 + 0.15 * n / 199, {}, "gradual", lambda *_: []),
        "no change": (lambda n: 1, {}, "no-change", lambda *_: []),
    }
    right = 0
    for name, (work, options, outcome, expected) in cases.items():
        (site := parent / name.replace(" ", "-")).mkdir()
        commits, side = make_history(site, 200, work, **options)
        print(name, end=": ")
        result = bisect(site, commits[0], commits[-1])
        right += (result["outcome"], places(result)) == (outcome, sorted(expected(commits, side)))
    print(f"{right} of {len(cases)} are right.")
    return right == len(cases)


def setting(site):
    settings = [*HARMLESS.items()]
    settings.insert(13, ("plan_cache_mode", "force_custom_plan"))
    changed = ", ".join(f'{name} = "{value}"' for name, value in settings)
    servers = {"old": '{engine = "postgres", version = "17"}'}
    servers["new"] = servers["old"].replace("}", f", settings = {{{changed}}}}}")
    toml = oltp(servers, rounds=3, top="hosts.local.cores = 1", rows=10_000, seconds=None, warmup=None)
    (site / "benchreport.toml").write_text(toml)
    return len(settings) == 20 and places(bisect(site, "old", "new")) == [["plan_cache_mode"]]


def main(name, *arguments):
    with tempfile.TemporaryDirectory() as temporary:
        site = Path(os.environ.get("KEEP", temporary))
        site.mkdir(exist_ok=True)
        return int(not {"planted": planted, "shapes": shapes, "setting": setting}[name](site, *arguments))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
