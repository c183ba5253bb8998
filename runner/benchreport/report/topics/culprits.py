"""Since when: the commit, release or setting at which a search found a test to change."""

import math
from collections.abc import Iterator, Sequence
from textwrap import shorten

from benchreport.analysis import Analysis
from benchreport.analysis.history import confirmation, levels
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
    steps = run.search.info.bisection.steps
    found = [(step, cell) for step in steps if (cell := confirmation(run.search, step.before, step.after))]
    return sorted(found, key=lambda culprit: -size(culprit[1]))


def tell(analysis: Analysis) -> Said:
    if analysis.metric == analysis.run.info.metric:
        yield from ((Place.LEAD, each) for each in say(analysis.run))


def say(run: Run) -> Iterator[Sentence]:
    if not (run.search and (found := run.search.info.bisection)):
        return
    info, test = run.search.info, _test(run, found)
    good = called(info, found.good)
    span = f"from {good} to {called(info, found.bad, found.good)}"
    culprits, whole = find_culprits(run), confirmation(run.search, found.good, found.bad)
    if together := _in_steps(run, info, found, culprits):
        yield sentence("culprit", together)
    for step, cell in culprits:
        if not together:
            yield sentence("culprit", _blame(run, info, found, step, cell))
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
        ends = [_short(found, at) for at in (*found.suspects[:1], *found.suspects[-1:])]
        between = " or a later one, up to ".join(dict.fromkeys(ends))
        where = f" A change seems to come with {between}." if ends else ""
        unsettled = Span("did not settle", _HERE)
        yield sentence("culprit", text(f"The search of {test} {span} ", unsettled, f" in its time.{where}"))
    elif whole and abs(rest) > max(run.info.tolerance, _margins(whole, *(cell for _, cell in culprits))):
        yield sentence(
            "culprit",
            f"A part of the change {span} comes with no single {found.kind}.",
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


def _blame(run: Run, info: RunInfo, found: Bisection, step: Step, cell: Cell) -> Text:
    first, last, effect = step.changes[0], step.changes[-1], _effect(run, _test(run, found), cell)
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
    ordered = sorted(culprits, key=lambda culprit: found.line.get(culprit[0].after, 0))
    steps = [
        text(
            Span(magnitude(cell.ratio), _link(cell)),
            f" in {called(info, step.after, found.good * bool(index))}",
        )
        for index, (step, cell) in enumerate(ordered)
    ]
    words = wording(run.info.metric)
    adjective = words.worse if culprits[0][1].verdict == "worse" else words.better
    return text(f"{_test(run, found)} gets {adjective} in steps: by ", listed(steps), ".")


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


def history_rows(run: Run) -> list[tuple[str, ShownRatio]]:
    """Each point that was measured on the main line, against the first."""
    if not (run.search and (found := run.search.info.bisection)):
        return []
    names, info = sorted(found.line, key=found.line.__getitem__), run.search.info
    rows = []
    for level in levels(run.search, names) if len(names) > 1 else ():
        name = names[level.place]
        label = f"{found.line[name]}: {name}" if found.kind == "commit" else name
        rows.append(
            (label, ShownRatio.of(level.judge(info)) if level.place else ShownRatio(1, verdict="same"))
        )
    return rows


def write(page: Page) -> Iterator[str]:
    run = page.run
    if not (run.search and (found := run.search.info.bisection)) or found.outcome == "no-change":
        return
    if culprits := find_culprits(run):
        steps = [
            [md.escape(f"{step.after} ÷ {step.before}"), ShownRatio.of(cell, link=_link(cell)).markdown]
            for step, cell in culprits
        ]
        yield md.table(["Step", md.escape(_test(run, found))], steps, styles=["ratios"])
        yield md.bullets(map(md.escape, details(run)))
    if len(rows := history_rows(run)) > 2:
        labels, ratios = zip(*rows, strict=True)
        matrix = Matrix(
            found.kind.capitalize(), labels, "Test", [found.test.name], [[each] for each in ratios]
        )
        subject = f"{_test(run, found)} along the history, against {found.good}"
        yield page.ratio_chart(matrix, page.anchor("history chart"), subject)
        yield md.fold("The same as a table", ratio_table(matrix, page.anchor("history")))
    info = run.search.info
    rounds = plural(len({block.round for block in info.finished}), "round")
    notes = [
        f"The search of {plural(found.length, found.kind)} took {len(info.variants)} variants and {rounds}.",
        "A culprit’s ratio is from fresh rounds of it and the one before it.",
        "The chart’s are rougher, and are those that the search went by." if len(rows) > 2 else "",
        "The number before a commit is its place in the line."
        if len(rows) > 2 and found.kind == "commit"
        else "",
    ]
    yield md.aside(" ".join(filter(None, notes)))
    if failed := {failure.variant: failure.cause for failure in info.failures}:
        lines = (md.escape(f"{name}: {cause}") for name, cause in failed.items())
        yield md.fold(
            f"{plural(len(failed), 'variant')} failed, and the search went around", md.bullets(lines)
        )


def details(run: Run) -> Iterator[str]:
    """What the tl;dr has no room for: each culprit's full hash, date, files, merge and compilers."""
    if run.search and (found := run.search.info.bisection):
        for step, _ in find_culprits(run):
            yield from _details(run.search, found, step)


def _details(search: Run, found: Bisection, step: Step) -> Iterator[str]:
    for change in step.changes[:_MOST_SUSPECTS] if found.kind != "release" else ():
        files = f" Files: {plain(_files(change))}." if change.files else ""
        yield f"{', '.join(filter(None, [change.at, change.date]))}: {closed(change.subject)}{files}"
    if more := step.changes[_MOST_SUSPECTS:]:
        yield f"And {len(more):,} more."
    merge = f"It came in with the merge {step.merged_by}." if step.merged_by else ""
    if remarks := " ".join(filter(None, [merge, _LAYOUTS[step.layout], _other_compiler(search, step)])):
        yield f"{step.after}: {remarks}"


TOPICS = [Topic(5, "since-when", "Since when", write, tell, lambda page: TOP if page.run.search else None)]
