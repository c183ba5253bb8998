"""The files that need a reader. A table is a run by itself, while logs only make sense together."""

from collections.abc import Callable

from benchreport.errors import InputError
from benchreport.results.model import Run
from benchreport.sources import usage
from benchreport.sources.files import Unrecognised, as_run, read_file
from benchreport.sources.locate import Located
from benchreport.sources.logs import Log, as_one_run
from benchreport.sources.repetitions import PlacedTrial


class Gathering:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self.logs: list[Log] = []
        self._monitors: list[Log] = []
        self._trials: list[PlacedTrial] = []
        self._strangers: list[Unrecognised] = []

    def add(self, located: Located) -> Run | None:
        """A table's run."""
        try:
            file, reading = read_file(located, self._warn)
        except Unrecognised as error:
            # A folder holds notes and scripts too, but a file that was named, even by a pattern, is meant.
            if located.subfolder is None or (located.patterned and not located.hints.skip_bad):
                raise
            self._strangers.append(error)
            return None
        if reading.trials:
            self.logs.append(Log(located, file, reading))
        if reading.usage:
            self._monitors.append(Log(located, file, reading))
        if not (reading.measurements or reading.trials or reading.usage):
            raise file.error(None, "it holds no measurements.")
        return as_run(located.stem, reading) if reading.measurements else None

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
