"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import gc
import io
import os
import sys


def main() -> None:
    # Libraries and measurements are many small objects that stay, so frequent collecting only costs time.
    gc.set_threshold(100_000)
    from benchreport.cli.app import make_app
    from benchreport.errors import BenchreportError, printable

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        make_app(*sys.argv[1:2])(prog_name="benchreport")
    except BenchreportError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(error.exit_status)
    except BrokenPipeError:
        # The reader of a pipe has left; keep the interpreter's last flush quiet.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}.", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # spares the collection at exit
