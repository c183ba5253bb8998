"""Which findings make the tl;dr, in what order and at what length.

It goes by their fields. Of a sentence it knows only the number of words.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from benchreport.analysis import Analysis
from benchreport.report.finding import Finding, Place, found
from benchreport.report.sentences import Link, Span, fill, plain

_MOST_BULLETS, _MOST_WORDS = 7, 150
# The first bullet must be fit to quote alone.
_FIRST_WORDS = 25
# Any other kind adds something to its subject.
_OF_RATIOS = ("summary", "arrival", "improvement")
# The rest come between these, by their claims.
_SHOWN = {Place.LATEST: 0, Place.FOREMOST: 0, Place.CAVEAT: 2}
_TAGS = "{tags:Caveat|Caveats}: {tags}."


class Bullet(NamedTuple):
    finding: Finding
    spans: tuple[Span, ...]
    is_whole: bool

    @property
    def kind(self) -> str:
        return self.finding.kind

    @property
    def text(self) -> str:
        return plain(self.spans)

    @property
    def words(self) -> int:
        return len(self.text.split())


class Told(NamedTuple):
    tldr: list[Bullet]
    # What the tl;dr has no room for, or not the whole of.
    more: list[Bullet]
    # Those that the first bullet doesn't cover, for wherever it is quoted.
    other_losses: list[Bullet]


def choose(analysis: Analysis, findings: Iterable[Finding]) -> Told:
    ranked = sorted(findings, key=lambda each: each.place)
    lead = _lead(ranked)
    rest = _with_news([lead, *(each for each in ranked if each is not lead)])[1:]
    openings = _forms(analysis, lead)
    if lead.wordings.all_clear and not any(each.losses for each in ranked):
        openings.insert(0, _bullet(analysis, lead, lead.wordings.all_clear))
    if tags := list(dict.fromkeys(each.tag for each in rest if each.tag)):
        tagged = lead._replace(
            facts={**lead.facts, "tags": tags}, wordings=lead.wordings._replace(then=_TAGS)
        )
        openings[:0] = [
            in_full(analysis, tagged),
            _bullet(analysis, tagged, lead.wordings.short, _TAGS, brief=True),
        ]
    first = next((each for each in openings if each.words <= _FIRST_WORDS), openings[-1])

    chosen = _fitting([_forms(analysis, each) for each in rest], _MOST_WORDS - first.words)
    told = [first, *(chosen[n] for n in sorted(chosen, key=lambda n: (_SHOWN.get(rest[n].place, 1), n)))]
    cut = [lead] if lead.wordings.then and not (first.is_whole and first.finding is lead) else []
    cut += [each for number, each in enumerate(rest) if not (number in chosen and chosen[number].is_whole)]
    widest = (each for each in rest if each.losses and not any(each.losses < other.losses for other in rest))
    losses = [_forms(analysis, each)[-1] for each in widest]
    return Told(told, [in_full(analysis, each) for each in cut], losses)


def in_full(analysis: Analysis, finding: Finding) -> Bullet:
    return _bullet(analysis, finding, finding.wordings.long or finding.wordings.short, finding.wordings.then)


def _forms(analysis: Analysis, finding: Finding) -> list[Bullet]:
    """The fullest first."""
    short, long, *_ = finding.wordings
    shorter = [_bullet(analysis, finding, template) for template in (long or short, short)]
    return [in_full(analysis, finding), *shorter, _bullet(analysis, finding, short, brief=True)]


def _bullet(
    analysis: Analysis, finding: Finding, template: str, then: str = "", *, brief: bool = False
) -> Bullet:
    spans = fill(analysis, template, finding.facts, finding.subject, brief=brief)
    if then:
        spans += [Span(" "), *fill(analysis, then, finding.facts, finding.subject)]
    return Bullet(finding, tuple(spans), is_whole=then == finding.wordings.then)


def _lead(ranked: Sequence[Finding]) -> Finding:
    """What the run was made to answer; else a loss; else its main result."""
    answers = [each for each in ranked if each.place is Place.ANSWER]
    losses = [each for each in ranked if each.losses and each.place not in (Place.SINCE, Place.SIDE_EFFECT)]
    others = [each for each in ranked if each.place not in (Place.FOREMOST, Place.BACKGROUND)]
    return [*answers, *losses, *others, found("caveat", Place.VERDICT, "There are no results to compare.")][0]


def _with_news(findings: Iterable[Finding]) -> list[Finding]:
    """Without those that add no loss, and only give a ratio or a verdict that an earlier one has."""
    losses: set[Link | None] = set()
    subjects: set[object] = set()
    kept = []
    for each in findings:
        subject = each.subject.link if each.subject else (each.wordings, each.cells)
        is_repeated = each.kind in _OF_RATIOS and subject in subjects
        if each.losses - losses or not (is_repeated or (each.place is Place.LOSS and each.losses)):
            kept.append(each)
        losses |= each.losses
        subjects.add(subject)
    return kept


def _fitting(choices: Sequence[Sequence[Bullet]], words: int) -> dict[int, Bullet]:
    """Each gets its short form before any gets a longer one. However many lead, losses come first."""

    def claim(number: int) -> tuple[Place, bool]:
        finding = choices[number][0].finding
        if finding.place < Place.VERDICT and not finding.losses:
            return Place.LOSS, True
        return finding.place, False

    chosen: dict[int, Bullet] = {}
    for number in sorted(range(len(choices)), key=claim):
        short = choices[number][-1]
        has_room = len(chosen) < _MOST_BULLETS - 1 and short.words <= words
        if has_room and short.finding.place is not Place.BACKGROUND:
            chosen[number], words = short, words - short.words
    for number, short in sorted(chosen.items(), key=lambda item: item[1].finding.place is not Place.WHY):
        chosen[number] = next(each for each in choices[number] if each.words - short.words <= words)
        words -= chosen[number].words - short.words
    return chosen
