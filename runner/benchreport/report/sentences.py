"""What sentences are made of: text that points at its numbers, and words for groups, metrics and results."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import Cell, Group
from benchreport.report.numbers import format_percent, format_ratio, plural


class CellLink(NamedTuple):
    cell: int  # an index into Analysis.cells


class GroupLink(NamedTuple):
    base: str
    group: str
    threads: int | None


class SectionLink(NamedTuple):
    section: str  # its anchor


Link = CellLink | GroupLink | SectionLink
# One end of a range of ratios.
End = tuple[float, Link]
SETUP, MISSING = SectionLink("setup"), SectionLink("missing")
# Leads nowhere.
CODE = SectionLink("")


class Span(NamedTuple):
    text: str  # never markup: it may hold users' names, so escape all of it
    link: Link | None = None


def command(words: str) -> Span:
    """Shown as code, where nothing can be escaped, so it must hold none of a user's text."""
    return Span(f"`{words}`", CODE)


class Sentence(NamedTuple):
    """One bullet of the tl;dr."""

    kind: str  # scripts read it in `compare --format json`
    spans: tuple[Span, ...]
    cells: tuple[int, ...] = ()

    @property
    def text(self) -> str:
        return plain(self.spans)


Text = list[Span]


Part = str | Span | Text


def text(*parts: Part) -> Text:
    spans: Text = []
    for part in parts:
        for span in [Span(part)] if isinstance(part, str) else [part] if isinstance(part, Span) else part:
            if spans and span.link is None and spans[-1].link is None:
                spans[-1] = Span(spans[-1].text + span.text)
            elif span.text:
                spans.append(span)
    return spans


def plain(spans: Iterable[Span]) -> str:
    return "".join(span.text for span in spans)


def joined(parts: Iterable[Part], separator: str = " ") -> Text:
    return text(*[piece for part in parts if part for piece in (separator, part)][1:])


def listed(parts: Sequence[Part], most: int | None = None, conjunction: str = "and") -> Text:
    """a, b and c. Past `most`: a, b and 5 more."""
    if most and len(parts) > most:
        parts = [*parts[: most - 1], f"{len(parts) - most + 1} more"]
    return joined([joined(parts[:-1], ", "), *parts[-1:]], f" {conjunction} ")


def sentence(kind: str, *statements: Part, cells: Iterable[int] = ()) -> Sentence:
    return Sentence(kind, tuple(joined(statements)), tuple(dict.fromkeys(cells)))


class Wording(NamedTuple):
    verb: str
    noun: str
    less: str = "less"
    more: str = "more"
    as_much: str = "as much"


def _level(noun: str) -> Wording:
    return Wording("has", noun, "lower", "higher", "as high")


_METRICS = {
    **dict.fromkeys(("qps", "tps", "ops_s", "rows_s", "mib_s"), Wording("gets", "throughput")),
    "read_mib_s": Wording("gets", "read throughput"),
    "write_mib_s": Wording("gets", "write throughput"),
    "iops": _level("IOPS"),
    "seconds": Wording("takes", "time"),
    "cpu_seconds": Wording("uses", "CPU time"),
    "cpu_us_per_op": Wording("uses", "CPU per operation"),
    "peak_rss_mib": _level("peak RSS"),
    "peak_vsz_mib": _level("peak VSZ"),
    "disk_mib": Wording("uses", "disk space"),
    "latency_avg_ms": _level("average latency"),
}


def wording(metric: str) -> Wording:
    if metric in _METRICS:
        return _METRICS[metric]
    latency = re.fullmatch(r"latency_(.+)_ms", metric)
    return _level(f"{latency[1]} latency" if latency else metric)


def metric_label(metric: str) -> str:
    return wording(metric).noun


def group_label(analysis: Analysis, group: str) -> str:
    return analysis.declared.group(group).label or group


def times(ratio: float | None, link: Link | None = None) -> Span:
    return Span(f"{format_ratio(ratio or 1)}×", link)


def amount(
    words: Wording,
    ends: Sequence[End],
    base: str | None = None,
    *,
    named: bool = False,
    in_order: bool = False,
) -> Text:
    """Such as "22% less"; named, "22% less throughput"; with a base, "22% less throughput than 5.7".

    Several ratios, all on one side of 1, are given as a range: the smaller change first, unless `in_order`.
    """
    ordered = _extremes(ends, lambda end: abs(end[0] - 1), in_order)
    as_factor = any(abs(ratio - 1) >= 0.505 for ratio, _ in ends)
    first, last = (
        times(ratio, link) if as_factor else Span(format_percent(ratio - 1), link) for ratio, link in ordered
    )
    number = text(first) if first.text == last.text else text(first, " to ", last)
    noun = f" {words.noun}" if base or named else ""
    if as_factor:
        return text(number, f" the{noun}" if noun else f" {words.as_much}", f" of {base}" if base else "")
    direction = words.less if ordered[0][0] < 1 else words.more
    return text(number, f" {direction}{noun}", f" than {base}" if base else "")


def _extremes(ends: Sequence[End], size: Callable[[End], float], in_order: bool) -> list[End]:
    """Beside a list of thread counts, a reader takes the first number for the first count."""
    ordered = sorted(ends, key=size)
    return sorted([ordered[0], ordered[-1]], key=ends.index if in_order else size)


def spread(ends: Sequence[End], *, in_order: bool = False) -> Text:
    """0.96× to 1.02×."""
    low, high = (times(*end) for end in _extremes(ends, lambda end: end[0], in_order))
    return text(low) if low.text == high.text else text(low, " to ", high)


def group_end(group: Group) -> End:
    link = (
        SectionLink("summary") if group.group is None else GroupLink(group.base, group.group, group.threads)
    )
    return group.ratio or 1, link


def count_tests(analysis: Analysis, count: int) -> str:
    """A test at each of several thread counts, or of several variants, is a result."""
    one_each = len({test.name for test in analysis.tests}) == len(analysis.tests)
    return plural(count, "test" if one_each else "result")


def at_threads(analysis: Analysis, threads: Sequence[int | None]) -> Text:
    """Nothing in a run with one thread count."""
    known = [count for count in threads if count is not None]
    if not known or len({test.threads for test in analysis.tests}) == 1:
        return []
    return text(" at ", listed([str(count) for count in known]), " thread" if known == [1] else " threads")


def cell_name(analysis: Analysis, cell: Cell) -> str:
    return plain(text(cell.test, at_threads(analysis, [cell.threads])))


def subject_name(analysis: Analysis, subject: Group | Cell) -> Text:
    """What follows "the loss": " on writes at 8 threads", or nothing for all the tests."""
    if isinstance(subject, Cell):
        return text(" on ", cell_name(analysis, subject))
    label = f" on {group_label(analysis, subject.group)}" if subject.group else ""
    return text(label, at_threads(analysis, [subject.threads]))


def is_loss(analysis: Analysis, ratio: float | None) -> bool:
    return ((ratio or 1) < 1) == (analysis.better == "higher")


def tolerance(analysis: Analysis) -> str:
    return f"{analysis.tolerance * 100:g}%"


def some_tests(analysis: Analysis, names: Sequence[str], most: int) -> Part:
    if len(names) == len({test.name for test in analysis.tests}) > 2:
        return "every test"
    return plural(len(names), "test") if len(names) > most else listed(names)


def during_and_for(analysis: Analysis, variants: Sequence[str], tests: Sequence[str]) -> Text:
    during = some_tests(analysis, tests, most=2)
    return text(
        text(" during ", during) if tests else "",
        text(", for " if tests else " for ", listed(variants, 3))
        if 0 < len(variants) < len(analysis.variants)
        else "",
    )


def closed(words: str) -> str:
    """Someone else's words, so that another sentence can follow them."""
    return words if words.endswith((".", "!", "?", "…", "。")) else f"{words}."
