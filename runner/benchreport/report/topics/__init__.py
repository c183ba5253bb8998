"""A post's topics. Each finds what there is to say of one thing, says it, and writes its section.

Every module or folder here lists its own in `TOPICS`, which is all that registers them.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from benchreport.analysis import Analysis
from benchreport.report.page import Page
from benchreport.report.sentences import Sentence, sentence
from benchreport.report.topic import TOP, Place, Topic
from benchreport.results.grouping import grouped

_MOST_BULLETS = 7
# While there are too many bullets, the last of the second kind joins one of the first kind before it.
_MERGES = (
    ("culprit", "culprit"),
    ("summary", "arrival"),
    ("factor", "factor"),
    ("memory", "memory"),
    ("noise", "noise"),
    ("noise", "caveat"),
    ("profile", "evidence"),
    ("profile", "profile"),
    ("regression", "improvement"),
    ("regression", "regression"),
    ("summary", "summary"),
    ("summary", "evidence"),
    ("caveat", "caveat"),
    ("memory", "summary"),
    ("summary", "factor"),
    ("summary", "memory"),
)
_NOTES = (Place.ON_STATISTICS, Place.ON_SETUP, Place.ON_CONDITIONS)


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
    """Nothing is dropped: too many bullets are merged."""
    said: dict[Place, list[Sentence]] = {place: [] for place in Place}
    for topic in registered():
        for place, each in topic.tell(analysis):
            said[place].append(each)
    notes = [_merged(*told) for place in _NOTES if (told := said.pop(place))]
    second = said.pop(Place.SECOND)
    bullets = [each for told in said.values() for each in told]
    bullets[1:1] = second
    while len(notes) > max(1, _MOST_BULLETS - len(bullets)):
        notes[:2] = [_merged(*notes[:2])]
    bullets += notes
    for kind, joining in _MERGES:
        while len(bullets) > _MOST_BULLETS and _merge_last(bullets, kind, joining):
            pass
    # Only kinds that _MERGES doesn't name can leave too many.
    while len(bullets) > _MOST_BULLETS:
        bullets[-2:] = [_merged(*bullets[-2:])]
    return bullets or [sentence("caveat", "There are no results to compare.")]


def _merged(*sentences: Sentence) -> Sentence:
    cells = (cell for each in sentences for cell in each.cells)
    kind = "caveat" if sentences[-1].kind == "caveat" else sentences[0].kind
    return sentence(kind, *(list(each.spans) for each in sentences), cells=cells)


def _merge_last(bullets: list[Sentence], kind: str, joining: str) -> bool:
    last = max((index for index, each in enumerate(bullets) if each.kind == joining), default=0)
    hosts = [index for index, each in enumerate(bullets[:last]) if each.kind == kind]
    if not hosts:
        return False
    host = hosts[-1 if kind == joining else 0]
    bullets[host] = _merged(bullets[host], bullets.pop(last))
    return True
