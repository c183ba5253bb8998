"""Makes the test files and measures sysbench fileio on them."""

import math
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from benchreport.api import (
    Bench,
    Command,
    Metric,
    Paced,
    Problem,
    Result,
    Runner,
    Shell,
    Test,
    Workspace,
)
from benchreport_plugins.runners.fileio import files
from benchreport_plugins.runners.fileio.cases import Case, format_size
from benchreport_plugins.runners.fileio.options import FileioOptions
from benchreport_plugins.runners.fileio.paced import PacedFileio, counting
from benchreport_plugins.runners.fileio.results import COUNTING_IO, require_rates, result_of_turns, to_result
from benchreport_plugins.runners.naming import GROUPS
from benchreport_plugins.sysbench.program import logged, missing_program, read_version
from benchreport_plugins.sysbench.validity import require_success

# Bytes a second: a usual disk, for the estimate, and the slowest that a deadline allows for.
_USUAL_RATE, _SLOWEST_RATE = 400 * 2**20, 2**19
_OPEN_FLAGS = {"O_SYNC": "sync", "O_DSYNC": "dsync"}
_STARTED = "Threads started!"


class FileioRunner(Runner[FileioOptions]):
    """sysbench fileio: sequential and random reads and writes, direct, buffered or cached."""

    paces = True
    per_variant = ("io", "sync", "sync_every")
    declared_groups = GROUPS

    def metrics(self) -> Mapping[str, Metric]:
        others = ("read_mib_s", "write_mib_s", "syncs_s", "read_kib_per_op", "write_kib_per_op")
        return self.options.definitions(*others)

    def tests(self) -> Sequence[Test]:
        return self._tests(self.options.seconds, flexible=False)

    def flexible_tests(self, seconds: float) -> Sequence[Test]:
        asked = "seconds" in self.options.model_fields_set
        return self.tests() if asked else self._tests(math.ceil(seconds), flexible=True)

    def _tests(self, seconds: int, *, flexible: bool) -> list[Test]:
        tests = []
        for case in self.options.cases():
            warmup = self.options.warmup_seconds(case, seconds)
            test = Test(
                case.name,
                case.group,
                None,
                seconds + warmup,
                False,
                warmup,
                case.writes,
                description=case.description,
            )
            tests += [replace(test, threads=threads, flexible=flexible) for threads in self.options.threads]
        return tests

    def warm_up_seconds(self) -> float:
        return self.options.total_bytes / _USUAL_RATE

    def examine(self, shell: Shell) -> Sequence[Problem]:
        return missing_program(shell, self.options.sysbench)

    def install(self, workspace: Workspace) -> Mapping[str, str]:
        options = self.options
        files.require_room(workspace, options.total_bytes)
        facts = {
            "sysbench": read_version(workspace.shell, self._program(workspace)),
            "files": f"{options.files} of {format_size(options.file_bytes)}",
        }
        if any(not case.io for case in options.cases()):
            facts["io"] = options.io
        if any(case.writes for case in options.cases()):
            facts["sync"] = f"{options.sync} {self._sync_moments()}"
        return facts

    def warm_up(self, bench: Bench) -> None:
        """The files are written for each round, since a copy may share its blocks with the original."""
        options, workspace = self.options, bench.workspace
        files.require_room(workspace, options.total_bytes)
        if any(case.mode != "seqwr" for case in options.cases()):
            block = f"--file-block-size={math.gcd(options.file_bytes, 2**20)}"
            command = self._command(workspace, [block, "prepare"], self._whole_pass_seconds)
            require_success(logged(workspace, workspace.shell.run(command)))

    def measure(self, bench: Bench, test: Test) -> Result:
        command = self._run_command(bench, test, self._get_ready(bench, test), "measured")
        outcome = logged(
            bench.workspace, bench.watch(replace(command, launcher=COUNTING_IO), begins_at=_STARTED)
        )
        return to_result(outcome, self.options, Case.named(test.name), test.threads or 1)

    @contextmanager
    def pace(self, bench: Bench, test: Test) -> Iterator[Paced]:
        shell, grace, seconds = bench.workspace.shell, self.options.grace, self._get_ready(bench, test)
        with ExitStack() as stack:
            process = shell.spawn(self._run_command(bench, test, 0, "measured"))
            stack.callback(process.kill)
            counter = shell.spawn(counting(process.pid))
            stack.callback(counter.kill)
            said, deadline = "", time.monotonic() + grace
            while _STARTED not in said and not process.wait(0) and time.monotonic() < deadline:
                said += process.read(0.05)
            bench.workspace.log(said)
            case = Case.named(test.name)
            yield PacedFileio(process, counter, case.block, seconds, grace, partial(result_of_turns, case))

    def refuses_turns(self) -> str | None:
        options = self.options
        if next(iter(self.metrics())).startswith("latency"):
            return "sysbench's latencies would count the time that it is paused"
        if any(case.writes for case in options.cases()) and not options.syncs_at_once:
            return "a write that is not synced at once could reach the disk in another variant's turn"
        return None

    def profiles_in_turns(self) -> bool:
        return False

    def _get_ready(self, bench: Bench, test: Test) -> int:
        """Gives the seconds that are left to measure."""
        workspace, case = bench.workspace, Case.named(test.name)
        # No test inherits what an earlier one left in the page cache.
        (files.remove if case.mode == "seqwr" else files.evict)(workspace, self._whole_pass_seconds)
        if case.io == "cached":
            files.load(workspace, self._whole_pass_seconds)
        if warmup := round(test.warmup):
            require_rates(workspace.shell.run(self._run_command(bench, test, warmup, "warm-up")))
        # A profiled round may ask for less than a second.
        return max(round(test.seconds - warmup), 1)

    def _run_command(self, bench: Bench, test: Test, seconds: int, phase: str) -> Command:
        """With no `seconds` it runs until it is ended, and prints nothing that would count as a write."""
        options, case = self.options, Case.named(test.name)
        direct = options.io_of(case) == "direct"
        # Variants draw the same offsets, but no test replays another's, or its own warm-up's.
        seed = zlib.crc32(f"{bench.seed} {test.name} {test.threads} {phase}".encode()) % 2**30 + 1
        flags = [
            f"--file-test-mode={case.mode}",
            f"--file-block-size={case.block}",
            "--file-io-mode=sync",
            f"--file-extra-flags={'direct' if direct else _OPEN_FLAGS.get(options.sync, '')}",
            f"--file-fsync-mode={'fsync' if options.syncs_by_flag else options.sync}",
            f"--file-fsync-freq={options.sync_period}",
            f"--file-fsync-all={'on' if options.syncs_each_write else 'off'}",
            "--file-fsync-end=on",
            f"--file-rw-ratio={options.reads_per_write}",
            f"--threads={test.threads}",
            f"--time={seconds}",
            f"--events={self._events_to_fill(case) if case.mode == 'seqwr' else 0}",
            f"--rand-seed={seed}",
            f"--report-interval={1 if seconds else 0}",
            f"--histogram={'on' if seconds else 'off'}",
            "run",
        ]
        # The last sync may have every file to write.
        timeout = seconds + (self._whole_pass_seconds if case.writes and not direct else options.grace)
        command = self._command(bench.workspace, flags, timeout)
        return replace(command, env=bench.workspace.setup.env)

    def _command(self, workspace: Workspace, flags: Sequence[str], timeout: float) -> Command:
        layout = [f"--file-num={self.options.files}", f"--file-total-size={self.options.total_bytes}"]
        argv = [self._program(workspace), "fileio", *layout, *flags]
        return Command(argv, timeout, cwd=workspace.setup.workdir)

    def _program(self, workspace: Workspace) -> str:
        built = workspace.setup.prefix
        return (
            f"{built}/bin/sysbench" if built else workspace.shell.expand(self.options.sysbench or "sysbench")
        )

    def _events_to_fill(self, case: Case) -> int:
        """Left to go on, seqwr would start over and measure rewrites, but only on the faster variant."""
        options = self.options
        writes = options.total_bytes // case.block
        return writes + ((writes - 1) // options.sync_period * options.files if options.sync_period else 0)

    def _sync_moments(self) -> str:
        options = self.options
        if options.syncs_at_once:
            return "on each write"
        if options.sync_period:
            return f"of every file after each {options.sync_period:,} requests, and at the end"
        return "of every file at the end"

    @property
    def _whole_pass_seconds(self) -> float:
        return self.options.grace + self.options.total_bytes / _SLOWEST_RATE
