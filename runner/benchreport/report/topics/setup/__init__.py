"""What was compared, how, on what, and the evidence that it was set up as asked."""

import json
from collections.abc import Iterator, Mapping
from statistics import median

from benchreport.report import markdown as md
from benchreport.report.numbers import format_percent, format_value, plural
from benchreport.report.page import Page, whom
from benchreport.report.sentences import DIFFERENCES, WARNINGS, listed
from benchreport.report.topic import Topic, distinct
from benchreport.report.topics import caveats
from benchreport.report.topics.setup import storage, variants
from benchreport.results.grouping import grouped
from benchreport.results.metrics import ROUND_TRIP
from benchreport.results.model import CheckRecord, Run, RunInfo

_SCHEDULES = {
    "blocks": "In each round the variants ran one at a time, in shuffled order, each from a fresh start.",
    "turns": "In each round all variants were up and took short turns, in shuffled order.",
    "duet": "In each round all variants ran at once on one core, which gives ratios but no absolute rates.",
}
_HOST_FACTS = {"cpu": "CPU", "os": "OS", "smt": "SMT"}


def write(page: Page) -> Iterator[str]:
    if page.info.origin == "imported":
        yield _provenance(page)
    parts = [
        ("Variants", None, variants.describe(page)),
        ("Builds", variants.BUILDS, variants.builds(page)),
        ("Differences that nobody asked for", DIFFERENCES, variants.differences(page)),
        ("Warnings", WARNINGS, caveats.write(page)),
        ("Checks", variants.CHECKS, _checks(page)),
        ("Method", None, _method(page)),
        ("Cached or IO-bound", storage.STORAGE, storage.write(page)),
        ("Hosts" if len(page.info.hosts) > 1 else "Host", None, _hosts(page)),
    ]
    for title, link, part in parts:
        if blocks := list(part):
            anchor = page.anchor(title)
            page.targets |= {link: anchor} if link else {}
            yield md.heading(3, title, anchor)
            yield from blocks


def _provenance(page: Page) -> str:
    info = page.info
    text = (
        f"These results were imported, and are dated {info.date.date().isoformat()}."
        " **The setup is unverified:** benchreport did not run them, and checked no setting or host."
    )
    if info.schedule == "unpaired" and page.analysis.rounds > 1:
        text += " Repetitions were not interleaved, so drift can pass for a difference."
    return md.join([text, f"Credit: {md.escape(info.credit)}" if info.credit else ""])


def _checks(page: Page) -> Iterator[str]:
    checks = list({(c.variant, c.name, c.status, c.detail): c for c in page.info.checks}.values())
    if not checks:
        return
    by_status = grouped(checks, lambda check: check.status)
    passed, adjusted, failed = (by_status.get(status, []) for status in ("passed", "adjusted", "failed"))
    counts = [f"{len(passed)} of {plural(len(checks), 'check')} passed"]
    counts += [f"{len(failed)} failed"] if failed else []
    counts += [f"{len(adjusted)} found an adjusted value"] if adjusted else []
    yield f"{md.names(counts)}. A check is evidence from the live system that a request took effect."
    if failed or adjusted:
        yield _check_table(page, [*failed, *adjusted])
    if passed:
        yield md.fold("The checks that passed", _check_table(page, passed))


def _check_table(page: Page, checks: list[CheckRecord]) -> str:
    rows = [
        [name, whom(page, (check.variant for check in same)), status, detail]
        for members in grouped(checks, lambda check: (check.status, check.name)).values()
        for (name, status, detail), same in grouped(members, lambda c: (c.name, c.status, c.detail)).items()
    ]
    return md.table(["Check", "Variants", "Outcome", "Evidence"], rows, text_columns=None)


def _method(page: Page) -> Iterator[str]:
    info = page.info
    if said := " ".join(method(page.run)):
        yield md.escape(said)
    if info.schedule_reason:
        yield md.aside(f"Why this schedule: {md.escape(info.schedule_reason.removesuffix('.'))}.")
    if options := workload(info):
        yield md.table(["Workload", "Value"], list(options.items()), text_columns=None)
    if len(info.variants) > 1 and info.order:
        order = (f"Round {n}: {md.escape(', '.join(names))}" for n, names in enumerate(info.order, 1))
        yield md.fold("The order of the variants", md.bullets(order))


def method(run: Run) -> Iterator[str]:
    info = run.info
    if info.origin == "imported":
        # Any table with numbered rounds passes for blocks, but the others have to be stated.
        yield from [_SCHEDULES[info.schedule]] if info.schedule in ("turns", "duet") else ()
        return
    took = f", and the run took {_duration(info.seconds)}" if info.seconds else ""
    yield f"The plan was {_plan(info)}{f' with {info.runner}' if info.runner else ''}{took}."
    yield from filter(None, [_stop(info), _SCHEDULES.get(info.schedule)])
    if len(set(info.machines.values())) > 1:
        yield "Each round kept all its variants on one machine, and ratios are taken within rounds."
    if days := distinct(moment.date().isoformat() for moment in info.extended):
        yield f"It was extended on {listed(days)}, so the variants’ own rates may be from different times."
    if trips := [row.value for row in run.measurements if row.metric == ROUND_TRIP]:
        yield (
            f"The load generator reached the server over TCP. A round trip took {format_value(median(trips))}"
            " ms. That time is the same for every variant, so it pulls a ratio towards 1. The server’s CPU"
            " time for each operation is not diluted in that way."
        )


def workload(info: RunInfo) -> dict[str, str]:
    options = (info.experiment or {}).get("workload")
    return {name: _option(value) for name, value in options.items()} if isinstance(options, Mapping) else {}


def _plan(info: RunInfo) -> str:
    if info.budget_seconds is None:
        return plural(info.rounds, "round")
    return f"up to {_duration(info.budget_seconds)} of rounds"


def _stop(info: RunInfo) -> str:
    if not info.stopped:
        return ""
    goal = "was settled" + (f" or known to ±{format_percent(info.precision)}" if info.precision else "")
    reason = f"every ratio {goal}"
    if info.stopped == "budget":
        reason = f"the time was spent before {reason}"
    return (
        f"It stopped after {plural(info.rounds, 'round')}, because {reason}."
        " A claim of change must pass a stricter test, to allow for looking after each round."
    )


def _option(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_option, value))
    if isinstance(value, Mapping) and "name" in value:
        return _option(value["name"])  # the experiment, further down, has the rest
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return plural(round(seconds), "second")
    return plural(round(seconds / 60), "minute") if seconds < 7200 else f"{seconds / 3600:.1f} hours"


def _hosts(page: Page) -> Iterator[str]:
    hosts = {name: page.info.hosts.get(name, {}) for name in (*page.info.hosts, *page.info.machines.values())}
    rows = [
        [_HOST_FACTS.get(fact, fact.capitalize()), *(facts.get(fact, "") for facts in hosts.values())]
        for fact in dict.fromkeys(fact for facts in hosts.values() for fact in facts)
    ]
    rounds = grouped(sorted(page.info.machines), page.info.machines.__getitem__)
    if rounds:
        rows.insert(0, ["Ran rounds", *(", ".join(map(str, rounds.get(name, "–"))) for name in hosts)])
    if rows:
        yield md.table(["Host", *hosts], rows, text_columns=None)


TOPICS = [Topic(160, "setup", "Setup", write, variants.find), Topic(167, find=storage.find)]
