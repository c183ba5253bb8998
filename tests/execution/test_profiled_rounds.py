"""Profiled rounds go through the same loop as any other, and so survive what those do."""

import signal
import sys
import time
from contextlib import nullcontext

import pytest
from tests.running import command, leftovers, only_run, wait_for

from benchreport import api
from benchreport.testing import run_experiment
from benchreport_plugins.hosts.local import LocalHost

pytestmark = pytest.mark.real

PROFILED = 'profile = "all"\n'
COUNTING = {"t": ["awk", "BEGIN { while (n++ < 1000000); }"]}


class Starts(api.Options):
    fails_at: list[int]


class Flaky(api.SystemTreatment[Starts]):
    """Set-up is its first start, and the run's one round its second."""

    started = 0

    def factors(self):
        return {}

    def room(self):
        return 9

    def apply(self, workspace):
        self.started += 1
        if self.started in self.options.fails_at:
            raise api.MeasurementError("It would not start.")
        return nullcontext(workspace.setup)

    def inspect(self, workspace):
        return api.Inspection()


class TwoMachines(LocalHost):
    def machines(self):
        return [LocalHost(self.options), LocalHost(self.options)]


@api.hookimpl
def benchreport_treatments(register):
    register("flaky", Flaky)


@api.hookimpl
def benchreport_hosts(register):
    register("two", TwoMachines)


def rounds(run):
    return {profile.variant: len(profile.after.seconds) for profile in run.profiles}


def test_one_that_the_run_slept_through_is_redone(tmp_path, background):
    tests = {"t": ["sh", "-c", f"echo >>{tmp_path}/tries; sleep 0.3"]}
    (tmp_path / "benchreport.toml").write_text(PROFILED + command(tests, {"a": "", "b": ""}))
    run = background()
    wait_for(lambda: (tmp_path / "tries").exists() and len((tmp_path / "tries").read_text()) > 2)
    run.process.send_signal(signal.SIGSTOP)
    time.sleep(2)
    run.process.send_signal(signal.SIGCONT)
    assert run.process.wait(120) == 0, run.output
    assert "was suspended" in run.output.partition("Profiling, round 1")[2]
    (profile,) = (stored := only_run(tmp_path)).profiles
    assert (rounds(stored), stored.info.rounds) == ({"b": 3}, 1)
    assert max(profile.before.seconds + profile.after.seconds) < 1.9


def test_a_variant_that_fails_to_start_costs_only_its_own_part(tmp_path, scratch, capfd, monkeypatch):
    # On a busy host perf may lose track, which also costs a round.
    monkeypatch.setattr("benchreport.execution.measure.perf.PROGRAM", "no-such-perf")
    variants = {
        "a": "",
        "b": "",
        "once": "flaky.fails_at = [4]",
        "always": f"flaky.fails_at = {[*range(3, 6)]}",
    }
    toml = command(COUNTING, variants, workload='metric = "cpu_seconds"')
    run = run_experiment(tmp_path, f'{PROFILED}schedule = "turns"\n{toml}', sys.modules[__name__])
    assert (run.info.status, run.info.failures, rounds(run)) == ("complete", [], {"b": 3, "once": 2})
    said = capfd.readouterr().err
    assert "warning: always: a profiled round failed: It would not start." in said
    assert "always could not be profiled on t" in said
    assert "error" not in said


def test_a_pool_shares_them(tmp_path, scratch):
    script = f"pwd >>{tmp_path}/places; sleep 0.4"
    toml = 'host = "pool"\nhosts.pool.kind = "two"\n' + command(
        {"t": ["sh", "-c", script]}, {"a": "", "b": ""}
    )
    run = run_experiment(tmp_path, PROFILED + toml, sys.modules[__name__])
    assert (run.info.status, rounds(run)) == ("complete", {"b": 3})
    # Each machine has a work folder for each variant.
    assert len(set((tmp_path / "places").read_text().split()[2:])) == 4
    assert leftovers(tmp_path, scratch) == []
