"""Reads what `perf script` prints, and names functions so that two builds' names can meet."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from benchreport.results.model import GENERATED, IN_KERNEL, KERNEL, UNKNOWN

_SAMPLE = re.compile(r"\s*(.*?) +(\d{1,9})/(\d{1,9}) +(\d{1,19}) +(\S+): ?\n?")
_FORK = re.compile(r".* PERF_RECORD_FORK\((\d{1,9}):\d+\):\((\d{1,9}):\d+\)\n?")
_FRAME = re.compile(r"\t *([\da-f]+) (.*?) \(([/\[].*)\)\n?")
_DECORATION = re.compile(
    r"@.*| ?\[(?:clone |abi:)[^]]*\]|::h[\da-f]{16}$|\(anonymous namespace\)::|(?<=lambda)\([^#]*#\d+"
)
_CLONE = re.compile(r"(?:\.(?:cold|isra|constprop|part|lto_priv|llvm|localalias|specialized|__uniq|\d+))+$")
_OPERATOR = re.compile(r"\boperator(?:\(\)|\[\]|[-+*/%^&|~!=<>,]+| [\w:]+(?:\[\])?)")
# Templates and parameters, from the inside out. In `<T as Trait>::f` and `p.(*T).f` they are the name.
_ARGUMENTS = re.compile(r"(?<=[\w\0]) ?<[^<>]*>|(?<!\.)\([^()]*\)(?: const)?")
_STARTS_A_THREAD = re.compile(r"_|\[|clone|std::|.*(start|spawn|native)_thread|.*operator\(\)|.*_\[k\]$")
_LONGEST_SYMBOL, _LONGEST_NAME = 4000, 120


class Stack(NamedTuple):
    pid: int
    tid: int
    # The thread's name.
    comm: str
    # From the outermost.
    frames: tuple[str, ...]


@dataclass
class Samples:
    running: Counter[Stack] = field(default_factory=Counter)
    # Where threads left their core, with about how often.
    leaving: Counter[Stack] = field(default_factory=Counter)
    # Processes that began meanwhile, each with its parent, in their order.
    forks: list[tuple[int, int]] = field(default_factory=list)
    # False where perf may only sample the program's own code.
    has_kernel: bool = True

    def family(self, pids: Collection[int]) -> set[int]:
        """With their descendants. A core's samples are also other programs', which are not ours to keep."""
        found = set(pids)
        for child, parent in self.forks:
            if parent in found:
                found.add(child)
        return found

    def entries(self) -> dict[int, str]:
        """By thread, the function that it was started in."""
        return {
            stack.tid: entry
            for stack in (*self.leaving, *self.running)
            if "start_thread" in stack.frames[:3]
            and (entry := next((frame for frame in stack.frames if not _STARTS_A_THREAD.match(frame)), None))
        }


def read_samples(lines: Iterable[str]) -> Samples:
    samples, header = Samples(), None
    frames: list[str] = []
    for line in lines:
        if line.startswith("\t"):
            # What has no symbols is one frame, however deep it goes.
            if (name := _frame(line)) and not (name[0] == "[" and frames[-1:] == [name]):
                frames.append(name)
        elif header:
            comm, pid, tid, period, event = header.groups()
            stack = Stack(int(pid), int(tid), comm, tuple(reversed(frames)) or (UNKNOWN,))
            if event.startswith("cpu-clock"):
                samples.running[stack] += 1
                samples.has_kernel &= "u" not in event.rpartition("/")[2]
            else:
                samples.leaving[stack] += int(period)
            header = None
        elif fork := _FORK.fullmatch(line):
            samples.forks.append((int(fork[1]), int(fork[2])))
        else:
            header, frames = _SAMPLE.fullmatch(line), []
    return samples


@lru_cache(maxsize=2**16)
def _frame(line: str) -> str | None:
    if not (found := _FRAME.fullmatch(line)) or found[1] == "f" * 16:
        return None
    address, symbol, file = found.groups()
    if len(address) == 16 and address.startswith("ff"):
        return KERNEL if symbol == UNKNOWN else function_name(symbol) + IN_KERNEL
    if symbol != UNKNOWN:
        return function_name(symbol)
    if file.startswith(("//anon", "/tmp/perf-")):
        return GENERATED
    return f"[{PurePosixPath(file.removesuffix(' (deleted)')).name.strip('[]')}]"


def function_name(symbol: str) -> str:
    """The same for a function's clones, overloads and instances."""
    name = _CLONE.sub("", _DECORATION.sub("", symbol[:_LONGEST_SYMBOL]))
    operators = _OPERATOR.findall(name)
    name, changes = _OPERATOR.sub("\0", name), 1
    while changes:
        name, changes = _ARGUMENTS.subn("", name)
    # A template's clone is printed with its return type.
    name = name if "<" in name else name.strip().rpartition(" ")[2]
    return (name.replace("\0", operators[-1] if operators else "") or symbol)[:_LONGEST_NAME]
