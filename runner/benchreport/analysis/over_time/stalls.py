"""Where throughput dropped out, and what those moments went with."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from benchreport.analysis import claims
from benchreport.analysis.grid import Flags, Floats
from benchreport.analysis.over_time.courses import Cause, Course, Event
from benchreport.results.grouping import grouped
from benchreport.results.model import PAUSE

_FEWEST_SAMPLES = 5
# With only a few operations in a sample, an empty one is chance.
_LOWEST_RATE = 20
_STALLED = 0.5
# One slow sample is a hiccup of the host, unless it is close to a full stop.
_STOPPED = 0.1
# Slow samples this close are one stall, or a single bad spell would count as many coincidences.
_ONE_STALL_SECONDS = 2
# A server is not read quite when its client counts.
_SLACK = 0.3
# An event may hurt while it lasts, or as it starts, or as it ends.
Phase = Literal["during", "start", "end"]
_PHASES: tuple[Phase, ...] = ("during", "start", "end")


class Stall(NamedTuple):
    course: Course
    start: float
    end: float
    # As a share of its round's usual rate.
    lowest: float


class Blame(NamedTuple):
    cause: Cause
    stalls: int
    # For a server's event: how many of those stalls would meet one by chance.
    by_chance: float | None = None


class Stalls(NamedTuple):
    """One variant's on one test, over all its rounds."""

    variant: str
    test: str
    threads: int | None
    each: list[Stall]
    # The most stalls first. Any that they leave are unexplained.
    blames: list[Blame]
    # Of the time of its rounds.
    share: float

    @property
    def worst(self) -> Course:
        rounds = grouped(self.each, lambda stall: stall.course.round).values()
        return max(rounds, key=lambda own: sum(stall.end - stall.start for stall in own))[0].course

    @property
    def unexplained(self) -> int:
        return len(self.each) - sum(blame.stalls for blame in self.blames)


def find_stalls(courses: Sequence[Course]) -> list[Stalls]:
    """The worst first."""
    found = []
    for key, own in grouped(courses, lambda course: course[:3]).items():
        if stalls := [stall for course in own for stall in _stalls_of(course)]:
            share = sum(stall.end - stall.start for stall in stalls) / sum(course.seconds for course in own)
            found.append(Stalls(*key, stalls, _blames(stalls), share))
    return sorted(found, key=lambda each: -each.share)


def _stalls_of(course: Course) -> Iterator[Stall]:
    moments, rates = course.rates
    usual = float(np.median(rates[rates > 0])) if rates.any() else 0
    if len(rates) < _FEWEST_SAMPLES or usual < _LOWEST_RATE:
        return
    slow = np.flatnonzero(rates < _STALLED * usual)
    if len(slow) <= max(1, len(rates) / 100) and rates.min() >= _STOPPED * usual:
        return
    starts = _starts(course)
    for own in np.split(
        slow, np.flatnonzero(starts[slow[1:]] - moments[slow[:-1]] >= _ONE_STALL_SECONDS) + 1
    ):
        yield Stall(course, float(starts[own[0]]), float(moments[own[-1]]), float(rates[own].min()) / usual)


def _starts(course: Course) -> Floats:
    """Of the time that each of its samples covers."""
    moments = course.rates.moments
    return np.array([max(2 * moments[0] - moments[1], 0), *moments[:-1]])


def _blames(stalls: list[Stall]) -> list[Blame]:
    """A pause comes first, since a stopped server's overdue work all starts as it goes on."""
    pause = Cause(PAUSE, of_host=True)
    left = [stall for stall in stalls if not _overlap(stall, pause, 2 * _SLACK)]
    blames = [Blame(pause, len(stalls) - len(left))]
    if server := _server_blame(left):
        blames.append(server[0])
        left = server[1]
    hosts = Counter(cause for stall in left if (cause := _disturbance(stall)))
    blames += [Blame(cause, count) for cause, count in hosts.items()]
    return sorted((each for each in blames if each.stalls), key=lambda each: -each.stalls)


def _overlap(stall: Stall, cause: Cause, slack: float = 0) -> float:
    events = stall.course.events.get(cause, ())
    return sum(max(min(end + slack, stall.end) - max(start, stall.start), 0) for start, end in events)


def _disturbance(stall: Stall) -> Cause | None:
    """One that took CPU time for most of the stall. What lasts for most of a test explains nothing."""
    course = stall.course
    for cause, events in course.events.items():
        is_rare = sum(end - start for start, end in events) < course.seconds / 2
        if cause.of_host and is_rare and _overlap(stall, cause) >= (stall.end - stall.start) / 2:
            return cause
    return None


def _server_blame(stalls: list[Stall]) -> tuple[Blame, list[Stall]] | None:
    """The event that their beginnings go with most clearly, if beyond chance, and the other stalls."""
    causes = dict.fromkeys(cause for stall in stalls for cause in stall.course.events if not cause.of_host)
    tried = []
    for cause, phase in ((cause, phase) for cause in causes for phase in _PHASES):
        hits, chances = _coincidences(stalls, cause, phase)
        # One that could not be proved whatever happened takes no share of the chance of a false claim.
        if np.prod(chances[chances > 0]) <= claims.STALL:
            blame = Blame(cause, int(hits.sum()), float(chances.sum()))
            tried.append((_at_least(blame.stalls, chances), blame, hits))
    proved = [each for each in tried if each[0] <= claims.STALL / len(tried) and each[1].stalls > 1]
    if not proved:
        return None
    _, blame, hits = min(proved, key=lambda each: each[0])
    return blame, [stall for stall, hit in zip(stalls, hits, strict=True) if not hit]


def _coincidences(stalls: Sequence[Stall], cause: Cause, phase: Phase) -> tuple[Flags, Floats]:
    """For each stall: whether it began at such an event, and the share of its round's seconds that did."""
    hits, chances = [], []
    for own in grouped(stalls, lambda stall: stall.course.round).values():
        events = own[0].course.events.get(cause, [])
        hits += list(_are_at(np.array([stall.start for stall in own]), events, phase))
        chances += [_are_at(_starts(own[0].course), events, phase).mean()] * len(own)
    return np.array(hits), np.array(chances)


def _are_at(moments: Floats, events: Sequence[Event], phase: Phase) -> Flags:
    starts, ends = np.array(events, dtype=float).reshape(-1, 2).T
    first, last = {"during": (starts, ends - 1), "start": (starts, starts + 1), "end": (ends - 2, ends - 1)}[
        phase
    ]
    opened = np.searchsorted(np.sort(first - _SLACK), moments, side="right")
    return np.asarray(opened > np.searchsorted(np.sort(last + _SLACK), moments))


def _at_least(count: int, chances: Floats) -> float:
    """The chance of so many hits or more."""
    spread = np.ones(1)
    for chance in chances:
        spread = np.convolve(spread, [1 - chance, chance])
    return float(spread[count:].sum())
