"""From a table's rows to measurements."""

import re
import shlex
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from operator import itemgetter
from statistics import fmean, median
from typing import NamedTuple, cast, get_args

from benchreport.api import (
    MOST_VALUES,
    UNKNOWN_UNIT,
    Better,
    InputError,
    Measurement,
    Reading,
    Schedule,
    SourceFile,
    known_metric,
    suggest,
)
from benchreport_plugins.readers.groups import suite_group, suite_name
from benchreport_plugins.readers.tables.columns import is_label
from benchreport_plugins.readers.tables.header import LEGEND, Row, filled
from benchreport_plugins.readers.tables.layout import Layout
from benchreport_plugins.readers.tables.names import as_name, identifier, metric_column
from benchreport_plugins.readers.tables.numbers import (
    read_numbers,
    scaled,
    unit_factor,
    warn_of_thousands_dots,
)

_WHOLE = re.compile(r"0*([1-9]\d{0,8}|[1-9]\d{0,2}[,.' \u00a0\u202f](?!000)\d{3})([.,]0{1,2})?", re.ASCII)
_SUMMARIES = {"total", "grand total", "sum", "average", "avg", "mean", "median", "geomean", "geometric mean"}
_RELATIVE = "relative"
_SECOND_TABLE = (
    "a second table starts here, with the same rows as the first. Give each a file, or add a column that "
    'says what sets them apart: "variant", "test" or "round".'
)
# No server's queries a second are all this near to 1.
_LEAST_RATIO, _MOST_RATIO = 0.4, 5


class _Meaning(NamedTuple):
    """Of a number."""

    metric: str
    unit: str
    better: Better
    factor: float


class SecondTable(InputError):
    """It repeats the rows of an earlier one, under a header of its own."""


def read_rows(
    file: SourceFile, layout: Layout, rows: Iterable[Row], delimiter: str, headings: Mapping[int, str]
) -> Reading:
    """`headings`, by line, are a part of the names of its tests, or of its variants if it names none."""
    return _Table(file, layout, delimiter).read(rows, headings)


class _Table:
    def __init__(self, file: SourceFile, layout: Layout, delimiter: str) -> None:
        self.file, self.hints, self.layout, self.delimiter = file, file.hints, layout, delimiter
        self.keys = layout.keys
        self.reading = Reading(facts=layout.facts, base_is_first={"better", "schedule"} <= layout.keys.keys())
        self.reading.base_is_first |= bool(layout.relative_to)
        if layout.relative_to:
            self.reading.variants[layout.relative_to] = {}
        self.definitions: dict[str, tuple[str, Better]] = {}
        self.groups: dict[str, str] = {}
        self.latest_header = layout.line

    def read(self, rows: Iterable[Row], headings: Mapping[int, str]) -> Reading:
        # A table repeats a few names many times over, so each combination is checked once.
        variant_of, test_of = cache(self._variant), cache(self._test)
        round_of, meaning_of = cache(self._round), cache(self._meaning)
        keys_of = itemgetter(*(self.keys.get(name, -1) for name in Measurement._fields))
        levels = list(self.layout.factors.values())
        found, lines, texts = [], array("I"), []
        seen: dict[tuple[object, ...], int] = {}
        unexplained, clock = self.layout.unexplained, self.layout.clock
        labels: dict[int, list[str]] = {}
        for line, cells in self._full(rows):
            for role, parts in self.layout.parts.items():
                words = (f"{name}={cells[at]}" if role == "test" else cells[at] for at, name in parts.items())
                cells[self.keys[role]] = " ".join([cells[self.keys[role]], *words])
            if unexplained:
                labels[line] = [cells[at] for at in unexplained]
            variant, test, group, threads, round_, metric, _, unit, better, schedule = keys_of(cells)
            heading = headings.get(line, "")[:60]
            if heading and not (self.layout.wide or "variant" in self.keys):
                variant, heading = heading, ""
            try:
                when = round_of(round_, schedule)
                for at, own_metric, own_unit, own_variant, own_test in self.layout.values:
                    who = variant_of(own_variant or variant, *[cells[index] for index in levels])
                    what = test_of(own_test or test, group, threads, heading)
                    meaning = meaning_of(own_metric or metric, own_unit, unit, better)
                    key = (who, what, when[0], meaning.metric, None if clock is None else cells[clock])
                    if key in seen and unexplained:
                        self._refuse_unlike(labels[seen[key]], labels[line], seen[key])
                    if key in seen and not self.hints.repeats and clock is None:
                        if seen[key] < self.latest_header:
                            place = self.file.place(self.latest_header)
                            raise SecondTable(f"{place}: {_SECOND_TABLE}")
                        raise ValueError(self._duplicate(who, what[0], seen[key]))
                    seen[key] = line
                    found.append((who, what, when, meaning))
                    lines.append(line)
                    texts.append(cells[at])
            except ValueError as error:
                raise self.file.error(line, str(error)) from None
            if len(found) > MOST_VALUES:
                raise self.file.error(
                    line, f"the table passes the limit of {MOST_VALUES:,} values. Split it."
                )
        repeats = len(seen) < len(found)
        del seen
        if self.delimiter == ";":
            warn_of_thousands_dots(self.file, lines, texts)

        def scale(at: int, unit: str) -> float:
            try:
                return self._factor(unit, *found[at][3][:2]) / found[at][3].factor
            except ValueError as error:
                raise self.file.error(lines[at], str(error)) from None

        groups = self.groups
        measurements = [
            Measurement(
                who, test, groups[test], threads, round_, name, scaled(value, factor), unit, better, schedule
            )
            for (who, (test, threads), (round_, schedule), (name, unit, better, factor)), value in zip(
                found, read_numbers(self.file, lines, texts, scale), strict=True
            )
            if value is not None
        ]
        if len(measurements) < len(found):
            measured = {(row.test, row.threads) for row in measurements}
            blank = dict.fromkeys(what for _, what, *_ in found if what not in measured)
            self.reading.blank = [(test, groups[test], threads) for test, threads in blank]
        if clock is not None:
            measurements = self._as_runs(measurements, repeats=repeats)
        elif repeats:
            measurements = _as_repetitions(measurements)
        self.reading.measurements = self._with_true_units(measurements)
        return self.reading

    def _full(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The rows of results, each with an empty cell at its end for the columns that are not there."""
        header, width = self.layout.header, self.layout.width
        first, label = header[0] if header else None, self.keys.get("test", 0)
        asides = []
        for line, cells in rows:
            if cells[0] == first and first and self._is_header(line, cells):
                self.latest_header = line
                continue
            if not any(cells[1:]):
                if not cells[0].startswith(("#", "```")):
                    self._refuse_legend(line, cells[0])
                    asides.append((line, cells[0]))
                continue
            if len(cells) != width and (len(cells) < width or any(cells[width:])):
                if cells[0].startswith("#"):
                    continue
                quotes = f", and put quotes around any cell that holds {self.delimiter!r}" * (
                    self.delimiter in (",", ";")
                )
                raise self.file.error(
                    line,
                    f"the {'header' if header else 'table'} has {width} columns, this row {len(cells)}. "
                    f"Give every row a cell for each column{quotes}.",
                )
            if self.layout.wide and cells[: filled(cells)] == header:
                self.latest_header = line
                continue
            if self._is_summary(cells, label):
                asides.append((line, cells[label] or cells[0]))
                continue
            cells.append("")
            yield line, cells
        if asides:
            (line, text), more = asides[0], f" and {len(asides) - 1} more like it" if asides[1:] else ""
            self.file.warn(f'{self.file.place(line)}: left out "{text[:40]}"{more}: not a test\'s result.')

    def _is_summary(self, cells: list[str], label: int) -> bool:
        if self.layout.wide:
            return cells[label].casefold() in _SUMMARIES
        return not cells[label] and cells[0].casefold() in _SUMMARIES

    def _is_header(self, line: int, cells: list[str]) -> bool:
        """Tables joined with cat repeat their header."""
        if list(map(identifier, cells[: filled(cells)])) == list(map(identifier, self.layout.header)):
            return True
        if self.layout.wide and any(cells[1:]):
            raise self.file.error(line, "a second table starts here, with other columns. Give each a file.")
        return False

    def _refuse_legend(self, line: int, text: str) -> None:
        if LEGEND.match(text):
            raise self.file.error(line, "a second legend starts here. Give each table a file.")

    def _refuse_unlike(self, first: list[str], second: list[str], line: int) -> None:
        for name, one, other in zip(self.layout.unexplained.values(), first, second, strict=True):
            if one != other and is_label(name, one) and is_label(name, other):
                raise ValueError(
                    f'this row is like line {line} except in "{name}" ({one[:30]} and {other[:30]}). '
                    f"Say what that column is: --column {shlex.quote(name + '=variant')}, or test, threads, "
                    "round or ignore."
                )

    def _as_runs(self, rows: list[Measurement], *, repeats: bool) -> list[Measurement]:
        """The mean of each run's moments. Percentiles and extremes have no mean."""
        if repeats:
            raise self.file.error(None, 'its clock starts again. Number its runs in a "round" column.')
        self.file.warn(f"{self.file.name}: its rows are moments of one run, so they were averaged.")
        runs = defaultdict(list)
        for row in rows:
            if (
                not re.fullmatch(r"latency_(p.*|min|max)_ms|peak_.*", row.metric)
                or len(self.definitions) == 1
            ):
                runs[row._replace(value=0)].append(row.value)
        return [run._replace(value=fmean(values)) for run, values in runs.items()]

    def _duplicate(self, variant: str, test: str, first: int) -> str:
        fix = "give it another round" if "round" in self.keys else 'number repetitions in a "round" column'
        return (
            f'"{variant}" on {test} is a duplicate of line {first}. Remove one, {fix}, or pass --repeats to '
            "count them as repetitions."
        )

    def _variant(self, cell: str, *cells: str) -> str:
        if not cell and "variant" in self.keys:
            raise ValueError("the variant is empty. Name it on every row.")
        name = as_name(cell) or self.file.variant
        levels = self.reading.variants.setdefault(name, {})
        for factor, level in zip(self.layout.factors, map(as_name, cells), strict=True):
            if level and levels.setdefault(factor, level) != level:
                raise ValueError(
                    f'"{name}" has {factor} "{level}" here and "{levels[factor]}" above. '
                    "Give each level a variant of its own."
                )
        return name

    def _test(self, cell: str, group_cell: str, threads: str, heading: str) -> tuple[str, int | None]:
        cell = f"{heading} {cell}".strip()
        if not cell and "test" in self.keys:
            raise ValueError("the test is empty. Name it on every row.")
        name = as_name(cell) or self.hints.test or "all"
        group = as_name(group_cell) if "group" in self.keys else suite_group(name)
        above = self.groups[name] = self.groups.get(name) or group
        if group and above.casefold() != group.casefold():
            raise ValueError(f'{name} is in the group "{group}" here and "{above}" above. Choose one.')
        return name, _whole("threads", threads) if threads else self.hints.threads

    def _round(self, cell: str, schedule: str) -> tuple[int, Schedule]:
        number = _whole("round", cell) if "round" in self.keys else self.hints.round
        schedule = schedule.casefold() or ("blocks" if number else "unpaired")
        if schedule not in get_args(Schedule):
            raise ValueError(f'"{schedule}" is not a schedule. {suggest(schedule, get_args(Schedule))}')
        return number or 1, cast(Schedule, schedule)

    def _meaning(self, cell: str, column_unit: str, unit: str, better: str) -> _Meaning:
        name, named_unit = metric_column(cell) or (as_name(cell), "")
        known = known_metric(name)
        if not name:
            raise ValueError("the metric is empty. Name it on every row.")
        if known and len(self.layout.values) > 1 and not self.layout.wide:
            unit = better = ""  # one cell can't speak for several columns
        # A row with both describes itself, as an export's does.
        stated = bool(unit and better)
        unit = as_name(unit) or column_unit or named_unit
        if not unit and self.hints.unit and self.hints.metric in (None, name):
            unit = self.hints.unit
        better = better.casefold() or (known.better if known else self.hints.better or "")
        if not better:
            raise ValueError(
                f'"{name}" is not a known metric, such as qps, seconds or latency_p95_ms. Pass --better '
                'higher or --better lower, or say which in a "better" column.'
            )
        if better not in get_args(Better):
            raise ValueError(f'"{better}" is not a direction. Write higher or lower.')
        direction = cast(Better, better)
        if self.layout.wide and "metric" not in self.keys and self.hints.better not in (None, better):
            raise ValueError(f"for {name}, {better} is better. Say what the table holds with --metric.")
        if unit == UNKNOWN_UNIT:
            return _Meaning(name, unit, direction, 1)
        factor = 1.0
        if known and not stated and not (unit == self.hints.unit and unit_factor(unit, known.unit) is None):
            factor, unit = self._factor(unit, name, known.unit) if unit else 1, known.unit
        if (above := self.definitions.setdefault(name, (unit, direction))) != (unit, direction):
            raise ValueError(
                f'{name} is in "{unit}" and {better} is better, but above it is in "{above[0]}" '
                f"and {above[1]} is. Make them agree."
            )
        return _Meaning(name, unit, direction, factor)

    def _factor(self, written: str, metric: str, unit: str) -> float:
        if (factor := unit_factor(written, unit)) is None:
            raise ValueError(
                f'"{written}" is an unknown unit for {metric}{f", which is in {unit}" if unit else ""}. '
                "If the values are something else, pass --metric; to keep them as they are, pass "
                f"--unit '{written}'."
            )
        return factor

    def _with_true_units(self, rows: list[Measurement]) -> list[Measurement]:
        """Neither ratios nor the score of a scan are queries a second."""
        base = self.layout.relative_to
        first = self.layout.values[0].variant
        ones = [row.value == 1 for row in rows if row.variant == first] if first else []
        if base or (len(ones) > (0 if self.layout.assumed else 2) and all(ones)):
            self.file.warn(f'{self.file.name}: the values are ratios to "{base or first}", not rates.')
            return _with_base(rows, base)
        scans = {test for test in self.groups if suite_name(test) == "scan"}
        values = [row.value for row in rows if row.test not in scans]
        if (
            self.layout.assumed
            and not self.hints.unit
            and values[1:]
            and max(values) < _MOST_RATIO
            and _LEAST_RATIO < median(values) < 1 / _LEAST_RATIO
        ):
            self.file.warn(
                f"{self.file.name}: the values look like ratios to a base that is left out, here called "
                '"base". If they are rates, pass --metric qps.'
            )
            self.reading.variants, self.reading.base_is_first = {"base": {}} | self.reading.variants, True
            return _with_base(rows, "base")
        if self.layout.assumed:
            self.file.warn(
                f"{self.file.name}: read as throughput (qps, higher is better), with a column for each "
                f"{'test' if 'variant' in self.keys else 'variant'}. If it is something else, pass --metric."
            )
        if not scans or {"value", "unit"} & set(self.keys) or self.hints.unit:
            return rows
        return [
            row._replace(unit=UNKNOWN_UNIT) if row.test in scans and row.metric == "qps" else row
            for row in rows
        ]


def _with_base(ratios: list[Measurement], base: str) -> list[Measurement]:
    """`base` is empty if it is among them."""
    given = any(row.variant == base for row in ratios)
    implied = {(row.test, row.threads, row.round): row for row in ratios if base and not given}
    rows = [row._replace(variant=base, value=1.0) for row in implied.values()] + ratios
    return [row._replace(unit=_RELATIVE) for row in rows]


def _as_repetitions(rows: list[Measurement]) -> list[Measurement]:
    """Counted in the order they stand, which pairs nothing."""
    counts: Counter[tuple[object, ...]] = Counter()
    numbered = []
    for row in rows:
        counts[key := (row.variant, row.test, row.threads, row.metric)] += 1
        numbered.append(row._replace(round=counts[key], schedule="unpaired"))
    return numbered


def _whole(column: str, cell: str) -> int:
    if match := _WHOLE.fullmatch(cell):
        return int(re.sub(r"\D", "", match[1]))
    raise ValueError(f'"{cell[:40]}" is not valid for {column}. Write a whole number, counting from 1.')
