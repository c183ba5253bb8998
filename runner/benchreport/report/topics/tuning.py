"""Which value of a setting is best, which tie with it, and where the gain ends."""

from collections.abc import Iterator

from benchreport.analysis import Analysis
from benchreport.analysis.order import by_base
from benchreport.analysis.tuning import Tuning, find_tuning
from benchreport.report import markdown as md
from benchreport.report.finding import Finding, Place, Wordings, found
from benchreport.report.matrix import ShownRatio
from benchreport.report.page import Page
from benchreport.report.sentences import FigureLink, Span, mean_of
from benchreport.report.topic import Ratio, Topic

# `short` is for where the value gains nothing over the base.
_ENOUGH = Wordings(
    "For {setting}, {value} is enough, and more gains nothing.",
    "For {setting}, {value} is enough: it {gets} {amount} {than} {usual}{tests:| on average}{interval},"
    " and more gains nothing.",
)
_MAY_BE_ENOUGH = Wordings(
    "For {setting}, {value} may be enough, since more shows no settled gain.",
    "For {setting}, {value} {gets} {amount} {than} {usual}{tests:| on average}{interval},"
    " and more shows no settled gain.",
)
_RISING = Wordings(
    "For {setting}, the highest value tried, {value}, is best, so more may gain more.",
    "For {setting}, {value} is best, with {amount} {than} {usual}{tests:| on average}{interval};"
    " nothing higher was tried.",
)
_PEAK = Wordings(
    "For {setting}, {value} is best, and {beyond} is already too much.",
    "For {setting}, {value} is best, with {amount} {than} {usual}{tests:| on average}{interval},"
    " and {beyond} is too much.",
)
_TIES = Wordings(
    "The best {setting} measured is {best}, and {ties} {ties:ties|tie} with it.",
    then="This run can't tell {unsettled} from it.",
)
_NO_TIES = "The best {setting} measured is {best}, but this run can't tell {unsettled} from it."


def find(analysis: Analysis) -> Iterator[Finding]:
    if not (tuning := find_tuning(analysis)):
        return
    names, standings = list(tuning.standings), tuning.standings
    values = {
        name: Span(value, FigureLink(("tuning", name))) for name, value in tuning.setting.values.items()
    }
    behind = [name for name in names if standings[name] == "behind"]
    beyond = [name for name in behind if names.index(name) > names.index(tuning.best)]
    plateau = names[names.index(behind[-1]) + 1 :]
    if beyond:
        chosen, wordings = tuning.best, _PEAK
    elif not plateau[1:]:
        chosen, wordings = tuning.best, _RISING
    else:
        chosen, wordings = plateau[0], _MAY_BE_ENOUGH if standings[plateau[0]] == "unsettled" else _ENOUGH
    means = (each.overall for each in by_base(analysis)[0] if each.variant == chosen)
    gain = next(
        (mean_of(each) for each in means if each.base in behind and each.verdict != "inconclusive"), None
    )
    facts = {"setting": tuning.setting.name, "value": values[chosen], "usual": values[analysis.bases[0]]}
    place, said = (Place.ANSWER, wordings.long) if gain else (Place.LEAD, wordings.short)
    excess = [values[name] for name in beyond[:1]]
    yield found("tuning", place, said, gain, facts=facts, beyond=excess, tests=analysis.tests)
    ties, unsettled = ([values[n] for n in names if standings[n] == kind] for kind in ("ties", "unsettled"))
    if ties or unsettled:
        wording = (_TIES if unsettled else _TIES.short) if ties else _NO_TIES
        name, best = tuning.setting.name, values[tuning.best]
        yield found("tuning", Place.LEAD, wording, setting=name, best=best, ties=ties, unsettled=unsettled)


def write(page: Page) -> Iterator[str]:
    if not (tuning := find_tuning(page.analysis)):
        return
    yield (
        f"Each value’s {md.escape(page.metric_label)}, over all the tests, divided by that of the best."
        " One ties if it is known to lose no more than the tolerance."
    )
    rows = [
        [value, _shown(tuning, name), tuning.standings[name].capitalize()]
        for name, value in tuning.setting.values.items()
    ]
    best = tuning.setting.values[tuning.best]
    yield md.table([tuning.setting.name, f"÷ {best}", "Standing"], rows, styles=["ratios"])


def _shown(tuning: Tuning, name: str) -> str:
    link, judged = FigureLink(("tuning", name)), tuning.against_best.get(name)
    return ShownRatio.of(judged, link).markdown if judged else md.cited("1", link)


def ratios(analysis: Analysis) -> Iterator[Ratio]:
    if tuning := find_tuning(analysis):
        for name, judged in tuning.against_best.items():
            yield Ratio("best value", judged, {"variant": name, "base": tuning.best})


TOPICS = [Topic(7, "best-value", "The best value", write, find, ratios)]
