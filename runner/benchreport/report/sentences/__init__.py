"""The tl;dr: an analysis's findings, in words."""

from collections.abc import Iterator

from benchreport.analysis import Analysis, findings
from benchreport.report.sentences import caveats, details, memory, overview
from benchreport.report.sentences.evidence import evidence
from benchreport.report.sentences.factors import factors
from benchreport.report.sentences.spans import Kind, Sentence, sentence

__all__ = ["Sentence", "tldr"]

_MOST_BULLETS = 7
# While there are too many bullets, the last of the second kind joins one of the first kind before it.
# Nothing is dropped, and when all of these are done at most seven are left.
_MERGES: tuple[tuple[Kind, Kind], ...] = (
    ("summary", "arrival"),
    ("factor", "factor"),
    ("memory", "memory"),
    ("noise", "caveat"),
    ("regression", "improvement"),
    ("regression", "regression"),
    ("summary", "summary"),
    ("summary", "evidence"),
    ("caveat", "caveat"),
    ("memory", "summary"),
    ("summary", "factor"),
    ("summary", "memory"),
)
# While there is room, caveats get a bullet for each topic: the statistics, the setup, and the conditions.
_TOPICS = (
    (findings.SingleRuns, findings.Unpaired, findings.Unmatched),
    (findings.Unasked, findings.Adjusted, findings.Trained),
    (findings.Noticed, findings.Stalling, findings.Residence),
)


def tldr(analysis: Analysis) -> list[Sentence]:
    bullets: list[Sentence] = []
    minor = []
    for finding in analysis.findings:
        said = list(_sentences(analysis, finding))
        bullets += said
        minor += [] if said else [finding]
    notes = [
        _merged(*told)
        for topic in _TOPICS
        if (told := [caveats.caveat(analysis, each) for each in minor if isinstance(each, topic)])
    ]
    while len(notes) > max(1, _MOST_BULLETS - len(bullets)):
        notes[:2] = [_merged(*notes[:2])]
    bullets += notes
    for kind, joining in _MERGES:
        while len(bullets) > _MOST_BULLETS and _merge_last(bullets, kind, joining):
            pass
    return bullets or [sentence("caveat", "There are no results to compare.")]


def _sentences(analysis: Analysis, finding: findings.Finding) -> Iterator[Sentence]:
    match finding:
        case findings.Overview():
            yield overview.overview(analysis, finding)
        case findings.Undecided():
            yield overview.undecided(analysis, finding)
        case findings.Alike():
            yield overview.alike(analysis, finding)
        case findings.Recovery():
            yield details.recovery(analysis, finding)
        case findings.Noticed(grave=True):
            yield caveats.caveat(analysis, finding)
        case findings.Memory():
            yield memory.memory(analysis, finding)
        case findings.OutOfMemory():
            yield memory.out_of_memory(finding)
        case findings.Remark():
            yield caveats.remark(finding)
        case findings.Ranking():
            yield overview.ranking(analysis, finding)
        case findings.Alone():
            yield overview.alone(analysis, finding)
        case findings.Missing():
            yield caveats.missing(analysis, finding)
        case findings.Evidence():
            yield evidence(analysis, finding)
        case findings.Arrival():
            yield details.arrival(analysis, finding)
        case findings.Factors():
            yield from factors(analysis, finding)
        case findings.Extremes():
            yield details.extremes(analysis, finding)
        case findings.Collapse():
            yield details.collapse(analysis, finding)
        case findings.ReadsAfterWrites():
            yield details.after_writes(analysis, finding)
        case findings.Unsettled():
            yield caveats.unsettled(analysis, finding)


def _merged(*sentences: Sentence) -> Sentence:
    cells = (cell for each in sentences for cell in each.cells)
    kind = "caveat" if sentences[-1].kind == "caveat" else sentences[0].kind
    return sentence(kind, *(list(each.spans) for each in sentences), cells=cells)


def _merge_last(bullets: list[Sentence], kind: Kind, joining: Kind) -> bool:
    last = max((index for index, each in enumerate(bullets) if each.kind == joining), default=0)
    hosts = [index for index, each in enumerate(bullets[:last]) if each.kind == kind]
    if not hosts:
        return False
    host = hosts[-1 if kind == joining else 0]
    bullets[host] = _merged(bullets[host], bullets.pop(last))
    return True
