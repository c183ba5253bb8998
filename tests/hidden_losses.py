"""Losses that a shortcut hides, and a neighbour that keeps the cores busy."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

CASES = Path(__file__).parent / "execution/cases"
_MAIN = "int main(void) { "
_EVERY_SECOND_RUN = (
    'if (access("{0}", F_OK)) fclose(fopen("{0}", "w")); else {{ unlink("{0}"); usleep(150000); }} '
)
# What the working tree does beyond its base.
CHANGES = {"mutex": "", "sleep": "usleep(100000); ", "occasional-sleep": _EVERY_SECOND_RUN, "nothing": ""}


def copy_case(name, site):
    shutil.copytree(CASES / name, site, dirs_exist_ok=True)


def make_program(site, change, *, threads=2):
    """A repository of a program that computes for a moment, with the change in its working tree."""
    copy_case("check-lost-parallelism", site)
    script = (site / "make.sh").read_text()
    if threads == 1:
        script = script.replace(
            "pthread_create(&other, 0, work, 0); work(0); pthread_join(other, 0);", "work(0);"
        )
    subprocess.run(["sh", "-c", script], cwd=site, check=True)
    source = site / "repo/app.c"
    if change != "mutex":
        text = source.read_text().replace("LOCK 1", "LOCK 0")
        added = CHANGES[change].format(site / "slept")
        source.write_text("#include <stdio.h>\n#include <unistd.h>\n" + text.replace(_MAIN, _MAIN + added))


@contextmanager
def busy_cores():
    spin = ["sh", "-c", "while :; do :; done"]
    loops = [subprocess.Popen(["taskset", "-c", str(core), *spin]) for core in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()
