"""Of a setting's ordered values: which is best, and how each of the others stands against it."""

from functools import lru_cache
from typing import Literal, NamedTuple

from benchreport.analysis import Analysis, claims
from benchreport.analysis.intervals import Question, answer_together
from benchreport.analysis.model import Judgement, changed, loss_bound, rules_out_loss
from benchreport.analysis.order import Setting, by_base, ordered_setting

Standing = Literal["best", "ties", "unsettled", "behind"]


class Tuning(NamedTuple):
    setting: Setting
    best: str
    # Both are by variant. A ratio is the mean of the tests.
    against_best: dict[str, Judgement]
    standings: dict[str, Standing]


@lru_cache(maxsize=1)
def find_tuning(analysis: Analysis) -> Tuning | None:
    """None unless every value has every test, and some value is behind."""
    study, comparisons, setting = analysis.study, by_base(analysis)[0], ordered_setting(analysis.study.info)
    whole = [each.overall for each in comparisons if len(each.overall.cells) == len(analysis.tests)]
    if not setting or len(whole) < len(setting.values) - 1:
        return None
    if not any(changed(each, analysis.tolerance) for each in whole):
        return None
    ratios = {whole[0].base: 1} | {each.variant: each.ratio or 1 for each in whole}
    best = (max if analysis.better == "higher" else min)(ratios, key=ratios.__getitem__)
    rows = tuple(range(len(analysis.tests)))
    asked = {name: Question(study.contrast(name, best), 0, [(rows, 1)]) for name in ratios if name != best}
    if not all(len(study.comparable(name, best)) == len(rows) for name in asked):
        return None
    answer_together(asked.values(), analysis.look * claims.ARRIVAL, study.level)
    judged = {name: study.judge(question[rows]) for name, question in asked.items()}
    standings = {name: _standing(analysis, judged.get(name)) for name in setting.values}
    return Tuning(setting, best, judged, standings) if "behind" in standings.values() else None


def _standing(analysis: Analysis, judged: Judgement | None) -> Standing:
    if not judged:
        return "best"
    if changed(judged, analysis.tolerance):
        return "behind"
    is_owed = any(cell.owed_long_round for cell in analysis.cells)
    is_close = rules_out_loss(loss_bound(judged, analysis.better), analysis.tolerance)
    return "ties" if is_close and not is_owed else "unsettled"
