"""Runs the real command line in a process that is forked from one with its libraries loaded.

Importing them takes longer than most commands do. So does starting Vega, which it borrows from the test.
"""

import gc
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
from functools import cache
from multiprocessing.managers import BaseManager
from pathlib import Path

import vl_convert
from tests import sharing

from benchreport.cli import main

_SERVER = multiprocessing.get_context("forkserver")
_PRELOADED = ["altair", "scipy.special", "typer", "benchreport.report.post", "benchreport.sources"]
_SERVER.set_forkserver_preload([__name__, *_PRELOADED])


class _Vega(BaseManager):
    pass


_Vega.register("lent", lambda: vl_convert, exposed=["vegalite_to_svg"])


@cache
def _lend_vega():
    server = _Vega().get_server()
    server.stop_event = threading.Event()
    threading.Thread(target=server.accepter, daemon=True).start()
    return server.address


class Forked:
    """What the tests use of `subprocess.Popen`. It adds to the files at `stdout` and `stderr`."""

    def __init__(self, arguments, cwd, stdout, stderr):
        self._process = _SERVER.Process(
            target=_become, args=(arguments, cwd, dict(os.environ), _lend_vega(), stdout, stderr)
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("benchreport", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()


def run(arguments, cwd, timeout):
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = Forked(arguments, cwd, *outputs)
        try:
            status = process.wait(timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, status, *(each.read_text() for each in outputs))


def _become(arguments, cwd, environment, vega, *outputs):
    gc.freeze()
    (lender := _Vega(vega)).connect()
    vl_convert.vegalite_to_svg = lender.lent().vegalite_to_svg
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    for number, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)
    sys.argv = ["benchreport", *arguments]
    sharing.begin()
    main()
