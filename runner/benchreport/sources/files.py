"""Decoding a file and handing it to the reader that recognises it."""

import codecs
import io
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

from benchreport.api.reader import Reader, Reading, SourceFile
from benchreport.errors import InputError
from benchreport.registry import load_registry
from benchreport.results.metrics import primary_metric
from benchreport.results.model import MetricRecord, Run, RunInfo, VariantRecord

_HEAD_BYTES = 65536
_MAX_MIB = 256
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read_file(path: Path, warn: Callable[[str], None]) -> Run:
    # Read once, so that a pipe works too.
    with path.open("rb") as stream:
        content = stream.read(_MAX_MIB * 2**20 + 1)
    if len(content) > _MAX_MIB * 2**20:
        raise InputError(f"{path}: the file is larger than {_MAX_MIB} MiB. Split it.")
    encoding = _encoding(content)

    def lines() -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(content), encoding, errors="replace", newline="")

    file = SourceFile(str(path), path.stem, lines, warn)
    head = content[:_HEAD_BYTES].decode(encoding, errors="replace")
    reading = _reader(file, head).read(file)
    if not reading.measurements:
        raise file.error(None, "it holds no measurements.")
    return _as_run(path.stem, reading)


def _encoding(content: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero byte beside each Latin letter.
    start = content[:400]
    for encoding, zeros in (("utf-16-le", start[1::2]), ("utf-16-be", start[::2])):
        if zeros.count(0) > len(zeros) / 2:
            return encoding
    try:
        content.decode()
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"


def _reader(file: SourceFile, head: str) -> Reader:
    if not head.strip():
        raise file.error(None, "the file is empty.")
    if "\0" in head:
        raise file.error(None, "this is not a text file. Unpack it, or save it as CSV.")
    readers = sorted((cls() for cls in load_registry().readers.values()), key=lambda each: each.last_resort)
    for reader in readers:
        if reader.recognises(head):
            return reader
    raise file.error(None, f"no reader recognises it. They read: {'; '.join(r.reads for r in readers)}.")


def _as_run(name: str, reading: Reading) -> Run:
    rows = reading.measurements
    metrics = {row.metric: row for row in rows}
    variants = dict.fromkeys([*reading.variants, *(row.variant for row in rows)])
    info = RunInfo(
        name=name,
        title=name,
        date=datetime.now().astimezone().replace(microsecond=0),
        origin="imported",
        metric=primary_metric(list(metrics)),
        metrics={name: MetricRecord(unit=row.unit, better=row.better) for name, row in metrics.items()},
        schedule=rows[0].schedule,
        rounds=len({row.round for row in rows}),
        variants=[VariantRecord(name=name, factors=reading.variants.get(name, {})) for name in variants],
    )
    return Run(info, rows)
