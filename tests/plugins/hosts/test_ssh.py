"""Real runs through a real sshd, as an account that shares nothing with ours."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from tests import daemons
from tests.histories import QUICK, make_history
from tests.programs import WORK
from tests.running import (
    MARIADB,
    POSTGRES,
    command,
    leftovers,
    oltp,
    only_run,
    processes,
    published_text,
    values,
    wait_for,
)

from benchreport.api import Command, HostLost, InputError
from benchreport.experiment.loader import load_experiment
from benchreport.registry import load_registry
from benchreport_plugins.hosts.ssh import SshHost, SshOptions

AWKWARD = """a b 'c' "d" $(touch x)"""


def on(site, *servers, **keys):
    """The top of an experiment that runs on these servers."""
    (site / "ssh config").write_text("".join(server.config for server in servers))
    keys = {"kind": "ssh", "address": [server.name for server in servers], "config": "ssh config"} | keys
    return 'host = "far"\n' + "".join(
        f"hosts.far.{key} = {json.dumps(value)}\n" for key, value in keys.items()
    )


def host(site, sshd, **keys):
    (site / "config").write_text(sshd.config)
    return SshHost(SshOptions.model_validate({"address": sshd.name, "config": str(site / "config")} | keys))


@pytest.mark.real
def test_a_cut_connection_leaves_nothing_and_the_run_resumes(tmp_path, sshd, background, benchreport):
    scratch = sshd.home / AWKWARD
    top = 'schedule = "blocks"\n' + on(tmp_path, sshd, scratch=f"~/{AWKWARD}")
    (tmp_path / "benchreport.toml").write_text(oltp({"pg": POSTGRES}, rounds=2, top=top, seconds=2))
    logins = sshd.logins()
    run = background()
    run.wait_until_measuring("round 2")
    assert sshd.logins() == logins + 1
    assert list(scratch.iterdir())
    sshd.cut()

    assert run.process.wait(30) == 3
    assert re.search(r'error: Host "lab-alpha" was lost: .*--resume', run.output)
    assert "Traceback" not in run.output
    wait_for(lambda: not leftovers(tmp_path, scratch) and not processes(str(sshd.home)), 30)
    cut = only_run(tmp_path)
    assert (cut.info.status, cut.info.failures, len(values(cut))) == ("interrupted", [], 1)

    resumed = benchreport("run", "--resume")
    assert resumed.returncode == 0, resumed.stderr
    assert "Copying" not in resumed.stderr
    done = only_run(tmp_path)
    assert (done.info.status, len(values(done))) == ("complete", 2)
    assert values(cut).items() <= values(done).items()
    assert not leftovers(tmp_path, scratch)
    published = published_text(tmp_path)
    for private in (sshd.name, sshd.folder.name, str(sshd.port) + " ", "home of"):
        assert private not in published


@pytest.mark.real
def test_servers_take_turns_under_a_fetched_allocator(tmp_path, sshd, benchreport):
    experiment = oltp(
        {"glibc": MARIADB, "jemalloc": MARIADB}, top='schedule = "turns"\n' + on(tmp_path, sshd)
    )
    (tmp_path / "benchreport.toml").write_text(experiment + 'malloc = "jemalloc"\n')
    done = benchreport("run")
    assert done.returncode == 0, done.stderr
    run = only_run(tmp_path)
    assert len(values(run)) == len(values(run, "cpu_us_per_op")) == 2
    assert "libjemalloc" in (tmp_path / "data" / run.info.name / "run.json").read_text()
    assert not leftovers(tmp_path, sshd.scratch)


@pytest.mark.real
def test_programs_take_turns(tmp_path, sshd, benchreport):
    burn = ["perl", "-e", "1 while (times)[0] + (times)[1] < {cpu}"]
    variants = {"a": "factors.cpu = 0.3", "b": "factors.cpu = 0.6"}
    experiment = command({"t": burn}, variants, workload='metric = "cpu_seconds"')
    (tmp_path / "benchreport.toml").write_text('schedule = "turns"\n' + on(tmp_path, sshd) + experiment)
    done = benchreport("run")
    assert done.returncode == 0, done.stderr
    cpu = {key[0]: value for key, value in values(only_run(tmp_path), "cpu_seconds").items()}
    assert cpu == pytest.approx({"a": 0.3, "b": 0.6}, abs=0.08)
    assert not leftovers(tmp_path, sshd.scratch)


@pytest.mark.real
def test_an_ordinary_account_there_gets_a_profile(tmp_path, sshd, benchreport):
    (tmp_path / "app.c").write_text(WORK)
    subprocess.run(["gcc", "-O2", "app.c", "-o", "app"], cwd=tmp_path, check=True)
    variants = {"a": "factors.planted = 0", "b": "factors.planted = 100"}
    experiment = command({"t": ["./app", "15000", "{planted}"]}, variants)
    (tmp_path / "benchreport.toml").write_text('profile = "all"\n' + on(tmp_path, sshd) + experiment)
    done = benchreport("run")
    assert done.returncode == 0, done.stderr
    (profile,) = only_run(tmp_path).profiles
    allowed = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    assert ("perf_event_paranoid" in profile.lack, "parse" in profile.after.functions) == (
        allowed > 1,
        allowed < 3,
    )
    assert not leftovers(tmp_path, sshd.scratch)


@pytest.mark.real
def test_a_pool_searches_side_by_side(tmp_path, sshd, benchreport):
    with daemons.sshd("lab-beta") as second:
        top = on(tmp_path, sshd, second)
        commits, _ = make_history(tmp_path, 12, lambda n: 1.2 ** (n >= 7), **QUICK | {"top": top})
        done = benchreport("bisect", "--good", commits[0], "--bad", "main", "--format", "json")
        assert done.returncode == 0, done.stderr
        assert [culprit["at"] for culprit in json.loads(done.stdout)["culprits"]] == [[commits[7]]]
        assert set(only_run(tmp_path).search.info.machines.values()) == {"far-1", "far-2"}


@pytest.mark.real
def test_a_repository_here_is_built_and_measured_there(tmp_path, sshd, benchreport):
    source = tmp_path / AWKWARD
    source.mkdir()
    (source / "p.c").write_text(
        '#include <unistd.h>\nint main(){usleep(400000);return access("in put",0);}\n'
    )
    (tmp_path / "in put").touch()
    git = "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm p"
    subprocess.run(git, shell=True, cwd=source, check=True)
    build = f"""
        build.source = {json.dumps(AWKWARD)}
        build.revision = "HEAD"
        build.commands = 'git describe --always && mkdir "$PREFIX/bin" && $CC $CFLAGS p.c -o "$PREFIX/bin/p"'
        build.opt = "O2"
    """
    helper = """
        before = [["sh", "-c", "sleep 63 >/dev/null 2>&1 & echo $! >pid"]]
        after = [["sh", "-c", "kill -0 $(cat pid)"]]
    """
    (tmp_path / "benchreport.toml").write_text(
        on(tmp_path, sshd) + command({"p": ["p", "in put"]}, {"a": build}, workload=helper)
    )
    done = benchreport("run")
    assert done.returncode == 0, done.stderr
    run = only_run(tmp_path)
    assert min(values(run, "seconds").values()) >= 0.39
    assert values(run, "peak_rss_mib")
    assert processes("sleep\x0063") == {}
    assert list(sshd.home.glob(".cache/benchreport/builds/*/prefix/bin/p"))


@pytest.mark.real
def test_a_lost_machines_round_is_redone_on_another(tmp_path, sshd, background):
    with daemons.sshd("lab-beta") as doomed:
        # The first holds its round until the second is in one, which never ends.
        script = f'case $HOME in {doomed.folder}/*) touch "$HOME/in"; sleep 600;; esac; '
        script += f"until ls {doomed.folder}/*/in; do sleep 0.1; done"
        experiment = command({"t": ["sh", "-c", script]}, rounds=2)
        (tmp_path / "benchreport.toml").write_text(on(tmp_path, sshd, doomed) + experiment)
        run = background()
        wait_for((doomed.home / "in").exists)
        doomed.cut()
        assert run.process.wait(90) == 0, run.output
        wait_for(lambda: not leftovers(tmp_path, doomed.scratch), 30)
    done = only_run(tmp_path)
    assert (done.info.status, len(values(done, "seconds"))) == ("complete", 2)
    assert set(done.info.machines.values()) == {"far-1"}
    assert 'Host "lab-beta" was lost' in run.output
    published = published_text(tmp_path)
    assert "far-2 was lost" in published
    assert "lab-beta" not in published


@pytest.mark.real
def test_in_silence_each_end_gives_up_and_a_new_connection_serves(tmp_path, sshd):
    far = host(tmp_path, sshd, patience=3)
    with far.open() as shell:
        stubborn = shell.spawn(Command(["sh", "-c", "trap '' TERM; sleep 600"], env={"MARK": str(tmp_path)}))
        assert stubborn.wait(4) is None
        frozen = sshd.connections()
        sshd.cut(signal.SIGSTOP)
        try:
            with pytest.raises(HostLost, match="silent for 3 s"):
                stubborn.wait(60)
            wait_for(lambda: not processes(f"MARK={tmp_path}"), 30)
        finally:
            for pid in frozen:
                os.kill(pid, signal.SIGKILL)
        for call in (lambda: shell.output("true"), lambda: stubborn.read(60), lambda: stubborn.send("x")):
            with pytest.raises(HostLost):
                call()
        began = time.monotonic()
        assert not stubborn.kill().ok
        assert time.monotonic() - began < 10
        far.connect()
        assert shell.output("echo", "back") == "back"


@pytest.mark.real
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("known_hosts", "unknown_hosts", "Host key verification failed. Connect once by hand"),
        ("/key\n", "/host_key\n", r"Permission denied \(publickey\). Nobody is there"),
    ],
)
def test_a_refusal_names_its_cure(tmp_path, sshd, old, new, message):
    far = host(tmp_path, sshd)
    (tmp_path / "config").write_text(sshd.config.replace(old, new))
    with pytest.raises(HostLost, match=f'Host "lab-alpha" could not be reached: .*{message}'), far.open():
        pass


@pytest.mark.real
def test_doctor_examines_each_machine_of_a_pool(tmp_path, sshd, benchreport):
    with daemons.sshd("lab-beta") as down:
        top = on(tmp_path, sshd, down)
    servers = {"own": '{engine = "postgres", prefix = "~/pg"}', "built": MARIADB}
    build = 'build = {debian = "mariadb", compiler = "gcc-99", commands = "true"}\n'
    (tmp_path / "benchreport.toml").write_text(oltp(servers, top=top) + build)
    done = benchreport("doctor")
    assert done.returncode == 3
    assert f"missing: far-1: There is no bin/postgres in {sshd.home}/pg." in done.stdout
    assert re.search(r"far-1: gcc-99 is not installed.*on that host: sudo apt-get.*gcc-99", done.stdout)
    assert re.search(r'missing: far-2: Host "lab-beta" could not be reached: .*refused', done.stdout)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("address = '-oProxyCommand=true'", "without options"),
        ("address = 'me:secret@lab'", "a password can't be given here"),
        ("address = 'lab:22'", "give the port as `port`"),
        ("address = ['lab', 'lab']", "listed twice"),
        ("address = 'lab', scratch = 'disk'", "start it with / or ~/"),
    ],
)
def test_mistakes_are_refused_at_planning(tmp_path, keys, message):
    (tmp_path / "e.toml").write_text(f"hosts.far = {{kind = 'ssh', {keys}}}\n" + command({"t": ["true"]}))
    with pytest.raises(InputError, match=message) as refusal:
        load_experiment(str(tmp_path / "e.toml"), load_registry())
    assert "secret" not in str(refusal.value)
