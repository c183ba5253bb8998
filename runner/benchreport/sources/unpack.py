"""Opening a file whatever its compression and encoding, up to a limit on its size."""

import codecs
import importlib
import io
from collections.abc import Callable
from pathlib import Path
from typing import IO, cast

from benchreport.errors import InputError

MAX_MIB = 256
_CHUNK = 2**20
_PACKERS = {b"\x1f\x8b": "gzip", b"BZh91AY&SY": "bz2", b"\xfd7zXZ\0": "lzma"}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}

Opener = Callable[[], IO[bytes]]


def unpack(path: Path) -> tuple[Opener, str]:
    """A way to open the file's content, and its encoding."""
    packed = _reopenable(path)
    with packed() as stream:
        start = stream.read(10)
    # bzip2's fourth byte is its level.
    start = b"BZh9" + start[4:] if start.startswith(b"BZh") else start
    packer = next((name for magic, name in _PACKERS.items() if start.startswith(magic)), None)

    def unpacked() -> IO[bytes]:
        if packer is None:
            return packed()
        source = path if path.is_file() else packed()
        return cast(IO[bytes], importlib.import_module(packer).open(source))

    try:
        with unpacked() as stream:
            encoding = _survey(path, stream)
            if encoding != "binary":
                return unpacked, encoding
    except InputError:
        raise
    except Exception as error:  # Each packer has errors of its own.
        if packer is None:
            raise
        raise InputError(
            f"{path}: the packed file is damaged or cut short ({error}). Copy it again."
        ) from None
    _check_archive(path, unpacked)
    return unpacked, "latin-1"


def _reopenable(path: Path) -> Opener:
    if path.is_file():
        _check_size(path, path.stat().st_size)
        return lambda: path.open("rb")
    # A pipe can be read only once.
    with path.open("rb") as stream:
        content = stream.read(MAX_MIB * 2**20 + 1)
    _check_size(path, len(content))
    return lambda: io.BytesIO(content)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_MIB * 2**20:
        raise InputError(f"{path}: the file is larger than the limit, {MAX_MIB} MiB unpacked. Split it.")


def _survey(path: Path, stream: IO[bytes]) -> str:
    """One quick pass, so that a file past the limit is refused before any of it is parsed."""
    chunk = stream.read(_CHUNK)
    encoding, size = _evident_encoding(chunk), 0
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    wrong = right = 0
    while chunk:
        _check_size(path, size := size + len(chunk))
        if not encoding and not chunk.isascii():
            text = decoder.decode(chunk)
            wrong += text.count("\ufffd")
            right += len(text) - len(text.encode("ascii", "ignore")) - text.count("\ufffd")
        chunk = stream.read(_CHUNK)
    # One stray byte does not make UTF-8 something else.
    return encoding or ("cp1252" if wrong > right else "utf-8")


def _evident_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero byte beside each Latin letter.
    even, odd = start[:400:2], start[1:400:2]
    for encoding, zeros, letters in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if zeros.count(0) > len(zeros) / 2 > letters.count(0):
            return encoding
    return "binary" if b"\0" in start[:400] else None


def _check_archive(path: Path, opener: Opener) -> None:
    """A workbook is a zip file, whose reader never gives more than its directory declares."""
    import zipfile

    try:
        with opener() as stream, zipfile.ZipFile(stream) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        return
    _check_size(path, size)
