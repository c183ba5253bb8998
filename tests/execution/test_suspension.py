import signal
import time

import pytest
from tests.running import POSTGRES, command, oltp, only_run, values, wait_for

from benchreport.execution import suspension


def suspend(run, seconds):
    run.process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    run.process.send_signal(signal.SIGCONT)


@pytest.mark.real
def test_a_command_that_the_run_slept_through_is_redone_from_fresh_data(tmp_path, background):
    script = f"[ ! -e used ] && touch used && echo >>{tmp_path}/tries && sleep 0.5"
    (tmp_path / "benchreport.toml").write_text(command({"first": ["true"], "t": ["sh", "-c", script]}))
    run = background()
    wait_for((tmp_path / "tries").exists)
    suspend(run, 2)
    assert run.process.wait(60) == 0, run.output
    assert (tmp_path / "tries").read_text() == "\n\n"
    stored = only_run(tmp_path)
    assert (len(values(stored, "seconds")), stored.info.status) == (2, "complete")
    assert values(stored, "seconds")["a", "t", None, 1] < 1.9


@pytest.mark.real
def test_a_read_is_redone_on_the_servers_that_are_up(tmp_path, background):
    (tmp_path / "benchreport.toml").write_text(oltp({"a": POSTGRES, "b": POSTGRES}, seconds=1))
    run = background()
    run.wait_until_measuring("point-query")
    suspend(run, 0.3)
    assert run.process.wait(60) == 0, run.output
    assert "this test starts again" in run.output
    assert len(values(only_run(tmp_path))) == 2


def test_a_machine_that_slept_is_noticed_without_a_signal(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(suspension, "_now", lambda: now[0])
    with suspension.watched():
        before = suspension.suspensions()
        now[0] += 1
        assert suspension.suspensions() == before
        now[0] += 10
        assert suspension.suspensions() != before
