"""Measures any program."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from benchreport.api import (
    Bench,
    Caution,
    Command,
    Connection,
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
from benchreport_plugins.runners.command.options import CommandOptions, CommandTest
from benchreport_plugins.runners.command.paced import PacedProgram
from benchreport_plugins.runners.naming import GROUPS, twin_of
from benchreport_plugins.servers.environment import client_environment

_LOG_LINES = 200
# Inherited from the user, these would send PostgreSQL's clients to another server.
_OWN_SERVER_ONLY = ("sh", "-c", 'unset PGSERVICE PGHOSTADDR PGSSLMODE; exec "$@"', "sh")
_NUMBER = re.compile(
    r"(\d+|[1-9]\d{0,2}(,\d{3}){2,}|[1-9]\d{0,2}(,\d{3})+(?=\.))(\.\d*)?([eE][-+]?\d{1,2})?|\.\d+"
)


class CommandRunner(Runner[CommandOptions]):
    """Any program: wall time, CPU, peak RSS, and numbers from its output."""

    allows_server = works_apart = paces = True
    declared_groups = GROUPS

    def metrics(self) -> Mapping[str, Metric]:
        return self.options.definitions()

    def tests(self) -> Sequence[Test]:
        runs = 1 + self.options.warmup
        return [
            Test(
                test.name,
                test.group,
                test.threads,
                test.seconds * runs,
                # What a user's program does is not known.
                changes_data=test.group == "write" or None,
                twin=twin_of(test.name),
                description=test.description,
            )
            for test in self.options.tests
        ]

    def refuses_turns(self) -> str | None:
        if timed := self.options.timed_metrics:
            return f"the program's own figure for {timed[0]} could count the time that it is paused"
        if next(iter(self.metrics())) == "seconds":
            return 'programs take turns only with workload.metric = "cpu_seconds"'
        return None

    def profiles_in_turns(self) -> bool:
        return not self.options.timed_metrics

    def identity(self) -> str:
        return " ".join(map(content_hash, self._files().values()))

    def prepare(self, bench: Bench) -> None:
        workspace = bench.client
        for relative, path in self._files().items():
            target = PurePosixPath(workspace.setup.workdir, relative)
            workspace.shell.output("mkdir", "-p", str(target.parent))
            workspace.shell.put(path, str(target))
        self._untimed(bench, self.options.prepare, None)

    def measure(self, bench: Bench, test: Test) -> Result:
        kills = MemoryKills(bench.client.shell)
        outcome = self._ended(bench, test, bench.watch(self._ready(bench, test, kills)), kills)

        printed = self._printed(outcome)
        values = {"seconds": outcome.seconds}
        if outcome.cpu and not bench.database:
            values["cpu_seconds"] = sum(outcome.cpu)
        values |= printed.values
        headline, metric_kind = next(iter(self.metrics().items()))
        ops = round(values[headline] * outcome.seconds) if metric_kind.unit.endswith("/s") else 1
        return Result(values, ops if bench.database else None, cautions=printed.cautions)

    def _printed(self, outcome: Outcome) -> Result:
        values, cautions = {}, []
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
        kills = MemoryKills(bench.client.shell)

        def conclude(outcome: Outcome) -> Result:
            # No wall time: its sleeps and its IO went on while it was stopped.
            cpu, printed = self._ended(bench, test, outcome, kills).cpu, self._printed(outcome)
            if bench.database:
                return replace(printed, ops=1)
            if not cpu:
                raise MeasurementError("This host doesn't say how much CPU time a program took. Use blocks.")
            return replace(printed, values={"cpu_seconds": sum(cpu), **printed.values})

        process = bench.client.shell.hold(self._ready(bench, test, kills))
        try:
            yield PacedProgram(process, self.options.timeout, conclude)
        finally:
            process.kill()

    def _ready(self, bench: Bench, test: Test, kills: MemoryKills) -> Command:
        """The command to measure, once all that comes before it is done."""
        own = self._own(test)
        command = self._command(bench, own.argv, test.threads)
        if not bench.database:
            command = replace(command, env={**command.env, **bench.workspace.setup.env})
        for left in reversed(range(self.options.warmup + 1)):
            self._untimed(bench, [*self.options.before, *own.before], test.threads)
            if left:
                _require_success(bench.client.shell.run(command), kills)
                self._untimed(bench, [*own.after, *self.options.after], test.threads)
        return command

    def _ended(self, bench: Bench, test: Test, outcome: Outcome, kills: MemoryKills) -> Outcome:
        _require_success(_logged(bench.workspace, outcome), kills)
        self._untimed(bench, [*self._own(test).after, *self.options.after], test.threads)
        return outcome

    def _own(self, test: Test) -> CommandTest:
        return next(own for own in self.options.tests if (own.name, own.threads) == (test.name, test.threads))

    def _untimed(self, bench: Bench, commands: Sequence[Sequence[str]], threads: int | None) -> None:
        for argv in commands:
            _logged(bench.workspace, bench.client.shell.run(self._command(bench, argv, threads))).check()

    def _command(self, bench: Bench, argv: Sequence[str], threads: int | None) -> Command:
        workspace = bench.client
        setup = workspace.setup
        names = _where_is(bench.connection) if bench.database else {}
        names |= {**workspace.factors, "variant": workspace.variant, "workdir": setup.workdir}
        names |= {"prefix": setup.prefix} if setup.prefix else {}
        names |= {"threads": str(threads)} if threads else {}

        def filled(text: str) -> str:
            # Other braces are the program's own business: Lua and awk are full of them.
            return re.sub(r"\{([\w-]+)\}", lambda found: names.get(found[1], found[0]), text)

        env = {name: filled(value) for name, value in self.options.env.items()}
        if bench.database:
            env |= client_environment(bench.connection)
        elif setup.prefix:
            path = env.get("PATH") or workspace.shell.script('echo "$PATH"')
            libraries = env.get("LD_LIBRARY_PATH") or workspace.shell.script('echo "$LD_LIBRARY_PATH"')
            env["PATH"] = f"{setup.prefix}/bin:{path}"
            env["LD_LIBRARY_PATH"] = ":".join(filter(None, [f"{setup.prefix}/lib", libraries]))
        return Command(
            list(map(filled, argv)),
            self.options.timeout,
            env,
            setup.workdir,
            inherit_env=True,
            launcher=_OWN_SERVER_ONLY if bench.database else (),
            metered=True,
        )

    def _files(self) -> dict[str, Path]:
        """By their path in the work folder."""
        options = self.options
        found = {Path(path).name: Path(path) for path in options.files}
        around = [
            *options.before,
            *options.after,
            *(argv for t in options.tests for argv in (*t.before, *t.after)),
        ]
        for argv in [*options.prepare, *around, *(test.argv for test in options.tests)]:
            # A bare first word is looked up on PATH, not here.
            for word in argv if "/" in argv[0] else argv[1:]:
                inside = re.fullmatch(r"[^/\n]{1,255}(/[^/\n]{1,255})*", word) and ".." not in word.split("/")
                if inside and len(word.encode()) < 255 and (path := Path(options.folder, word)).is_file():
                    found[word] = path
        return found


def _where_is(connection: Connection) -> dict[str, str]:
    # To PostgreSQL's clients the socket's folder is a host, and to MySQL's "localhost" means the socket.
    host = connection.host or (connection.dialect == "postgres" and connection.socket) or "localhost"
    names = {"host": host, "port": str(connection.port), "socket": connection.socket or ""}
    return names | {"user": connection.user, "database": connection.database}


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
