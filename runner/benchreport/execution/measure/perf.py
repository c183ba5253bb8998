"""The system's perf, through a host's shell."""

import math
import re
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack

from benchreport.api import Command, MeasurementError, Outcome, Process, Shell, Workspace
from benchreport.execution.measure.snapshot import Thread
from benchreport.execution.measure.stacks import Samples, read_samples
from benchreport.temporary import temporary_folder

# Each sample copies this much of the stack, to be unwound without frame pointers. mysqld needs over 32 KiB.
_STACK_BYTES = 49152
PROGRAM = "perf"
_SWITCHES_A_SECOND = 199
_HAS_SYNTH = [5, 16]
_START_SECONDS, _DECODING_SECONDS = 120, 900
# The CPU seconds that perf takes to start, at most, on real hardware.
_USUAL_START = 0.04
_ENV = {"PERF_CONFIG": "/dev/null"}
# perf starts this once it is recording, and stops when it ends.
_UNTIL_TOLD = ("sh", "-c", "echo recording; read -r _; :")
_DECODE = """
"$0" script -i "$1" --no-inline --show-task-events -F comm,pid,tid,period,event,ip,sym,dso >"$1.txt"
"""
_MISSING = "perf is not installed on the host. To see functions, run `benchreport doctor --fix`"
_FORBIDDEN = (
    "The host doesn’t let this account use perf. To see functions, be the superuser or have "
    "kernel.perf_event_paranoid set to 0"
)
_BY_PROCESS = (
    "perf could not record whole cores here, so in a virtual machine context switches look more costly than "
    "they are. To avoid that, be the superuser or have kernel.perf_event_paranoid set to 0"
)
# For each core, the largest first. An ordinary account may lock about 8 MiB in all.
_BUFFERS = ("8M", "4M", "2M", "1M", "512K")
_AGAIN = ", then `benchreport profile RUN`."


def installed(shell: Shell) -> Outcome | None:
    """Its answer to `perf version`. Ubuntu has a wrapper of that name even where it has no perf."""
    answer = shell.run(Command([PROGRAM, "version"], _START_SECONDS)) if shell.which(PROGRAM) else None
    return answer if answer and answer.ok else None


class Recording:
    """One for a whole trial, since each more would interrupt the work as often again."""

    def __init__(
        self,
        workspace: Workspace,
        cores: Sequence[int],
        threads: Collection[Thread],
        frequency: int,
        stack: ExitStack,
    ) -> None:
        self._shell, self._file = workspace.shell, f"{workspace.scratch}/perf.data"
        self._process: Process | None = None
        self._samples: Samples | None = None
        # Why it has no samples, and the cure.
        self.lack = ""
        if not (version := installed(self._shell)):
            self.lack = _MISSING + _AGAIN
            return
        # An emulated machine would do nothing but take samples.
        slowness = max(sum(version.cpu or ()) / _USUAL_START, 1)
        frequency, switches = (math.ceil(each / slowness) for each in (frequency, _SWITCHES_A_SECOND))
        stack.callback(self._shell.run, Command(["rm", "-f", "--", self._file, f"{self._file}.txt"]))
        record = [PROGRAM, "record", "-o", self._file, "-B", "-N", "--no-bpf-event"]
        record += ["--call-graph", f"dwarf,{_STACK_BYTES}"]
        # perf remembers a process's libraries across an exec, and then often can't unwind through the new
        # libc. So it is not told those of the shells that hold programs back.
        release = [int(number) for number in re.findall(r"\d+", version.stdout)]
        if all(thread.comm == "sh" for thread in threads) and release >= _HAS_SYNTH:
            record += ["--synth=task"]
        events = ["-e", f"cpu-clock/freq={frequency}/I", "-e", f"context-switches/freq={switches}/"]
        outside_the_kernel = ["--user-callchains", "-e", f"cpu-clock/freq={frequency}/uI"]
        # A timer that follows a thread is set at every context switch, which can halve a VM's throughput.
        by_core = [*events, *(["-C", ",".join(map(str, cores))] if cores else ["-a"])]
        by_process = ["-p", ",".join({str(thread.pid) for thread in threads})]
        for target in (by_core, [*events, *by_process], [*outside_the_kernel, *by_process]):
            for size in _BUFFERS if target is by_core else _BUFFERS[-1:]:
                argv = [*record, *target, "-m", size, "--", *_UNTIL_TOLD]
                process = self._shell.spawn(Command(argv, env=_ENV, cwd="/", any_core=True))
                stack.callback(process.kill)
                if _has_begun(process):
                    self._process, self.lack = process, "" if target is by_core else _BY_PROCESS + _AGAIN
                    return
                if "mlock" not in (said := process.kill().stderr):
                    break
        if "paranoid" in said:
            self.lack = _FORBIDDEN + _AGAIN
        else:
            self.lack = f"perf could not record: {' '.join(said.split())[:200]}"

    def stop(self) -> None:
        if self._process:
            self._process.close_input()

    def samples(self) -> Samples | None:
        if process := self._process:
            self.stop()
            self._process = None
            try:
                ended = process.wait(_DECODING_SECONDS) or process.kill(timed_out=True)
                # Once the processes that it follows have ended, perf writes its file and then kills itself.
                if "Captured and wrote" not in ended.stderr:
                    ended.check()
                self._samples = self._decoded()
            except MeasurementError as error:
                self.lack = f"perf gave no samples: {error}"
        return self._samples

    def _decoded(self) -> Samples:
        argv = ["sh", "-c", _DECODE, PROGRAM, self._file]
        self._shell.run(Command(argv, _DECODING_SECONDS, _ENV, "/", any_core=True)).check()
        with temporary_folder() as folder:
            self._shell.get(f"{self._file}.txt", path := folder / "samples")
            with path.open(encoding="utf-8", errors="replace", newline="\n") as lines:
                return read_samples(lines)


def _has_begun(process: Process) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while not process.read(0.05):
        if process.wait(0) or time.monotonic() > deadline:
            return False
    return True
