"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from benchreport import __version__
from benchreport.cli import (
    compare,
    doctor,
    export,
    import_,
    init,
    list_,
    new,
    plugins,
    post,
    publish,
    retract,
    run,
)
from benchreport.errors import BenchreportError, printable

app = typer.Typer(
    help="Compare releases, kernels, allocators or builds, and publish the result as a post.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name, module in {
    "init": init,
    "new": new,
    "doctor": doctor,
    "run": run,
    "import": import_,
    "compare": compare,
    "export": export,
    "post": post,
    "publish": publish,
    "retract": retract,
    "list": list_,
    "plugins": plugins,
}.items():
    app.command(name)(module.command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"benchreport {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Libraries and measurements are many small objects that stay, so frequent collecting only costs time.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="benchreport")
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
