"""What `bisect` prints. Scripts depend on every key of the JSON."""

import json

from benchreport.report.comparison.as_text import columns, printable
from benchreport.report.numbers import format_interval, format_ratio
from benchreport.report.topics.culprits import details, find_culprits, history_rows, say
from benchreport.results.model import Run

_FORMAT = 1


def bisection_as_json(run: Run) -> str:
    search, found = run.search, run.search and run.search.info.bisection
    culprits = [
        {
            "test": cell.test,
            "threads": cell.threads,
            "at": [change.at for change in step.changes],
            "subject": step.changes[-1].subject if len(step.changes) == 1 else "",
            **{name: getattr(cell, name) for name in ("ratio", "low", "high")},
            "layout": step.layout,
        }
        for step, cell in find_culprits(run)
    ]
    builds = len((search or run).info.variants)
    outcome = found.outcome if found else "unsettled"
    return json.dumps(
        {"format": _FORMAT, "run": run.info.name, "outcome": outcome, "builds": builds, "culprits": culprits},
        indent=1,
    )


def bisection_as_text(run: Run) -> str:
    bullets = [f"- {printable(line)}" for line in (*(each.text for each in say(run)), *details(run))]
    rows = [
        [
            printable(label),
            format_ratio(shown.ratio or 1),
            format_interval(shown.low, shown.high) if shown.low and shown.high else "",
        ]
        for label, shown in history_rows(run)
    ]
    table = (
        ["", columns([["measured", "ratio", "interval"], *rows], ["left", "right", "left"])]
        if len(rows) > 2
        else []
    )
    return "\n".join([*bullets, *table])
