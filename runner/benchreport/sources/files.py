"""Handing a file to the readers that recognise it."""

import io
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import NamedTuple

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


class Read(NamedTuple):
    located: Located
    file: SourceFile
    reading: Reading
    # The names of the readers that took it.
    reader: str


def read_file(located: Located, warn: Callable[[str], None]) -> Read:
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
    reader, reading = _read(replace(file, encoding="latin-1") if binary else file, binary, located.is_aside)
    # A log stays until all have been read, and its content must not.
    return Read(located, replace(file, open=lambda: io.BytesIO(unpack(path))), reading, reader)


def _read(file: SourceFile, binary: bool, aside: bool) -> tuple[str, Reading]:
    readers = {name: reader for name, reader in _readers().items() if reader.binary == binary}
    particular = {name: reader for name, reader in readers.items() if not reader.last_resort}
    heads = _heads(file)
    head = next(heads, "")
    if found := _read_all(file, particular, head):
        return found
    for name, reader in readers.items():
        if reader.last_resort and not aside and (file.hints.columns or reader.recognises(head)):
            return name, reader.read(file)
    if binary:
        raise Unrecognised(
            file.name,
            "this is not a text file or a workbook. Unpack it, or save it as CSV. "
            "UTF-16 needs a byte-order mark.",
        )
    # A log may start with any amount of other output.
    empty = not head.strip()
    for head in heads:
        if any(reader.recognises(head) for reader in particular.values()):
            if found := _read_all(file, particular, head):
                return found
            break
        empty = empty and not head.strip()
    if empty:
        raise Unrecognised(file.name, "the file is empty.")
    formats = "; ".join(reader.reads for reader in _readers().values())
    raise Unrecognised(
        file.name,
        f"its format is unknown: no reader recognises a result in it. They read: {formats}. If it is a "
        "table, say what its columns are with --column NAME=ROLE.",
    )


@cache
def _readers() -> dict[str, Reader]:
    return {name: cls() for name, cls in load_registry().readers.items()}


def _heads(file: SourceFile) -> Iterator[str]:
    with io.TextIOWrapper(file.open(), file.encoding, errors="replace") as text:
        while head := text.read(_HEAD_LETTERS):
            yield (head + text.readline(_HEAD_LETTERS)).replace("\u00a0", " ")


def _read_all(file: SourceFile, readers: Mapping[str, Reader], head: str) -> tuple[str, Reading] | None:
    """One log may hold the output of several programs."""
    whole, names = Reading(), []
    for name, reader in readers.items():
        if reader.recognises(head):
            part = reader.read(file)
            whole.measurements += part.measurements
            whole.blank += part.blank
            whole.trials += part.trials
            whole.usage += part.usage
            whole.variants |= part.variants
            whole.facts |= part.facts
            whole.metrics |= part.metrics
            whole.rival_tests |= part.rival_tests
            whole.reconcile = whole.reconcile or part.reconcile
            names += [name] if part.measurements or part.trials or part.usage else []
    return (" and ".join(names), whole) if names else None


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
        bases=list(variants)[:1] if reading.base_is_first else [],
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
