"""What every shell promises. A new host adds a fixture that yields its shell, and its name to HOSTS."""

import os
import random
import resource
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from unittest import mock

import pytest
from tests.running import wait_for

from benchreport.api import Command, MeasurementError
from benchreport_plugins.hosts.local import LocalShell
from benchreport_plugins.hosts.remote.channel import program_channel
from benchreport_plugins.hosts.remote.shell import RemoteShell
from benchreport_plugins.hosts.slurm import SlurmHost, SlurmOptions
from benchreport_plugins.hosts.ssh import SshHost, SshOptions

HOSTS = [
    "local",
    "dash",
    "bash",
    pytest.param("ssh", marks=pytest.mark.real(shares="sshd")),
    pytest.param("slurm", marks=pytest.mark.real(shares="cluster")),
]
AWKWARD = """a b 'c' "d" $(touch x) `e` \\ \\n %s é * \n"""


@pytest.fixture(scope="module")
def local():
    return LocalShell()


def _through(program, folder):
    (folder / "sh").symlink_to(program)
    shell = RemoteShell("far")
    env = {"PATH": f"{folder}:{os.environ['PATH']}", "HOME": str(folder), "PGOPTIONS": "-c"}
    shell.connect(program_channel([program], env))
    yield shell
    shell.disconnect()


@pytest.fixture(scope="module")
def dash(tmp_path_factory):
    yield from _through("/bin/dash", tmp_path_factory.mktemp("dash"))


@pytest.fixture(scope="module")
def bash(tmp_path_factory):
    yield from _through("/bin/bash", tmp_path_factory.mktemp("bash"))


@pytest.fixture(scope="module")
def ssh(sshd, tmp_path_factory):
    config = tmp_path_factory.mktemp("ssh") / "config"
    config.write_text(sshd.config)
    with SshHost(SshOptions(address=sshd.name, config=str(config))).open() as shell:
        yield shell


@pytest.fixture(scope="module")
def slurm(cluster):
    with ExitStack() as stack:
        with mock.patch.dict(os.environ, cluster.env):
            shell = stack.enter_context(SlurmHost(SlurmOptions()).open())
        yield shell


@pytest.fixture(scope="module", params=HOSTS)
def shell(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def folder(shell):
    made = shell.output("mktemp", "-d")
    yield made
    shell.output("rm", "-rf", made)


def read_line(process):
    text = process.read(30)
    assert text.endswith("\n")
    return text


def running(shell, mark):
    return shell.script('grep -lsa "MARK=$1" /proc/[0-9]*/environ; :', mark)


def test_arguments_settings_and_paths_arrive_intact(shell, folder):
    place = f"{folder}/{AWKWARD}."
    shell.output("mkdir", place)
    script = 'printf "[%s]" "$1" "$2" "$SETTING" "$(pwd)" "$(cat)"; ls'
    command = Command(["sh", "-c", script, "sh", AWKWARD, ""], 60, {"SETTING": AWKWARD}, place, f"{AWKWARD}.")
    assert shell.run(command).stdout == f"[{AWKWARD}][][{AWKWARD}][{place}][{AWKWARD}.]"


def test_a_written_file_is_whole_and_private(shell, folder):
    shell.write(f"{folder}/f $(x)", AWKWARD * 20_000)
    assert shell.run(Command(["cat", f"{folder}/f $(x)"])).stdout == AWKWARD * 20_000
    assert shell.output("stat", "-c", "%a", f"{folder}/f $(x)") == "600"


def test_output_of_any_shape_stays_apart_from_that_of_others(shell):
    def echo(length):
        text = "".join(random.Random(length).choices("ab\0é \\\r", k=length))
        outcome = shell.run(Command(["sh", "-c", "cat; printf %s $0 >&2", str(length)], stdin=text))
        return (outcome.stdout, outcome.stderr) == (text, str(length))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(echo, [0, 1, 60_000, 70_000, 80_000]))
    for length in (238, 245, 250):
        assert shell.run(Command(["printf", "x" * length])).stdout == "x" * length


def test_files_and_folders_go_there_and_back(shell, folder, tmp_path):
    content = random.Random(1).randbytes(700_000)
    (tmp_path / "out" / AWKWARD).mkdir(parents=True)
    program = tmp_path / "out" / AWKWARD / "program"
    program.write_bytes(content)
    program.chmod(0o755)
    (tmp_path / "out" / "link").symlink_to(f"{AWKWARD}/program")
    shell.put(tmp_path / "out", f"{folder}/{AWKWARD}")
    shell.put(program, f"{folder}/one $(x)")
    shell.get(f"{folder}/{AWKWARD}", tmp_path / "back")
    shell.get(f"{folder}/one $(x)", tmp_path / "one")
    assert (tmp_path / "back" / "link").is_symlink()
    for copy in (tmp_path / "back" / "link", tmp_path / "one"):
        assert (copy.read_bytes(), copy.stat().st_mode & 0o777) == (content, 0o755)
    with pytest.raises(MeasurementError, match="could not be copied"):
        shell.get(f"{folder}/absent", tmp_path / "absent")
    with pytest.raises(MeasurementError, match="could not be copied"):
        shell.put(program, f"{folder}/absent/program")


@pytest.mark.parametrize(("ending", "status"), [("exit 255", 255), ("exit 137", 137), ("kill -9 $$", -9)])
def test_a_status_is_the_commands_own(shell, ending, status):
    outcome = shell.run(Command(["sh", "-c", ending]))
    assert (outcome.status, outcome.output) == (status, "")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_process_converses_under_its_real_id_until_it_is_signalled(shell, number):
    process = shell.spawn(Command(["cat"], launcher=["nice"]))
    for turn in range(30):
        process.send(f"{turn}\n")
        assert read_line(process) == f"{turn}\n"
    assert shell.output("cat", f"/proc/{process.pid}/comm") == "cat"
    assert process.wait(0) is None
    process.signal(number)
    assert process.wait(30).status == -number


def test_a_process_that_does_not_read_holds_up_no_other(shell):
    deaf = shell.spawn(Command(["sleep", "600"]))
    for _ in range(400):
        deaf.send("x" * 400)
    deaf.send("x" * 200_000)
    assert shell.output("echo", "heard") == "heard"
    assert deaf.kill().status == -signal.SIGKILL


def test_time_and_cpu_are_measured(shell):
    outcome = shell.run(Command(["sh", "-c", "sleep 0.3; i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done"]))
    assert 0.01 < sum(outcome.cpu) < outcome.seconds - 0.2


def test_peak_memory_is_measured_when_asked_for(shell):
    # Here, a child starts out with the peak of this process.
    ours = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 900 if isinstance(shell, LocalShell) else 0
    script = f"echo $$; dd if=/dev/zero of=/dev/null bs={ours + 40}M count=1 2>&-; kill -TERM $$"
    process = shell.spawn(Command(["sh", "-c", script], metered=True))
    outcome = process.wait(60)
    assert (outcome.stdout, outcome.status) == (f"{process.pid}\n", -signal.SIGTERM)
    assert 40 <= outcome.peak_rss_mib - ours < 50


def test_a_tilde_is_the_home_on_the_host(shell):
    assert shell.expand("~/a b") == shell.script('echo "$HOME/a b"')
    assert (shell.expand("~root"), shell.expand("/a/~")) == ("/root", "/a/~")
    with pytest.raises(MeasurementError, match="no home for ~no-such-user"):
        shell.expand("~no-such-user/a")


def test_a_deadline_ends_descendants_that_left_the_process_group(shell, folder):
    process = shell.spawn(
        Command(["sh", "-c", "setsid sleep 600 & echo up; sleep 600"], 0.5, {"MARK": folder})
    )
    assert read_line(process) == "up\n"
    assert running(shell, folder)
    with pytest.raises(MeasurementError, match=r"sh did not finish within 0\.5 s"):
        process.kill(timed_out=True).check()
    wait_for(lambda: not running(shell, folder), 10)


def test_what_a_command_leaves_in_its_group_ends_with_it(shell, folder):
    assert shell.run(Command(["sh", "-c", "sleep 600 &"], env={"MARK": folder})).ok
    wait_for(lambda: not running(shell, folder), 10)


def test_the_users_environment_stays_out_unless_asked_for(shell, monkeypatch):
    monkeypatch.setenv("PGOPTIONS", "-c fsync=off")
    names = {line.partition("=")[0] for line in shell.output("env").splitlines()}
    assert names <= {"PATH", "HOME", "TMPDIR", "XDG_CACHE_HOME", "LD_LIBRARY_PATH", "LC_ALL", "SHLVL", "_"}
    assert "LC_ALL=C\n" in shell.run(Command(["env"])).stdout
    assert len(shell.run(Command(["env"], inherit_env=True)).stdout.splitlines()) >= len(names)


def test_a_password_is_on_no_command_line(shell):
    process = shell.spawn(Command(["cat"], env={"PASSWORD": "hunter2-of-the-contract"}))
    assert "hunter2-of-the-contract" not in shell.script("cat /proc/[0-9]*/cmdline; :")
    process.kill()


def test_root_can_run_a_command_as_another_account(shell):
    account = "nobody" if shell.output("id", "-u") == "0" else None
    expected = shell.output("id", *filter(None, [account]))
    assert shell.run(Command(["id"], cwd="/", user=account)).stdout.split()[:2] == expected.split()[:2]


def test_a_missing_program_or_folder_is_a_clear_error(shell):
    assert shell.which("no-such-program", "/etc/passwd", "sh").endswith("/sh")
    with pytest.raises(MeasurementError, match="no-such-program could not be started"):
        shell.output("no-such-program")
    with pytest.raises(MeasurementError, match="true could not be started"):
        shell.run(Command(["true"], cwd="/no/such/folder"))
