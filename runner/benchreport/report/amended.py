"""A run as its author has chosen to tell it. What was measured stays as it is stored."""

from dataclasses import replace

from benchreport.analysis import analyse
from benchreport.report.sentences import listed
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
    info.tests = [test for test in info.tests if test.name not in hidden]
    info.trials = [trial for trial in info.trials if trial.test not in hidden]
    info.ways = [way for way in info.ways if way.test not in hidden]
    info.other_placement = [each for each in info.other_placement if each.test not in hidden]
    info.failures = [failure for failure in info.failures if failure.test not in hidden]
    return replace(
        told,
        info=info,
        measurements=[row for row in told.measurements if row.test not in hidden],
        timeline=[row for row in told.timeline if row.test not in hidden],
        profiles=[each for each in told.profiles if each.test not in hidden],
    )
