"""Since when: the commit, release or setting at which a search found a test to change."""

import math
from collections.abc import Iterator, Sequence
from textwrap import shorten
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.history import confirmation, fitted_levels
from benchreport.analysis.model import Cell, size
from benchreport.report import markdown as md
from benchreport.report.matrix import Matrix, ShownRatio, ratio_table
from benchreport.report.numbers import plural
from benchreport.report.page import Page
from benchreport.report.sentences import (
    FigureLink,
    SectionLink,
    Sentence,
    Span,
    Text,
    amount,
    called,
    closed,
    interval,
    is_factor,
    listed,
    magnitude,
    plain,
    sentence,
    text,
    wording,
)
from benchreport.report.topic import TOP, Place, Said, Topic
from benchreport.results.model import Bisection, Change, Run, RunInfo, Step

_HERE = SectionLink("since-when")
_SHORT, _MOST_STEPS, _MOST_SUSPECTS = 7, 4, 20
_SUBJECT_WORDS, _SUBJECT_LETTERS = 14, 120
_LAYOUTS = {
    "holds": "It holds when both are built with another alignment, so it is not only code layout.",
    "vanishes": "It vanishes when both are built with another alignment, so it is only code layout.",
    "untried": "",
}


def find_culprits(run: Run) -> list[tuple[Step, Cell]]:
    """The largest first, each with its ratio from fresh rounds."""
    if not (run.search and run.search.info.bisection):
        return []
    steps = [step for step in run.search.info.bisection.steps if not step.timeouts]
    found = [(step, cell) for step in steps if (cell := confirmation(run.search, step.before, step.after))]
    return sorted(found, key=lambda culprit: -size(culprit[1]))


def timeout_steps(run: Run) -> list[Step]:
    """They have no ratio."""
    found = run.search and run.search.info.bisection
    return [step for step in found.steps if step.timeouts] if found else []


def tell(analysis: Analysis) -> Said:
    if analysis.metric == analysis.run.info.metric:
        yield from ((Place.LEAD, each) for each in say(analysis.run))


def say(run: Run) -> Iterator[Sentence]:
    if not (run.search and (found := run.search.info.bisection)):
        return
    info, test = run.search.info, _test(run, found)
    good = called(info, found.good)
    span = f"from {good} to {called(info, found.bad, found.good)}"
    culprits, whole = find_culprits(run), confirmation(run.search, found.good, found.bad, alone=False)
    for step in timeout_steps(run):
        effect = f"makes {test} time out" if step.timeouts == "begins" else f"ends the timeouts of {test}"
        yield sentence("culprit", _blame(info, found, step, text(effect)))
    if together := _in_steps(run, info, found, culprits):
        yield sentence("culprit", together)
    for step, cell in culprits:
        if not together:
            yield sentence("culprit", _blame(info, found, step, _effect(run, test, cell)))
        if step.layout == "vanishes":
            yield sentence(
                "culprit",
                _LAYOUTS[step.layout].replace(
                    "It vanishes", f"The change at {_short(found, step.changes[-1].at)} vanishes"
                ),
            )
    if rebuilt := [step.after for step, _ in culprits if _other_compiler(run.search, step)]:
        names = listed([called(info, name, found.good) for name in rebuilt])
        yield sentence(
            "culprit",
            text(
                Span("The compiler changes too", _HERE),
                " at ",
                names,
                ", which may account for part of that.",
            ),
        )
    rest = math.log(whole.ratio or 1) - sum(math.log(cell.ratio or 1) for _, cell in culprits) if whole else 0
    if found.outcome == "no-change":
        nothing = Span("no change", _HERE)
        yield sentence(
            "culprit",
            text(
                "There is ",
                nothing,
                f" to search for: {test} is alike in {good} and {called(info, found.bad, found.good)}.",
            ),
        )
    elif found.outcome == "gradual" and whole:
        gradual = Span("gradual", _HERE)
        opening = text(f"The change in {test} {span} is ", gradual)
        yield sentence("culprit", text(opening, f": no {found.kind} accounts for a fifth of it."))
    elif not found.finished:
        yield sentence("culprit", _unfinished(run, info, found, span, more=bool(found.steps)))
    elif whole and abs(rest) > max(run.info.tolerance, _margins(whole, *(cell for _, cell in culprits))):
        yield sentence(
            "culprit",
            f"A part of the change {span} comes with no single {found.kind}.",
        )


def _unfinished(run: Run, info: RunInfo, found: Bisection, span: str, *, more: bool) -> Text:
    """The range first."""
    is_late, test = info.stopped == "budget", _test(run, found)
    ending = Span("ran out of time" if is_late else "did not settle", _HERE)
    cure = " Repeat its command to go on." if is_late and run.info.status == "interrupted" else ""
    if not found.suspects:
        return text(f"The search of {test} {span} ", ending, " before it could tell them apart.", cure)
    first, last = (_short(found, at) for at in (found.suspects[0], found.suspects[-1]))
    where = f"one of {plural(len(found.suspects), found.kind)}, from {first} to {last}"
    where = where if found.suspects[1:] else f"{found.kind} {last}"
    surely = "comes" if len(found.suspects) == found.length else "seems to come"
    return text(
        f"{'Another' if more else 'The'} change in {test} {surely} with {where}. The search ",
        ending,
        ".",
        cure,
    )


def _margins(*cells: Cell) -> float:
    return math.hypot(*(math.log((cell.high or 1) / (cell.low or 1)) / 2 for cell in cells))


def _test(run: Run, found: Bisection) -> str:
    several = len({test.threads for test in run.info.tests}) > 1 and found.test.threads
    return f"{found.test.name} at {plural(found.test.threads or 1, 'thread')}" if several else found.test.name


def _link(cell: Cell) -> FigureLink:
    return FigureLink(("step", cell.variant, cell.base))


def _effect(run: Run, test: str, cell: Cell) -> Text:
    """Such as "makes scan 12% slower"."""
    words, link = wording(run.info.metric), _link(cell)
    if words.worse == "worse" or is_factor(cell.ratio):
        return text(f"gives {test} ", amount(words, cell.ratio, link, named=True), interval(cell, link))
    adjective = words.worse if cell.verdict == "worse" else words.better
    return text(f"makes {test} ", Span(f"{magnitude(cell.ratio)} {adjective}", link), interval(cell, link))


def _blame(info: RunInfo, found: Bisection, step: Step, effect: Text) -> Text:
    first, last = step.changes[0], step.changes[-1]
    if len(step.changes) > 1:
        ends = f"from {_short(found, first.at)} to {_short(found, last.at)}"
        who = Span(f"One of the {found.kind}s {ends}", _HERE)
        return text(who, " ", effect, ". All but the last fail to build or run.")
    if found.kind == "commit":
        subject = shorten(last.subject, _SUBJECT_LETTERS, placeholder="…")
        subject = " ".join(subject.split()[:_SUBJECT_WORDS]) + "…" * (len(subject.split()) > _SUBJECT_WORDS)
        return text(Span(f"Commit {_short(found, last.at)}, “{subject}”", _HERE), ", ", effect, ".")
    if found.kind == "release":
        return text(
            called(info, step.after), " ", effect, f", against {called(info, step.before, step.after)}."
        )
    return text("Changing ", Span(f"{last.at} {last.subject}", _HERE), " ", effect, ".")


def _in_steps(run: Run, info: RunInfo, found: Bisection, culprits: Sequence[tuple[Step, Cell]]) -> Text:
    """A few releases that each move the test the same way share a sentence, in their order."""
    alike = len({(cell.verdict, is_factor(cell.ratio), len(step.changes)) for step, cell in culprits}) == 1
    if (
        found.kind != "release"
        or not alike
        or not 1 < len(culprits) <= _MOST_STEPS
        or culprits[0][0].changes[1:]
    ):
        return []
    steps = [
        text(
            Span(magnitude(cell.ratio), _link(cell)),
            f" in {called(info, step.after, found.good * bool(index))}",
        )
        for index, (step, cell) in enumerate(_in_order(found, culprits))
    ]
    words = wording(run.info.metric)
    adjective = words.worse if culprits[0][1].verdict == "worse" else words.better
    return text(f"{_test(run, found)} gets {adjective} in steps: by ", listed(steps), ".")


def _in_order(found: Bisection, culprits: Sequence[tuple[Step, Cell]]) -> list[tuple[Step, Cell]]:
    return sorted(culprits, key=lambda culprit: found.line.get(culprit[0].after, 0))


def _short(found: Bisection, at: str) -> str:
    return at[:_SHORT] if found.kind == "commit" else at


def _files(change: Change) -> Text:
    more = change.file_count - len(change.files)
    return listed([*change.files, *([plural(more, "more file")] if more else [])])


def _other_compiler(search: Run, step: Step) -> str:
    compilers = {each.name: each.facts.get("compiler") for each in search.info.variants}
    before, after = compilers[step.before], compilers[step.after]
    return (
        f"The compiler changes there too, from {before} to {after}."
        if before and after and before != after
        else ""
    )


class Row(NamedTuple):
    label: str
    ratio: ShownRatio
    # For a culprit, its step.
    remark: str


def history_rows(run: Run) -> list[Row]:
    """Each point that was measured, against the first, in the order of the history."""
    if not (run.search and (found := run.search.info.bisection)):
        return []
    culprits = {step.after: cell for step, cell in find_culprits(run)}
    fitted = fitted_levels(run.search, [*culprits.values()])
    shown = {found.good: ShownRatio(1, verdict="same")} | {
        name: ShownRatio.of(each) for name, each in fitted.items()
    }
    return [
        Row(
            f"{place}: {name}" if found.kind == "commit" else name,
            shown[name],
            _step_remark(run, culprits[name]) if name in culprits else "",
        )
        for name, place in sorted(found.line.items(), key=lambda each: each[1])
        if name in shown
    ]


def _step_remark(run: Run, cell: Cell) -> str:
    words = wording(run.info.metric)
    adjective = "" if is_factor(cell.ratio) else words.worse if cell.verdict == "worse" else words.better
    return f"{magnitude(cell.ratio)} {adjective}".strip()


def _history(page: Page, found: Bisection, rows: Sequence[Row]) -> Iterator[str]:
    kind, nothing = found.kind.capitalize(), ShownRatio(None)
    labels = [f"{row.label} ({row.remark})" if row.remark else row.label for row in rows]
    matrix = whole = Matrix(kind, labels, "Test", [found.test.name], [[row.ratio] for row in rows])
    if any(row.remark for row in rows):
        marks = [[nothing, row.ratio] if row.remark else [row.ratio, nothing] for row in rows]
        matrix = Matrix(kind, labels, "Role", [f"Other {found.kind}s", "Culprit"], marks)
    subject = f"{_test(page.run, found)} along the history, against {found.good}"
    yield page.ratio_chart(matrix, page.anchor("history chart"), subject)
    yield md.fold("The same as a table", ratio_table(whole, page.anchor("history")))


def write(page: Page) -> Iterator[str]:
    run = page.run
    if not (run.search and (found := run.search.info.bisection)) or found.outcome == "no-change":
        return
    if culprits := find_culprits(run):
        steps = [
            [md.escape(f"{step.after} ÷ {step.before}"), ShownRatio.of(cell, link=_link(cell)).markdown]
            for step, cell in _in_order(found, culprits)
        ]
        yield md.table(["Step", md.escape(_test(run, found))], steps, styles=["ratios"])
    if found.steps:
        yield md.bullets(map(md.escape, details(run)))
    if len(rows := history_rows(run)) > 2:
        yield from _history(page, found, rows)
    info = run.search.info
    rounds = plural(len({block.round for block in info.finished}), "round")
    notes = [
        f"The search of {plural(found.length, found.kind)} took {len(info.variants)} variants and {rounds}.",
        "A culprit’s ratio is from fresh rounds of it and the one before it.",
        "The chart has those same steps, and fits the other points to all the rounds."
        if len(rows) > 2
        else "",
        "The number before a commit is its place in the history, with a branch just before its merge."
        if len(rows) > 2 and found.kind == "commit"
        else "",
    ]
    yield md.aside(" ".join(filter(None, notes)))
    if failed := {each.variant: each.cause for each in info.failures if each.kind != "timeout"}:
        lines = (md.escape(f"{name}: {cause}") for name, cause in failed.items())
        yield md.fold(
            f"{plural(len(failed), 'variant')} failed, and the search went around", md.bullets(lines)
        )


def details(run: Run) -> Iterator[str]:
    """What the tl;dr has no room for: each culprit's full hash, date, files, merge and compilers."""
    if run.search and (found := run.search.info.bisection):
        for step in (*timeout_steps(run), *(step for step, _ in find_culprits(run))):
            yield from _details(run.search, found, step)


def _details(search: Run, found: Bisection, step: Step) -> Iterator[str]:
    for change in step.changes[:_MOST_SUSPECTS] if found.kind != "release" else ():
        files = f" Files: {plain(_files(change))}." if change.files else ""
        yield f"{', '.join(filter(None, [change.at, change.date]))}: {closed(change.subject)}{files}"
    if more := step.changes[_MOST_SUSPECTS:]:
        yield f"And {len(more):,} more."
    merge = f"It came in with the merge {step.merged_by}." if step.merged_by else ""
    slow = step.after if step.timeouts == "begins" else step.before
    causes = (each.cause for each in search.info.failures if step.timeouts and each.variant == slow)
    if remarks := " ".join(
        filter(None, [next(causes, ""), merge, _LAYOUTS[step.layout], _other_compiler(search, step)])
    ):
        yield f"{step.after}: {remarks}"


TOPICS = [Topic(5, "since-when", "Since when", write, tell, lambda page: TOP if page.run.search else None)]
