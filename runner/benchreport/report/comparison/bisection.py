"""What `bisect` prints. Scripts depend on every key of the JSON."""

import json

from benchreport.analysis import analyse
from benchreport.report.chooser import in_full
from benchreport.report.comparison.as_text import columns, printable
from benchreport.report.numbers import format_ratio
from benchreport.report.topics.culprits import details, find, find_culprits, history_rows, timeout_steps
from benchreport.results.model import Run

_FORMAT = 1


def bisection_as_json(run: Run) -> str:
    search, found = run.search, run.search and run.search.info.bisection
    steps = [*((step, None) for step in timeout_steps(run)), *find_culprits(run)]
    culprits = [
        {
            "test": found and found.test.name,
            "threads": found and found.test.threads,
            "at": [change.at for change in step.changes],
            "subject": step.changes[-1].subject if len(step.changes) == 1 else "",
            **{name: cell and getattr(cell, name) for name in ("ratio", "low", "high")},
            "layout": step.layout,
            "timeouts": step.timeouts,
        }
        for step, cell in steps
    ]
    builds = len((search or run).info.variants)
    outcome = found.outcome if found else "unsettled"
    result = {"format": _FORMAT, "run": run.info.name, "outcome": outcome, "builds": builds}
    ending = {"finished": bool(found and found.finished), "suspects": found.suspects if found else []}
    return json.dumps({**result, "culprits": culprits, **ending}, indent=1)


def bisection_as_text(run: Run) -> str:
    analysis = analyse(run)
    said = [in_full(analysis, each).text for each in find(analysis)]
    bullets = [f"- {printable(line)}" for line in (*said, *details(run))]
    rows = [
        [printable(label), format_ratio(shown.ratio or 1), shown.interval, remark and f"culprit: {remark}"]
        for label, shown, remark in history_rows(run)
    ]
    table = columns([["measured", "ratio", "interval", ""], *rows], ["left", "right", "left", "left"])
    return "\n".join([*bullets, "", table] if len(rows) > 2 else bullets)
