"""The files that need a reader. A table is a run by itself, while logs only make sense together."""

from collections.abc import Callable, Iterator

from benchreport.errors import InputError
from benchreport.limits import MOST_VALUES
from benchreport.results.grouping import grouped
from benchreport.results.model import Run
from benchreport.sources import usage
from benchreport.sources.account import Account
from benchreport.sources.files import Read, Unrecognised, read_file
from benchreport.sources.locate import Located
from benchreport.sources.logs import as_one_run
from benchreport.sources.repetitions import PlacedTrial

_TABLE_ENDINGS = (".csv", ".tsv", ".xlsx")


class Gathering:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self.logs: list[Read] = []
        self._monitors: list[Read] = []
        self._trials: list[PlacedTrial] = []
        self._strangers: list[Unrecognised] = []
        self._values = 0

    def read(self, files: list[Located]) -> Iterator[Read]:
        """Those that hold results, in order.

        Notes and settings can look like a table. So in a folder, what is not named as a table is read as one
        only if nothing else there holds a result.
        """
        found = [each.subfolder is not None and not each.patterned for each in files]
        doubtful = [
            is_found and not each.name.lower().endswith(_TABLE_ENDINGS)
            for is_found, each in zip(found, files, strict=True)
        ]
        reads = [
            self._read(each._replace(is_aside=aside)) for each, aside in zip(files, doubtful, strict=True)
        ]
        if any(found) and not any(read for read, is_found in zip(reads, found, strict=True) if is_found):
            self._strangers.clear()
            reads = [read or self._read(each) for read, each in zip(reads, files, strict=True)]
        return filter(None, reads)

    def _read(self, located: Located) -> Read | None:
        try:
            read = read_file(located, self._warn)
        except Unrecognised as error:
            # A folder holds notes and scripts too, but a file that was named is meant.
            lost = located.subfolder is None or (located.patterned and not located.path.stat().st_size)
            if lost and not located.hints.skip_bad:
                raise
            self._strangers.append(error)
            return None
        if not (read.reading.measurements or read.reading.trials or read.reading.usage):
            raise read.file.error(None, "it holds no measurements.")
        self._values += len(read.reading.measurements)
        if self._values > MOST_VALUES:
            raise InputError(
                f"{located.path}: the sources have over {MOST_VALUES:,} values, the limit. Give fewer."
            )
        return read

    def add(self, read: Read) -> None:
        self.logs += [read] if read.reading.trials else []
        self._monitors += [read] if read.reading.usage else []

    def logs_as_run(self, *, only_source: bool) -> Run | None:
        if only_source and not self.logs and self._monitors:
            self.logs, self._monitors = usage.alone(self._monitors, self._warn), []
        run, self._trials = as_one_run(self.logs, self._warn) if self.logs else (None, [])
        if only_source and not run:
            raise self._strangers[0] if self._strangers else InputError("No source has a good run.")
        if self._strangers:
            more = f" and {len(self._strangers) - 1} more" if self._strangers[1:] else ""
            self._warn(f"left out {self._strangers[0].name}{more}: no reader recognises a result there.")
        return run

    def with_costs(self, run: Run) -> Run:
        return usage.add_costs(run, self._monitors, self._trials, self._warn) if self._monitors else run

    def excerpts(self) -> dict[str, str]:
        """For each variant, the lines that its values came from."""
        blocks: dict[str, list[str]] = {}
        for placed in self._trials:
            trial, place = placed.trial, f"{placed.located.path.name}, line {placed.trial.line}"
            if trial.excerpt or trial.command:
                title = f"# {placed.test}, round {placed.round}: {place}"
                lines = [title, *([f"$ {trial.command}"] if trial.command else []), *trial.excerpt]
                blocks.setdefault(placed.variant, []).append("\n".join(lines) + "\n")
        return {variant: "\n".join(texts) for variant, texts in blocks.items()}

    def accounts(self) -> Iterator[Account]:
        readers = {log.file.name: log.reader for log in self.logs}
        for name, own in grouped(self._trials, lambda placed: placed.file.name).items():
            rows = ((*each.cell, each.round, metric) for each in own for metric in each.trial.values)
            yield Account.of(name, readers[name], rows)
        for each in self._monitors:
            metrics = [metric for seen in each.reading.usage[:1] for metric in seen.samples]
            yield Account(each.file.name, each.reader, [], [], [], metrics)
