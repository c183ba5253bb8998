"""Since when: the commit, release or setting at which a search found a test to change."""

import math
from collections.abc import Iterator

from benchreport.analysis import Analysis
from benchreport.analysis.history import confirmation, levels
from benchreport.analysis.intervals import Estimate
from benchreport.analysis.model import Cell, size
from benchreport.report import markdown as md
from benchreport.report.matrix import Matrix, ShownRatio, ratio_table
from benchreport.report.numbers import format_percent, plural
from benchreport.report.page import Page
from benchreport.report.sentences import (
    SectionLink,
    Sentence,
    Span,
    Text,
    amount,
    closed,
    listed,
    plain,
    sentence,
    text,
    wording,
)
from benchreport.report.topic import TOP, Place, Said, Topic
from benchreport.results.model import Bisection, Change, Run, Step

_HERE = SectionLink("since-when")
_SHORT, _MOST_FILES, _MOST_SUSPECTS = 10, 3, 20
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
    test, span = _test(run, found), f"from {found.good} to {found.bad}"
    culprits, whole = find_culprits(run), confirmation(run.search, found.good, found.bad)
    for step, cell in culprits:
        doubts = [
            _LAYOUTS[step.layout] if step.layout == "vanishes" else "",
            _other_compiler(run.search, step),
        ]
        yield sentence(
            "culprit",
            text(_where(found, step), f", {test} ", _amount(run, cell), _after(found, step)),
            *doubts,
        )
    rest = math.log(whole.ratio or 1) - sum(math.log(cell.ratio or 1) for _, cell in culprits) if whole else 0
    if found.outcome == "no-change":
        nothing = Span("no change", _HERE)
        yield sentence(
            "culprit",
            text("There is ", nothing, f" to search for: {test} is alike in {found.good} and {found.bad}."),
        )
    elif found.outcome == "gradual" and whole:
        gradual = Span("gradual", _HERE)
        opening = text(
            f"{span[0].upper()}{span[1:]}, {test} ", _amount(run, whole), ". The change is ", gradual
        )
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
            f"A further {format_percent(math.expm1(rest))} {span} comes with no single {found.kind}.",
        )


def _margins(*cells: Cell) -> float:
    return math.hypot(*(math.log((cell.high or 1) / (cell.low or 1)) / 2 for cell in cells))


def _test(run: Run, found: Bisection) -> str:
    several = len({test.threads for test in run.info.tests}) > 1 and found.test.threads
    return f"{found.test.name} at {plural(found.test.threads or 1, 'thread')}" if several else found.test.name


def _amount(run: Run, cell: Cell) -> Text:
    words = wording(run.info.metric)
    return text(f"{words.verb} ", amount(words, [(cell.ratio or 1, _HERE)], named=True))


def _short(found: Bisection, at: str) -> str:
    return at[:_SHORT] if found.kind == "commit" else at


def _where(found: Bisection, step: Step) -> Text:
    first, last = step.changes[0], step.changes[-1]
    if len(step.changes) > 1:
        ends = f"{_short(found, first.at)} to {_short(found, last.at)}"
        return text("Somewhere in the ", Span(f"{plural(len(step.changes), found.kind)} from {ends}", _HERE))
    if found.kind == "commit":
        return text("Since commit ", Span(_short(found, last.at), _HERE), f", “{last.subject}” ({last.date})")
    if found.kind == "release":
        return text("Since ", Span(last.at, _HERE))
    return text("When ", Span(last.at, _HERE), f" goes {last.subject}")


def _after(found: Bisection, step: Step) -> Text:
    change = step.changes[-1]
    if len(step.changes) > 1:
        return text(". They can't be told apart, since all but the last fail to build or run.")
    if found.kind == "release":
        return text(f" than in {step.before}." if step.before else ".")
    return text(". It changes ", _files(change, _MOST_FILES), ".") if change.files else text(".")


def _files(change: Change, most: int) -> Text:
    shown = change.files[: most if change.file_count <= most else most - 1]
    more = change.file_count - len(shown)
    return listed([*shown, *([plural(more, "more file")] if more else [])])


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
        judged = Estimate(level.log, 2 * math.sqrt(level.variance)).judge(
            info.metrics[info.metric].better, info.tolerance
        )
        label = f"{found.line[name]}: {name}" if found.kind == "commit" else name
        rows.append(
            (
                label,
                ShownRatio(math.exp(level.log), *judged) if level.place else ShownRatio(1, verdict="same"),
            )
        )
    return rows


def write(page: Page) -> Iterator[str]:
    run = page.run
    if not (run.search and (found := run.search.info.bisection)) or found.outcome == "no-change":
        return
    if culprits := find_culprits(run):
        steps = [
            [md.escape(f"{step.after} ÷ {step.before}"), ShownRatio.of(cell).markdown]
            for step, cell in culprits
        ]
        yield md.table(["Step", md.escape(_test(run, found))], steps, styles=["ratios"])
        yield md.bullets(
            md.escape(line) for step, _ in culprits for line in _details(run.search, found, step)
        )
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


def _details(search: Run, found: Bisection, step: Step) -> Iterator[str]:
    for change in step.changes[:_MOST_SUSPECTS] if found.kind != "release" else ():
        files = f" Files: {plain(_files(change, len(change.files) + 1))}." if change.files else ""
        yield f"{', '.join(filter(None, [change.at, change.date]))}: {closed(change.subject)}{files}"
    if more := step.changes[_MOST_SUSPECTS:]:
        yield f"And {len(more):,} more."
    merge = f"It came in with the merge {step.merged_by}." if step.merged_by else ""
    if remarks := " ".join(filter(None, [merge, _LAYOUTS[step.layout], _other_compiler(search, step)])):
        yield f"{step.after}: {remarks}"


TOPICS = [Topic(5, "since-when", "Since when", write, tell, lambda page: TOP if page.run.search else None)]
