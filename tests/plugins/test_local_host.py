import pytest
from tests.running import processes, wait_for

from benchreport.api import Command, MeasurementError
from benchreport_plugins.hosts.local import LocalShell

SHELL = LocalShell()


def test_arguments_and_input_arrive_intact(tmp_path):
    text = """a b 'c' "d" $(touch x) `e` \\ é * \n"""
    assert SHELL.script('printf "[%s]" "$1"', text) == f"[{text}]"
    SHELL.write(str(tmp_path / "f $(x)"), text * 50_000)
    assert (tmp_path / "f $(x)").read_text() == text * 50_000
    assert (tmp_path / "f $(x)").stat().st_mode & 0o077 == 0


def test_a_deadline_ends_descendants_that_left_the_process_group(tmp_path):
    mark = {"MARK": str(tmp_path)}
    outcome = SHELL.run(Command(["sh", "-c", "setsid sleep 60 & echo up; sleep 60"], 0.5, mark))
    assert (outcome.ok, outcome.stdout) == (False, "up\n")
    wait_for(lambda: not processes(f"MARK={tmp_path}"), 5)
    with pytest.raises(MeasurementError, match=r"sh did not finish within 0\.5 s"):
        outcome.check()


def test_the_users_environment_stays_out_unless_asked_for(monkeypatch):
    monkeypatch.setenv("PGOPTIONS", "-c fsync=off")
    assert "PGOPTIONS" not in SHELL.output("env")
    assert "PGOPTIONS" in SHELL.run(Command(["env"], inherit_env=True)).stdout


def test_a_missing_program_is_a_clear_error():
    assert SHELL.which("no-such-program", "/etc/passwd", "sh").endswith("/sh")
    with pytest.raises(MeasurementError, match="no-such-program could not be started"):
        SHELL.output("no-such-program")
