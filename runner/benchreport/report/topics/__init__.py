"""A post's topics. Each finds what there is to say of one thing, says it, and writes its section.

Every module or folder here lists its own in `TOPICS`, which is all that registers them.
"""

import re
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from benchreport.analysis import Analysis
from benchreport.report.page import Page
from benchreport.report.sentences import FIRST_WORDS, Sentence, Span, count_words, sentence, text
from benchreport.report.topic import TOP, Place, Topic, foremost_caveats, once_per_analysis
from benchreport.report.topics.shortcuts import longest_test
from benchreport.results.grouping import grouped

_MOST_BULLETS, _MOST_WORDS = 7, 150
_FULL_STOP = re.compile(r"(?<=[.!?])(?<!vs\.) ")


@cache
def registered() -> list[Topic]:
    homes = (import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__))
    return sorted((topic for home in homes for topic in home.TOPICS), key=lambda topic: topic.order)


def sections_of(page: Page) -> dict[str, list[Topic]]:
    """By anchor, in the order of this page."""
    sections = grouped((topic for topic in registered() if topic.anchor), lambda topic: topic.anchor)
    anchors = list(sections)
    for topic in registered():
        if before := topic.moves(page):
            anchors.remove(topic.anchor)
            anchors.insert(0 if before == TOP else anchors.index(before), topic.anchor)
    return {anchor: sections[anchor] for anchor in anchors}


def tldr(analysis: Analysis) -> list[Sentence]:
    return findings(analysis)[0]


@once_per_analysis
def findings(analysis: Analysis) -> tuple[list[Sentence], list[Sentence]]:
    """The tl;dr, and the findings that it has no room for, or not the whole of."""
    said = sorted((each for topic in registered() for each in topic.tell(analysis)), key=lambda e: e[0].value)
    if not said or said[0][0] is Place.BACKGROUND:
        said.insert(0, (Place.VERDICT, sentence("caveat", "There are no results to compare.")))
    if said[0][0] is Place.SECOND:  # it qualifies an answer, and is none itself
        said[:2] = reversed(said[:2])
    # However many lead, the verdict and the losses come before all but the first.
    claims = sorted(
        range(1, len(said)),
        key=lambda n: said[n][0].value if said[n][0] is not Place.LEAD else Place.DOUBT.value + 0.5,
    )
    said[0] = said[0][0], _qualified(analysis, said[0][1])
    opening = _cut(said[0][1], 2)
    chosen = {0: opening if count_words(opening.spans) <= FIRST_WORDS else _cut(opening, 1)}
    for number in [n for n, (place, _) in enumerate(said) if place is Place.VERDICT][:1]:
        said[number] = Place.VERDICT, _with_length(analysis, said[number][1])
        if number in chosen:
            chosen[number] = _with_length(analysis, chosen[number])
    # Each gets its first sentence before any gets its second.
    for length in (1, 2):
        for number in claims:
            place, whole = said[number]
            draft = chosen | {number: _cut(whole, length)}
            fits = sum(count_words(each.spans) for each in draft.values()) <= _MOST_WORDS
            room = (
                number in chosen
                if length > 1
                else len(draft) <= _MOST_BULLETS and place is not Place.BACKGROUND
            )
            if room and fits:
                chosen = draft
    order = sorted(
        chosen, key=lambda n: (bool(n), said[n][0] is not Place.SECOND, said[n][0] is Place.CAVEAT, n)
    )
    return [chosen[n] for n in order], [whole for n, (_, whole) in enumerate(said) if chosen.get(n) != whole]


def _qualified(analysis: Analysis, answer: Sentence) -> Sentence:
    """The first bullet is quoted alone, so it carries a word such as "emulated" if it has room for one."""
    words = ", ".join(foremost_caveats(analysis.study.info))
    *spans, last = answer.spans
    if not (words and last.text.endswith(".") and not last.link):
        return answer
    qualified = answer._replace(spans=(*spans, Span(f"{last.text[:-1]} ({words}).")))
    return qualified if count_words(qualified.spans) <= FIRST_WORDS else answer


def _with_length(analysis: Analysis, verdict: Sentence) -> Sentence:
    return verdict._replace(spans=tuple(text([*verdict.spans], longest_test(analysis))))


def _cut(whole: Sentence, sentences: int) -> Sentence:
    """After so many full stops. Those inside a link, which may hold a user's words, don't count."""
    for at, span in enumerate(whole.spans):
        for stop in _FULL_STOP.finditer(span.text) if not span.link else ():
            if not (sentences := sentences - 1):
                return whole._replace(spans=(*whole.spans[:at], Span(span.text[: stop.start()])))
    return whole
