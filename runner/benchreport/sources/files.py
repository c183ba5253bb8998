"""Handing a file to the readers that recognise it."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache

from benchreport.api.reader import Reader, Reading, SourceFile
from benchreport.decoding import encoding_of, unpack
from benchreport.errors import InputError, as_unicode
from benchreport.registry import load_registry
from benchreport.results.metrics import UNKNOWN_UNIT, known_metric, primary_metric
from benchreport.results.model import MetricRecord, Run, RunInfo, TestRecord, VariantRecord
from benchreport.sources.locate import Located

_HEAD_LETTERS = 65536
# A text may have NULs further on, where a crash or a log rotation left a hole.
_BINARY_BYTES = 400


class Unrecognised(InputError):
    """No reader takes the file, which in a folder is no reason to stop."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"{name}: {problem}")
        self.name = name


def read_file(located: Located, warn: Callable[[str], None]) -> tuple[SourceFile, Reading]:
    path, content = located.path, unpack(located.path)
    encoding = encoding_of(content)
    file = SourceFile(
        as_unicode(str(path)),
        located.variant_or_stem,
        lambda: io.BytesIO(content),
        encoding,
        warn,
        located.hints,
    )
    binary = "\0" in content[:_BINARY_BYTES].decode(encoding, errors="replace")
    reading = _read(replace(file, encoding="latin-1") if binary else file, binary)
    # A log stays until all have been read, and its content must not.
    return replace(file, open=lambda: io.BytesIO(unpack(path))), reading


def _read(file: SourceFile, binary: bool) -> Reading:
    readers = [reader for reader in _readers() if reader.binary == binary]
    particular = [reader for reader in readers if not reader.last_resort]
    heads = _heads(file)
    head = next(heads, "")
    if reading := _read_all(file, particular, head):
        return reading
    for reader in readers:
        if reader.last_resort and reader.recognises(head):
            return reader.read(file)
    if binary:
        raise Unrecognised(file.name, "this is not a text file or a workbook. Unpack it, or save it as CSV.")
    # A log may start with any amount of other output.
    empty = not head.strip()
    for head in heads:
        if any(reader.recognises(head) for reader in particular):
            if reading := _read_all(file, particular, head):
                return reading
            break
        empty = empty and not head.strip()
    if empty:
        raise Unrecognised(file.name, "the file is empty.")
    formats = "; ".join(reader.reads for reader in _readers())
    raise Unrecognised(file.name, f"no reader recognises a result in it. They read: {formats}.")


@cache
def _readers() -> list[Reader]:
    return [cls() for cls in load_registry().readers.values()]


def _heads(file: SourceFile) -> Iterator[str]:
    with io.TextIOWrapper(file.open(), file.encoding, errors="replace") as text:
        while head := text.read(_HEAD_LETTERS):
            yield (head + text.readline(_HEAD_LETTERS)).replace("\u00a0", " ")


def _read_all(file: SourceFile, readers: Sequence[Reader], head: str) -> Reading | None:
    """One log may hold the output of several programs."""
    whole = Reading()
    for reader in readers:
        if reader.recognises(head):
            part = reader.read(file)
            whole.measurements += part.measurements
            whole.blank += part.blank
            whole.trials += part.trials
            whole.usage += part.usage
            whole.variants |= part.variants
            whole.facts |= part.facts
            whole.metrics |= part.metrics
    return whole if whole.measurements or whole.trials or whole.usage else None


def as_run(name: str, reading: Reading) -> Run:
    rows = reading.measurements
    metrics = {}
    for metric, unit, better in dict.fromkeys((row.metric, row.unit, row.better) for row in rows):
        if unit == UNKNOWN_UNIT and (known := known_metric(metric)):
            unit = known.unit
        metrics[metric] = MetricRecord(unit=unit, better=better)
    variants = dict.fromkeys([*reading.variants, *(row.variant for row in rows)])
    # Listed tests are told first, so the blank ones can't be listed alone.
    tests = [*dict.fromkeys(row[1:4] for row in rows), *reading.blank] if reading.blank else []
    info = RunInfo(
        name=name,
        title=name,
        date=datetime.now().astimezone().replace(microsecond=0),
        origin="imported",
        metric=primary_metric(list(metrics)),
        metrics=metrics,
        schedule=rows[0].schedule,
        rounds=len({row.round for row in rows}),
        tests=[TestRecord(name=test, group=group, threads=threads) for test, group, threads in tests],
        variants=[
            VariantRecord(
                name=each, factors=reading.variants.get(each, {}), facts=reading.facts.get(each, {})
            )
            for each in variants
        ],
    )
    return Run(info, rows)
