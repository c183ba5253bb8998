"""Measures any program."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from benchreport.api import (
    Bench,
    Caution,
    Command,
    MeasurementError,
    Metric,
    Outcome,
    Paced,
    Result,
    Runner,
    Test,
    Workspace,
)
from benchreport_plugins.hashing import content_hash
from benchreport_plugins.memory_kills import MemoryKills
from benchreport_plugins.runners.command.options import CommandOptions
from benchreport_plugins.runners.command.paced import PacedProgram

_LOG_LINES = 200
_NUMBER = re.compile(
    r"(\d+|[1-9]\d{0,2}(,\d{3}){2,}|[1-9]\d{0,2}(,\d{3})+(?=\.))(\.\d*)?([eE][-+]?\d{1,2})?|\.\d+"
)


class CommandRunner(Runner[CommandOptions]):
    """Any program: wall time, CPU, peak RSS, and numbers from its output."""

    paces = True

    def metrics(self) -> Mapping[str, Metric]:
        return self.options.definitions()

    def tests(self) -> Sequence[Test]:
        runs = 1 + self.options.warmup
        return [Test(test.name, test.group, test.threads, test.seconds * runs) for test in self.options.tests]

    def refuses_turns(self) -> str | None:
        if self.options.metrics:
            return "a program's own figures would count the time that it is paused"
        if next(iter(self.metrics())) == "seconds":
            return 'programs take turns only with workload.metric = "cpu_seconds"'
        return None

    def profiles_in_turns(self) -> bool:
        return not self.options.metrics

    def identity(self) -> str:
        return " ".join(map(content_hash, self._files().values()))

    def prepare(self, bench: Bench) -> None:
        workspace = bench.workspace
        for relative, path in self._files().items():
            target = PurePosixPath(workspace.setup.workdir, relative)
            workspace.shell.output("mkdir", "-p", str(target.parent))
            workspace.shell.put(path, str(target))
        for argv in self.options.prepare:
            _logged(workspace, workspace.shell.run(self._command(workspace, argv, None, {}))).check()

    def measure(self, bench: Bench, test: Test) -> Result:
        workspace, kills = bench.workspace, MemoryKills(bench.workspace.shell)
        command = self._warmed_up(workspace, test, kills)
        outcome = _require_success(_logged(workspace, bench.watch(command)), kills)

        values, cautions = {"seconds": outcome.seconds}, []
        if outcome.cpu:
            values["cpu_seconds"] = sum(outcome.cpu)
        for name, metric in self.options.metrics.items():
            if (value := _extract(name, metric.pattern, outcome.output)) is not None:
                values[name] = value
            elif name == next(iter(self.metrics())):
                raise MeasurementError(
                    f"Nothing in the output matches the pattern for {name}.", outcome.output
                )
            else:
                text = f"Nothing in the output matches the pattern for {name}."
                cautions.append(
                    Caution("metric-missing", text, summary="A metric was missing from the output")
                )
        return Result(values, cautions=cautions)

    @contextmanager
    def pace(self, bench: Bench, test: Test) -> Iterator[Paced]:
        workspace, kills = bench.workspace, MemoryKills(bench.workspace.shell)

        def conclude(outcome: Outcome) -> Result:
            # No wall time: its sleeps and its IO went on while it was stopped.
            cpu = _require_success(_logged(workspace, outcome), kills).cpu
            if not cpu:
                raise MeasurementError("This host doesn't say how much CPU time a program took. Use blocks.")
            return Result({"cpu_seconds": sum(cpu)})

        process = workspace.shell.spawn(self._warmed_up(workspace, test, kills))
        try:
            process.close_input()
            yield PacedProgram(process, self.options.timeout, conclude)
        finally:
            process.kill()

    def _warmed_up(self, workspace: Workspace, test: Test, kills: MemoryKills) -> Command:
        argv = next(
            own.argv for own in self.options.tests if (own.name, own.threads) == (test.name, test.threads)
        )
        command = self._command(workspace, argv, test.threads, workspace.setup.env)
        for _ in range(self.options.warmup):
            _require_success(workspace.shell.run(command), kills)
        return command

    def _command(
        self, workspace: Workspace, argv: Sequence[str], threads: int | None, treated: Mapping[str, str]
    ) -> Command:
        setup = workspace.setup
        names = {**workspace.factors, "variant": workspace.variant, "workdir": setup.workdir}
        names |= {"prefix": setup.prefix} if setup.prefix else {}
        names |= {"threads": str(threads)} if threads else {}

        def filled(text: str) -> str:
            # Other braces are the program's own business: Lua and awk are full of them.
            return re.sub(r"\{([\w-]+)\}", lambda found: names.get(found[1], found[0]), text)

        env = {name: filled(value) for name, value in self.options.env.items()}
        if setup.prefix:
            path = env.get("PATH") or workspace.shell.script('echo "$PATH"')
            libraries = env.get("LD_LIBRARY_PATH") or workspace.shell.script('echo "$LD_LIBRARY_PATH"')
            env["PATH"] = f"{setup.prefix}/bin:{path}"
            env["LD_LIBRARY_PATH"] = ":".join(filter(None, [f"{setup.prefix}/lib", libraries]))
        return Command(
            list(map(filled, argv)),
            self.options.timeout,
            env | dict(treated),
            setup.workdir,
            inherit_env=True,
            metered=True,
        )

    def _files(self) -> dict[str, Path]:
        """By their path in the work folder."""
        options = self.options
        found = {Path(path).name: Path(path) for path in options.files}
        for argv in [*options.prepare, *(test.argv for test in options.tests)]:
            # A bare first word is looked up on PATH, not here.
            for word in argv if "/" in argv[0] else argv[1:]:
                inside = re.fullmatch(r"[^/\n]{1,255}(/[^/\n]{1,255})*", word) and ".." not in word.split("/")
                if inside and len(word.encode()) < 255 and (path := Path(options.folder, word)).is_file():
                    found[word] = path
        return found


def _require_success(outcome: Outcome, kills: MemoryKills) -> Outcome:
    # A shell reports its child's SIGKILL as 137.
    if outcome.status in (-9, 137) and not outcome.timed_out and kills.happened():
        raise MeasurementError("The kernel killed the program for lack of memory.", outcome.output, "memory")
    return outcome.check()


def _extract(name: str, pattern: str, output: str) -> float | None:
    found = list(dict.fromkeys(text.strip() for text in re.findall(pattern, output, re.MULTILINE)))
    if len(found) > 1:
        raise MeasurementError(
            f"The pattern for {name} matches both {found[0]} and {found[1]}. Make it match one line.", output
        )
    if found and not _NUMBER.fullmatch(found[0]):
        raise MeasurementError(
            f'The pattern for {name} gave "{found[0][:40]}", which is not plainly a number. '
            'Tighten it, or set workload.env.LC_ALL = "C".',
            output,
        )
    return float(found[0].replace(",", "")) if found else None


def _logged(workspace: Workspace, outcome: Outcome) -> Outcome:
    tail = "\n".join(outcome.output.splitlines()[-_LOG_LINES:])[-20_000:]
    workspace.log(f"$ {outcome.command}\n{tail}")
    return outcome
