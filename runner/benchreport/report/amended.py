"""A run as its author has chosen to tell it. What was measured stays as it is stored."""

from dataclasses import replace

from benchreport.analysis import analyse
from benchreport.report.sentences import listed
from benchreport.results.grouping import Item
from benchreport.results.model import Caveat, Run
from benchreport.results.relabel import relabel


def as_told(run: Run) -> Run:
    asked = run.info.amendments
    if not asked:
        return run
    told = relabel(run, lambda name: asked.names.get(name, name)) if asked.names else run
    info = told.info.model_copy(update={"title": asked.title or run.info.title})
    if not (hidden := asked.hidden):
        return replace(told, info=info)
    lost = [cell.test for cell in analyse(run).cells if cell.test in hidden and cell.verdict == "worse"]
    info.notices = [each for each in info.notices if each.test not in hidden]
    info.notices.append(
        Caveat(kind="hidden", text=f"The author hid {listed(hidden, len(hidden))}.", told="setup")
    )
    if lost := list(dict.fromkeys(lost)):
        text = f"The author hid a settled loss on {listed(lost)}"
        info.notices.append(Caveat(kind="hidden-loss", text=f"{text}.", told="early", summary=text))

    def shown(items: list[Item], field: str = "test") -> list[Item]:
        return [each for each in items if getattr(each, field) not in hidden]

    info.tests, info.trials, info.ways = shown(info.tests, "name"), shown(info.trials), shown(info.ways)
    info.other_placement, info.failures = shown(info.other_placement), shown(info.failures)
    told = replace(told, measurements=shown(told.measurements), timeline=shown(told.timeline))
    return replace(told, info=info, profiles=shown(told.profiles))
