"""What sentences are made of: text that points at its numbers, and words for groups, metrics and results."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import Cell, Group, Judged
from benchreport.report.numbers import format_interval, format_percent, format_percents, format_ratio, plural
from benchreport.results.migration import implied_product
from benchreport.results.model import RunInfo


class CellLink(NamedTuple):
    cell: int  # an index into Analysis.cells


class FigureLink(NamedTuple):
    """To any other cell of a table, which a section marks with the same key."""

    key: tuple[object, ...]


class SectionLink(NamedTuple):
    section: str  # its anchor


Link = CellLink | FigureLink | SectionLink
DIFFERENCES, MISSING, WARNINGS = map(SectionLink, ("differences", "missing", "warnings"))
# The most in a post's first bullet, which must be fit to quote alone.
FIRST_WORDS = 25
_COMMIT = re.compile(r"[0-9a-f]{10}|[0-9a-f]{40}")
_RELEASE = re.compile(r"\d+(\.\d+)*")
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


def count_words(spans: Iterable[Span]) -> int:
    return len(plain(spans).split())


def sentence(kind: str, *statements: Part, cells: Iterable[int] = ()) -> Sentence:
    def capitalised(statement: Text) -> Text:
        """Only our own words. A name stays as it was typed."""
        opening = re.sub(
            r"^((release|variant)s?(?= \d)|commit(?= [0-9a-f]{7}\b))",
            lambda found: found[0].capitalize(),
            statement[0].text,
        )
        return [statement[0]._replace(text=opening), *statement[1:]]

    whole = joined(map(capitalised, filter(None, map(text, statements))))
    return Sentence(kind, tuple(whole), tuple(dict.fromkeys(cells)))


def called(info: RunInfo, variant: str, after: str = "") -> str:
    """As a person would: "MySQL 9.6.0" for 9. `after` a like name, the release alone will do."""
    if _COMMIT.fullmatch(variant):
        return f"commit {variant[:7]}"
    if not variant[:1].isdigit():
        return variant
    facts = {each.name: each.facts for each in info.variants}
    own, versions = facts.get(variant, {}), [each.get("version") for each in facts.values()]
    ran = f"{own.get('version')}.".startswith(f"{variant}.") and versions.count(own["version"]) == 1
    release = own["version"] if ran else variant
    if after[:1].isdigit() and facts.get(after, {}).get("engine") == own.get("engine"):
        return release
    if not _RELEASE.fullmatch(variant) or not (ran or "." in variant):
        return f"variant {variant}"
    return f"{implied_product(own.get('engine', 'release'))} {release}"


class Wording(NamedTuple):
    verb: str
    noun: str
    less: str = "less"
    more: str = "more"
    as_much: str = "as much"
    worse: str = "worse"
    better: str = "better"


def _speed(verb: str, noun: str) -> Wording:
    return Wording(verb, noun, worse="slower", better="faster")


def _level(noun: str) -> Wording:
    return Wording("has", noun, "lower", "higher", "as high")


_METRICS = {
    **dict.fromkeys(("qps", "tps", "ops_s", "rows_s", "mib_s"), _speed("gets", "throughput")),
    "read_mib_s": _speed("gets", "read throughput"),
    "write_mib_s": _speed("gets", "write throughput"),
    "iops": _level("IOPS"),
    "seconds": _speed("takes", "time"),
    "us_per_op": _speed("takes", "time per operation"),
    "cpu_seconds": _speed("uses", "CPU time"),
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


def is_factor(ratio: float | None) -> bool:
    """A change is told as a percentage, unless it more than doubles."""
    return (ratio or 1) >= 2.005


def magnitude(ratio: float | None) -> str:
    """22%, or 2.89×."""
    ratio = ratio or 1
    if ratio < 0.0095:
        return "over 99%"
    return f"{format_ratio(ratio)}×" if is_factor(ratio) else format_percent(ratio - 1)


def amount(
    words: Wording, ratio: float | None, link: Link | None, base: str = "", *, named: bool = False
) -> Text:
    """Such as "22% less"; named, "22% less throughput"; with a base, "22% less throughput than 5.7"."""
    noun = f" {words.noun}" if base or named else ""
    if is_factor(ratio):
        return text(
            Span(magnitude(ratio), link),
            f" the{noun}" if noun else f" {words.as_much}",
            f" of {base}" if base else "",
        )
    direction = words.less if (ratio or 1) < 1 else words.more
    return text(Span(f"{magnitude(ratio)} {direction}", link), noun, f" than {base}" if base else "")


def interval(result: Judged, link: Link) -> Text:
    """Of a settled change, on the scale of its `amount`: " (38–42%)"."""
    low, high = result.low, result.high
    if low is None or high is None or low <= 1 <= high:
        return []
    ends = sorted((abs(low - 1), abs(high - 1)))
    shown = f"{format_interval(low, high)}×" if is_factor(result.ratio) else format_percents(*ends)
    return text(" ", Span(f"({shown})", link))


def on_one_scale(items: Sequence[tuple[float | None, Text]]) -> list[Text]:
    """Of (ratio, clause), those clauses that share the first one's scale."""
    return [clause for ratio, clause in items if is_factor(ratio) == is_factor(items[0][0])]


def mean_link(group: Group) -> Link:
    """A group of one test is that test."""
    return CellLink(group.cells[0]) if len(group.cells) == 1 else FigureLink(("mean", group.cells))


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
    role, threads = analysis.declared.test(cell.test), plain(at_threads(analysis, [cell.threads]))
    if role.rate:
        return f"{role.curve or cell.test} at {role.rate:,.10g} a second{threads.replace(' at ', ' with ')}"
    return cell.test + threads


def subject_name(analysis: Analysis, subject: Group | Cell) -> Text:
    """What follows "the loss": " on writes at 8 threads", or nothing for all the tests."""
    if isinstance(subject, Cell):
        return text(" on ", cell_name(analysis, subject))
    if len(subject.cells) == 1 and len(analysis.tests) > 1:
        return subject_name(analysis, analysis.cells[subject.cells[0]])
    label = f" on {group_label(analysis, subject.group)}" if subject.group else ""
    return text(label, at_threads(analysis, [subject.threads]))


def is_loss(analysis: Analysis, ratio: float | None) -> bool:
    return ((ratio or 1) < 1) == (analysis.better == "higher")


def tolerance(analysis: Analysis) -> str:
    return f"{analysis.tolerance * 100:g}%"


def is_every_test(analysis: Analysis, names: Sequence[str]) -> bool:
    return len(names) == len({test.name for test in analysis.tests}) > 2


def some_tests(analysis: Analysis, names: Sequence[str], most: int) -> Part:
    if is_every_test(analysis, names):
        return "every test"
    return plural(len(names), "test") if len(names) > most else listed(names)


def all_called(analysis: Analysis, variants: Sequence[str], most: int | None = None) -> Text:
    info = analysis.study.info
    return together([called(info, name, variants[0] * bool(n)) for n, name in enumerate(variants)], most)


def together(names: Sequence[str], most: int | None = None) -> Text:
    """Of names from `called`: "releases 1.1 and 1.2"."""
    if names[1:] and names[1][:1].isdigit():
        names = [re.sub(r"^(release|variant)(?= \d)", r"\1s", names[0]), *names[1:]]
    return listed(names, most)


def during_and_for(analysis: Analysis, variants: Sequence[str], tests: Sequence[str]) -> Text:
    during = "every test" if is_every_test(analysis, tests) else listed(tests, 2)
    return text(
        text(" during ", during) if tests else "",
        text(", for " if tests else " for ", all_called(analysis, variants, 3))
        if 0 < len(variants) < len(analysis.variants)
        else "",
    )


def closed(words: str) -> str:
    """Someone else's words, so that another sentence can follow them."""
    return words if words.endswith((".", "!", "?", "…", "。")) else f"{words}."
