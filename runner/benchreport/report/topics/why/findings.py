"""Each profiled change, and the sentence that explains it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.analysis.model import Cell, size
from benchreport.analysis.profiles import Breakdown, break_down
from benchreport.analysis.profiles.moves import counted_with
from benchreport.analysis.profiles.rows import Row
from benchreport.report.numbers import format_value, time_unit
from benchreport.report.sentences import (
    FigureLink,
    SectionLink,
    Span,
    Text,
    called,
    cell_name,
    is_loss,
    joined,
    listed,
    sentence,
    text,
)
from benchreport.report.topic import Place, Said, once_per_analysis
from benchreport.report.topics.culprits import find_culprits
from benchreport.report.topics.why.defaults import changed_defaults
from benchreport.results.grouping import grouped
from benchreport.results.metrics import is_about_time, is_latency
from benchreport.results.model import IN_KERNEL, KERNEL, UNKNOWN, Run, VariantRecord

_MOST_TOLD, _MOST_NAMED = 3, 2
# Shares of a change: the least that makes a task or some functions its cause, and that one is named for.
_CAUSE, _WORTH_NAMING, _NEARLY_ALL = 0.2, 0.05, 0.95
_TOO_LARGE, _WORTH_SETTING_AGAINST = 1.5, 0.4


class Cause(NamedTuple):
    place: int | None  # in Analysis.cells. None for a step that a search found
    cell: Cell
    found: Breakdown
    # +1 for a loss and -1 for a gain, as the time per operation should move. 0 where the verdict is neither.
    sign: int
    # The base and the variant.
    sides: tuple[VariantRecord, VariantRecord]
    # Whether the test has a fixed rate, so that an operation's share of the wall time can't change.
    at_a_rate: bool

    @property
    def one_engine(self) -> bool:
        return len({side.facts.get("engine") for side in self.sides}) == 1

    @property
    def plans(self) -> Sequence[tuple[str, str, str]]:
        return self.found.changed_plans if self.one_engine else []

    @property
    def is_the_program(self) -> bool:
        """Whether the profile only shows that each engine runs a program of its own, for want of symbols."""
        return not self.one_engine and any(
            row.name.startswith("[") and not min(row.base, row.variant) for row in self.found.functions[:1]
        )

    @property
    def net(self) -> float:
        """The CPU time that there is to account for. The verdict knows it better than a few noisy rounds."""
        total = self.found.total
        return abs(total.change) if self.shows_in_cpu else size(self.cell) * total.base

    def named(self, rows: Sequence[Row], net: float) -> list[Row]:
        """The first few that are settled, go with the change, and are more than a sliver of it.

        One that is much larger than the `net` change, and that others' falls make up for, did not cause it.
        """
        rises = [row for row in rows if row.settled and row.change * self.sign > _WORTH_NAMING * net]
        fallen = self._fallen(row for row in rows if row.settled)
        fitting = [
            row for row in rises if abs(row.change) <= _TOO_LARGE * net or fallen < abs(row.change) / 2
        ]
        enough = sum(abs(row.change) for row in fitting[:_MOST_NAMED]) >= net / 2
        return (fitting if enough else rises)[:_MOST_NAMED]

    @property
    def against(self) -> list[Row]:
        """The function that changed most the other way, if it takes much from those that are named."""
        rows, named = self.found.functions, self.functions
        least = _WORTH_SETTING_AGAINST * sum(abs(row.change) for row in named)
        falls = [row for row in rows if named and row.settled and -row.change * self.sign >= least]
        # That another engine runs less of the base's program is no news.
        return [row for row in falls if self.one_engine or not row.name.startswith("[")][:1]

    def _fallen(self, rows: Iterable[Row]) -> float:
        return sum(max(-row.change * self.sign, 0) for row in rows)

    @property
    def functions(self) -> list[Row]:
        return self.named(self.found.functions, self.net)

    @property
    def background(self) -> list[Row]:
        """Not the busiest task, which would only repeat the total. Another's fall may be its rise."""
        others = self.named([row for row in self.found.tasks if row.name != self.found.busiest], self.net)
        rows = [row for row in others if abs(row.change) >= _CAUSE * self.net]
        return rows if sum(abs(row.change) for row in rows) >= 2 * self._fallen(self.found.tasks) else []

    @property
    def waits(self) -> bool:
        return self.found.is_waiting and self.found.elapsed.change * self.sign > 0

    @property
    def waited_for(self) -> list[Row]:
        return self.named(self.found.waits.each, abs(self.found.off_cpu.change))[:1] if self.waits else []

    @property
    def delays(self) -> list[Row]:
        """At a fixed rate, the waits that went with the change, if they outweigh its CPU time."""
        cpu, waits = abs(self.found.total.change), self.found.waits.together if self.at_a_rate else []
        rows = [row for row in waits if row.settled and row.change * self.sign > _WORTH_NAMING * cpu]
        return rows[:_MOST_NAMED] if abs(sum(row.change for row in rows[:_MOST_NAMED])) > cpu else []

    @property
    def blamed(self) -> list[str]:
        """The tasks or the waits that its sentence names, and those that are counted with them."""
        if self.plans or not self.sign:
            return []
        rows = self.waited_for if self.waits else self.delays or self.background
        moves = {**self.found.task_moves, **self.found.waits.moves}
        return [name for row in rows for name in (row.name, *counted_with(row.name, moves))]

    def defaults_of(self, names: Sequence[str]) -> Text:
        """The sentence on those that changed, and that govern any of these tasks or waits."""
        return changed_defaults(*self.sides, names) if self.one_engine else []

    @property
    def shows_in_cpu(self) -> bool:
        return self.found.total.settled and self.found.total.change * self.sign > 0

    @property
    def gist(self) -> tuple[object, ...]:
        """What its sentence names. Empty where the profile adds nothing to the efficiency table."""
        if not self.sign:
            return ()
        if self.plans:
            return (self.plans[0],)
        if self.waits or self.delays:
            return ("waits", *(row.name for row in self.waited_for or self.delays[:1]))
        if self.is_the_program:
            return ()
        names = [row.name for row in self.background or self.functions]
        return (*names[:1],) or (("thinly",) if self.shows_in_cpu and self.found.functions else ())


@once_per_analysis
def find_causes(analysis: Analysis) -> list[Cause]:
    """Losses first, then gains, each from the largest."""
    run = analysis.run
    causes = [*_causes(analysis, run, enumerate(analysis.cells if run.profiles else ()))]
    if run.search:
        causes += _causes(analysis, run.search, ((None, cell) for _, cell in find_culprits(run)))
    return sorted(causes, key=lambda cause: ((1, -1, 0).index(cause.sign), -size(cause.cell)))


def _causes(analysis: Analysis, run: Run, cells: Iterable[tuple[int | None, Cell]]) -> Iterator[Cause]:
    profiles = {(each.variant, each.base, each.test, each.threads): each for each in run.profiles}
    variants = {each.name: each for each in run.info.variants}
    about_time = analysis.metric == run.info.metric and is_about_time(analysis.unit)
    for place, cell in cells:
        if profile := profiles.get((cell.variant, cell.base, cell.test, cell.threads)):
            found, changed = break_down(profile), about_time and cell.verdict in ("better", "worse")
            sign = (1 if is_loss(analysis, cell.ratio) else -1) if changed else 0
            sides = variants[cell.base], variants[cell.variant]
            yield Cause(place, cell, found, sign, sides, bool(analysis.declared.test(cell.test).rate))


def link_to(cause: Cause) -> SectionLink:
    return SectionLink(f"why {cause.cell[:5]}")


def figure_of(cause: Cause, row: Row) -> FigureLink:
    return FigureLink(("why", *cause.cell[:5], row.name, row.change))


def tell(analysis: Analysis) -> Said:
    explained = [cause for cause in find_causes(analysis) if cause.gist]
    alike = [*grouped(explained, lambda cause: (cause.sign, cause.gist)).values()]
    # A cause with a name comes before one without.
    told = sorted(alike, key=lambda same: (-same[0].sign, same[0].gist == ("thinly",)))[:_MOST_TOLD]
    for before, same in zip([None, *told], told, strict=False):
        # Of variants that share a cause, the first is likely to have brought it.
        first, *rest = sorted(same, key=lambda cause: (cause.place or 0) // len(analysis.tests))
        cells = (cause.place for cause in same if cause.place is not None)
        said = explain(analysis, first), _likewise(analysis, first, rest)
        # A second cause of a loss must not crowd out a caveat.
        is_second = before and before[0].sign == first.sign
        yield Place.DETAIL if is_second else Place.EXPLANATION, sentence("profile", *said, cells=cells)


def _likewise(analysis: Analysis, first: Cause, rest: Sequence[Cause]) -> Text:
    variants = {cause.cell.variant: cause for cause in rest if cause.cell.variant != first.cell.variant}
    tests = {
        cell_name(analysis, cause.cell): cause
        for cause in reversed(rest)
        if cause.cell[2:5] != first.cell[2:5]
    }
    info, named = analysis.study.info, tests | variants
    if len(rest) + 1 < (len(variants) + 1) * (len(tests) + 1):
        named = {
            f"{called(info, variant)} on " * (cause is own[0]) + cell_name(analysis, cause.cell): cause
            for variant, own in grouped(rest, lambda cause: cause.cell.variant).items()
            for cause in own
        }
    links = [
        Span(called(info, name) if name in variants else name, link_to(cause))
        for name, cause in named.items()
    ]
    return text("The same goes for ", listed(links), ".") if links else []


def operation(analysis: Analysis, found: Breakdown) -> str:
    if set(found.profile.before.ops) == {1}:
        return "run"
    return "query" if analysis.run.info.metric == "qps" else "operation"


def shown_name(name: str) -> str:
    return name.removesuffix(IN_KERNEL)


def explain(analysis: Analysis, cause: Cause) -> Text:
    return joined([_where_it_went(analysis, cause), cause.defaults_of(cause.blamed)])


def _where_it_went(analysis: Analysis, cause: Cause) -> Text:
    cell, found, link = cause.cell, cause.found, link_to(cause)
    per, test = f"per {operation(analysis, found)}", cell_name(analysis, cell)
    if not cause.sign:
        return _without_a_change(cause, per)
    run = analysis.run.search if cause.place is None and analysis.run.search else analysis.run
    subject = f"{called(run.info, cell.variant)}'s {'loss' if cause.sign > 0 else 'gain'} on {test}"
    more = "more" if cause.sign > 0 else "less"
    if cause.plans:
        before, after = _first_difference(*cause.plans[0][1:])
        plan = Span("another query plan", link)
        return text(subject, " comes with ", plan, f": {after}, where {cell.base} has {before}.")
    if cause.waits:
        amount = Span(f"{_time(cause, found.off_cpu.change)} {more} waiting", figure_of(cause, found.off_cpu))
        return text(subject, " is ", amount, f" {per}, and not CPU", _waited_for(cause), ".")
    if rows := cause.delays:
        amounts = [
            text(
                Span(f"{_time(cause, row.change)} {more}", figure_of(cause, row)),
                " waiting" * (not n),
                f" for {row.name}",
            )
            for n, row in enumerate(rows)
        ]
        return text(subject, " goes with ", listed(amounts), f", {per}.")

    functions = cause.functions
    if not cause.shows_in_cpu:
        if rows := cause.background or functions:
            amounts = [
                text(Span(f"{_time(cause, row.change)} {more}", figure_of(cause, row)), f" in {_place(row)}")
                for row in rows
            ]
            return text(subject, " shows as ", listed(amounts), f", {per}.", _against(cause))
        return text(f"The profiled rounds were too noisy, or too short, to show where {subject} comes from.")

    def share(rows: Sequence[Row]) -> Text:
        part = sum(row.change for row in rows) / found.total.change
        if part >= _NEARLY_ALL:
            return text(Span("all of it", link), " in ", listed([*map(_place, rows)]))
        times = [
            text(
                Span(_time(cause, row.change), figure_of(cause, row)),
                " of it" * (not n),
                f" in {_place(row)}",
            )
            for n, row in enumerate(rows)
        ]
        return listed(times)

    opening = text(
        subject,
        # A latency is mostly waiting, so CPU time is not its size.
        " goes with " if is_latency(analysis.run.info.metric) else " is ",
        Span(f"{_time(cause, found.total.change)} {more} CPU", figure_of(cause, found.total)),
        f" {per}",
    )
    if cause.is_the_program or not (cause.background or found.functions):
        return text(opening, ".")
    if cause.background:
        kind = "background tasks" if cause.background[1:] else "a background task"
        return text(opening, ", ", share(cause.background), f", {kind}.")
    if sum(row.change for row in functions) / found.total.change >= _CAUSE:
        return text(opening, ", ", share(functions), ".", _against(cause))
    # Only an interval that rules a hot spot out can show that there is none.
    if all(
        max(row.low * cause.sign, row.high * cause.sign) < abs(found.total.change) / 2
        for row in found.functions
    ):
        return text(
            opening,
            ", spread thinly over many functions",
            text(", with ", share(functions)) if functions and not _against(cause) else "",
            ".",
        )
    return text(opening, ", and no function stands out from the noise.")


def _against(cause: Cause) -> Text:
    less = "less" if cause.sign > 0 else "more"
    for row in cause.against if not cause.background else ():
        amount = Span(f"{_time(cause, row.change)} {less}", figure_of(cause, row))
        return text(" Against that, there is ", amount, f" in {_place(row)}.")
    return []


def _without_a_change(cause: Cause, per: str) -> Text:
    rows = [row for row in cause.found.functions if row.settled][:_MOST_NAMED]
    if not rows:
        return text("No function’s time differs by more than the noise." if cause.found.functions else "")
    amounts = [
        f"{_time(cause, row.change)} {'more' if row.change > 0 else 'less'} in {_place(row)}" for row in rows
    ]
    return text(f"{cause.cell.variant} spends ", listed(amounts), f", {per}.")


def unit_of(cause: Cause) -> tuple[str, float]:
    """One for the table and for the sentences, so that both show the same digits."""
    found = cause.found
    whole = [found.total, *([found.elapsed, found.off_cpu] if found.is_waiting else [])]
    return time_unit(max(max(row.base, row.variant) for row in whole))


def _time(cause: Cause, microseconds: float) -> str:
    unit, length = unit_of(cause)
    return f"{format_value(abs(microseconds) / length)} {unit}"


def _place(row: Row) -> str:
    if row.name.endswith(IN_KERNEL):
        return f"the kernel's {shown_name(row.name)}"
    if row.name.startswith("["):
        return {KERNEL: "the kernel", UNKNOWN: "code that has no name"}.get(row.name, row.name[1:-1])
    return row.name


def _waited_for(cause: Cause) -> str:
    found = cause.found
    if not (rows := cause.waited_for):
        return ""
    slower = found.profile.after if cause.sign > 0 else found.profile.before
    callers = slower.sleeps.get(found.waits.task, {}).get(rows[0].name)
    where = f", in {' called from '.join(callers.split(' < ')[:2])}" if callers else ""
    return f": {found.waits.task} waits {'longer' if cause.sign > 0 else 'less'} for {rows[0].name}{where}"


def _first_difference(before: str, after: str) -> list[str]:
    """Of each plan, the innermost step that the other lacks."""
    steps = [[line.strip() for line in plan.splitlines()] for plan in (before, after)]
    return [
        next((step for step in reversed(own) if step not in other), " ← ".join(own))
        for own, other in (steps, steps[::-1])
    ]
