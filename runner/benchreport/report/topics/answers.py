"""Variants whose reads return other rows than their base's, since a wrong answer is no gain."""

from collections.abc import Iterator

from benchreport.analysis import Analysis
from benchreport.report.finding import Finding, Place, found
from benchreport.report.names import some_tests
from benchreport.report.sentences import Who
from benchreport.report.topic import Topic
from benchreport.results.grouping import grouped

_DIFFERENT = "On {tests}, {who} {who:returns|return} other rows than {base} from the same data."


def find(analysis: Analysis) -> Iterator[Finding]:
    answers = {each.name: each.load.answers for each in analysis.study.info.variants if each.load}
    shown = {analysis.declared.test(test.name).curve or test.name for test in analysis.tests}

    def differing(pair: tuple[str, str]) -> tuple[str, tuple[str, ...]]:
        own, base = (answers.get(name, {}) for name in pair)
        # A slow variant gives fewer in the time.
        unlike = (test for test in own if any(map(str.__ne__, own[test], base.get(test, ()))))
        return pair[1], tuple(test for test in unlike if test in shown)

    pairs = (each[:2] for each in analysis.comparisons if not each.rank)
    for (base, tests), same in grouped(pairs, differing).items():
        if tests:
            facts = {
                "who": Who(name for name, _ in same),
                "base": Who([base]),
                "tests": some_tests(analysis, tests),
            }
            yield found("caveat", Place.FOREMOST, _DIFFERENT, tag="different answers", facts=facts)


TOPICS = [Topic(34, find=find)]
