"""Real servers are killed, frozen and abandoned: a clear message, no false number, nothing left behind."""

import os
import re
import signal
from pathlib import Path

import pytest
from tests.running import MARIADB, POSTGRES, command, leftovers, oltp, only_run, processes, values, wait_for

pytestmark = pytest.mark.real

TESTS = ["update-index", "point-query", "insert"]


def shared_memory(pid):
    """The SysV segments that a process made, and the files in /dev/shm that it maps."""
    segments = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
    made = {fields[1] for fields in segments if fields[4] == str(pid)}
    maps = Path(f"/proc/{pid}/maps")
    return made, set(re.findall(r"/dev/shm/\S+", maps.read_text())) if maps.exists() else set()


@pytest.mark.parametrize("server", [POSTGRES, MARIADB], ids=["postgres", "mariadb"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [(signal.SIGKILL, "The server was killed by SIGKILL."), (signal.SIGSTOP, "The server froze")],
    ids=["killed", "frozen"],
)
def test_losing_a_server_mid_test_loses_only_the_rest_of_its_round(
    tmp_path, scratch, background, server, fault, cause
):
    servers = {"victim": server, "other": POSTGRES}
    experiment = oltp(servers, top='schedule = "blocks"', tests=TESTS, read_seconds=2, grace=2)
    (tmp_path / "benchreport.toml").write_text(experiment)
    run = background()
    run.wait_until_measuring("victim, round 1, point-query")
    pids = run.server_pids()
    segments, files = shared_memory(pids[0])
    assert (segments and files) or server == MARIADB
    for pid in pids if fault == signal.SIGSTOP else pids[:1]:
        os.kill(pid, fault)

    assert run.process.wait(120) == 3
    assert f"error: victim, round 1, point-query, 1 thread: {cause}" in run.output
    assert "Traceback" not in run.output
    stored = only_run(tmp_path)
    assert stored.info.status == "partial"
    measured = {(row.variant, row.test) for row in [*stored.measurements, *stored.timeline]}
    assert measured == {("victim", "update-index")} | {("other", test) for test in TESTS}
    failure, skipped = stored.info.failures
    assert (failure.test, skipped.test) == ("point-query", "insert")
    assert failure.cause.startswith(cause)
    assert len(failure.log.splitlines()) > 3
    assert cause[:16] in next(tmp_path.glob("content/posts/*/index.md")).read_text()
    assert leftovers(tmp_path, scratch) == []
    assert not [pid for pid in pids if os.path.exists(f"/proc/{pid}/cwd")]
    assert not shared_memory(pids[0])[0]
    assert not [file for file in files if Path(file).exists()]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_keeps_its_numbers_and_leaves_nothing(tmp_path, scratch, background, number):
    (tmp_path / "benchreport.toml").write_text(oltp({"a": POSTGRES}, tests=TESTS, read_seconds=60))
    run = background()
    run.wait_until_measuring("a, round 1, point-query")
    assert leftovers(tmp_path, scratch)
    run.process.send_signal(number)

    if number == signal.SIGKILL:
        run.process.wait(10)
        wait_for(lambda: not leftovers(tmp_path, scratch), 20)
    else:
        # An impatient second Ctrl-C must not cut the cleaning short.
        run.process.send_signal(signal.SIGINT)
        assert run.process.wait(30) == 130
        assert "Interrupted." in run.output
        assert "--resume" in run.output
        assert "Traceback" not in run.output
        assert leftovers(tmp_path, scratch) == []
    stored = only_run(tmp_path)
    assert stored.info.status == ("running" if number == signal.SIGKILL else "interrupted")
    assert list(values(stored)) == [("a", "update-index", 1, 1)]
    assert not stored.info.failures


def test_variants_that_cannot_start_do_not_cost_the_others(tmp_path, scratch, benchreport):
    servers = {
        "good": POSTGRES,
        "typo": '{engine = "postgres", version = "18", settings.shared_bufers = "1GB"}',
        "clamped": '{engine = "mariadb", settings.innodb_read_io_threads = 500}',
        "no build": '{engine = "mysql", prefix = "nowhere"}',
        "no release": '{engine = "postgres", version = "99"}',
    }
    (tmp_path / "benchreport.toml").write_text(oltp(servers))
    done = benchreport("run")
    assert done.returncode == 3
    stored = only_run(tmp_path)
    assert list(values(stored)) == [("good", "point-query", 1, 1)]
    causes = {failure.variant: failure.cause for failure in stored.info.failures}
    assert "shared_bufers" in causes["typo"]
    assert "Asked for 500; the server says 64." in causes["clamped"]
    assert "There is no bin/mysqld in <path>/nowhere" in causes["no build"]
    assert "conda-forge has no postgresql=99" in causes["no release"]
    assert ", 18." in causes["no release"]
    assert leftovers(tmp_path, scratch) == []


def test_a_second_run_on_the_host_is_warned_and_cannot_take_the_folder(tmp_path, background, benchreport):
    (tmp_path / "benchreport.toml").write_text(oltp({"a": POSTGRES}, seconds=60))
    first = background()
    first.wait_until_measuring("point-query")

    resumed = benchreport("run", "--resume")
    assert (resumed.returncode, "being written by another benchreport" in resumed.stderr) == (2, True)
    second = benchreport("run", "--set", "workload.seconds=1")
    assert second.returncode == 0
    assert "warning: Another benchreport run is using the host" in second.stderr
    assert second.stdout.strip().endswith("-test-2/index.md")
    assert first.process.poll() is None


@pytest.mark.parametrize("script", ["exec sleep $0", "(trap '' TERM; exec sleep $0) & wait"])
def test_a_command_that_drops_its_environment_does_not_outlive_a_killed_run(tmp_path, background, script):
    mark = f"600.{os.getpid()}"

    def sleepers():
        return [line for line in processes(mark).values() if line.startswith("sleep")]

    (tmp_path / "benchreport.toml").write_text(command({"t": ["env", "-i", "sh", "-c", script, mark]}))
    run = background()
    wait_for(sleepers)
    run.process.kill()
    wait_for(lambda: not sleepers(), 20)
