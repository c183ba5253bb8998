"""A real sshd and a real Slurm cluster on loopback, with private ports, keys and config."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.running import wait_for

from benchreport.execution.machines import software

# Installing these would start services, so tests/install_programs.py only unpacks them.
PACKAGES = ["openssh-server", "munge", "slurmctld", "slurmd", "slurm-client", "slurm-wlm-basic-plugins"]
PACKAGES += ["libnss-wrapper", "libwrap0", "libmunge2", "libhwloc15", "liblua5.1-0", "libnuma1"]
PACKAGES += ["grub-common", "grub-pc-bin", "libefivar1", "libefiboot1", "kexec-tools"]
PACKAGES += ["libxenmisc4.17", "libxencall1", "libxendevicemodel1", "libxenevtchn1", "libxenforeignmemory1"]
PACKAGES += ["libxengnttab1", "libxentoollog1", "libxentoolcore1"]


def programs_folder():
    return software.cache_folder() / "test-daemons"


def unpack():
    stamp = programs_folder() / "packages"
    if stamp.exists() and stamp.read_text().split() == PACKAGES:
        return
    shutil.rmtree(programs_folder(), ignore_errors=True)
    programs_folder().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=programs_folder().parent) as draft:
        subprocess.run(["apt-get", "download", "-qq", *PACKAGES], cwd=draft, check=True)
        for package in Path(draft).glob("*.deb"):
            subprocess.run(["dpkg", "-x", package, f"{draft}/files"], check=True)
        Path(draft, "files/packages").write_text(" ".join(PACKAGES))
        Path(draft, "files").rename(programs_folder())


class Sshd:
    """Under root it runs as nobody, who can reach neither our cache nor our files."""

    def __init__(self, stack, name, inside=(), address="127.0.0.1"):
        """`inside` is the command that enters its network namespace, if it has one."""
        self.name, self.address, self.port = name, address, free_port()
        self.folder = folder = _folder(stack)
        self.home, self.scratch = folder / "home of $(x)", folder / "scratch"
        account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        self.user = account.pw_name
        for key in ("host_key", "key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        for pattern in ("usr/sbin/sshd", "usr/lib/*/libwrap.so.0", "usr/lib/*/libnss_wrapper.so"):
            shutil.copy(_unpacked(pattern), folder)
        # For sshd alone, the account has a shell and a home of its own.
        ids = f"{account.pw_uid}:{account.pw_gid}"
        (folder / "passwd").write_text(f"{self.user}:x:{ids}::{self.home}:/bin/sh\n")
        (folder / "known_hosts").write_text(f"{name} {(folder / 'host_key.pub').read_text()}")
        (folder / "sshd_config").write_text(
            f"ListenAddress {address}:{self.port}\nHostKey {folder}/host_key\nPidFile none\n"
            f"AuthorizedKeysFile {folder}/key.pub\nStrictModes no\nPasswordAuthentication no\n"
            f"KbdInteractiveAuthentication no\nSetEnv TMPDIR={self.scratch}\n"
        )
        for made in (self.home, self.scratch):
            made.mkdir()
        for own in (self.home, self.scratch, folder / "host_key"):
            os.chown(own, account.pw_uid, account.pw_gid)
        env = {"LD_LIBRARY_PATH": str(folder), "LD_PRELOAD": f"{folder}/libnss_wrapper.so"}
        env |= {"NSS_WRAPPER_PASSWD": f"{folder}/passwd", "NSS_WRAPPER_GROUP": "/etc/group"}
        switch = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        argv = [folder / "sshd", "-D", "-e", "-f", folder / "sshd_config"]
        if inside:
            argv, switch = [*inside, f"--setuid={account.pw_uid}", f"--setgid={account.pw_gid}", *argv], {}
        self.process = stack.enter_context(_running(argv, folder, env, **switch if os.geteuid() == 0 else {}))
        wait_for(lambda: self.process.poll() is not None or "listening" in (folder / "log").read_text(), 30)
        assert self.process.poll() is None, (folder / "log").read_text()

    @property
    def config(self):
        """Its entry for ssh's config."""
        return (
            f"Host {self.name}\n HostName {self.address}\n Port {self.port}\n User {self.user}\n"
            f" IdentityFile {self.folder}/key\n IdentitiesOnly yes\n IdentityAgent none\n"
            f" HostKeyAlias {self.name}\n UserKnownHostsFile {self.folder}/known_hosts\n"
        )

    def logins(self):
        return (self.folder / "log").read_text().count("Accepted publickey")

    def connections(self):
        """The processes of sshd that serve them."""
        found = _children(self.process.pid)
        for pid in found:
            found += [child for child in _children(pid) if _name(child) == "sshd"]
        return found

    def cut(self, number=signal.SIGKILL):
        pids = self.connections()
        assert pids
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)


@contextmanager
def sshd(name, *where):
    with ExitStack() as stack:
        yield Sshd(stack, name, *where)


class Wire:
    """Two network namespaces and a cable between them. This machine's own network is not touched."""

    NEAR, FAR = "192.0.2.1", "192.0.2.2"

    def __init__(self, stack):
        assert os.geteuid() == 0, "only root can make network namespaces and switch accounts in them"
        ends = [self._namespace(stack) for _ in range(2)]
        self.near, self.far = ([shutil.which("nsenter"), f"--net=/proc/{pid}/ns/net"] for pid in ends)
        self._ip(self.near, f"link add cable type veth peer name cable netns {ends[1]}")
        for inside, address in ((self.near, self.NEAR), (self.far, self.FAR)):
            for words in (f"address add {address}/24 dev cable", "link set cable up", "link set lo up"):
                self._ip(inside, words)

    def _namespace(self, stack):
        argv = ["unshare", "--net", "sh", "-c", "echo && read _"]
        holder = stack.enter_context(subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert holder.stdout.readline()
        return holder.pid

    def _ip(self, inside, words):
        subprocess.run([*inside, shutil.which("ip") or "/usr/sbin/ip", *words.split()], check=True)


class Cluster:
    NODES = ("node-one", "node-two")

    def __init__(self, stack):
        folder, user = _folder(stack), pwd.getpwuid(os.geteuid()).pw_name
        plugins = _unpacked("usr/lib/*/slurm-wlm")
        self.env = {
            "PATH": f"{programs_folder()}/usr/bin:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{plugins}:{plugins.parent}",
            "SLURM_CONF": f"{folder}/slurm.conf",
        }
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        port = free_port()
        nodes = [
            f"NodeName={n} NodeHostname=localhost NodeAddr=127.0.0.1 Port={free_port()}" for n in self.NODES
        ]
        settings = f"""
            ClusterName=test SlurmctldHost=localhost(127.0.0.1) SlurmctldPort={port} PluginDir={plugins}
            SlurmUser={user} SlurmdUser={user} AuthInfo=socket={folder}/munge.socket MailProg=/bin/true
            StateSaveLocation={folder}/state SlurmdSpoolDir={folder}/%n PlugStackConfig={folder}/none
            SlurmctldPidFile={folder}/slurmctld.pid SlurmdPidFile={folder}/%n.pid
            ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none ReturnToService=2
            SlurmdParameters=config_overrides CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
        """
        partition = f"PartitionName=bench Nodes={','.join(self.NODES)} Default=YES"
        (folder / "slurm.conf").write_text("\n".join([*settings.split(), *nodes, partition, ""]))

        def start(program, *arguments):
            argv = [_unpacked(f"usr/sbin/{program}*"), *arguments]
            return stack.enter_context(_running(argv, folder, self.env))

        places = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *places)
        wait_for((folder / "munge.socket").exists, 30)
        _await_port(port, start("slurmctld", "-D"), folder)
        for node in self.NODES:
            start("slurmd", "-D", "-N", node, "-d", _unpacked("usr/sbin/slurmstepd*"))
        wait_for(lambda: self.ask("sinfo", "--Node", "--format=%t") == ["idle", "idle"], 60)

    def ask(self, program, *arguments):
        argv = [programs_folder() / "usr/bin" / program, "--noheader", *arguments]
        return subprocess.run(argv, env=self.env, capture_output=True, text=True, check=True).stdout.split()

    def cancel_all(self):
        subprocess.run([programs_folder() / "usr/bin/scancel", "--partition=bench"], env=self.env, check=True)

    def jobs(self):
        return sorted(self.ask("squeue", "--format=%T"))


@contextmanager
def cluster():
    with ExitStack() as stack:
        yield Cluster(stack)


def _unpacked(pattern):
    found = sorted(programs_folder().glob(pattern))
    assert found, "Mark the test `real`, or run `python -m tests.install_programs`."
    return found[0]


def _folder(stack):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
    folder.chmod(0o755)
    return folder


@contextmanager
def _running(argv, folder, env, **options):
    with (folder / "log").open("a") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        process = subprocess.Popen(argv, cwd=folder, env=env, start_new_session=True, **streams, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _await_port(port, process, folder):
    def listening():
        assert process.poll() is None, (folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(listening, 30)


def _children(pid):
    with suppress(OSError):
        return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    return []


def _name(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text().strip()
