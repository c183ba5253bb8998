"""The instrument of profiled rounds: where a test's time went, on the CPU and off it."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, nullcontext

from benchreport.api import Result
from benchreport.execution.measure.participant import Instrument, Participant, sound
from benchreport.execution.measure.perf import Recording
from benchreport.execution.measure.sampler import Sampler
from benchreport.execution.measure.snapshot import Thread
from benchreport.execution.measure.stacks import Samples, Stack
from benchreport.execution.record.profiles import Reading
from benchreport.results.model import IN_KERNEL, KERNEL, UNKNOWN

_LOOK_EVERY = 0.02
# Of the busiest thread's CPU. One with less is idle, and its waits hold nothing up.
_BUSY = 0.05
# Samples. The shell that holds a program back has no names either.
_STALE_AT_THE_START = 20
# What a thread waits for, by the kernel function that it sleeps in. None: its own children, or its turn.
_WAITS = {
    r"\bdo_wait|sigsuspend|do_signal_stop": None,
    "futex|semtimedop": "a lock or a condition",
    "locks_lock|flock|fcntl_setlk": "a file lock",
    "rwsem_down|mutex_lock": "a lock in the kernel",
    "nanosleep": "a timer",
    "io_schedule|folio_wait|wait_on_page|balance_dirty": "storage",
    "blk_|bio_|jbd2|xlog|_dio_|read_events|io_cqring": "storage",
    "poll|select|pipe_|unix_|sk_wait|sock_|wait_woken": "a socket or a pipe",
}
# Frames that only pass a wait on to the kernel.
_SYSTEM_FRAME = re.compile(r"_|pthread_|futex|lll_|sem_|std::|\[|(?:syscall|flock|u?sleep|e?poll\w*)$")
_LITERAL = re.compile(r"'(?:[^']|'')*'|(?<![\w$])-?\d[\d.]*")
_USER_ONLY = (
    "perf may not look into the kernel here, so the kernel’s time is one row. To divide it, be the superuser "
    "or have kernel.perf_event_paranoid set to 0."
)
_LOST_TRACK = "perf could not tell what was running, as happens on a busy host, so no function is named."


class Profiler(Instrument):
    intrusive = True

    def __init__(self, subject: Participant, frequency: int, *, plans: bool) -> None:
        super().__init__(subject)
        self._frequency, self._wants_plans = frequency, plans
        self._recording: Recording | None = None
        self._ask_server: Callable[[], Mapping[int, tuple[str, str | None]]] = dict
        self._watching = subject.stack.enter_context(ExitStack())
        # Before the work, and before a paced client started.
        self._counters: Mapping[str, float] = {}
        self._earliest_counters: Mapping[str, float] = {}
        # By thread: as it was at first and at last, what the server calls it, and what it waited for.
        self._first: dict[int, Thread] = {}
        self._last: dict[int, Thread] = {}
        self._kinds: dict[int, str] = {}
        self._waits: dict[int, Counter[str]] = defaultdict(Counter)
        # By thread: the looks that saw it, and its CPU seconds at the first of them.
        self._seen: Counter[int] = Counter()
        self._used_by_first_look: dict[int, float] = {}
        self._looks = 0

    def before_client(self) -> None:
        if database := self.subject.database:
            self._earliest_counters = database.read_counters()

    def prepare(self) -> None:
        subject = self.subject
        if database := subject.database:
            with subject.resumed() if subject.paced else nullcontext():
                self._counters = database.read_counters()
                self._ask_server = self._watching.enter_context(database.watch_threads())
                # Until the process that answered has gone. A paused server could not bury it.
                subject.tree.counters("counters", subject.pid)
            self._first = self._threads()
        else:
            self._threads()

    def start_together(self, trial: Sequence[Participant]) -> None:
        profilers = [each.instrument(Profiler) for each in sound(trial)]
        threads = [thread for each in profilers for thread in each._last.values()]
        live = self.subject.live
        recording = Recording(live.bench.workspace, live.cores, threads, self._frequency, self.subject.stack)
        for each in profilers:
            each._recording = recording

    def start(self) -> None:
        self.due = _LOOK_EVERY / 2

    def sample(self) -> None:
        threads, said = self._threads(), self._ask_server()
        self._kinds |= {tid: kind for tid, (kind, _) in said.items()}
        for tid, thread in threads.items():
            self._seen[tid] += 1
            self._used_by_first_look.setdefault(tid, thread.running)
            wait = said.get(tid, ("", None))[1]
            if wait is None and thread.state in "SD":
                wait = _wait_in(thread.wchan, "storage" if thread.state == "D" else "an event in the kernel")
            if wait:
                self._waits[tid][wait] += 1
        self._looks += 1
        self.due = self.subject.worked + max(_LOOK_EVERY, 5 * self.subject.tree.quickest_look)

    def stop(self) -> None:
        self._threads()
        if self._recording:
            self._recording.stop()

    def report(self, result: Result, trial: Sequence[Participant]) -> Result:
        subject, split = self.subject, self.subject.instrument(Sampler).cpu() or (0, 0)
        if not self._recording:
            return Result({})
        reading = self.reading = Reading(subject.worked, self._looks)
        if database := subject.database:
            self._watching.close()
            reading.counters = self._counted(database.read_counters(), result)
            reading.plans = self._plans() if self._wants_plans else {}
        samples = self._recording.samples()
        if samples and subject.database:
            self._name_by_stacks(samples)
        used = {
            tid: max(each.running - self._first.get(tid, Thread()).running, 0)
            for tid, each in self._last.items()
        }
        for tid, seconds in used.items():
            if kind := self._kind(tid, self._last[tid].comm):
                reading.tasks[kind] += seconds
        self._add_waits(reading)
        self._add_unseen(reading, sum(split), sum(used.values()))
        if samples:
            self._add_samples(reading, samples, split[1] / (sum(split) or 1))
        reading.lack = reading.lack or self._recording.lack
        return Result({})

    def _threads(self) -> dict[int, Thread]:
        threads = self.subject.tree.threads(self.subject.pid)
        self._last |= threads
        return threads

    def _kind(self, tid: int, comm: str) -> str:
        return self._kinds.get(tid, re.sub(r"(?<=\D)[-_:/ #]\d+$", "", comm) or "unnamed")

    def _name_by_stacks(self, samples: Samples) -> None:
        """Threads that all bear their program's name, as MySQL's do without its performance schema."""
        for tid, entry in samples.entries().items():
            thread = self._last.get(tid)
            if thread and thread.pid in self._last and thread.comm == self._last[thread.pid].comm:
                self._kinds.setdefault(tid, entry.removeprefix("handle_").removesuffix("_thread"))

    def _counted(self, now: Mapping[str, float], result: Result) -> dict[str, float]:
        """A server may report work late, so a client that never rests is counted over its whole life."""
        before, share = self._counters, 1.0
        if result.lifetime_ops and result.ops:
            before, share = self._earliest_counters, result.ops / result.lifetime_ops
        return {name: share * (now[name] - was) for name, was in before.items() if name in now}

    def _add_waits(self, reading: Reading) -> None:
        """A thread that only started the others is idle, however long its start took."""
        used = {tid: self._last[tid].running - was for tid, was in self._used_by_first_look.items()}
        least = _BUSY * max(used.values(), default=0)
        for tid, seconds in used.items():
            if seconds >= least and (kind := self._kind(tid, self._last[tid].comm)):
                reading.waiters[kind] += self._seen[tid]
                reading.waits.update({(kind, wait): count for wait, count in self._waits[tid].items()})

    def _add_unseen(self, reading: Reading, whole: float, seen: float) -> None:
        """Threads end between looks. A server's `whole` is in ticks, which hide a small remainder."""
        if self.subject.database:
            if whole - seen > 0.03 + 0.05 * whole:
                reading.tasks["short-lived threads"] = whole - seen
        else:
            shares = (
                {kind: seconds / seen for kind, seconds in reading.tasks.items()} if seen else {"program": 1}
            )
            reading.tasks = defaultdict(
                float, {kind: share * (whole or seen) for kind, share in shares.items()}
            )

    def _add_samples(self, reading: Reading, samples: Samples, in_kernel: float) -> None:
        ours = samples.family({thread.pid for thread in self._last.values()})
        running = {stack: count for stack, count in samples.running.items() if stack.pid in ours}
        stale = sum(count for stack, count in running.items() if self._is_stale(stack))
        if stale > max(sum(running.values()) / 2, _STALE_AT_THE_START):
            reading.lack = _LOST_TRACK
            return
        for stack, count in running.items():
            if kind := self._kind(stack.tid, stack.comm):
                reading.stacks[kind, *stack.frames] += count
        total, cpu = reading.stacks.total(), reading.cpu
        if total and not self.subject.database:
            # Samples also catch the processes that were too brief for a look.
            reading.tasks = defaultdict(float)
            for frames, count in reading.stacks.items():
                reading.tasks[frames[0]] += cpu * count / total
        if total and not samples.has_kernel:
            reading.stacks[KERNEL, KERNEL] = round(total * in_kernel / max(1 - in_kernel, 0.01))
            reading.lack = _USER_ONLY
        for stack, count in samples.leaving.items():
            inside = [frame for frame in stack.frames if frame.endswith(IN_KERNEL)]
            own = [frame for frame in stack.frames if frame not in inside and not _SYSTEM_FRAME.match(frame)]
            if stack.pid in ours and own and (wait := _wait_in(" ".join(inside), None)):
                reading.sleeps[self._kind(stack.tid, stack.comm), wait, " < ".join(own[:-4:-1])] += count

    def _is_stale(self, stack: Stack) -> bool:
        """On a busy host perf drops records. Without that of an exec, it takes a program for its shell."""
        renamed = stack.tid in self._seen and stack.comm != self._last[stack.tid].comm
        return stack.frames[-1] == UNKNOWN or (renamed and stack.comm == "sh")

    def _plans(self) -> dict[str, str]:
        live, database = self.subject.live, self.subject.database
        assert database
        shapes = {
            re.sub(r"\?(?:, ?\?)+", "?, …", _LITERAL.sub("?", statement)): statement
            for statement in live.variant.runner.example_statements(live.bench, self.subject.test)
        }
        return {
            shape: plan for shape, statement in shapes.items() if (plan := database.query_plan(statement))
        }


def _wait_in(functions: str, otherwise: str | None) -> str | None:
    return next((wait for pattern, wait in _WAITS.items() if re.search(pattern, functions)), otherwise)
