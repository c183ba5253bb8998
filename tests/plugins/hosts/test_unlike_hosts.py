"""Hosts that differ from this machine. Stand-ins for a program or two make the differences."""

import os
import shutil
from contextlib import ExitStack

import pytest

from benchreport.api import HostLost, MeasurementError
from benchreport.execution.machines import software
from benchreport.execution.machines.releases import provide
from benchreport.provision.packages import install_packages_on
from benchreport_plugins.hosts.remote.channel import program_channel
from benchreport_plugins.hosts.remote.shell import RemoteShell


@pytest.fixture
def host_with(tmp_path):
    def connect(**programs):
        for name, script in programs.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        shell = RemoteShell("far")
        stack.callback(shell.disconnect)
        shell.connect(program_channel(["sh"], {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HOME": "/proc"}))
        return shell

    with ExitStack() as stack:
        yield connect


@pytest.mark.real
def test_a_release_is_rebuilt_for_its_place_on_a_host_that_has_no_home(host_with, tmp_path):
    ours = software.fetch(["postgresql=18"])
    shell = host_with(ls=f'case $PWD in "{ours}"/*) ;; *) exec {shutil.which("ls")} "$@" ;; esac')
    said = []
    theirs, again = (provide(shell, str(tmp_path), ["postgresql=18"], said.append) for _ in range(2))
    assert (again, said) == (theirs, ["Copying postgresql=18 to the host."])
    assert theirs.startswith(f"{tmp_path}/")
    assert shell.output(f"{theirs}/bin/pg_config", "--sharedir").startswith(theirs)
    naming = 'grep -lF "$1" "$2"/bin/postgres "$2"/bin/initdb | wc -l'
    assert (shell.script(naming, theirs, theirs), shell.script(naming, str(ours), theirs)) == ("2", "0")


@pytest.mark.parametrize(
    ("programs", "system"),
    [
        ({"uname": "echo ppc64le", "getconf": "echo glibc 2.99"}, ("linux-ppc64le", "2.99")),
        ({"uname": "echo x86_64", "getconf": "echo glibc 2.17"}, ("linux-64", "2.17")),
    ],
)
def test_another_cpu_or_an_older_glibc_gets_its_own_release(host_with, monkeypatch, programs, system):
    def fetch(packages, wanted):
        raise LookupError(wanted)

    monkeypatch.setattr(software, "fetch", fetch)
    with pytest.raises(LookupError) as asked:
        provide(host_with(**programs), "/", ["postgresql=18"], print)
    assert asked.value.args == (system,)


@pytest.mark.parametrize(
    ("programs", "lack"),
    [({"uname": "echo riscv64"}, "a riscv64 CPU"), ({"getconf": "exit 1"}, "a system without glibc")],
)
def test_a_system_that_has_no_releases_is_refused(host_with, programs, lack):
    with pytest.raises(MeasurementError, match=f"no postgresql=18 for {lack}"):
        provide(host_with(**programs), "/", ["postgresql=18"], print)


def test_installing_on_another_host_says_so(host_with, tmp_path, capsys):
    apt = f'echo "$*" >>{tmp_path}/asked; [ "$*" = "${{*%absent}}" ]'
    shell = host_with(id="echo 1000", sudo='[ "$1" = -n ] && shift && exec "$@"', **{"apt-get": apt})
    install_packages_on("lab", shell, ["sysbench"])
    assert "Installing system packages on lab, through sudo: sudo apt-get" in capsys.readouterr().err
    assert (tmp_path / "asked").read_text().endswith("--no-install-recommends sysbench\n")
    with pytest.raises(MeasurementError, match="absent could not be installed on lab"):
        install_packages_on("lab", shell, ["absent"])


def test_a_login_scripts_chatter_matters_only_when_no_shell_follows():
    shell = RemoteShell("far")
    shell.connect(program_channel(["sh", "-c", r"printf 'Welcome\n\377 to far'; exec sh"]))
    assert shell.output("echo", "clean") == "clean"
    shell.disconnect()
    with pytest.raises(HostLost, match="could not be reached: This account has expired"):
        shell.connect(program_channel(["echo", "This account has expired."]))
    with pytest.raises(HostLost, match=r"did not answer within 0\.2 s"):
        shell.connect(program_channel(["sh", "-c", "cat >/dev/null; :"]), seconds=0.2)
