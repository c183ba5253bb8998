"""Where perf is missing, short of memory, or loses track."""

import os
import shutil

import pytest
from tests.execution.test_profiling import compiled, programs
from tests.programs import WORK

from benchreport.execution.measure import perf, profiler
from benchreport.testing import run_experiment

PROFILED = 'profile = "all"\nhosts.local.cores = 1'


def stand_in(folder, script):
    (folder / "perf").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "perf").chmod(0o755)
    return str(folder / "perf")


def test_a_futex_is_a_wait_whatever_the_kernel_calls_it():
    waits = [profiler._wait_in(name, "other") for name in ("futex_do_wait", "futex_wait_queue", "do_wait")]
    assert waits == ["a lock or a condition", "a lock or a condition", None]


@pytest.mark.real
def test_doctor_does_not_take_a_wrapper_for_perf(tmp_path, benchreport):
    stand_in(tmp_path, "echo 'WARNING: perf not found for kernel 6.8.0-31' >&2; exit 2")
    programs(tmp_path, [], [0, 1])
    done = benchreport("doctor", env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert "has no perf" in done.stdout


@pytest.mark.real
@pytest.mark.quiet
def test_a_limit_on_locked_memory_costs_only_some_of_the_buffer(tmp_path, scratch, monkeypatch):
    limited = f"""
        echo "$@" >>{tmp_path}/asked
        ulimit -l 4096
        exec setpriv --bounding-set=-ipc_lock {shutil.which("perf")} "$@"
    """
    monkeypatch.setattr(perf, "PROGRAM", stand_in(tmp_path, limited))
    monkeypatch.setattr("benchreport.execution.strategy.profile._MOST_ROUNDS", 2)
    compiled(tmp_path, WORK)
    (profile,) = run_experiment(tmp_path, programs(tmp_path, ["2000"], [0, 0], PROFILED, rounds=1)).profiles
    assert " -p " not in (tmp_path / "asked").read_text()
    assert (profile.lack, "parse" in profile.after.functions) == ("", True)


@pytest.mark.real
@pytest.mark.quiet
def test_a_recording_that_missed_the_exec_is_not_booked_to_the_shell(tmp_path, scratch, monkeypatch):
    # Only a host that is far too busy drops that record, and not at will.
    forgetful = rf"""
        [ "$1" = script ] && mkdir {tmp_path}/once 2>/dev/null || exec {shutil.which("perf")} "$@"
        {shutil.which("perf")} "$@" | sed 's/^ *app /sh /; s/ [a-z_]* (.*app)/ [unknown] ([unknown])/'
    """
    monkeypatch.setattr(perf, "PROGRAM", stand_in(tmp_path, forgetful))
    monkeypatch.setattr("benchreport.execution.strategy.profile._MOST_ROUNDS", 3)
    compiled(tmp_path, WORK)
    (profile,) = run_experiment(tmp_path, programs(tmp_path, ["6000"], [0, 0], PROFILED, rounds=1)).profiles
    for side in (profile.before, profile.after):
        assert len(side.cpu) == 2
        assert all(own > 0.8 * whole for own, whole in zip(side.tasks["app"], side.cpu, strict=True))
