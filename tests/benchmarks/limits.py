"""Inputs at and past the limits, under a cap of 4 GiB: `python -m tests.benchmarks.limits [WORD]`.

Each must end in a result or a refusal within 30 s. Exits with 1 if one doesn't.
"""

import gzip
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import openpyxl
from tabulate import tabulate

from benchreport import limits

SECONDS = 30


def table(path, variants, tests, rounds):
    generator = random.Random(1)
    with path.open("w") as file:
        file.write("variant,test,round,qps\n")
        for variant in range(variants):
            for test in range(tests):
                file.writelines(
                    f"variant-{variant},some-test-{test},{n + 1},{generator.gauss(1000, 9):.3f}\n"
                    for n in range(rounds)
                )


def workbook(path, rows, stray=None):
    book = openpyxl.Workbook()
    book.active.append(["variant", "test", "round", "qps"])
    for line in range(rows):
        book.active.append(["ab"[line % 2], f"t{line // 200}", line % 200 // 2 + 1, 1000 + line % 7])
        if stray:
            book.active.cell(line + 2, 16_384, stray)
    book.save(path)


def filled(path, head, piece):
    path.write_bytes(gzip.compress(head + piece * ((limits.MOST_MIB - 1) * 2**20 // len(piece)), 1))


HEAD = b"variant,test,qps\na,t,1\nb,t,2\n"
INPUTS = {
    "23 MB of rows": lambda path: table(path, 10, 600, 100),
    "the most values": lambda path: table(path, 10, 1000, limits.MOST_VALUES // 10_000),
    "too many values": lambda path: table(path, 10, 1000, 450),
    "the most variants": lambda path: table(path, limits.MOST_VARIANTS, 1, 3),
    "the most variants and cells": lambda path: table(
        path, limits.MOST_VARIANTS, limits.MOST_CELLS // limits.MOST_VARIANTS, 3
    ),
    "the most tests": lambda path: table(path, 2, limits.MOST_CELLS // 2, 3),
    "the most rounds": lambda path: table(path, 2, 1, limits.MOST_VALUES // 2),
    "the largest post": lambda path: table(path, 6, limits.POSTED_TESTS, 3),
    "one line of commas": lambda path: filled(path, HEAD, b","),
    "lines of commas": lambda path: filled(path, HEAD, b"," * 999 + b"\n"),
    "remarks": lambda path: filled(path, HEAD, b"x" * 59 + b"\n"),
    "prose": lambda path: filled(path, b"", b"nothing that any reader knows, " * 2 + b"\n"),
    "a workbook with strays": lambda path: workbook(path, 20_000, "x"),
    "a large workbook": lambda path: workbook(path, 200_000),
}


def measure(folder, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (4 * 2**30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS + 10,) * 2)

    began, argv = time.monotonic(), [sys.executable, "-m", "benchreport", *arguments]
    with tempfile.TemporaryFile("w+") as said:
        process = subprocess.Popen(argv, cwd=folder, stdout=subprocess.DEVNULL, stderr=said, preexec_fn=cap)
        _, status, usage = os.wait4(process.pid, 0)
        said.seek(0)
        last = said.read().strip().rpartition("\n")[2]
    status, seconds = os.waitstatus_to_exitcode(status), time.monotonic() - began
    held = status in (0, 2) and "memory" not in last and seconds <= SECONDS
    return [arguments[0], status, f"{seconds:.1f}", usage.ru_maxrss // 1024, held, last[:70] * bool(status)]


def main(word=""):
    rows = []
    for name, write in INPUTS.items():
        if word in name:
            with tempfile.TemporaryDirectory() as folder:
                # In a child, whose peak memory the measured commands would otherwise start from.
                if not (child := os.fork()):
                    write(Path(folder, "input"))
                    os._exit(0)
                os.waitpid(child, 0)
                rows.append([name, *measure(folder, "compare", "input")])
                if rows[-1][2] == 0:
                    rows.append([name, *measure(folder, "import", "input", "--title=T")])
    print(tabulate(rows, ["Input", "Command", "Status", "Seconds", "MiB", "Held", "Said"]))
    return int(not all(row[5] for row in rows))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
