"""The flags that say how to read files, which import, compare and export share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal

import typer

from benchreport.errors import InputError
from benchreport.hints import Hints


def _flag(name: str, kind: Any, text: str, **options: Any) -> inspect.Parameter:
    option = typer.Option("--" + name.replace("_", "-"), help=text, **options)
    default = False if kind is bool else None
    annotation = Annotated[kind if kind is bool else kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


_FLAGS = [
    _flag("pattern", str, "What paths say, as in '{variant}/{test}.{threads}.{round}.log'.", metavar="P"),
    _flag("test", str, "The test's name, for logs and for tables that name none.", metavar="NAME"),
    _flag("threads", int, "The thread count, where a file states none.", metavar="N", min=1, max=10**9 - 1),
    _flag("names", str, "Names for a wide table's columns, in order.", metavar="A,B,..."),
    _flag(
        "column",
        list[str],
        "What a table's column is: variant, test, threads, round, ignore, or a metric's name.",
        metavar="NAME=ROLE",
    ),
    _flag("short_names", bool, "Cut a wide table's column names down to what sets them apart."),
    _flag("better", Literal["higher", "lower"], "The direction of a table's metric, if it is not known."),
    _flag("unit", str, "The unit of a table's values.", metavar="U"),
    _flag("decimal", Literal["point", "comma"], "A table's decimal mark, if its numbers don't show it."),
    _flag("sheet", str, "The sheet of a workbook. Default: the first with a table.", metavar="NAME"),
    _flag("device", str, "The device to read from iostat. Default: the busiest.", metavar="NAME"),
    _flag("cpus", int, "Online CPUs, to turn vmstat's percentages into time.", metavar="N", min=1, max=10**6),
    _flag(
        "repeats", bool, "Count duplicate rows, and runs that differ only in name or heading, as repetitions."
    ),
    _flag("skip_bad", bool, "Leave out bad values, and logs with no good run, with a warning."),
]


def _column(text: str) -> tuple[str, str]:
    name, _, role = (part.strip() for part in text.rpartition("="))
    if not (name and role):
        raise InputError(f'--column takes NAME=ROLE, such as VM_type=variant, and not "{text}".')
    return name, role


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags to a command that has `metric`, and hands them to it as `hints`."""

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        given = {flag.name: arguments.pop(flag.name) for flag in _FLAGS}
        given["names"] = tuple(name.strip() for name in given["names"].split(",")) if given["names"] else ()
        given["columns"] = tuple(map(_column, given.pop("column") or ()))
        command(**arguments, hints=Hints(metric=arguments["metric"], **given))

    own = [each for each in inspect.signature(command).parameters.values() if each.name != "hints"]
    with_flags.__signature__ = inspect.Signature([*own, *_FLAGS])  # type: ignore[attr-defined]
    with_flags.__annotations__ = {each.name: each.annotation for each in [*own, *_FLAGS]}
    return with_flags
