"""How the variants fare against their base: the opening sentences, and statistics of the ratios."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import LARGE, Comparison, Group, beyond, changed, size
from benchreport.report import markdown as md
from benchreport.report.charts import COLOURS
from benchreport.report.matrix import (
    STATISTICS,
    Matrix,
    ShownRatio,
    parted_table,
    ratio_table,
    statistics_cells,
)
from benchreport.report.numbers import format_bound, format_interval, format_value, plural
from benchreport.report.page import Page, Panel
from benchreport.report.sentences import (
    CellLink,
    GroupLink,
    SectionLink,
    Sentence,
    Span,
    Text,
    amount,
    at_threads,
    cell_name,
    count_tests,
    group_end,
    group_label,
    is_loss,
    joined,
    listed,
    plain,
    sentence,
    spread,
    text,
    times,
    tolerance,
    wording,
)
from benchreport.report.topic import TOP, Place, Said, Topic, by_base, once_per_analysis, up_to_newest
from benchreport.report.topics.memory import Memory, find_memory
from benchreport.results.grouping import grouped

MOST_OVERVIEWS = 3
_MOST_CLAUSES = 4
_FEW_CLAUSES = 3
# An interval that spans more than this factor says nothing worth printing.
_USELESS = 10
# With more rows than this, only the geometric means stay in sight.
_ONE_TABLE = 16
_FEW_SCOPES = 6
# A bound on the worst loss is news up to this many tolerances.
_REASSURING = 2.5


class Opening(NamedTuple):
    """Comparisons that are told together. A ranking has the best first."""

    form: Literal["overview", "brief", "alike", "undecided", "ranking"]
    comparisons: Sequence[Comparison]


@once_per_analysis
def find_openings(analysis: Analysis) -> list[Opening]:
    return list(overviews(analysis, by_base(analysis)[0], MOST_OVERVIEWS))


def openings_told(analysis: Analysis) -> list[Opening]:
    memory = find_memory(analysis)
    return [each for each in find_openings(analysis) if not memory or _adds_to(memory, each, analysis)]


def overviews(analysis: Analysis, comparisons: Sequence[Comparison], most: int) -> Iterator[Opening]:
    """Of releases, the newest is the news. Of many other variants, the best and the worst are."""
    newest = next(reversed(up_to_newest(analysis)), None)
    news = [each for each in comparisons if each.variant == newest]
    others = [each for each in comparisons if each.variant != newest]
    others.sort(key=lambda each: -largest_change(analysis, each))
    if len(comparisons) <= most or news:
        told = news + (others if len(comparisons) <= most else [])
        undecided = [each for each in comparisons if each in told and _undecided(analysis, each)]
        steady = [each for each in comparisons if each in told and _steady(analysis, each)]
        alike = steady if len(steady) > 1 and len({each.base for each in steady}) == 1 else []
        for each in told:
            if each is next((one for one in told if one in alike), None):
                yield Opening("alike", alike)
            elif each not in undecided and each not in alike:
                brief = most == 1 or (bool(news) and each.variant != newest)
                yield Opening("brief" if brief else "overview", [each])
        for base in dict.fromkeys(each.base for each in undecided):
            yield Opening("undecided", [each for each in undecided if each.base == base])
    else:
        higher = analysis.better == "higher"
        yield Opening(
            "ranking", sorted(comparisons, key=lambda each: each.overall.ratio or 1, reverse=higher)
        )


def largest_change(analysis: Analysis, comparison: Comparison) -> float:
    """Of its means; 0 if none has changed."""
    return max((size(group) for group in comparison.means if changed(group, analysis.tolerance)), default=0)


def _steady(analysis: Analysis, comparison: Comparison) -> bool:
    return (
        comparison.overall.verdict != "inconclusive"
        and not any(beyond(group, analysis.tolerance) for group in comparison.means)
        and not any(analysis.cells[i].verdict in ("better", "worse") for i in comparison.overall.cells)
    )


def _undecided(analysis: Analysis, comparison: Comparison) -> bool:
    return all(group.verdict == "inconclusive" for group in comparison.means) and not any(
        analysis.cells[index].verdict in ("better", "worse") for index in comparison.overall.cells
    )


def _adds_to(memory: Memory, finding: Opening, analysis: Analysis) -> bool:
    """The memory finding gives each of its variants' overall speed, which may be all there is to say."""
    more_to_say = len(analysis.tests) > 1 and finding.form != "undecided"
    return (
        not memory.leads or more_to_say or any(each not in memory.comparisons for each in finding.comparisons)
    )


def _outlier(analysis: Analysis, comparison: Comparison) -> int | None:
    """A test that lies far from the rest, for how close they lie together, and drags their mean."""
    cells = comparison.overall.cells
    if len(comparison.headline) > 1 or len(cells) < 4 or not changed(comparison.overall, analysis.tolerance):
        return None
    logs = {cell: math.log(analysis.cells[cell].ratio or 1) for cell in cells}
    middle = sum(logs.values()) / len(logs)
    outlier = max(logs, key=lambda cell: abs(logs[cell] - middle))
    rest = [log for cell, log in logs.items() if cell != outlier]
    others = sum(rest) / len(rest)
    stands_apart = abs(logs[outlier] - others) > 3 * (max(rest) - min(rest))
    drags = abs(middle - others) > max(analysis.tolerance, abs(others) / 2)
    return outlier if stands_apart and drags and changed(analysis.cells[outlier], LARGE) else None


def tell(analysis: Analysis) -> Said:
    if len(analysis.variants) == 1 and analysis.values:
        yield Place.OVERVIEW, _alone(analysis)
    for finding in openings_told(analysis):
        yield Place.OVERVIEW, opening(analysis, finding)


def opening(analysis: Analysis, finding: Opening) -> Sentence:
    forms = {"overview": _overview, "brief": _brief, "alike": _alike, "undecided": _cannot_tell}
    if finding.form == "ranking":
        return _ranking(analysis, finding.comparisons)
    cells = (cell for each in finding.comparisons for cell in each.overall.cells)
    statement = forms[finding.form](analysis, finding.comparisons)
    return sentence("summary", statement, _worst_loss(analysis, finding.comparisons), cells=cells)


def _worst_loss(analysis: Analysis, comparisons: Sequence[Comparison]) -> Text:
    """The answer to "did it regress?", where that is no."""
    bounds = [each.worst_loss for each in comparisons if each.worst_loss is not None]
    judged = [result for each in comparisons for result in each.means]
    lost = any(result.verdict == "worse" for result in judged) or any(
        analysis.cells[index].verdict == "worse" for each in comparisons for index in each.cells
    )
    if lost or len(bounds) < len(comparisons) or max(bounds) > _REASSURING * analysis.tolerance:
        return []
    # Another variant may well have lost.
    names = listed([each.variant for each in comparisons], conjunction="or")
    whose = text(" of ", names) if len(analysis.comparisons) > 1 else []
    if not max(bounds):
        return text("No test", whose, " loses.") if len(analysis.tests) > 1 else []
    bound = Span(format_bound(max(bounds)), SectionLink("results"))
    return text("No test", whose, " loses more than ", bound, ".")


def _overview(analysis: Analysis, comparisons: Sequence[Comparison]) -> Text:
    writer, outlier = _Overview(analysis, comparisons[0]), _outlier(analysis, comparisons[0])
    return joined(writer.statements() if outlier is None else writer.around(outlier))


def _brief(analysis: Analysis, comparisons: Sequence[Comparison]) -> Text:
    """Another comparison is the news."""
    if _outlier(analysis, comparisons[0]) is None:
        return _Overview(analysis, comparisons[0]).in_brief()
    return _overview(analysis, comparisons)


class _Overview:
    def __init__(self, analysis: Analysis, comparison: Comparison) -> None:
        self.analysis, self.comparison = analysis, comparison
        self.variant, self.base, self.overall = comparison.variant, comparison.base, comparison.overall
        self.words, self.tolerance = wording(analysis.metric), tolerance(analysis)
        self.cells = [analysis.cells[index] for index in self.overall.cells]
        # A group's thread counts are told together where they agree.
        buckets: dict[tuple[str | None, str], list[Group]] = defaultdict(list)
        for group in comparison.headline:
            if changed(group, analysis.tolerance):
                buckets[group.group, "less" if (group.ratio or 1) < 1 else "more"].append(group)
            else:
                buckets[group.group, "unclear" if group.verdict == "inconclusive" else "steady"].append(group)
        self.moved, self.steady, self.unclear = (
            [groups for (_, state), groups in buckets.items() if state in states]
            for states in (("less", "more"), ("steady",), ("unclear",))
        )
        self.over_all = _over_all(analysis, comparison)
        self.by_group = len(comparison.headline) > 1
        self.is_ = "measures" if self.overall.verdict == "single-run" else "is"

    def statements(self) -> list[Text]:
        overall_changed = changed(self.overall, self.analysis.tolerance)
        if self.moved:
            return [
                self._changes(),
                *self._rest(),
                self._in_all() if self.unclear and overall_changed else [],
            ]
        if overall_changed:
            return [self._overall_change(), *self._rest()]
        if any(cell.verdict in ("better", "worse") for cell in self.cells):
            return [self._some_tests(), *self._rest()]
        within = Span(f"within {self.tolerance}", SectionLink("summary"))
        if all(cell.verdict == "same" for cell in self.cells):
            every = self.over_all.replace(" over ", " on ", 1)
            return [text(f"{self.variant} and {self.base} are ", within, every, ".")]
        if not self.unclear:
            scope = text(" ", self._scopes(self.steady)) if self.by_group else text(self.over_all)
            in_order = len(self.steady) == 1 and self._lists_threads(self.steady[0])
            measured = spread([group_end(group) for group in self.comparison.headline], in_order=in_order)
            average = " on average" if len(self.cells) > 1 else ""
            return [
                text(
                    f"{self.variant} {self.is_} ",
                    within,
                    f" of {self.base}{average}",
                    scope,
                    " (",
                    measured,
                    ").",
                )
            ]
        if self.overall.verdict == "same":
            return [
                text(f"{self.variant} is ", within, f" of {self.base} on average{self.over_all}."),
                self._too_noisy(
                    [each for each in self.unclear if any(beyond(g, self.analysis.tolerance) for g in each)]
                ),
            ]
        return [_cannot_tell(self.analysis, [self.comparison]), *(self._rest() if self.by_group else [])]

    def in_brief(self) -> Text:
        """The mean of all the tests may stand for many changes only if they go one way."""
        one_way = len({(groups[0].ratio or 1) < 1 for groups in self.moved}) == 1
        if len(self.moved) > _FEW_CLAUSES and one_way and changed(self.overall, self.analysis.tolerance):
            return self._overall_change()
        return self.statements()[0]

    def _overall_change(self) -> Text:
        change = amount(self.words, [group_end(self.overall)], self.base)
        return text(f"{self.variant} {self.words.verb} ", change, self.over_all, ".")

    def around(self, outlier: int) -> list[Text]:
        odd = self.analysis.cells[outlier]
        rest = [(self.analysis.cells[i].ratio or 1, CellLink(i)) for i in self.overall.cells if i != outlier]
        if len({ratio < 1 for ratio, _ in rest}) == 1 and all(
            changed(c, self.analysis.tolerance) for c in self.cells
        ):
            usual = text(f"{self.variant} {self.words.verb} ", amount(self.words, rest, self.base))
        else:
            usual = text(f"{self.variant} measures ", spread(rest), f" the {self.words.noun} of {self.base}")
        exception = Span(f"{cell_name(self.analysis, odd)} ({times(odd.ratio).text})", CellLink(outlier))
        count = f" on {len(rest)} of {count_tests(self.analysis, len(self.cells))}."
        return [text(usual, count), text("The outlier is ", exception, ".")]

    def _changes(self) -> Text:
        def distance(groups: list[Group]) -> float:
            return max(abs((group.ratio or 1) - 1) for group in groups)

        largest = sorted(self.moved, key=distance, reverse=True)[:_MOST_CLAUSES]
        told = [groups for groups in self.moved if groups in largest]
        clauses = [
            text(self._amount(groups, None if index else self.base), " ", self._scope(groups))
            for index, groups in enumerate(told)
        ]
        if len({plain(self._amount(groups, None)) for groups in told}) == 1:
            shown = next(filter(self._lists_threads, told), [group for groups in told for group in groups])
            ends = [group_end(group) for group in shown]
            change = amount(
                self.words, ends, self.base, in_order=shown in told and self._lists_threads(shown)
            )
            clauses = [text(change, " ", self._scopes(told))]
        more = ", with smaller changes elsewhere" if len(told) < len(self.moved) else ""
        return text(f"{self.variant} {self.words.verb} ", listed(clauses), more, ".")

    def _amount(self, groups: list[Group], base: str | None) -> Text:
        ends = [group_end(group) for group in groups]
        return amount(self.words, ends, base, in_order=self._lists_threads(groups))

    def _lists_threads(self, groups: Sequence[Group]) -> bool:
        return len(groups) > 1 and not self._is_whole_group(groups)

    def _is_whole_group(self, groups: Sequence[Group]) -> bool:
        """One of several groups, at all its thread counts, so that its name says it all."""
        tests = self.analysis.tests
        every = len(groups) == len({test.threads for test in tests if test.group == groups[0].group})
        return every and len({test.group for test in tests}) > 1

    def _rest(self) -> list[Text]:
        if not self.by_group:
            return [text("Their mean is ", times(*group_end(self.overall)), ".")] if not self.moved else []
        within = Span(f"within {self.tolerance}", SectionLink("summary"))
        steady = (
            text(f"On average it {self.is_} ", within, " ", self._scopes(self.steady), ".")
            if self.steady
            else []
        )
        if len(self.steady) > 1 and 0 < len(self.moved) <= _MOST_CLAUSES and not self.unclear:
            steady = text(f"Elsewhere it {self.is_} ", within, " on average.")
        return [steady, self._too_noisy(self.unclear)]

    def _too_noisy(self, buckets: Sequence[list[Group]]) -> Text:
        parts = [
            text(
                spread([group_end(g) for g in each], in_order=self._lists_threads(each)),
                " ",
                self._scope(each),
            )
            for each in buckets
        ]
        return text("Too noisy to call: ", listed(parts, _MOST_CLAUSES), ".") if parts else []

    def _in_all(self) -> Text:
        change = amount(self.words, [group_end(self.overall)], named=True)
        return text(f"Taken{self.over_all}, it {self.words.verb} ", change, ".")

    def _some_tests(self) -> Text:
        counts = {
            verdict: sum(cell.verdict == verdict for cell in self.cells) for verdict in ("worse", "better")
        }
        (verdict, count), *others = [item for item in counts.items() if item[1]]
        share = Span(f"{count} of {count_tests(self.analysis, len(self.cells))}", SectionLink("results"))
        also = "".join(f" and {verdict} on {count}" for verdict, count in others)
        return text(f"{self.variant} is {verdict} than {self.base} on ", share, also, ".")

    def _scopes(self, buckets: Sequence[list[Group]]) -> Text:
        scopes = [self._scope(groups) for groups in buckets]
        # "for a, b and c" rather than "for a, for b and for c".
        shorter = [[Span(scope[0].text.removeprefix("for "))] for scope in scopes[1:]]
        return listed([scopes[0], *shorter], _MOST_CLAUSES)

    def _scope(self, groups: Sequence[Group]) -> Text:
        tests = self.analysis.tests
        name = groups[0].group
        threads = at_threads(self.analysis, [group.threads for group in groups])
        if len({test.group for test in tests}) > 1:
            every = self._is_whole_group(groups)
            return text(f"for {group_label(self.analysis, name or 'other tests')}", [] if every else threads)
        if threads:
            return text(threads[0].text.strip())
        return text(
            f"for {group_label(self.analysis, name)}"
            if name and len(tests) > 1
            else self.over_all.strip() or f"on {tests[0].name}"
        )


def _alike(analysis: Analysis, comparisons: Sequence[Comparison]) -> Text:
    """Variants that are within the tolerance of their one base, with no sign of more in any group."""
    cells = [index for each in comparisons for index in each.overall.cells]
    single = any(each.overall.verdict == "single-run" for each in comparisons)
    claim = text(
        listed([each.variant for each in comparisons]),
        " measure " if single else " are ",
        Span(f"within {tolerance(analysis)}", SectionLink("summary")),
        f" of {comparisons[0].base}",
    )
    scopes = {_over_all(analysis, each) for each in comparisons}
    if len(scopes) == 1 and all(analysis.cells[index].verdict == "same" for index in cells):
        return text(claim, scopes.pop().replace(" over ", " on ", 1), ".")
    groups = [group for each in comparisons for group in each.headline]
    if any(group.verdict == "inconclusive" for group in groups):
        groups = [each.overall for each in comparisons]
    average = " on average" if len(analysis.tests) > 1 else ""
    average += " in every group" if len({group.group for group in groups}) > 1 else ""
    measured = spread([group_end(group) for group in groups])
    return text(claim, average, " (", measured, ").")


def _cannot_tell(analysis: Analysis, comparisons: Sequence[Comparison]) -> Text:
    scopes = [_over_all(analysis, each) for each in comparisons]
    shared = len(set(scopes)) == 1
    clauses = []
    for index, (each, scope) in enumerate(zip(comparisons, scopes, strict=True)):
        low, high = each.overall.low or 1, each.overall.high or 1
        limits = Span(f"{format_interval(low, high)}×", SectionLink("summary"))
        allowed = text(limits if high / low < _USELESS else "almost any ratio")
        who = each.variant if len(comparisons) > 1 else "it"
        ratio = text(
            times(*group_end(each.overall)), "" if index else f" the {wording(analysis.metric).noun}"
        )
        note = text(" (", "" if index else "the noise allows ", allowed, ")")
        clauses.append(text(f"{who} measures ", ratio, "" if shared else scope, note))
    names = listed([each.variant for each in comparisons], conjunction="or")
    scope = f"{scopes[0]}," if shared and scopes[0] else ""
    return text("This run can't tell ", names, f" from {comparisons[0].base}:{scope} ", listed(clauses), ".")


def _over_all(analysis: Analysis, comparison: Comparison) -> str:
    cells = [analysis.cells[index] for index in comparison.overall.cells]
    if len(cells) == 1:
        return f" on {cell_name(analysis, cells[0])}" if len(analysis.tests) > 1 else ""
    whole = len(cells) == len(analysis.tests)
    count = "both tests" if whole and len(cells) == 2 == len({cell.test for cell in cells}) else ""
    count = count or ("all " if whole else "") + count_tests(analysis, len(cells))
    past_peak = any(analysis.cells[index].past_peak for index in comparison.cells)
    return f" over {count}{' before the peak' if past_peak else ''}"


def _ranking(analysis: Analysis, ranked: Sequence[Comparison]) -> Sentence:
    words = wording(analysis.metric)
    bases = {each.base for each in ranked}
    base = ranked[0].base if len(bases) == 1 else "their bases"
    moved = [each for each in ranked if changed(each.overall, analysis.tolerance)]
    better = [each for each in moved if not is_loss(analysis, each.overall.ratio)]
    worse = [each for each in reversed(moved) if is_loss(analysis, each.overall.ratio)]
    single = all(each.overall.verdict == "single-run" for each in ranked)
    opening = "On average, " if len(analysis.tests) > 1 else ""
    variants = plural(len(ranked), "variant")
    if not moved:
        measured = spread([group_end(each.overall) for each in ranked])
        if single or all(each.overall.verdict == "same" for each in ranked):
            claim = f"{'measure' if single else 'are'} within {tolerance(analysis)} of {base}"
            statement = text(opening + "all" if opening else "All", f" {variants} {claim} (", measured, ").")
        else:
            none = f"{opening}this" if opening else "This"
            statement = text(
                f"{none} run can't tell any of {variants} from {base}: they measure ", measured, "."
            )
        return sentence("summary", statement, cells=(cell for each in ranked for cell in each.overall.cells))

    sides = [
        (side, name, end)
        for side, name, end in ((better, "better", "best"), (worse, "worse", "worst"))
        if side
    ]
    side, name, _ = sides[0]
    verb = ("measure" if single else "are") if len(side) > 1 else ("measures" if single else "is")
    counts = f"{opening}{len(side)} of {variants} {verb} {name} than {base}"
    counts += "".join(f" and {len(side)} {name}" for side, name, _ in sides[1:])
    ends = [
        text(
            f"{'the' if index else 'The'} {end} is {side[0].variant}, with ",
            amount(
                words, [group_end(side[0].overall)], side[0].base if bases - {base} else None, named=not index
            ),
        )
        for index, (side, _, end) in enumerate(sides)
    ]
    cells = (cell for side, _, _ in sides for cell in side[0].overall.cells)
    return sentence("summary", text(counts, ". ", joined(ends, "; "), "."), cells=cells)


def _alone(analysis: Analysis) -> Sentence:
    statement = text(f"Only {analysis.variants[0]} was measured, so there is nothing to compare")
    if len(analysis.values) == 1 and analysis.absolute:
        (((_, test, _), value),) = analysis.values.items()
        result = Span(f"{format_value(value)} {analysis.unit}".strip(), SectionLink("results"))
        statement = text(statement, f". Its result on {test} is ", result)
    return sentence("summary", text(statement, "."))


def leads(page: Page) -> bool:
    """Of many variants, a reader wants the means before any one test."""
    return any(len(panel.comparisons) > len(COLOURS) for panel in page.panels)


def write(page: Page) -> Iterator[str]:
    if blocks := list(_statistics(page)):
        page.targets.pop(SectionLink("summary"), None)
        yield from blocks


def _statistics(page: Page) -> Iterator[str]:
    if len(page.analysis.tests) < 2 or not any(group.summary for group in page.analysis.groups):
        return
    if leads(page):
        yield f"{page.explanation} The tl;dr quotes the geometric means of these ratios."
        yield md.aside(page.key)
    else:
        yield "Statistics of the tests’ ratios. The tl;dr quotes geometric means."
    for panel in page.panels:
        if panel.rank:
            yield md.fold(md.escape(panel.title), *_panel(page, panel))
            continue
        if panel.levels:
            yield md.heading(3, md.escape(panel.title), page.anchor("summary against", panel.base))
        yield from _panel(page, panel)


def _panel(page: Page, panel: Panel) -> Iterator[str]:
    scopes = _scopes(page, panel)
    anchor = page.anchor("summary table")
    page.targets |= {GroupLink(panel.base, test.group, test.threads): anchor for test in page.analysis.tests}
    if leads(page) and not panel.rank:
        yield _chart(page, panel, scopes)
    if len(scopes) == 1 or sum(map(len, scopes.values())) <= _ONE_TABLE:
        yield _statistics_table(scopes, anchor)
        return
    matrix = _geomeans(panel, scopes)
    turned = len(scopes) < _FEW_SCOPES < len(panel.comparisons)
    yield ratio_table(matrix.transposed() if turned else matrix, anchor)
    yield md.fold("Mean, median, min, max and standard deviation", _statistics_table(scopes, None))


def _chart(page: Page, panel: Panel, scopes: dict[str, list[Group]]) -> str:
    """A row a variant, with a dot for each group if the colours suffice, else one for all the tests."""
    overall, *groups = scopes.items()
    matrix = _geomeans(panel, dict(groups if 0 < len(groups) <= len(COLOURS) else [overall])).transposed()
    if not any(matrix.known()):
        return ""
    subject = f"Geometric means of {page.metric_label} relative to {panel.base}"
    return page.ratio_chart(matrix, page.anchor("summary chart"), subject)


def _geomeans(panel: Panel, scopes: dict[str, list[Group]]) -> Matrix:
    variants = [comparison.variant for comparison in panel.comparisons]
    estimates = [
        {group.variant: ShownRatio.of(group, group.past_peak) for group in groups}
        for groups in scopes.values()
    ]
    rows = [[by_variant.get(variant, ShownRatio(None)) for variant in variants] for by_variant in estimates]
    return Matrix("Geometric mean", list(scopes), "Variant", variants, rows)


def _scopes(page: Page, panel: Panel) -> dict[str, list[Group]]:
    """Every variant's result over all the tests, then over each group, by title."""
    groups = [group for comparison in panel.comparisons for group in comparison.groups]
    past_peak = any(group.past_peak or group.before_peak for group in groups)
    by_title = grouped(groups, lambda group: page.at(page.group_title(group.group or ""), group.threads))
    scopes = {
        "All tests, up to the peak" if past_peak else "All tests": [c.overall for c in panel.comparisons]
    }
    if len(by_title) == 1 and not past_peak:
        return scopes
    for title, members in by_title.items():
        # A user may have called a group "All tests".
        scopes[f"{title} (the group)" if title in scopes else title] = members
        if any(group.before_peak for group in members):
            before = (group.before_peak or group for group in members if not group.past_peak)
            scopes[f"{title}, up to the peak"] = list(before)
    return scopes


def _statistics_table(scopes: dict[str, list[Group]], anchor: str | None) -> str:
    parts = {
        title: [
            [md.escape(group.variant), *statistics_cells(group.summary, group, group.past_peak)]
            for group in groups
        ]
        for title, groups in scopes.items()
    }
    return parted_table(["Variant", *STATISTICS], parts.items(), anchor=anchor)


TOPICS = [Topic(40, "summary", "Summary statistics", write, tell, lambda page: TOP if leads(page) else None)]
