"""A temporary folder that is removed however benchreport ends."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Its input closes even if we are killed.
_REMOVE_AT_THE_END = 'trap "" HUP INT TERM; read -r _; rm -rf -- "$0"'


@contextmanager
def temporary_folder(inside: Path | None = None) -> Iterator[Path]:
    folder = tempfile.TemporaryDirectory(prefix=".benchreport-", dir=inside)
    argv, quiet = ["/bin/sh", "-c", _REMOVE_AT_THE_END, folder.name], subprocess.DEVNULL
    with (
        subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True),
        folder,
    ):
        yield Path(folder.name)
