"""The command runner under the turns schedule."""

import itertools
import signal
import sys

import pytest
from tests.running import causes, command, leftovers, processes, values, wait_for

from benchreport.testing import run_experiment

# Burns CPU seconds, holds MiB, and writes down the moments at which it ran.
BURNER = """
import sys, time
held, moments = b"x" * (int(sys.argv[2]) << 20), set()
while time.process_time() < float(sys.argv[1]):
    moments.add(time.monotonic_ns() // 10**6)
open(sys.argv[3], "w").write(" ".join(map(str, moments)))
"""


def in_turns(tests, variants, workload=""):
    return 'schedule = "turns"\n' + command(tests, variants, workload=f'metric = "cpu_seconds"\n{workload}')


def test_programs_alternate_and_each_gets_its_own_cpu_time_and_memory(tmp_path, scratch):
    # Under a shell, so that it is a child that must be stopped.
    argv = ["sh", "-c", '"$@"; :', "sh", sys.executable, "-S", "-c", BURNER, "{cpu}", "{mib}"]
    variants = {"a": "factors = {cpu = 0.6, mib = 0}", "b": "factors = {cpu = 1.2, mib = 100}"}
    run = run_experiment(tmp_path, in_turns({"t": [*argv, f"{tmp_path}/{{variant}}"]}, variants))
    assert (run.info.schedule, run.info.failures) == ("turns", [])
    cpu, rss = (
        {key[0]: value for key, value in values(run, m).items()} for m in ("cpu_seconds", "peak_rss_mib")
    )
    assert cpu == pytest.approx({"a": 0.6, "b": 1.2}, abs=0.08)
    assert rss["a"] < 30 < 100 < rss["b"] < 130
    assert not values(run, "seconds")

    a, b = (set((tmp_path / name).read_text().split()) for name in variants)
    # A turn may end and the next begin within one millisecond.
    assert len(a & b) < len(a) / 10
    changes = list(itertools.groupby(sorted(a ^ b, key=int), key=a.__contains__))
    assert len(changes) > 8


def test_a_program_that_fails_or_hangs_costs_only_its_own_number(tmp_path, scratch):
    argv = ["sh", "-c", "case {variant} in fails) exit 7 ;; hangs) sleep 60 ;; slow) sleep 0.8 ;; esac"]
    variants = dict.fromkeys(["fails", "hangs", "slow", "instant"], "")
    run = run_experiment(tmp_path, in_turns({"t": argv}, variants, "timeout = 1"))
    assert causes(run) == {
        "fails": "sh exited with status 7.",
        "hangs": "sh did not finish within 1 s (workload.timeout).",
    }
    assert {key[0] for key in values(run, "cpu_seconds")} == {"slow", "instant"}
    assert not leftovers(tmp_path, scratch)


@pytest.mark.real
def test_an_allocator_is_proved_or_its_variant_fails(tmp_path, scratch):
    burner = [sys.executable, "-S", "-c", BURNER, "0.3", "0", "moments"]
    argv = ["sh", "-c", '[ {variant} != sheds ] || unset LD_PRELOAD; exec "$@"', "sh", *burner]
    variants = {"glibc": 'malloc = "glibc"', "keeps": 'malloc = "jemalloc"', "sheds": 'malloc = "jemalloc"'}
    run = run_experiment(tmp_path, in_turns({"t": argv}, variants))
    proofs = {check.variant: check.status for check in run.info.checks if check.name == "allocator"}
    assert proofs == {"glibc": "passed", "keeps": "passed", "sheds": "failed"}
    assert {key[0] for key in values(run, "cpu_seconds")} == {"glibc", "keeps"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_stopped_program_outlives_the_run(tmp_path, scratch, background, number):
    (tmp_path / "benchreport.toml").write_text(in_turns({"t": ["sleep", "604.5"]}, dict.fromkeys("abc", "")))
    run = background()
    wait_for(lambda: len(processes("sleep\x00604.5")) == 3)
    run.process.send_signal(number)
    run.process.wait(60)
    wait_for(lambda: not leftovers(tmp_path, scratch), 30)
