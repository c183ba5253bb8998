"""From a file as a user saved it to its text: compression, encoding and the limit on its size."""

import io
import zipfile
from pathlib import Path

from charset_normalizer import from_bytes
from xopen import xopen

from benchreport.errors import InputError
from benchreport.limits import MOST_LINES, MOST_MIB

# Offered every code page, the library takes Windows-1252 for one of its many lookalikes.
_NARROW = ["utf_8", "cp1252"]
# Any two bytes are a letter in these, so they are offered only for a text that starts with zeros in it.
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_HEAD_BYTES = 400


def encoding_of(content: bytes) -> str:
    """A codec that drops any byte-order mark. Decode with errors="replace": a damaged file fits none."""
    head = content[: min(_HEAD_BYTES, len(content) // 2 * 2)]
    sample, offered = (head, _WIDE) if b"\0" in head else (content, _NARROW)
    # By its usual threshold, a table of numbers and signs is too chaotic to be text.
    match = from_bytes(sample, threshold=10, cp_isolation=offered, preemptive_behaviour=False).best()
    return match.encoding if match and match.encoding != "utf_8" else "utf-8-sig"


def unpack(path: Path) -> bytes:
    limit = MOST_MIB * 2**20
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
