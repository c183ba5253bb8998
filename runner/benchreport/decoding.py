"""From a file as a user saved it to its text: compression, encoding and the limit on its size."""

import io
import zipfile
from pathlib import Path

from benchreport.errors import InputError
from benchreport.limits import MOST_LINES, MOST_MIB

# Tried in this order, after a byte-order mark. Any bytes are Latin-1, so the library never has to guess.
_ENCODINGS = ["utf-8", "cp1252", "latin-1"]


def encoding_of(content: bytes) -> str:
    """A codec that drops any byte-order mark. Decode with errors="replace", since a file may be cut short."""
    # Here, since every plugin loads this module, and few runs read such a file.
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=_ENCODINGS)
    found = text.detector.sniffed_encoding or text.original_encoding or "utf-8"
    return "utf-8-sig" if found == "utf-8" else found.removesuffix("le").removesuffix("be")


def read_text(path: Path) -> str:
    """A user's file, however it was saved or packed, with Unix line ends."""
    content = unpack(path)
    return io.TextIOWrapper(io.BytesIO(content), encoding_of(content), errors="replace").read()


def unpack(path: Path) -> bytes:
    from xopen import xopen

    limit = MOST_MIB * 2**20
    with path.open("rb") as stream:
        packed = stream.read(limit + 1)
    _check_size(path, len(packed))
    try:
        # Given a name, xopen would trust its extension.
        with xopen(io.BytesIO(packed), "rb", threads=0) as unpacking:
            content = unpacking.read(limit + 1)
    except Exception:  # Each format has errors of its own.
        raise InputError(f"{path}: the packed file is damaged or cut short. Copy it again.") from None
    _check_size(path, max(len(content), _size_of_members(content)))
    if max(content.count(b"\n"), content.count(b"\r")) > MOST_LINES:
        raise InputError(f"{path}: the file has more lines than the limit, {MOST_LINES:,}. Split it.")
    return content


def _check_size(path: Path, size: int) -> None:
    if size > MOST_MIB * 2**20:
        raise InputError(f"{path}: the file is larger than the limit, {MOST_MIB} MiB unpacked. Split it.")


def _size_of_members(content: bytes) -> int:
    """A workbook is a zip file, whose reader never gives more than its directory declares."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        return 0
