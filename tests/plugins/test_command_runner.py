import json
import sys

import pytest
from tests.running import causes, command, findings, only_run, processes, values

from benchreport.testing import run_experiment
from benchreport_plugins.memory_kills import MemoryKills

PYTHON = [sys.executable, "-S", "-c"]


def by_test(run, metric):
    return {key[1]: value for key, value in values(run, metric).items()}


def test_wall_time_cpu_and_memory_are_the_programs_own(tmp_path, scratch, benchreport):
    tests = {
        "sleeps": ["sleep", "0.5"],
        "burns": [*PYTHON, "import time\nwhile time.process_time() < 0.4: pass"],
        "spikes at the end": [*PYTHON, "import time; time.sleep(0.35); b'x' * (300 << 20)"],
    }
    (tmp_path / "benchreport.toml").write_text(command(tests))
    assert benchreport("run").returncode == 0
    run = only_run(tmp_path)
    assert (run.info.metric, run.info.metrics["seconds"].better) == ("seconds", "lower")
    assert by_test(run, "seconds")["sleeps"] >= 0.49
    assert by_test(run, "cpu_seconds")["sleeps"] < 0.05
    assert by_test(run, "cpu_seconds")["burns"] == pytest.approx(0.4, abs=0.05)
    # Not benchreport's own size, which a child inherits as its starting peak.
    assert by_test(run, "peak_rss_mib")["sleeps"] < 10
    assert 300 < by_test(run, "peak_rss_mib")["spikes at the end"] < 330


def test_numbers_come_from_the_output_or_not_at_all(tmp_path, scratch):
    tests = {
        "good": ["sh", "-c", "echo 'rate: 1,234,567.5'; echo 'lag 2e-3' >&2"],
        "half": ["echo", "rate: 7"],
        "exits 1": ["sh", "-c", "echo rate: 9; echo oh no >&2; exit 1"],
        "silent": ["true"],
        "twice": ["printf", "rate: 1\nrate: 2\n"],
        "ambiguous": ["echo", "rate: 1,234"],
        "hangs": ["sleep", "60"],
        "absent": ["no-such-program"],
    }
    workload = """timeout = 1
        metrics.ops_s.pattern = 'rate: (\\S+)'
        metrics.lag = {pattern = 'lag (.+)', unit = "s", better = "lower"}"""
    run = run_experiment(tmp_path, command(tests, workload=workload))
    assert (run.info.metric, run.info.metrics["lag"].better) == ("ops_s", "lower")
    assert by_test(run, "ops_s") == {"good": 1234567.5, "half": 7}
    assert by_test(run, "lag") == {"good": 0.002}
    assert set(by_test(run, "seconds")) == {"good", "half"}
    causes = {failure.test: failure.cause for failure in run.info.failures}
    for test, part in {
        "exits 1": "sh exited with status 1: oh no",
        "silent": "Nothing in the output matches",
        "twice": "matches both 1 and 2",
        "ambiguous": "not plainly a number",
        "hangs": "did not finish within 1 s",
        "absent": "could not be started",
    }.items():
        assert part in causes[test]


def test_arguments_files_and_factors_reach_the_program_intact(tmp_path, scratch):
    (tmp_path / "tools").mkdir()
    script = tmp_path / "tools/count args"
    script.write_text(
        '#!/bin/sh\necho >>seen\nprintf "%s|" "$@" "$WORD" "$(cat made)"\necho "n=$(wc -l <seen)"\n'
    )
    script.chmod(0o755)
    tests = {"t": ["tools/count args", "-{level}", "{variant}", "$(x) 'y' {z}"]}
    workload = """prepare = [["sh", "-c", "echo once >made"]]
        env.WORD = "{level}!"
        warmup = 2
        metrics.ops_s.pattern = 'n=(\\d+)'"""
    run = run_experiment(tmp_path, command(tests, {"a b": "factors.level = 9"}, rounds=2, workload=workload))
    assert list(values(run, "ops_s").values()) == [3, 3]
    assert "-9|a b|$(x) 'y' {z}|9!|once|" in next(tmp_path.glob("data/*/raw/*/round-2.log")).read_text()


def test_a_variant_killed_for_memory_is_a_finding(tmp_path, scratch, monkeypatch, benchreport):
    # The kill is real. The kernel's count of them is not, since a test can't run its host out of memory.
    monkeypatch.setattr(MemoryKills, "happened", lambda self: True)
    tests = {"t": ["sh", "-c", "[ {variant} = lean ] || kill -9 $$"]}
    run = run_experiment(tmp_path, command(tests, {"lean": "", "greedy": ""}))
    assert [(failure.variant, failure.kind) for failure in run.info.failures] == [("greedy", "memory")]
    first, *rest = findings(benchreport, run)
    killed = "The kernel killed greedy for lack of memory during t, so it has no results."
    assert (first["kind"], first["text"]) == ("memory", killed)
    # The survivor's peak is told too, where one was caught.
    assert not [finding for finding in rest if finding["kind"] == "memory" and "greedy" in finding["text"]]


def test_another_sigkill_is_not_blamed_on_memory(tmp_path, scratch):
    run = run_experiment(tmp_path, command({"t": ["sh", "-c", "kill -9 $$"]}))
    assert [(failure.kind, failure.cause) for failure in run.info.failures] == [
        ("error", "sh was killed by SIGKILL.")
    ]


@pytest.mark.real
def test_the_db_bench_recipe_runs(tmp_path, scratch, benchreport):
    benchreport("new", "db-bench")
    recipe = (tmp_path / "db-bench.toml").read_text()
    (tmp_path / "benchreport.toml").write_text(
        recipe.replace("--duration=3", "--duration=2").replace("500000", "100000")
    )
    done = benchreport("run", "--set", "rounds=1")
    assert done.returncode == 0, done.stderr
    run = only_run(tmp_path)
    rates, micros = values(run, "ops_s"), values(run, "micros_per_op")
    assert len(rates) == 4
    # db_bench's two figures agree only if each pattern took the right one.
    assert {key: rate * micros[key] / 2e6 for key, rate in rates.items()} == pytest.approx(
        dict.fromkeys(rates, 1), rel=0.2
    )


def test_a_helper_lives_from_before_until_after_and_no_longer(tmp_path, scratch):
    daemon = f"setsid env -i sh -c 'echo $$ >pid; exec sleep 61' {tmp_path} >/dev/null 2>&1 &"
    alive = ["sh", "-c", "until [ -s pid ]; do sleep 0.05; done; sleep 0.2; kill -0 $(cat pid)"]
    noted = ["sh", "-c", f"kill -0 $(cat pid) && cat pid >>{tmp_path}/pids && rm pid"]
    workload = f"timeout = 20\nbefore = {json.dumps([['sh', '-c', daemon]])}\nafter = {json.dumps([noted])}"
    run = run_experiment(tmp_path, command({"t": alive}, rounds=2, workload=workload))
    assert (causes(run), len(values(run, "seconds"))) == ({}, 2)
    pids = (tmp_path / "pids").read_text().split()
    assert (len(pids), [pid for pid in map(int, pids) if pid in processes("sleep\x0061")]) == (2, [])


def test_a_launcher_is_not_timed_in_place_of_its_work(tmp_path, scratch):
    tests = {"leaves": ["sh", "-c", "sleep 62 >/dev/null 2>&1 &"], "waits": ["sh", "-c", "sleep 0.2 & wait"]}
    run = run_experiment(tmp_path, command(tests))
    assert list(by_test(run, "seconds")) == ["waits"]
    assert "left sleep running, whose work would not be timed" in causes(run)["a"]
    assert processes("sleep\x0062") == {}
