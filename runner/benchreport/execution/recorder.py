"""The only way from a host into the store, so that everything stored has been scrubbed."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from benchreport.api import Caution, Check, Inspection, Settled, Test
from benchreport.declarations import as_caveat, build_after
from benchreport.errors import BenchreportError, InputError, MeasurementError
from benchreport.execution.interrupts import uninterrupted
from benchreport.execution.progress import Progress
from benchreport.execution.scrubber import Scrubber
from benchreport.results import model
from benchreport.results.store import read_run
from benchreport.results.writer import RunWriter, slug

_LOG_LINES, _LOG_CHARACTERS = 20, 4000
# Rounds from before and after a change in one of these would not be repetitions.
_FIXED_FACTS = ("cpu", "cores", "kernel", "filesystem")

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


class StoreError(BenchreportError):
    exit_status = 3


@dataclass(frozen=True)
class Scope:
    """What a record is about. No round: the variant's set-up."""

    variant: str
    round: int | None = None
    test: Test | None = None

    def __str__(self) -> str:
        parts = [*filter(None, [self.variant]), *([f"round {self.round}"] if self.round else [])]
        if self.test:
            threads = self.test.threads
            parts += [self.test.name, *([f"{threads} thread{'s' * (threads > 1)}"] if threads else [])]
        return ", ".join(parts)


def _locked(
    method: Callable[Concatenate["Recorder", Arguments], Answer],
) -> Callable[Concatenate["Recorder", Arguments], Answer]:
    """A fleet's machines record from threads of their own."""

    @wraps(method)
    def alone(self: "Recorder", /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
        with self._lock:
            return method(self, *arguments, **keywords)

    return alone


class Recorder:
    def __init__(
        self, folder: Path, info: model.RunInfo, scrubber: Scrubber, progress: Progress, *, is_fleet: bool
    ) -> None:
        self.info, self.is_fleet = info, is_fleet
        self._lock = threading.RLock()
        self._set_up: set[str] = set()
        self._writer = RunWriter(folder)
        self._scrubber = scrubber
        self._progress = progress
        self._began = time.monotonic() - (info.seconds or 0)
        self._variants = {variant.name: variant for variant in info.variants}
        self._said: set[tuple[str, str]] = set()
        self._fingerprints: dict[tuple[str, str], tuple[str, str]] = {}
        # The blocks that an earlier attempt left rows in.
        self._begun: set[tuple[str, int]] = set()

    def open(self, earlier: model.Run | None) -> None:
        measurements, timeline = (earlier.measurements, earlier.timeline) if earlier else ([], [])
        self._begun = {(row.variant, row.round) for row in measurements}
        self._begun |= {(row.variant, row.round) for row in timeline}
        self.info.status = "running"
        with self._writing():
            self._writer.replace(model.Run(self.info, measurements, timeline))

    @_locked
    def close(self, status: model.Status) -> None:
        self.info.status = status
        self._save()

    @property
    def seconds(self) -> float:
        """Spent on the run so far, over all its attempts."""
        return time.monotonic() - self._began

    @_locked
    def stored(self) -> model.Run:
        return read_run(self._writer.folder)

    @_locked
    def withhold(self, stand_ins: Mapping[str, str]) -> None:
        self._scrubber.add(stand_ins)

    @_locked
    def host(self, name: str, facts: Mapping[str, str]) -> None:
        info, now = self.info, self._cleaned(facts)
        before = info.hosts.get(name, now)
        changed = [fact for fact in _FIXED_FACTS if before.get(fact) != now.get(fact)]
        if changed and info.finished and not self.is_fleet:
            raise InputError(
                f"data/{info.name} began on {changed[0]} {before.get(changed[0])}, and the host now has "
                f"{now.get(changed[0])}. Go back to it, or leave out --resume to start a new run."
            )
        if changed and name in info.machines.values():
            # A queue gave another machine this time. The earlier one's rounds keep their own hardware.
            former = f"{name}, earlier ({len(info.hosts)})"
            info.hosts[former] = before
            info.machines = {
                number: former if used == name else used for number, used in info.machines.items()
            }
        info.hosts[name] = now
        self._save()

    @_locked
    def begin_set_up(self, variant: str) -> None:
        """Forget an earlier attempt's, unless another machine has just done so."""
        if variant not in self._set_up:
            self._set_up.add(variant)
            self.info.checks = [check for check in self.info.checks if check.variant != variant]
            self._forget(Scope(variant))

    @_locked
    def begin_round(
        self, number: int, order: list[str], variants: Sequence[str], machine: str | None
    ) -> None:
        """Forget an earlier attempt at these variants' parts of it, which are about to be done afresh."""
        info, keys = self.info, {(variant, number) for variant in variants}
        info.rounds = max(info.rounds, number)
        info.order += [[]] * (number - len(info.order))
        info.order[number - 1] = order
        if machine:
            info.machines[number] = machine
        info.finished = [block for block in info.finished if (block.variant, block.round) not in keys]
        for variant in variants:
            self._forget(Scope(variant, number))
        # First, so that a block never counts as finished once its rows are gone.
        self._save()
        if keys & self._begun:
            with self._writing():
                stored = read_run(self._writer.folder)
                measurements = [row for row in stored.measurements if (row.variant, row.round) not in keys]
                timeline = [row for row in stored.timeline if (row.variant, row.round) not in keys]
                self._writer.replace(model.Run(info, measurements, timeline))
        self._begun |= keys

    def _forget(self, scope: Scope) -> None:
        key, info = (scope.variant, scope.round), self.info
        causes = [failure.cause for failure in info.failures if (failure.variant, failure.round) == key]
        info.failures = [item for item in info.failures if (item.variant, item.round) != key]
        info.notices = [
            item for item in info.notices if (item.variant, item.round) != key or item.kind == "redone"
        ]
        info.settlings = [item for item in info.settlings if (item.variant, item.round) != key]
        with self._writing():
            self._writer.set_aside_raw(self._raw_name(scope))
        # Retrying until it works would hide a crash, so the post keeps the cause.
        if causes and scope.round:
            self.caution(
                scope, Caution("redone", f"The round was redone after a failure: {causes[0]}", told="setup")
            )

    @_locked
    def finish(self, variants: Sequence[str], round_: int) -> None:
        self.info.finished += [model.Block(variant=variant, round=round_) for variant in variants]
        self._save()

    @_locked
    def log(self, scope: Scope, text: str) -> None:
        with self._writing():
            self._writer.add_raw(self._raw_name(scope), self._scrubber.clean(text.rstrip()) + "\n\n")

    @_locked
    def engine(self, variant: str, engine: str) -> None:
        # Not scrubbed: "postgres" is also a common user name.
        self._variants[variant].facts["engine"] = engine

    @_locked
    def changed_facts(self, variant: str, facts: Mapping[str, str]) -> list[str]:
        """How these differ from what the variant's finished rounds were measured with."""
        known = self._variants[variant].facts
        if not self.is_fleet and not any(block.variant == variant for block in self.info.finished):
            return []
        return [
            f"{name} was {known[name]} and is now {value}"
            for name, value in self._cleaned(facts).items()
            if known.get(name, value) != value
        ]

    @_locked
    def inspection(self, scope: Scope, found: Inspection) -> None:
        record = self._variants[scope.variant]
        record.facts.update(self._cleaned(found.facts))
        record.settings.update(self._cleaned(found.settings))
        record.traits.update(self._cleaned(found.traits))
        record.asked = list(dict.fromkeys([*record.asked, *found.asked]))
        record.build = build_after(record.build, found)
        record.cache_mib = found.cache_mib or record.cache_mib
        for caution in found.cautions:
            self.caution(Scope(scope.variant), caution)
        for check in found.checks:
            self._check(scope.variant, check)
        for thing, (asked, result) in found.fingerprints.items():
            twin, its_request = self._fingerprints.setdefault((thing, result), (scope.variant, asked))
            if its_request != asked:
                text = f"{scope.variant} and {twin} were asked to differ, but have identical {thing}."
                self.caution(Scope(scope.variant), Caution(model.IDENTICAL, text, told="early"))
        self._save()

    @_locked
    def loaded(self, variant: str, load: model.Load) -> None:
        self._variants[variant].load = load

    @_locked
    def settled(self, scope: Scope, settled: Settled, seconds: float) -> None:
        self.info.settlings.append(
            model.Settling(
                variant=scope.variant,
                round=scope.round,
                before=scope.test.name if scope.test else None,
                seconds=round(seconds, 2),
                finished=settled.finished,
                state=self._cleaned(settled.state),
            )
        )
        if not settled.finished:
            self.caution(
                scope,
                Caution(
                    "unsettled",
                    "Post-write work had not finished when its time ran out.",
                    summary="Post-write work had not finished",
                ),
            )
        self._save()

    @_locked
    def result(
        self,
        scope: Scope,
        values: Mapping[str, tuple[float, model.Metric]],
        timeline: Sequence[tuple[float, str, float]],
    ) -> None:
        assert scope.test
        assert scope.round
        variant, test, round_, schedule = scope.variant, scope.test, scope.round, self.info.schedule
        for name, (_, metric) in values.items():
            self.info.metrics.setdefault(name, model.MetricRecord(unit=metric.unit, better=metric.better))
        rows = [
            model.Measurement(
                variant, test.name, test.group, test.threads, round_, name, value, *metric, schedule
            )
            for name, (value, metric) in values.items()
        ]
        samples = [model.Sample(variant, test.name, test.threads, round_, *point) for point in timeline]
        # Warnings and metric definitions first, so that no stored number ever lacks them.
        self._save()
        with self._writing():
            self._writer.add(self.info, rows, samples)

    @_locked
    def caution(self, scope: Scope, caution: Caution) -> None:
        clean = self._scrubber.clean
        notice = as_caveat(
            replace(caution, text=clean(caution.text), summary=caution.summary and clean(caution.summary)),
            variant=scope.variant or None,
            round_=scope.round,
            test=scope.test.name if scope.test else None,
            threads=scope.test.threads if scope.test else None,
        )
        if notice not in self.info.notices:
            self.info.notices.append(notice)
        self._warn_once(scope, caution.kind, caution.text)

    @_locked
    def failure(self, scope: Scope, error: MeasurementError) -> None:
        self.info.failures.append(
            model.Failure(
                variant=scope.variant,
                round=scope.round,
                test=scope.test.name if scope.test else None,
                threads=scope.test.threads if scope.test else None,
                kind=error.kind,
                cause=self._scrubber.clean(str(error)),
                log=_tail(self._scrubber.clean(error.log)),
            )
        )
        self._progress.say(f"error: {scope}: {self._scrubber.without_secrets(str(error))}")
        self._save()
        self.log(scope, f"# Failed: {error}\n{_tail(error.log)}")

    @_locked
    def not_run(self, block: Scope, tests: Sequence[Test], cause: str) -> None:
        self.info.failures += [
            model.Failure(
                variant=block.variant, round=block.round, test=test.name, threads=test.threads, cause=cause
            )
            for test in tests
        ]
        self._save()

    def _check(self, variant: str, check: Check) -> None:
        record = model.CheckRecord(
            variant=variant, name=check.name, status=check.status, detail=self._scrubber.clean(check.detail)
        )
        checks = self.info.checks
        earlier = [
            index for index, old in enumerate(checks) if (old.variant, old.name) == (variant, check.name)
        ]
        if not earlier:
            checks.append(record)
        elif check.status == "failed":
            checks[earlier[0]] = record
        if check.status == "adjusted":
            self._warn_once(Scope(variant), check.name, f"{check.name}: {check.detail}")

    def _warn_once(self, scope: Scope, kind: str, text: str) -> None:
        if (key := (scope.variant or text, kind)) not in self._said:
            self._said.add(key)
            subject = f"{scope}: " if scope.variant else ""
            self._progress.say(f"warning: {subject}{self._scrubber.without_secrets(text)}")

    def _raw_name(self, scope: Scope) -> str:
        folder = f"{list(self._variants).index(scope.variant) + 1}-{slug(scope.variant)}".rstrip("-")
        return f"{folder}/round-{scope.round}.log" if scope.round else f"{folder}/load.log"

    def _cleaned(self, table: Mapping[str, str]) -> dict[str, str]:
        return {name: self._scrubber.clean(value) for name, value in table.items()}

    def _save(self) -> None:
        self.info.seconds = round(self.seconds, 1)
        with self._writing():
            self._writer.save_info(self.info)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with uninterrupted():
                yield
        except OSError as error:
            raise StoreError(
                f"data/{self.info.name} can't be written: {error.strerror}. What was measured is kept. "
                "Fix that, then repeat the command with --resume."
            ) from None


def _tail(log: str) -> str:
    return "\n".join(log.strip().splitlines()[-_LOG_LINES:])[-_LOG_CHARACTERS:]
