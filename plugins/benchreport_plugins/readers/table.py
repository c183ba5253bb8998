"""Tables with a row for each test: the stored form, or one with a column for each metric."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import cast, get_args

from benchreport.api import (
    FACTOR_PREFIX,
    Better,
    Measurement,
    Metric,
    Reader,
    Reading,
    Schedule,
    SourceFile,
    known_metric,
    suggest,
    unguard_text,
)
from benchreport_plugins.readers.delimited import Header, find_header, read_rows
from benchreport_plugins.readers.numbers import read_numbers, warn_of_thousands_dots

_COLUMNS = Measurement._fields
_EXAMPLE = "variant,test,threads,qps"
_WHOLE = re.compile(r"0*([1-9]\d{0,8})([.,]0{1,2})?", re.ASCII)


class TableReader(Reader):
    reads = f"a table with a header such as {_EXAMPLE}"
    last_resort = True

    def recognises(self, head: str) -> bool:
        return find_header(head.splitlines(), _count_names) is not None

    def read(self, file: SourceFile) -> Reading:
        header = find_header(file.lines(), _count_names)
        if header is None:
            raise file.error(None, f"there is no header near the top. Start with one such as {_EXAMPLE}.")
        return _Table(file, header).read()


def _identifier(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().casefold())


def _count_names(cells: Sequence[str]) -> int:
    return sum(name in _COLUMNS or known_metric(name) is not None for name in set(map(_identifier, cells)))


def _text(cell: str) -> str:
    return unguard_text(cell) if cell.isascii() else unicodedata.normalize("NFC", unguard_text(cell))


class _Table:
    def __init__(self, file: SourceFile, header: Header) -> None:
        self.file, self.header = file, header
        self.columns: dict[str, int] = {}
        self.factors: dict[str, int] = {}
        self.metrics: dict[str, int] = {}
        self._sort_columns()
        self._choose_metrics()
        self.reading = Reading()
        self.definitions: dict[str, Metric] = {}
        self.groups: dict[str, str] = {}

    def _sort_columns(self) -> None:
        for index, cell in enumerate(self.header.cells):
            name = _identifier(cell)
            if name.startswith(FACTOR_PREFIX):
                kind, name = self.factors, _text(cell[len(FACTOR_PREFIX) :].strip())
            elif name in _COLUMNS:
                kind = self.columns
            else:
                kind, name = self.metrics, name if known_metric(name) else _text(cell)
            if name in kind:
                raise self.file.error(self.header.line, f'the column "{cell}" is there twice. Remove one.')
            if name:
                kind[name] = index
        required = ["test", *(("metric", "value") if {"metric", "value"} & set(self.columns) else ())]
        for name in required:
            if name not in self.columns:
                raise self.file.error(
                    self.header.line,
                    f'there is no "{name}" column. Add one, or use a header such as {_EXAMPLE}.',
                )

    def _choose_metrics(self) -> None:
        """Keep the columns whose direction is known; a guess could turn a loss into a gain."""
        others = list(self.metrics)
        if "value" in self.columns:
            self.metrics = {"": self.columns["value"]}
        elif "better" not in self.columns:
            self.metrics = {name: index for name, index in self.metrics.items() if known_metric(name)}
        ignored = [name for name in others if name not in self.metrics]
        for name in ignored:
            meant = name.casefold().removesuffix("s")
            for column in ("variant", "threads", "round", "group"):
                if column not in self.columns and meant == column.removesuffix("s"):
                    raise self.file.error(
                        self.header.line, f'"{name}" is no column. {suggest(name, [column])}'
                    )
        quoted = ", ".join(f'"{name}"' for name in ignored)
        if not self.metrics:
            raise self.file.error(
                self.header.line,
                f"no column is a known metric{f' (it has {quoted})' if ignored else ''}. Name one qps, tps, "
                'mib_s, ops_s or seconds, or add a "better" column that says higher or lower.',
            )
        if ignored:
            self.file.warn(f"{self.file.name}: left out {quoted}: not a known column or metric.")

    def read(self) -> Reading:
        # A table repeats a few names many times over, so each combination is checked once.
        variant_of, test_of = cache(self._variant), cache(self._test)
        round_of, metric_of = cache(self._round), cache(self._metric)
        places = [self.columns.get(name, -1) for name in _COLUMNS]
        levels = list(self.factors.values())
        rows, numbers = [], []
        seen: dict[tuple[object, ...], int] = {}
        for line, cells in read_rows(self.file, self.header):
            cells.append("")  # what a column that is not there reads as
            variant, test, group, threads, round_, metric, _, unit, better, schedule = [
                cells[i] for i in places
            ]
            try:
                who = variant_of(variant, *[cells[index] for index in levels])
                what, when = test_of(test, group, threads), round_of(round_, schedule)
                for column, index in self.metrics.items():
                    name, definition = metric_of(column or metric, unit, better)
                    first = seen.setdefault((who, what[0], what[2], when[0], name), line)
                    if first != line:
                        raise ValueError(self._duplicate(who, what[0], first))
                    rows.append((who, what, when, name, definition))
                    numbers.append((line, cells[index]))
            except ValueError as error:
                raise self.file.error(line, str(error)) from None
        if self.header.delimiter == ";":
            warn_of_thousands_dots(self.file, numbers)
        self.reading.measurements = [
            Measurement(
                who, test, self.groups.get(test, ""), threads, round_, name, value, unit, better, schedule
            )
            for (who, (test, _, threads), (round_, schedule), name, (unit, better)), value in zip(
                rows, read_numbers(self.file, numbers), strict=True
            )
            if value is not None
        ]
        return self.reading

    def _duplicate(self, variant: str, test: str, first: int) -> str:
        fix = "give it another round" if "round" in self.columns else 'number repetitions in a "round" column'
        return f'"{variant}" on {test} is a duplicate of line {first}. Remove one, or {fix}.'

    def _variant(self, cell: str, *cells: str) -> str:
        if not cell and "variant" in self.columns:
            raise ValueError("the variant is empty. Name it on every row.")
        name = _text(cell) or self.file.variant
        levels = self.reading.variants.setdefault(name, {})
        for factor, level in zip(self.factors, map(_text, cells), strict=True):
            if level and levels.setdefault(factor, level) != level:
                raise ValueError(
                    f'"{name}" has {factor} "{level}" here and "{levels[factor]}" above. '
                    "Give each level a variant of its own."
                )
        return name

    def _test(self, cell: str, group_cell: str, threads: str) -> tuple[str, str, int | None]:
        if not cell:
            raise ValueError("the test is empty. Name it on every row.")
        name, group = _text(cell), _text(group_cell)
        if group and self.groups.setdefault(name, group).casefold() != group.casefold():
            raise ValueError(
                f'{name} is in the group "{group}" here and "{self.groups[name]}" above. Choose one.'
            )
        return name, group, _whole("threads", threads) if threads else None

    def _round(self, cell: str, schedule: str) -> tuple[int, Schedule]:
        numbered = "round" in self.columns
        schedule = schedule.casefold() or ("blocks" if numbered else "unpaired")
        if schedule not in get_args(Schedule):
            raise ValueError(f'"{schedule}" is not a schedule. {suggest(schedule, get_args(Schedule))}')
        return _whole("round", cell) if numbered else 1, cast(Schedule, schedule)

    def _metric(self, cell: str, unit: str, better: str) -> tuple[str, Metric]:
        known = known_metric(_identifier(cell))
        name = _identifier(cell) if known else _text(cell)
        if not name:
            raise ValueError("the metric is empty. Name it on every row.")
        if known and len(self.metrics) > 1:
            unit = better = ""  # one cell can't speak for several columns
        better = better.casefold() or (known.better if known else "")
        if not better:
            raise ValueError(f'"{name}" is not a known metric. Say higher or lower in a "better" column.')
        if better not in get_args(Better):
            raise ValueError(f'"{better}" is not a direction. Write higher or lower.')
        definition = Metric(_text(unit) or (known.unit if known else ""), cast(Better, better))
        if (above := self.definitions.setdefault(name, definition)) != definition:
            raise ValueError(
                f'{name} is in "{definition.unit}" and {better} is better, but above it is in "{above.unit}" '
                f"and {above.better} is. Make them agree."
            )
        return name, definition


def _whole(column: str, cell: str) -> int:
    if match := _WHOLE.fullmatch(cell):
        return int(match[1])
    raise ValueError(f'"{cell[:40]}" is not valid for {column}. Write a whole number, counting from 1.')
