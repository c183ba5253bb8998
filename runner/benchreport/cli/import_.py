import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from benchreport import limits
from benchreport.cli.compare import Bases, MetricName, Sources, Within, warn, warn_of_hidden_tests
from benchreport.cli.reading import reads_files
from benchreport.errors import InputError, printable
from benchreport.hints import Hints


@reads_files
def command(
    sources: Sources,
    hints: Hints,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The post's title. Only a dry run can do without.")
    ] = None,
    base: Bases = None,
    within: Within = None,
    metric: MetricName = None,
    date: Annotated[
        str | None, typer.Option(metavar="D", help="When it was measured, as 2024-03-31. Default: now.")
    ] = None,
    credit: Annotated[str | None, typer.Option(metavar="TEXT", help="Who measured it, for the post.")] = None,
    draft: Annotated[bool, typer.Option("--draft", help="Keep it off the site until `publish`.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how each file is read, and store nothing.")
    ] = False,
) -> None:
    """Store outside results as a run and write its post."""
    from benchreport import __version__
    from benchreport.analysis import analyse
    from benchreport.execution.record.scrubber import Scrubber
    from benchreport.report.publishing import publish
    from benchreport.results.writer import RunWriter, slug, store_run
    from benchreport.sources import load_with_evidence

    if not ((title and title.strip()) or dry_run):
        raise InputError(f"--title is {'missing' if title is None else 'empty'}. Say what was compared.")
    measured = _date(date) if date else None
    run, excerpts, accounts = load_with_evidence(sources, warn, hints, base or ())
    # This finds any mistake before something is stored.
    analysis = analyse(run, bases=base or (), within=within or (), metric=metric)
    if not metric:
        warn_of_hidden_tests(analysis)
    tests = len(analysis.tests)
    for what, count, most in (
        ("tests", tests, limits.POSTED_TESTS),
        ("variants × tests", len(analysis.variants) * tests, limits.POSTED_CELLS),
        ("values", len(run.measurements), limits.POSTED_VALUES),
    ):
        if count > most:
            raise InputError(
                f"The sources have {count:,} {what}, and a post's limit is {most:,}. Use `compare`."
            )
    if dry_run or not title:
        lines = [line for account in accounts for line in account.lines()]
        lines += [
            f"base: {', '.join(analysis.bases)}",
            f"metric: {analysis.metric} ({analysis.better} is better)",
        ]
        own_metrics = analysis.study.grid.own_metrics.items()
        lines += [f"metric of {test}: {own or 'none, so it is left out'}" for test, own in own_metrics]
        print(*map(printable, lines), sep="\n")
        return
    run = analysis.run if metric not in (None, *run.info.metrics) else run
    info = run.info
    info.test_metrics = {} if metric else info.test_metrics
    info.title, info.benchreport, info.origin = title, __version__, "imported"
    info.date, info.credit = measured or info.date, credit or info.credit
    info.bases, info.within, info.metric = base or info.bases, within or info.within, analysis.metric
    info.draft = draft
    site, scrubber = Path(), Scrubber()
    for failure in info.failures:
        failure.cause = scrubber.clean(failure.cause)
    folder = store_run(site, run)
    for variant, text in excerpts.items():
        RunWriter(folder).add_raw(f"{slug(variant) or 'variant'}.log", scrubber.clean(text))
    print(f"Stored {len(run.measurements):,} measurements in {folder}.", file=sys.stderr)
    print(publish(site, folder))


def _date(text: str) -> datetime:
    try:
        date = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(
            f'--date "{text}" is not a date. Write it as 2024-03-31, with a time if you like.'
        ) from None
    return date if date.tzinfo else date.replace(tzinfo=UTC)
