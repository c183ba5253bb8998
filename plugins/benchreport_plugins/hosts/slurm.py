"""Nodes of a Slurm cluster, each in an exclusive allocation that lasts while its shell does."""

import re
import secrets
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated

from pydantic import AfterValidator, Field

from benchreport.api import Count, Host, HostOptions, Many, Private, Problem, Shell, Text
from benchreport_plugins.hosts.remote.channel import program_channel
from benchreport_plugins.hosts.remote.shell import RemoteShell

_QUEUE_SECONDS = 30 * 24 * 3600
_QUIET_SECONDS = 5
_RELEASE_SECONDS = 30
_OURS = ("exclusive", "oversubscribe", "nodes", "ntasks", "job-name", "no-shell", "partition", "time")

# Its input closes however benchreport ends. A job that has its node then ends by itself, once the node is
# tidy, but one in the queue would wait on.
_RELEASE = """
trap '' HUP INT TERM
read -r _ || {
    sleep 0.5
    scancel --state=PENDING --name="$1"
    for pause in 1 2 4 8 15 30 60 60 60 60 60 60 60 60 60; do
        [ -n "$(squeue --noheader --name="$1")" ] || break
        sleep $pause
    done
}
scancel --name="$1"
"""


def _time_limit(text: str) -> str:
    if not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", text):
        raise ValueError('write it as Slurm does: minutes, "HOURS:MINUTES:SECONDS" or "DAYS-HOURS".')
    return text


def _argument(text: str) -> str:
    if not (found := re.fullmatch(r"--([a-z][a-z-]*)(=.*)?", text)):
        raise ValueError('write each as one long option, such as "--account=NAME".')
    if found[1] in _OURS:
        raise ValueError(f"benchreport sets --{found[1]}. Remove it; see partition, nodes and time_limit.")
    return text


class SlurmOptions(HostOptions):
    partition: Annotated[Text, Field(min_length=1)] | None = None
    """Default: the cluster's."""
    nodes: Annotated[Count, Field(le=256)] = 1
    """How many nodes run rounds side by side. Each is a job of its own."""
    time_limit: Annotated[Text, AfterValidator(_time_limit)] | None = None
    """For each job, in minutes or as "HOURS:MINUTES:SECONDS". Default: the partition's."""
    arguments: Many[Annotated[Private, AfterValidator(_argument)]] = []
    """More options for salloc, such as "--account=NAME" or "--constraint=NAME"."""
    patience: Annotated[Count, Field(ge=2)] = 60
    """Seconds of silence after which a node counts as lost, and ends what the run started there."""


class SlurmHost(Host[SlurmOptions]):
    """Whole nodes of the Slurm cluster that this machine submits to."""

    packages_go = "nowhere"

    def machines(self) -> Sequence["SlurmHost"]:
        if self.options.nodes == 1:
            return [self]
        return [type(self)(self.options.model_copy(update={"nodes": 1})) for _ in range(self.options.nodes)]

    def prerequisites(self) -> Sequence[Problem]:
        cure = "Run benchreport on the cluster's login node."
        return [] if shutil.which("salloc") else [Problem("Slurm's salloc is not installed.", cure)]

    @contextmanager
    def open(self) -> Iterator[Shell]:
        job = f"benchreport-{secrets.token_hex(6)}"
        shell = RemoteShell(f"Slurm job {job}")
        with _released_afterwards(job):
            try:
                with _saying_if_slow(f"Slurm job {job} is waiting for a node."):
                    shell.connect(program_channel(self._argv(job)), _QUEUE_SECONDS, self.options.patience)
                yield shell
            finally:
                shell.disconnect()

    def _argv(self, job: str) -> list[str]:
        options = self.options
        chosen = {"partition": options.partition, "time": options.time_limit}
        # An exclusive job gets all of a node's cores, but its memory only by asking.
        memory = [] if any(re.match("--mem(=|-per)", word) for word in options.arguments) else ["--mem=0"]
        return [
            *("salloc", "--quiet", *options.arguments, *memory),
            *(f"--{name}={value}" for name, value in chosen.items() if value),
            *("--exclusive", "--nodes=1", "--ntasks=1", f"--job-name={job}"),
            *("srun", "--quiet", "--cpu-bind=none", "--mpi=none", "sh"),
        ]


@contextmanager
def _released_afterwards(job: str) -> Iterator[None]:
    releaser = subprocess.Popen(
        ["sh", "-c", _RELEASE, "benchreport-release", job],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    try:
        yield
    finally:
        with suppress(subprocess.TimeoutExpired):
            releaser.communicate(b"now\n", _RELEASE_SECONDS)


@contextmanager
def _saying_if_slow(text: str) -> Iterator[None]:
    timer = threading.Timer(_QUIET_SECONDS, lambda: print(text, file=sys.stderr))
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
