"""The trials of all the logs, as one run."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from benchreport.api.reader import Reading, SourceFile, Trial
from benchreport.declarations import as_caveat
from benchreport.results.grouping import grouped
from benchreport.results.metrics import known_metric
from benchreport.results.model import Caveat, Failure, Measurement, Metric, Run, Sample, TestRecord
from benchreport.sources.files import as_run
from benchreport.sources.locate import Located
from benchreport.sources.repetitions import Entry, tell_apart, unlike_settings

_RATES = ("qps", "tps", "mib_s", "ops_s")
# Repetitions further apart than this are more likely different work.
_SUSPECT_SPREAD = 1.5
_MOST_WARNINGS = 5


class Log(NamedTuple):
    located: Located
    file: SourceFile
    reading: Reading


def as_one_run(logs: Sequence[Log], warn: Callable[[str], None]) -> tuple[Run | None, list[Entry]]:
    """The run, None if every log was skipped, and the trials that it has values from."""
    _refuse_namesakes(logs)
    entries = [entry for log in logs for entry in _entries(log)]
    _apply_test_names(entries)
    good = [entry for entry in entries if not entry.trial.fault]
    if not good:
        return None, []
    measured = {entry.cell for entry in good}
    tell_apart(good, warn)
    _number_rounds(good, warn)

    definitions = {name: metric for log in logs for name, metric in log.reading.metrics.items()}
    groups = {entry.test: entry.trial.group for entry in reversed(good)}
    rows = [
        Measurement(
            entry.variant,
            entry.test,
            groups[entry.test],
            entry.threads,
            entry.round,
            metric,
            value,
            *_definition(entry, metric, definitions),
            "blocks" if entry.file.hints.round else "unpaired",
        )
        for entry in good
        for metric, value in entry.trial.values.items()
    ]
    info = as_run(
        logs[0].located.stem, Reading(rows, {entry.variant: {} for entry in entries}, _facts(good))
    ).info
    info.notices = [*_cautions(good), *unlike_settings(good)]
    for notice in info.notices:
        if notice.kind == "settings":
            warn(f"{notice.test}: {notice.text}")
    working = {entry.variant for entry in good}
    for entry in entries:
        if not entry.trial.fault:
            continue
        if entry.variant in working and (entry.cell in measured or not entry.test):
            text = "A run that failed or was cut short was left out."
            info.notices.append(
                Caveat(kind="left-out", text=text, variant=entry.variant, test=entry.test or None)
            )
            continue
        test, threads = (entry.test, entry.threads) if entry.test else (None, None)
        info.failures.append(
            Failure(variant=entry.variant, test=test, threads=threads, cause=entry.trial.fault)
        )
        info.status = "partial"
    if info.failures:
        tests = {(e.test, e.threads): groups.get(e.test, e.trial.group) for e in entries if e.test}
        info.tests = [TestRecord(name=name, group=group, threads=n) for (name, n), group in tests.items()]
    timeline = [
        Sample(*entry.cell, entry.round, *sample) for entry in good for sample in entry.trial.timeline
    ]
    return Run(info, rows, timeline), good


def _refuse_namesakes(logs: Sequence[Log]) -> None:
    """old/run.log and new/run.log are no repetitions of a variant "run"."""
    first: dict[str, Located] = {}
    for located, file, _ in logs:
        if not located.variant and not located.subfolder:
            other = first.setdefault(located.stem, located)
            if other.path.absolute().parent != located.path.absolute().parent:
                raise file.error(
                    None,
                    f'both it and {other.path} would be the variant "{located.stem}". Name them, as in '
                    "old=FILE new=FILE, or pass --pattern '{variant}/*'.",
                )


def _entries(log: Log) -> Iterator[Entry]:
    located, file, reading = log
    trials = sorted(reading.trials, key=lambda trial: trial.line)
    failed = [trial for trial in trials if trial.fault]
    if len(failed) == len(trials) and not file.hints.skip_bad:
        fix = "Run it again" + (", or pass --skip-bad to go on without it" * (located.subfolder is not None))
        raise file.error(failed[0].line, f"{failed[0].fault} The file has no good run. {fix}.")
    for trial in failed[:_MOST_WARNINGS]:
        file.warn(f"{file.place(trial.line)}: {trial.fault} {trial.test or 'This run'} was left out.")
    if failed[_MOST_WARNINGS:]:
        file.warn(f"{file.name}: {len(failed) - _MOST_WARNINGS} more failed runs were left out.")
    for trial in trials:
        yield Entry(located, file, trial, file.variant, trial.test, _threads(log, trial))


def _threads(log: Log, trial: Trial) -> int | None:
    given = log.file.hints.threads
    if log.located.names_threads and trial.threads not in (None, given) and not trial.fault:
        raise log.file.error(
            trial.line,
            f"the run has {trial.threads} threads, but its path says {given}. Correct the pattern.",
        )
    if not (trial.threads or given or trial.fault) and trial.partial:
        log.file.warn(f"{log.file.name}: no thread count is stated, and none is guessed. Pass --threads N.")
    return trial.threads or given


def _apply_test_names(entries: Sequence[Entry]) -> None:
    """The user's name replaces the log's, unless one variant has several tests under it."""
    for name, named in grouped(entries, lambda entry: entry.file.hints.test).items():
        if name:
            own = {(entry.variant, entry.test) for entry in named if not entry.trial.fault}
            several = len(own) > len({variant for variant, _ in own})
            for entry in named:
                entry.test = f"{name} {entry.test}".strip() if several else name


def _number_rounds(entries: Sequence[Entry], warn: Callable[[str], None]) -> None:
    pooled = None
    for cell in grouped(entries, lambda entry: entry.cell).values():
        rounds: dict[int, Entry] = {}
        results: dict[tuple[float, ...], Entry] = {}
        for count, entry in enumerate(cell, 1):
            entry.round = entry.file.hints.round or count
            place = entry.file.place(entry.trial.line)
            if (other := rounds.setdefault(entry.round, entry)) is not entry:
                raise entry.file.error(
                    entry.trial.line,
                    f"round {entry.round} of {entry.test} is also in {other.file.place(other.trial.line)}. "
                    "Add {test} to the pattern if they are different tests, or leave out {round}.",
                )
            if (other := results.setdefault(tuple(entry.trial.values.values()), entry)) is not entry:
                same = f"the run has the very same numbers as {other.file.place(other.trial.line)}"
                if (
                    other.file is not entry.file
                    and not entry.file.hints.round
                    and not entry.file.hints.repeats
                ):
                    raise entry.file.error(
                        entry.trial.line,
                        f"{same}. A duplicate is no repetition: give it once, or pass --repeats.",
                    )
                warn(f"{place}: {same}. If it is a copy, remove it: it makes the results look steady.")
            if entry.file is not cell[0].file and not entry.file.hints.test and not entry.trial.command:
                pooled = pooled or (cell[0], entry)
        _warn_of_spread(cell, warn)
    if pooled:
        first, second = pooled
        warn(
            f"{first.file.name} and {second.file.name} show the same settings, so they count as repetitions. "
            "If they are different tests, name those with a pattern such as '{variant}/{test}.log'."
        )


def _warn_of_spread(cell: Sequence[Entry], warn: Callable[[str], None]) -> None:
    metric = next((name for name in _RATES if name in cell[0].trial.values), "")
    rates = [rate for entry in cell if (rate := entry.trial.values.get(metric))]
    if rates and max(rates) > _SUSPECT_SPREAD * min(rates):
        warn(
            f'{cell[0].file.name}: the repetitions of {cell[0].test} in "{cell[0].variant}" range from '
            f"{min(rates):,.6g} to {max(rates):,.6g}. "
            "If something differed that the log does not show, split it."
        )


def _facts(entries: Sequence[Entry]) -> dict[str, dict[str, str]]:
    """Those that all of a variant's trials share."""
    return {
        variant: {
            name: value
            for name, value in own[0].trial.facts.items()
            if all(entry.trial.facts.get(name) == value for entry in own)
        }
        for variant, own in grouped(entries, lambda entry: entry.variant).items()
    }


def _definition(entry: Entry, name: str, definitions: dict[str, Metric]) -> Metric:
    if metric := known_metric(name) or definitions.get(name):
        return metric
    raise entry.file.error(entry.trial.line, f'its reader gives no unit for "{name}". Upgrade that plugin.')


def _cautions(entries: Sequence[Entry]) -> Iterator[Caveat]:
    told = set()
    for entry in entries:
        for caution in entry.trial.cautions:
            if (entry.file.name, caution.kind) not in told:
                told.add((entry.file.name, caution.kind))
                entry.file.warn(f"{entry.file.place(entry.trial.line)}: {caution.text}")
            variant, test, threads = entry.cell
            yield as_caveat(caution, variant, entry.round, test, threads)
