"""Real runs of two identical servers. Target: 9 in 10 claim nothing.

python -m tests.benchmarks.identical [RUNS]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.running import oltp, values

from benchreport.testing import run_experiment

SERVER = '{engine = "postgres", version = "18", settings.synchronous_commit = "off"}'
TESTS = ["update-index", "point-query", "random-points_range=100", "range-covered-si"]
CLAIMS = {"regression", "improvement", "factor", "collapse", "memory", "after-writes"}


def claims(site, seed):
    top = f"seed = {seed}\nhosts.local.cores = 1"
    run = run_experiment(site, oltp({"a": SERVER, "b": SERVER}, rounds=3, top=top, tests=TESTS, rows=20_000))
    assert len(values(run)) == 2 * 3 * len(TESTS)
    argv = [sys.executable, "-m", "benchreport", "compare", run.info.name, "--format", "json"]
    result = json.loads(subprocess.run(argv, cwd=site, capture_output=True, check=True).stdout)
    found = [item for item in result["cells"] + result["groups"] if item["verdict"] in ("better", "worse")]
    found += [finding for finding in result["findings"] if finding["kind"] in CLAIMS]
    print(f"run {seed}: {len(found)} claims. {result['findings'][0]['text']}", flush=True)
    return found


def main(runs="10"):
    with tempfile.TemporaryDirectory() as site:
        silent = sum(not claims(Path(site), seed) for seed in range(1, int(runs) + 1))
    print(f"{silent} of {runs} posts claim no change")
    return silent < 0.9 * int(runs)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
