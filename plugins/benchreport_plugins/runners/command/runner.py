"""Measures any program."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from benchreport.api import (
    Bench,
    Caution,
    Command,
    Connection,
    Input,
    MeasurementError,
    Metric,
    Outcome,
    Paced,
    Result,
    Runner,
    Shell,
    Test,
    Workspace,
)
from benchreport_plugins.memory_kills import MemoryKills
from benchreport_plugins.runners.command.background import Background, require_started
from benchreport_plugins.runners.command.options import CommandOptions, CommandTest
from benchreport_plugins.runners.command.paced import PacedProgram
from benchreport_plugins.runners.naming import GROUPS, twin_of
from benchreport_plugins.servers.environment import client_environment

_LOG_LINES = 200
# Inherited from the user, these would send PostgreSQL's clients to another server.
_OWN_SERVER_ONLY = ("sh", "-c", 'unset PGSERVICE PGHOSTADDR PGSSLMODE; exec "$@"', "sh")
# Three search paths, and then the folders of Python packages in a prefix.
_SEARCH_PATHS = """
printf '%s\\0' "$PATH" "$LD_LIBRARY_PATH" "$PYTHONPATH"
for folder in "$1"/lib*/python*/*-packages "$1"/local/lib/python*/*-packages; do
    [ ! -d "$folder" ] || printf '%s\\0' "$folder"
done
"""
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

    def inputs(self) -> Sequence[Input]:
        listed = {Path(path).name: Path(path) for path in self.options.files}
        found = self._files()
        # A reader's experiment lists them all, even one whose place a later one takes.
        named = [Input(path, word) for word, path in found.items() if listed.get(word) != path]
        return [*(Input(Path(path)) for path in self.options.files), *named]

    def prepare(self, bench: Bench) -> None:
        workspace = bench.client
        for relative, path in self._files().items():
            target = PurePosixPath(workspace.setup.workdir, relative)
            workspace.shell.output("mkdir", "-p", str(target.parent))
            workspace.shell.put(path, str(target))
        self._server_errors(bench)
        self._untimed(bench, self.options.prepare, None, Background(workspace.shell))
        _refuse(self._server_errors(bench), "workload.prepare")

    def _server_errors(self, bench: Bench) -> Sequence[str]:
        """Since it was last asked. A client such as `psql -f` exits with 0 after them."""
        return bench.database.new_errors() if bench.database and not self.options.allow_server_errors else ()

    def measure(self, bench: Bench, test: Test) -> Result:
        with self._ready(bench, test) as (command, stragglers, ended):
            stragglers.require_none(outcome := bench.watch(command))
            ended(outcome)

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
        def conclude(outcome: Outcome) -> Result:
            # No wall time: its sleeps and its IO went on while it was stopped.
            cpu, printed = ended(outcome).cpu, self._printed(outcome)
            if bench.database:
                return replace(printed, ops=1)
            if not cpu:
                raise MeasurementError("This host doesn't say how much CPU time a program took. Use blocks.")
            return replace(printed, values={"cpu_seconds": sum(cpu), **printed.values})

        with self._ready(bench, test) as (command, stragglers, ended):
            process = bench.client.shell.hold(command)
            try:
                yield PacedProgram(process, self.options.timeout, stragglers.require_none, conclude)
            finally:
                process.kill()

    @contextmanager
    def _ready(
        self, bench: Bench, test: Test
    ) -> Iterator[tuple[Command, Background, Callable[[Outcome], Outcome]]]:
        """Once `before` is done: the command to measure, what it leaves running, and what follows it."""
        own, shell = self._own(test), bench.client.shell
        kills, helpers, stragglers = MemoryKills(shell), Background(shell), Background(shell)
        command = stragglers.marked(self._command(bench, own.argv, test.threads))
        if not bench.database:
            command = replace(command, env={**command.env, **bench.workspace.setup.env})

        def ended(outcome: Outcome) -> Outcome:
            _require_success(outcome, kills)
            _refuse(self._server_errors(bench), "the test", outcome.output)
            self._untimed(bench, [*own.after, *self.options.after], test.threads, helpers)
            helpers.end()
            return outcome

        with ExitStack() as stack:
            stack.callback(helpers.end)
            stack.callback(stragglers.end)
            for warmups_left in reversed(range(self.options.warmup + 1)):
                self._untimed(bench, [*self.options.before, *own.before], test.threads, helpers)
                # What `before` clears away may well not be there.
                self._server_errors(bench)
                if warmups_left:
                    stragglers.require_none(outcome := shell.run(command))
                    ended(outcome)
            yield command, stragglers, lambda outcome: ended(_logged(bench.workspace, outcome))

    def _own(self, test: Test) -> CommandTest:
        return next(own for own in self.options.tests if (own.name, own.threads) == (test.name, test.threads))

    def _untimed(
        self, bench: Bench, commands: Sequence[Sequence[str]], threads: int | None, helpers: Background
    ) -> None:
        for argv in commands:
            helpers.keep()
            command = helpers.marked(self._command(bench, argv, threads))
            require_started(_logged(bench.workspace, bench.client.shell.run(command))).check()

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
            env |= _with_prefix_first(workspace.shell, setup.prefix, env)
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


def _with_prefix_first(shell: Shell, prefix: str, env: Mapping[str, str]) -> dict[str, str]:
    listed = shell.run(Command(["sh", "-c", _SEARCH_PATHS, "sh", prefix], inherit_env=True)).check().stdout
    programs, libraries, modules, *packages = listed.split("\0")[:-1]
    paths = {
        "PATH": [f"{prefix}/bin", env.get("PATH") or programs],
        "LD_LIBRARY_PATH": [f"{prefix}/lib", env.get("LD_LIBRARY_PATH") or libraries],
    }
    paths |= {"PYTHONPATH": [*packages, env.get("PYTHONPATH") or modules]} if packages else {}
    return {name: ":".join(filter(None, folders)) for name, folders in paths.items()}


def _where_is(connection: Connection) -> dict[str, str]:
    # To PostgreSQL's clients the socket's folder is a host, and to MySQL's "localhost" means the socket.
    host = connection.host or (connection.dialect == "postgres" and connection.socket) or "localhost"
    names = {"host": host, "port": str(connection.port), "socket": connection.socket or ""}
    return names | {"user": connection.user, "database": connection.database}


def _refuse(errors: Sequence[str], during: str, log: str = "") -> None:
    if errors:
        raise MeasurementError(
            f"The server reported an error during {during}: {errors[0][:200].rstrip('.')}. "
            "If errors are expected, set workload.allow_server_errors = true.",
            log,
        )


def _require_success(outcome: Outcome, kills: MemoryKills) -> Outcome:
    if outcome.timed_out:
        cause = f"{PurePosixPath(outcome.command.argv[0]).name} {outcome.ending} (workload.timeout)."
        raise MeasurementError(cause, outcome.output, "timeout")
    # A shell reports its child's SIGKILL as 137.
    if outcome.status in (-9, 137) and kills.happened():
        raise MeasurementError("The kernel killed the program for lack of memory.", outcome.output, "memory")
    return require_started(outcome).check()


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
