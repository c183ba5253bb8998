"""The trials of all the logs, as one run."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from benchreport.api import Caution, Reading, Trial
from benchreport.declarations import as_caveat
from benchreport.results.grouping import grouped
from benchreport.results.metrics import THROUGHPUTS, known_metric, primary_metric
from benchreport.results.model import Caveat, Failure, Measurement, Metric, Run, Sample, TestRecord
from benchreport.sources.files import Read, as_run
from benchreport.sources.locate import Located
from benchreport.sources.naming import apply_file_names, apply_headings, apply_sides
from benchreport.sources.order import age
from benchreport.sources.repetitions import PlacedTrial, tell_apart, unlike_settings

# Repetitions further apart than this are more likely different work.
_SUSPECT_SPREAD = 1.5
_MOST_WARNINGS = 5
_DISAGREEING = 0.15


def as_one_run(logs: Sequence[Read], warn: Callable[[str], None]) -> tuple[Run | None, list[PlacedTrial]]:
    """The run, None if every log was skipped, and the trials that it has values from."""
    _refuse_namesakes(logs)
    for reconcile, alike in grouped(logs, lambda log: log.reading.reconcile).items():
        if reconcile:
            reconcile([trial for log in alike for trial in log.reading.trials])
    trials = [placed for log in logs for placed in _placed_trials(log)]
    lone = len(logs) == 1 and not logs[0].located.variant
    _apply_rivals(logs, trials, lone=lone)
    _apply_test_names(trials)
    if lone and len({placed.variant for placed in trials}) == 1:
        apply_sides(trials)
    apply_headings(trials, as_variants=lone and len({placed.variant for placed in trials}) == 1, warn=warn)
    good = [placed for placed in trials if not placed.trial.fault]
    if not good:
        return None, []
    measured = {placed.cell for placed in good}
    tell_apart(good, warn)
    apply_file_names(good, warn)
    _number_rounds(good, warn)

    definitions = {name: metric for log in logs for name, metric in log.reading.metrics.items()}
    groups = {placed.test: placed.trial.group for placed in reversed(good)}
    rows = [
        Measurement(
            placed.variant,
            placed.test,
            groups[placed.test],
            placed.threads,
            placed.round,
            metric,
            value,
            *_definition(placed, metric, definitions),
            "blocks" if placed.file.hints.round else "unpaired",
        )
        for placed in good
        for metric, value in placed.trial.values.items()
    ]
    info = as_run(
        logs[0].located.stem, Reading(rows, {placed.variant: {} for placed in trials}, _facts(good))
    ).info
    own = {placed.test: placed.trial.metric or primary_metric(list(placed.trial.values)) for placed in good}
    info.metric, info.test_metrics = primary_metric(list(own.values())), own
    info.notices = [*_cautions(good), *unlike_settings(good)]
    for notice in info.notices:
        if notice.kind == "settings":
            warn(f"{notice.test}: {notice.text}")
    working = {placed.variant for placed in good}
    for placed in trials:
        if not placed.trial.fault:
            continue
        if placed.variant in working and (placed.cell in measured or not placed.test):
            text = "A run that failed or was cut short was left out."
            info.notices.append(
                Caveat(kind="left-out", text=text, variant=placed.variant, test=placed.test or None)
            )
            continue
        test, threads = (placed.test, placed.threads) if placed.test else (None, None)
        info.failures.append(
            Failure(variant=placed.variant, test=test, threads=threads, cause=placed.trial.fault)
        )
        info.status = "partial"
    if info.failures:
        tests = {(e.test, e.threads): groups.get(e.test, e.trial.group) for e in trials if e.test}
        info.tests = [TestRecord(name=name, group=group, threads=n) for (name, n), group in tests.items()]
    timeline = [
        Sample(*placed.cell, placed.round, *sample) for placed in good for sample in placed.trial.timeline
    ]
    return Run(info, rows, timeline), good


def _refuse_namesakes(logs: Sequence[Read]) -> None:
    """old/run.log and new/run.log are no repetitions of a variant "run"."""
    first: dict[str, Located] = {}
    for located, file, reading, _ in logs:
        if not (located.variant or located.subfolder or all(trial.variant for trial in reading.trials)):
            other = first.setdefault(located.stem, located)
            if other.path.absolute().parent != located.path.absolute().parent:
                raise file.error(
                    None,
                    f'both it and {other.path} would be the variant "{located.stem}". Name them, as in '
                    "old=FILE new=FILE, or pass --pattern '{variant}/*'.",
                )


def _placed_trials(log: Read) -> Iterator[PlacedTrial]:
    located, file, reading, _ = log
    trials = sorted(reading.trials, key=lambda trial: trial.line)
    failed = [trial for trial in trials if trial.fault]
    if len(failed) == len(trials) and not file.hints.skip_bad:
        fix = "Run it again" + (", or pass --skip-bad to go on without it" * (located.subfolder is not None))
        raise file.error(failed[0].line, f"{failed[0].fault} The file has no good run. {fix}.")
    for trial in failed[:_MOST_WARNINGS]:
        file.warn(f"{file.place(trial.line)}: {trial.fault} {trial.test or 'This run'} was left out.")
    if failed[_MOST_WARNINGS:]:
        file.warn(f"{file.name}: {len(failed) - _MOST_WARNINGS} more failed runs were left out.")
    given = located.variant or located.subfolder or (file.variant if age(file.variant) else None)
    several = len({each.variant for each in trials}) > 1

    def variant_of(trial: Trial) -> str:
        if given and several and trial.variant:
            return f"{given}/{trial.variant}"
        return given or trial.variant or file.variant

    for trial in trials:
        yield PlacedTrial(located, file, trial, variant_of(trial), trial.test, _threads(log, trial))


def _threads(log: Read, trial: Trial) -> int | None:
    given = log.file.hints.threads
    if log.located.names_threads and trial.threads not in (None, given) and not trial.fault:
        raise log.file.error(
            trial.line,
            f"the run has {trial.threads} threads, but its path says {given}. Correct the pattern.",
        )
    if not (trial.threads or given or trial.fault) and trial.partial:
        log.file.warn(f"{log.file.name}: no thread count is stated, and none is guessed. Pass --threads N.")
    return trial.threads or given


def _apply_rivals(logs: Sequence[Read], trials: Sequence[PlacedTrial], *, lone: bool) -> None:
    """Commands in one file are compared with each other, and so are the only commands of several files."""
    if not all(log.reading.rival_tests for log in logs):
        return
    commands = {(placed.variant, placed.trial.rival or placed.test) for placed in trials}
    one_each = len(commands) == len({variant for variant, _ in commands})
    several = len({test for _, test in commands}) > 1
    if (several and (lone or one_each)) or (lone and any(placed.trial.settings for placed in trials)):
        for placed in trials:
            rival = placed.trial.rival or placed.test
            placed.variant, placed.test = rival if lone else placed.variant, "command"


def _apply_test_names(trials: Sequence[PlacedTrial]) -> None:
    """The user's name replaces the log's, unless one variant has several tests under it."""
    for name, named in grouped(trials, lambda placed: placed.file.hints.test).items():
        if name:
            own = {(placed.variant, placed.test) for placed in named if not placed.trial.fault}
            several = len(own) > len({variant for variant, _ in own})
            for placed in named:
                placed.test = f"{name} {placed.test}".strip() if several else name


def _number_rounds(trials: Sequence[PlacedTrial], warn: Callable[[str], None]) -> None:
    pooled = None
    for cell in grouped(trials, lambda placed: placed.cell).values():
        rounds: dict[int, PlacedTrial] = {}
        results: dict[tuple[float, ...], PlacedTrial] = {}
        for count, placed in enumerate(cell, 1):
            placed.round = placed.file.hints.round or count
            place = placed.file.place(placed.trial.line)
            if (other := rounds.setdefault(placed.round, placed)) is not placed:
                raise placed.file.error(
                    placed.trial.line,
                    f"round {placed.round} of {placed.test} is also in {other.file.place(other.trial.line)}. "
                    "Add {test} to the pattern if they are different tests, or leave out {round}.",
                )
            if (other := results.setdefault(tuple(placed.trial.values.values()), placed)) is not placed:
                same = f"the run has the very same numbers as {other.file.place(other.trial.line)}"
                if (
                    other.file is not placed.file
                    and not placed.file.hints.round
                    and not placed.file.hints.repeats
                ):
                    raise placed.file.error(
                        placed.trial.line,
                        f"{same}. A duplicate is no repetition: give it once, or pass --repeats.",
                    )
                # A tool that prints only a few digits repeats itself by chance.
                if other.file is not placed.file or placed.trial.seconds:
                    warn(f"{place}: {same}. If it is a copy, remove it: it makes the results look steady.")
            if placed.file is not cell[0].file and not placed.file.hints.test and not placed.trial.command:
                pooled = pooled or (cell[0], placed)
        _warn_of_spread(cell, warn)
    if pooled:
        first, second = pooled
        warn(
            f"{first.file.name} and {second.file.name} show the same settings, so they count as repetitions. "
            "If they are different tests, name those with a pattern such as '{variant}/{test}.log'."
        )


def _warn_of_spread(cell: Sequence[PlacedTrial], warn: Callable[[str], None]) -> None:
    metric = next((name for name in THROUGHPUTS if name in cell[0].trial.values), "")
    rates = [rate for placed in cell if (rate := placed.trial.values.get(metric))]
    if rates and max(rates) > _SUSPECT_SPREAD * min(rates):
        warn(
            f'{cell[0].file.name}: the repetitions of {cell[0].test} in "{cell[0].variant}" range from '
            f"{min(rates):,.6g} to {max(rates):,.6g}. "
            "If something differed that the log does not show, split it."
        )


def _facts(trials: Sequence[PlacedTrial]) -> dict[str, dict[str, str]]:
    """Those that all of a variant's trials share."""
    return {
        variant: {
            name: value
            for name, value in own[0].trial.facts.items()
            if all(placed.trial.facts.get(name) == value for placed in own)
        }
        for variant, own in grouped(trials, lambda placed: placed.variant).items()
    }


def _definition(placed: PlacedTrial, name: str, definitions: dict[str, Metric]) -> Metric:
    if metric := known_metric(name) or definitions.get(name):
        return metric
    raise placed.file.error(placed.trial.line, f'its reader gives no unit for "{name}". Upgrade that plugin.')


def _disagreement(trial: Trial) -> Iterator[Caution]:
    """Of a summary with the intervals that cover its run."""
    for metric, samples in grouped(trial.timeline, lambda sample: sample[1]).items():
        covered = (samples[-1][0] - samples[0][0]) * len(samples) / max(len(samples) - 1, 1)
        usual, summary = fmean(value for *_, value in samples), trial.values.get(metric)
        whole = len(samples) > 2 and covered >= 0.8 * (trial.seconds or math.inf)
        if whole and summary and abs(summary - usual) > _DISAGREEING * max(summary, usual):
            text = f"The summary gives {summary:,.6g} {metric}, but its intervals average {usual:,.6g}."
            yield Caution("summary-disagrees", text, "early", "A summary disagreed with its own intervals")


def _cautions(trials: Sequence[PlacedTrial]) -> Iterator[Caveat]:
    told = set()
    for placed in trials:
        for caution in [*placed.trial.cautions, *_disagreement(placed.trial)]:
            if (placed.file.name, caution.kind) not in told:
                told.add((placed.file.name, caution.kind))
                placed.file.warn(f"{placed.file.place(placed.trial.line)}: {caution.text}")
            variant, test, threads = placed.cell
            yield as_caveat(caution, variant, placed.round, test, threads)
