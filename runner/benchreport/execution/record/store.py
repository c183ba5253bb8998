"""The run in memory, written through to its folder as it grows."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from benchreport.api import Test
from benchreport.errors import BenchreportError
from benchreport.execution.interrupts import uninterrupted
from benchreport.results import model
from benchreport.results.store import holdings
from benchreport.results.ways import with_ways_applied
from benchreport.results.writer import RunWriter, slug


class StoreError(BenchreportError):
    exit_status = 3


@dataclass(frozen=True)
class Scope:
    """What a record is about. No variant: the whole run. No round: the variant's set-up."""

    variant: str = ""
    round: int | None = None
    test: Test | None = None

    def __str__(self) -> str:
        parts = [*filter(None, [self.variant]), *([f"round {self.round}"] if self.round else [])]
        if self.test:
            threads = self.test.threads
            parts += [self.test.name, *([f"{threads} thread{'s' * (threads > 1)}"] if threads else [])]
        return ", ".join(parts)


class Store:
    def __init__(self, folder: Path, run: model.Run, say: Callable[[str], None]) -> None:
        self.info, self._run, self._writer = run.info, run, RunWriter(folder)
        # A pool's machines record from threads of their own.
        self.lock = threading.RLock()
        self._began = time.monotonic() - (run.info.seconds or 0)
        self._changing = False
        self._say, self._stored = say, False
        self.info.status = "running"
        self.rewrite()
        self._stored = True

    def snapshot(self) -> model.Run:
        """What is known now. It stays as it is while the run goes on."""
        with self.lock:
            info = self.info.model_copy(update={"seconds": self._seconds()}, deep=True)
            return replace(self._run.without(), info=info)

    @contextmanager
    def changing(self) -> Iterator[model.RunInfo]:
        """run.json is saved as the outermost of these blocks ends."""
        with self.lock:
            nested, self._changing = self._changing, True
            try:
                yield self.info
            finally:
                self._changing = nested
            if not nested:
                self.info.seconds = self._seconds()
                with self._writing():
                    self._writer.save_info(self.info)

    def close(self, status: model.Status) -> None:
        with self.changing() as info:
            info.status, info.underway = status, None
            if status == "interrupted":
                self._take_stock()
            else:
                # Whatever else has touched the files meanwhile.
                self.rewrite()

    def go_back_to(self, earlier: model.RunInfo) -> None:
        """Remove the rounds that came after it."""
        for round_ in range(earlier.rounds + 1, self.info.rounds + 1):
            self.drop([variant.name for variant in self.info.variants], round_)
        self.info, self._run = earlier, replace(self._run, info=earlier)
        self.rewrite()

    def position(self, variant: str) -> int:
        return [record.name for record in self.info.variants].index(variant) + 1

    def add(self, more: model.Run) -> None:
        with self._writing():
            self._writer.add(more)
            self._run.extend(more)
            if self.info.status != "running":
                self.rewrite()

    def add_log(self, scope: Scope, text: str) -> None:
        with self._writing():
            self._writer.add_raw(self._log_name(scope), text)

    def set_aside_log(self, scope: Scope) -> None:
        with self._writing():
            self._writer.set_aside_raw(self._log_name(scope))

    def add_file(self, scope: Scope, name: str, text: str) -> None:
        assert scope.round
        assert scope.test
        test = scope.test
        with self.changing() as info:
            # Numbered, since two names may have one slug.
            number = [(each.name, each.threads) for each in info.tests].index((test.name, test.threads)) + 1
            path = f"{self._round_folder(scope)}/{_numbered(number, test.name)}/{name}"
            with self._writing():
                self._writer.add_file(path, text)
            place = {
                "variant": scope.variant,
                "round": scope.round,
                "test": test.name,
                "threads": test.threads,
            }
            info.files.append(model.StoredFile.model_validate(place | {"path": path}))

    def drop(self, variants: Collection[str], round_: int) -> None:
        """Remove all that these variants measured in a round."""
        run, gone = self._run, {(variant, round_) for variant in variants}
        # First, so that a block never counts as finished once its rows are gone.
        with self.changing() as info:
            info.finished = [block for block in info.finished if (block.variant, block.round) not in gone]
            info.files = [file for file in info.files if (file.variant, file.round) not in gone]
            info.set_aside = [each for each in info.set_aside if (each.variant, each.round) not in gone]
        with self._writing():
            for variant in variants:
                self._writer.remove_files(self._round_folder(Scope(variant, round_)))
            self._run = run.without(gone)
            if self._run != run:
                self.rewrite()

    def apply_ways(self) -> None:
        with self._writing():
            if (applied := with_ways_applied(self._run)) is not self._run:
                # First, so that no value is ever in neither file.
                with self.changing() as info:
                    info.set_aside, info.trials = applied.info.set_aside, applied.info.trials
                self._run = replace(applied, info=self.info)
                self.rewrite()

    def rewrite(self) -> None:
        with self._writing():
            self._take_stock()
            self._writer.replace(self._run)

    def _take_stock(self) -> None:
        """While it runs, the files are ahead of run.json."""
        self.info.holds = {} if self.info.status == "running" else holdings(self._writer.folder, self._run)

    def _seconds(self) -> float:
        """Spent on the run so far, over all its attempts."""
        return round(time.monotonic() - self._began, 1)

    def _log_name(self, scope: Scope) -> str:
        folder = _numbered(self.position(scope.variant), scope.variant)
        return f"{folder}/round-{scope.round}.log" if scope.round else f"{folder}/load.log"

    def _round_folder(self, scope: Scope) -> str:
        return f"files/{_numbered(self.position(scope.variant), scope.variant)}/round-{scope.round}"

    def _put_back(self) -> None:
        """A `git clean` or a change of branch must not cost a night's numbers, which are still in memory."""
        folder = self._writer.folder
        folder.mkdir(parents=True, exist_ok=True)
        self.info.files = [file for file in self.info.files if (folder / file.path).exists()]
        self._writer.replace(self._run)
        self._say(
            f"warning: data/{folder.name} was removed. Its numbers are written again, but not its logs."
        )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self.lock, uninterrupted():
                if self._stored and not self._writer.has_rows():
                    self._put_back()
                yield
        except OSError as error:
            raise StoreError(
                f"data/{self.info.name} can't be written: {error.strerror}. What was measured is kept. "
                "Fix that, then repeat the command with --resume."
            ) from None


def _numbered(number: int, name: str) -> str:
    return f"{number}-{slug(name)}".rstrip("-")
