"""A file's content whatever its compression, up to a limit on its size."""

import io
import zipfile
from pathlib import Path

from xopen import xopen

from benchreport.errors import InputError

MAX_MIB = 256


def unpack(path: Path) -> bytes:
    limit = MAX_MIB * 2**20
    with path.open("rb") as stream:
        packed = stream.read(limit + 1)
    _check_size(path, len(packed))
    try:
        # Given a name, xopen would trust its extension.
        with xopen(io.BytesIO(packed), "rb", threads=0) as unpacking:
            content = unpacking.read(limit + 1)
    except Exception as error:  # Each format has errors of its own.
        raise InputError(
            f"{path}: the packed file is damaged or cut short ({error}). Copy it again."
        ) from None
    _check_size(path, max(len(content), _size_of_members(content)))
    return content


def _check_size(path: Path, size: int) -> None:
    if size > MAX_MIB * 2**20:
        raise InputError(f"{path}: the file is larger than the limit, {MAX_MIB} MiB unpacked. Split it.")


def _size_of_members(content: bytes) -> int:
    """A workbook is a zip file, whose reader never gives more than its directory declares."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        return 0
