import sys
from enum import StrEnum
from typing import Annotated

import typer

SOURCES_HELP = "A run's name or folder, a file, or VARIANT=FILE for a file that names no variant."


class Format(StrEnum):
    table = "table"
    markdown = "markdown"
    json = "json"


def warn(text: str) -> None:
    print(f"warning: {text}", file=sys.stderr)


def command() -> None:
    raise NotImplementedError
