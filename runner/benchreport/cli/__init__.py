"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import gc
import io
import os
import sys
from typing import Any, TextIO

from benchreport.errors import BenchreportError, InputError, as_unicode, printable


def main() -> None:
    # Libraries and measurements are many small objects that stay, so frequent collecting only costs time.
    gc.set_threshold(100_000)
    from benchreport.cli.app import make_app

    sys.stdout, sys.stderr = (_forgiving(stream) for stream in (sys.stdout, sys.stderr))
    try:
        _require_text(sys.argv[1:])
        make_app(*sys.argv[1:2])(prog_name="benchreport")
    except BenchreportError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _fail(f"{place}{error.strerror or error}.", 2)
    except MemoryError:
        _fail("there is not enough memory for this input. Split it.", 2)
    except Exception as error:
        if os.environ.get("BENCHREPORT_TRACEBACK"):
            sys.excepthook(type(error), error, error.__traceback__)
        # Python's own status would be 1, which a script takes for a regression.
        _fail(f"benchreport has a fault ({error!r:.300}). Report it, with BENCHREPORT_TRACEBACK=1 set.", 3)
    finally:
        gc.freeze()  # spares the collection at exit


def _fail(message: str, status: int) -> None:
    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(status)


def _require_text(arguments: list[str]) -> None:
    """A file's name may be any bytes, but nothing says which letters those of a title stand for."""
    for argument in arguments:
        paths = argument, argument.partition("=")[2]
        if as_unicode(argument) != argument and not any(map(os.path.exists, paths)):
            raise InputError(f'"{as_unicode(argument)}" is not UTF-8, and names no file. Type it in UTF-8.')


class _Pipe(io.FileIO):
    """A reader that leaves early, as `head` does, must not change the exit status."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _forgiving(stream: TextIO | None) -> TextIO:
    raw = _Pipe(stream.fileno(), "w", closefd=False) if stream else _Pipe(os.devnull, "w")
    return io.TextIOWrapper(io.BufferedWriter(raw), "utf-8", "backslashreplace", line_buffering=True)
