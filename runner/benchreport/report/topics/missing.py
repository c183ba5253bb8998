"""What gave no number, and why."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from textwrap import shorten
from typing import NamedTuple

import numpy as np

from benchreport.analysis import Analysis
from benchreport.analysis.comparisons import BROKEN, FELL_BEHIND, NO_SHARED_ROUND
from benchreport.analysis.grid import Flags
from benchreport.analysis.model import Cell, TestKey
from benchreport.report import markdown as md
from benchreport.report.numbers import plural
from benchreport.report.page import Page, scope
from benchreport.report.sentences import (
    MISSING,
    Part,
    Sentence,
    Span,
    Text,
    all_called,
    closed,
    listed,
    sentence,
    some_tests,
    text,
)
from benchreport.report.topic import Place, Said, Topic, distinct
from benchreport.results.grouping import grouped
from benchreport.results.metrics import is_latency
from benchreport.results.model import Failure, Run, RunInfo, Status

_STATUS = {"running": "did not finish", "interrupted": "was interrupted"}
_MOST_GAPS = 3
# A cause can be a paragraph; the post gives all of it further down.
_LONGEST_CAUSE = 180
_KINDS = {
    "error": "failed",
    "check": "failed a check",
    "memory": "was killed for lack of memory",
    "timeout": "timed out",
}
_UNFINISHED = {
    "running": "was still going when this post was written, or died",
    "interrupted": "was interrupted",
}
_OPEN_FAILURES = 6
_LOG_LINES = 40


# A variant, a test and its threads.
Result = tuple[str, str, int | None]


def result_of(cell: Cell, variant: str = "") -> Result:
    return variant or cell.variant, cell.test, cell.threads


def is_only_out_of_time(run: Run) -> bool:
    """Its own rounds are whole, and its search says for itself how far it came."""
    return run.info.status == "interrupted" and bool(run.search and run.search.info.stopped == "budget")


class Gap(NamedTuple):
    """What one variant lacks, as names of tests."""

    variant: str
    nothing: bool  # it has no result at all
    absent: tuple[str, ...]
    short: tuple[str, ...]  # with fewer rounds than planned
    zero: tuple[str, ...]  # with a zero in some round
    cause: str | None
    withheld: tuple[str, ...] = ()  # since their duet did not hold


class Missing(NamedTuple):
    status: Status
    gaps: tuple[Gap, ...]
    cells: tuple[int, ...]


def find_missing(analysis: Analysis, excused: Collection[Result] = ()) -> Missing | None:
    """Nothing is asked of the `excused`."""
    info, grid = analysis.study.info, analysis.study.grid
    excused = {*excused, *_free(analysis)}
    known = [each for each in info.failures if (each.variant, each.test, each.threads) not in excused]

    def names(flags: Flags) -> tuple[str, ...]:
        return distinct(grid.tests[row].name for row in np.flatnonzero(flags))

    # What the kernel's kills alone took away is told with them.
    killed = {failure.variant for failure in info.failures if failure.kind == "memory"}
    gaps = []
    for variant, values, withheld in zip(grid.variants, grid.of(grid.metric), grid.withheld, strict=True):
        asked = np.array(
            [(variant, test.name, test.threads) not in excused for test in grid.tests], dtype=bool
        )
        failures = [each for each in known if each.variant == variant and each.kind != "memory"]
        broken = [each for each in failures if each.kind == "check" and each.test in names(withheld)]
        causes = [each.cause for each in failures if each not in broken] + [each.cause for each in broken]
        if variant in killed and not causes and not (values <= 0).any():
            continue
        # A rate that was not kept is a finding, which has its own topic.
        behind = grid.behind[grid.variant_index[variant]]
        rounds = np.where(behind, len(grid.rounds), (~np.isnan(values)).sum(axis=1))
        # Imported repetitions come in any number; only a plan can be fallen short of.
        has_plan = bool(causes) or (info.status in ("running", "interrupted") and not analysis.run.search)
        planned = has_plan * np.array([_planned_rounds(info, variant, test) for test in grid.tests])
        gap = Gap(
            variant,
            nothing=not rounds.any() and not withheld.any(),
            absent=names((rounds == 0) & ~withheld & asked),
            short=names((rounds > 0) & (rounds < planned)),
            zero=names((values <= 0).any(axis=1) & asked),
            cause=causes[0] if causes else None,
            withheld=names(withheld),
        )
        if gap.nothing or gap.absent or gap.short or gap.zero or gap.cause:
            gaps.append(gap)
    cells = tuple(
        index
        for index, cell in enumerate(analysis.cells)
        if cell.reason not in (None, FELL_BEHIND)
        and excused.isdisjoint([result_of(cell), result_of(cell, cell.base)])
    )
    gaps.sort(key=lambda gap: (not gap.cause, not gap.nothing))
    status = "complete" if is_only_out_of_time(analysis.run) else info.status
    unfinished = status in ("running", "interrupted")
    unexplained = not killed and (cells or (status == "partial" and (known or not info.failures)))
    return Missing(status, tuple(gaps), cells) if gaps or unfinished or unexplained else None


def _free(analysis: Analysis) -> set[Result]:
    """Costs of 0 that were compared with a cost of 0."""
    cells = (cell for cell in analysis.cells if cell.ratio and analysis.values.get(result_of(cell)) == 0)
    return {result_of(cell, side) for cell in cells for side in (cell.variant, cell.base)}


def _planned_rounds(info: RunInfo, variant: str, test: TestKey) -> int:
    """A settled test drops out of later rounds, and an added variant was not in the earlier ones."""
    if not info.order or (len(info.order) < info.rounds and not info.looked):
        return info.rounds
    chosen = {trial.round for trial in info.trials}
    counted = (trial for trial in info.trials if not trial.set_aside)
    own = {trial.round for trial in counted if (trial.test, trial.threads) == (test.name, test.threads)}
    return sum(variant in order and (n in own or n not in chosen) for n, order in enumerate(info.order, 1))


def tell(analysis: Analysis) -> Said:
    if finding := find_missing(analysis):
        yield Place.DOUBT, say_missing(analysis, finding)


def say_missing(analysis: Analysis, finding: Missing) -> Sentence:
    alike: dict[Gap, list[str]] = defaultdict(list)
    for gap in finding.gaps:
        if not gap.withheld or gap.absent or gap.short or gap.zero:
            alike[gap._replace(variant="")].append(gap.variant)
    statements = [_gap(analysis, gap, variants) for gap, variants in list(alike.items())[:_MOST_GAPS]]
    if withheld := [gap for gap in finding.gaps if gap.withheld]:
        statements.append(_withheld(analysis, withheld, told=list(alike)))
    if len(alike) > _MOST_GAPS:
        statements.append(text("Results are also incomplete for ", Span("other variants", MISSING), "."))
    apart = [cell.test for cell in analysis.cells if cell.reason == NO_SHARED_ROUND]
    if apart:
        where = some_tests(analysis, list(dict.fromkeys(apart)), most=3)
        statements.append(text("On ", where, ", the two sides ", Span("share no round", MISSING), "."))
    if finding.status in _STATUS:
        statements.insert(0, text("The run ", Span(_STATUS[finding.status], MISSING), "."))
    elif not statements:
        statements.append(text("Some results are ", Span("missing", MISSING), "."))
    if len(analysis.variants) > 1 and not any(cell.ratio for cell in analysis.cells):
        statements.append(text("Nothing could be compared."))
    return sentence("caveat", *statements, cells=finding.cells)


def _withheld(analysis: Analysis, gaps: Sequence[Gap], told: Sequence[Gap]) -> Text:
    tests = list(dict.fromkeys(test for gap in gaps for test in gap.withheld))
    where = some_tests(analysis, tests, most=3)
    whose = (
        text(" for ", listed([gap.variant for gap in gaps], 3)) if len(gaps) < len(analysis.variants) else []
    )
    causes = [gap.cause for gap in gaps if gap.cause not in (each.cause for each in told)]
    cause = f" {_cause(causes[0])}" if causes else ""
    broken = Span("did not hold", MISSING)
    return text("The duet ", broken, whose, " on ", where, ", so there is no verdict there.", cause)


def _cause(cause: str | None) -> str:
    return closed(shorten(cause, _LONGEST_CAUSE, placeholder="…")) if cause else ""


def _gap(analysis: Analysis, gap: Gap, variants: list[str]) -> Text:
    lacks: list[Part] = []
    if gap.nothing:
        lacks.append(Span("no results", MISSING))
    else:
        for tests, what in (
            (gap.absent, "results missing"),
            (gap.short, "rounds missing"),
            (gap.zero, "zeros, which enter no ratio,"),
        ):
            lacks += (
                [text(Span(what, MISSING), " for ", some_tests(analysis, tests, most=3))] if tests else []
            )
    cause = _cause(gap.cause)
    who = text(all_called(analysis, variants, 3), " has " if len(variants) == 1 else " have ")
    if not lacks:
        return text(all_called(analysis, variants, 3), " had ", Span("a failure", MISSING), f". {cause}")
    return text(who, listed(lacks), ".", f" {cause}" if cause else "")


def write(page: Page) -> Iterator[str]:
    info = page.info
    if info.status in _UNFINISHED and not is_only_out_of_time(page.run):
        cure = "Repeating its command" if page.run.search else "`benchreport run --resume`"
        yield f"The run {_UNFINISHED[info.status]}. {cure} finishes it."
    gaps = list(_gaps(page))
    if gaps:
        yield md.table(["Variant", "What is missing", "Tests"], gaps, text_columns=None)
    elif not page.analysis.values and not info.failures:
        yield "The run holds no measurements, and no reason was recorded."
    elif info.status == "partial" and not info.failures:
        yield "The run is marked as partial, but no failure was recorded."
    failures = grouped(info.failures, lambda failure: (failure.variant, failure.kind, failure.cause))
    reports = [md.join(_failure(page, members)) for members in failures.values()]
    yield from reports[:_OPEN_FAILURES]
    if rest := reports[_OPEN_FAILURES:]:
        yield md.fold(plural(len(rest), "more failure"), *rest)


def _gaps(page: Page) -> Iterator[list[str]]:
    analysis = page.analysis
    reasons = {
        (cell.variant, cell.test, cell.threads): cell.reason
        for cell in reversed(analysis.cells)
        if cell.verdict == "unavailable" and analysis.values.get((cell.base, cell.test, cell.threads))
    }
    withheld = {
        (variant, cell.test, cell.threads)
        for cell in analysis.cells
        if cell.reason == BROKEN
        for variant in (cell.variant, cell.base)
    }
    free = _free(analysis)
    for variant in analysis.variants:
        problems: dict[str, list[str]] = {}
        for test in analysis.tests:
            key = variant, test.name, test.threads
            values = page.repetitions[analysis.metric].get(key)
            planned = _planned_rounds(page.info, variant, test)
            if key in free:
                continue
            if key in withheld and key not in analysis.values:
                problem = f"No ratio: {BROKEN}"
            elif key not in analysis.values and values and is_latency(analysis.metric):
                problem = f"No latency: {FELL_BEHIND}"
            elif not values:
                problem = "No result"
            elif zeros := values.count(0):
                problem = "A result of 0" + (
                    f" in {zeros} of {len(values)} rounds" if len(values) > 1 else ""
                )
                problem += ", which has no ratio"
            elif key in reasons:
                problem = f"No ratio: {reasons[key]}"
            # An import has no plan to fall short of.
            elif len(values) < planned and page.info.origin == "measured":
                problem = f"{planned - len(values)} of {planned} rounds"
            else:
                continue
            problems.setdefault(problem, []).append(page.label(test))
        for problem, tests in problems.items():
            name = f"{variant} (base)" if variant in analysis.bases and analysis.comparisons else variant
            everything = len(tests) == len(analysis.tests) > 1
            yield [md.escape(name), md.escape(problem), "all" if everything else md.escape("; ".join(tests))]


def _failure(page: Page, members: list[Failure]) -> Iterator[str]:
    first = members[0]
    where = scope(page, members)
    yield md.warning(
        f"{md.escape(first.variant)} {_KINDS[first.kind]} {where}".rstrip(),
        md.escape(first.cause),
    )
    if log := next((failure.log for failure in members if failure.log.strip()), None):
        tail = "\n".join(log.rstrip().split("\n")[-_LOG_LINES:])
        yield md.fold(
            "The end of the log", page.listing(f"logs/{page.anchor('log', first.variant)}.txt", tail)
        )


TOPICS = [Topic(150, "missing", "What is missing", write, tell)]
