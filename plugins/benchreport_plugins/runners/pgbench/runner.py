"""Loads pgbench's tables and measures its scripts."""

import json
import math
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from benchreport.api import (
    Bench,
    Check,
    Command,
    Input,
    Inspection,
    Loaded,
    MeasurementError,
    Metric,
    Outcome,
    Paced,
    Problem,
    Result,
    Runner,
    Shell,
    Test,
    Workspace,
)
from benchreport_plugins.latency import behind, latency_values, rates_by_second
from benchreport_plugins.pgbench_output import FAILED, contention
from benchreport_plugins.runners.naming import GROUPS
from benchreport_plugins.runners.pgbench.log import Turn, read_log, require_report
from benchreport_plugins.runners.pgbench.options import BUILT_IN, PgbenchOptions, name_of
from benchreport_plugins.runners.pgbench.paced import PacedPgbench
from benchreport_plugins.runners.tables import cacheable_share, load, read_tables
from benchreport_plugins.servers.daemon import ONE_OUTPUT
from benchreport_plugins.servers.environment import client_environment
from benchreport_plugins.sysbench.options import default_warmup

# The first that counts failures and retries, and the one to fetch.
_OLDEST, _FETCHED = 15, "postgresql=18"
_ACCOUNTS, _MIB_PER_SCALE = 100_000, 15
# Rows a second: a usual load, for the estimate, and the slowest that a deadline allows for.
_USUAL_LOAD, _SLOWEST_LOAD = 400_000, 2000
# Under turns it runs until it is told to stop.
_FOR_EVER = 2**31 - 1
# The least warm-up under turns, in which it connects.
_CONNECTING, _PER_CLIENT = 0.15, 0.01
_DESCRIPTIONS = {
    "select-only": "Reads one account by primary key",
    "simple-update": "Updates and reads an account, and logs it",
    "tpcb-like": "Updates an account, a teller and a branch, and logs it",
}
_CLOCK = re.compile(r"sleep|\\(set)?shell", re.IGNORECASE)


class PgbenchRunner(Runner[PgbenchOptions]):
    """pgbench: its built-in scripts or your own, flat out or at a fixed rate."""

    needs_server = works_apart = paces = planned_after_load = True
    declared_groups = GROUPS

    _lacks_program = False

    def metrics(self) -> Mapping[str, Metric]:
        return self.options.definitions("errors_s", "retries_s", "behind_pct")

    def tests(self) -> Sequence[Test]:
        return self._tests(None)

    def flexible_tests(self, seconds: float) -> Sequence[Test]:
        return self._tests(None if self.options.given_seconds else seconds)

    def _tests(self, chosen: float | None) -> list[Test]:
        options, tests, written = self.options, [], False
        seconds = chosen or options.seconds
        warmup = (0 if chosen else default_warmup(seconds)) if options.warmup is None else options.warmup
        for script in options.tests:
            group = BUILT_IN.get(script, "custom")
            # What a user's script does is not known.
            writes = None if group == "custom" else group == "write"
            timed = group == "custom" and bool(_CLOCK.search(Path(script).read_text("utf-8", "replace")))
            test = Test(
                name_of(script), group, None, seconds + warmup, False, warmup, writes, "", bool(chosen), timed
            )
            test = replace(test, description=_DESCRIPTIONS.get(script, ""))
            for each in options.at_each_rate(test):
                for clients in options.clients:
                    tests.append(replace(each, threads=clients, settle_first=written and not writes))
                    written = bool(writes)
        return tests

    def refuses_turns(self) -> str | None:
        return self.options.refuses_turns()

    def examine(self, shell: Shell) -> Sequence[Problem]:
        chosen = self.options.pgbench
        self._lacks_program = not _version(shell, shell.expand(chosen or "pgbench"))
        if chosen and self._lacks_program:
            return [Problem(f"{chosen} is no pgbench {_OLDEST} or later.", "Correct workload.pgbench.")]
        return []

    def downloads(self) -> Sequence[str]:
        return [_FETCHED] if self._lacks_program and not self.options.pgbench else []

    def inputs(self) -> Sequence[Input]:
        own = [Input(Path(each), test=name_of(each)) for each in self.options.tests if each not in BUILT_IN]
        return [*own, *(self.options.load.inputs() if self.options.load else ())]

    def prepare_seconds(self) -> float:
        return self.options.scale * _ACCOUNTS / _USUAL_LOAD

    def data_mib(self) -> float | None:
        return None if self.options.load else self.options.scale * _MIB_PER_SCALE

    def data_identity(self) -> str:
        options = self.options
        return json.dumps([options.uses_stock_tables and options.scale, options.load and options.load.text])

    def settle_seconds(self) -> float:
        return min(60 + 2 * self.options.scale, 3600)

    def install(self, workspace: Workspace) -> Mapping[str, str]:
        shell = workspace.shell
        self._program = shell.expand(self.options.pgbench or "pgbench")
        if not self.options.pgbench and not _version(shell, self._program):
            self._program = f"{workspace.fetch([_FETCHED])}/bin/pgbench"
        self._cores = int(shell.output("nproc"))
        self._scripts = {}
        for number, script in enumerate(self.options.tests):
            self._scripts[name_of(script)] = f"--builtin={script}"
            if script not in BUILT_IN:
                # By a plain name, since pgbench takes what follows an @ for a weight.
                shell.put(Path(script), f"{workspace.scratch}/script-{number}.sql")
                self._scripts[name_of(script)] = f"--file=script-{number}.sql"
        return {"pgbench": _version(shell, self._program)}

    def inspect(self, bench: Bench) -> Inspection:
        if bench.connection.dialect != "postgres":
            raise MeasurementError('pgbench drives only PostgreSQL. Set server.engine = "postgres".')
        return Inspection()

    def prepare(self, bench: Bench) -> Loaded | None:
        assert bench.database
        stock = self._load_stock_tables(bench) if self.options.uses_stock_tables else None
        if not (schema := self.options.load):
            return stock
        own = load(bench.database, schema.text, schema.label, bench.seed)
        return Loaded(own.rows, own.seconds + stock.seconds, stock.checks) if stock else own

    def _load_stock_tables(self, bench: Bench) -> Loaded:
        assert bench.database
        rows = self.options.scale * _ACCOUNTS
        flags, timeout = (
            ["--initialize", "--quiet", f"--scale={self.options.scale}"],
            300 + rows / _SLOWEST_LOAD,
        )
        outcome = _logged(bench, bench.client.shell.run(self._command(bench, flags, timeout))).check()
        ((count,),) = bench.database.query("SELECT count(*) FROM pgbench_accounts", timeout)
        detail = f"pgbench_accounts has {int(count):,} rows, and should have {rows:,}."
        return Loaded(rows, outcome.seconds, [Check.that("rows", int(count) == rows, detail)])

    def warm_up(self, bench: Bench) -> None:
        """A restarted server has an empty cache, which a few seconds of random reads would not fill."""
        options, database = self.options, bench.database
        if options.warmup == 0 or not database:
            return
        if options.load:
            read_tables(database)
        elif cacheable_share(database, options.scale * _MIB_PER_SCALE) == 1:
            table = "SELECT max(abalance) FROM pgbench_accounts"
            index = "SET enable_seqscan = off; SELECT count(aid) FROM pgbench_accounts"
            database.query(f"{table}; {index}", 60 + 10 * options.scale)

    def progress_in(self, printed: str) -> str:
        rates = re.findall(r"(?m)^progress: [\d.]+ s, ([\d.]+) tps", printed)
        return f"{float(rates[-1]):,.0f} transactions/s" if rates else ""

    def measure(self, bench: Bench, test: Test) -> Result:
        seconds = math.ceil(round(test.seconds - test.warmup, 6))
        if warmup := math.ceil(test.warmup) or int(test.flexible and self.options.warmup is None):
            require_report(bench.client.shell.run(self._run_command(bench, test, warmup, [])))
        flags = ["--progress=1", *self._log_flags(bench)]
        command = replace(self._run_command(bench, test, seconds, flags), launcher=ONE_OUTPUT)
        outcome = _logged(bench, bench.watch(command))
        return self._result(bench, test, seconds, outcome, [])

    @contextmanager
    def pace(self, bench: Bench, test: Test) -> Iterator[Paced]:
        shell, seconds = bench.client.shell, test.seconds - test.warmup
        process = shell.spawn(self._run_command(bench, test, _FOR_EVER, self._log_flags(bench)))
        try:
            process.close_input()
            process.wait(max(test.warmup, _CONNECTING + _PER_CLIENT * (test.threads or 1)))
            yield PacedPgbench(
                shell,
                process,
                seconds,
                self.options.grace,
                lambda outcome, turns: self._result(bench, test, seconds, _logged(bench, outcome), turns),
            )
        finally:
            process.kill()

    def _result(
        self, bench: Bench, test: Test, seconds: float, outcome: Outcome, turns: Sequence[Turn]
    ) -> Result:
        report, client, timeout = require_report(outcome), bench.client, 60 + 10 * seconds
        log = read_log(client.shell, self._log_prefix(bench), turns, rated=bool(test.rate), timeout=timeout)
        if not log.latencies.events:
            raise MeasurementError("pgbench finished no transaction in the test's time.", outcome.output)
        done = report.number("number of transactions actually processed") or 0
        lengths = [turn.end - turn.start for turn in turns]
        # Under turns, its own clock ran through the other variants' too.
        tps = log.latencies.events / sum(lengths) if turns else report.tps or 0
        values = {"tps": tps, **latency_values(log.latencies, self.options.percentiles)}
        values["errors_s"] = log.failed / done * tps
        values["retries_s"] = (report.number("total number of retries") or 0) / done * tps
        if test.rate:
            values |= behind(test.rate, tps, seconds, log.least_lag(seconds))
        by_turn = list(zip(lengths, log.by_turn, strict=True))
        rates = rates_by_second(by_turn) if turns else report.progress
        return Result(
            values,
            log.served if turns else int(done),
            [*((at, "tps", rate) for at, rate in rates), *(each for each in log.tails if each[0] <= seconds)],
            [FAILED] * bool(log.failed)
            + contention(test.curve or test.name, test.threads, self.options.scale),
            by_turn,
            latencies=log.latencies,
            lifetime_ops=int(done) if turns else None,
        )

    def _run_command(self, bench: Bench, test: Test, seconds: int, more: Sequence[str]) -> Command:
        options, clients = self.options, test.threads or 1
        # Variants draw the same keys, but no test replays another's, or its own warm-up's.
        seed = zlib.crc32(f"{bench.seed} {test.name} {clients} {bool(more)}".encode())
        flags = [
            self._scripts[test.curve or test.name],
            # For a user's script, which pgbench would give a scale of 1.
            f"--define=scale={options.scale}",
            f"--client={clients}",
            f"--jobs={min(clients, self._cores)}",
            f"--protocol={'prepared' if options.prepared else 'simple'}",
            f"--max-tries={options.max_tries}",
            f"--random-seed={seed}",
            "--no-vacuum",
            f"--time={seconds}",
            *([f"--rate={test.rate}"] if test.rate else []),
        ]
        return self._command(bench, [*flags, *more], seconds + options.grace)

    def _command(self, bench: Bench, flags: Sequence[str], timeout: float) -> Command:
        env = client_environment(bench.connection)
        return Command([self._program, *flags], timeout, env, bench.client.scratch)

    def _log_prefix(self, bench: Bench) -> str:
        return f"{bench.client.scratch}/transactions"

    def _log_flags(self, bench: Bench) -> list[str]:
        # A test that failed leaves its log behind.
        bench.client.shell.script('rm -f -- "$1".*', self._log_prefix(bench))
        return ["--log", f"--log-prefix={self._log_prefix(bench)}"]


def _version(shell: Shell, program: str) -> str:
    """Empty unless it runs and is new enough. Debian's pgbench may be a wrapper with nothing behind it."""
    printed = shell.run(Command([program, "--version"])).stdout if shell.which(program) else ""
    found = re.match(r"pgbench \(PostgreSQL\) ((\d+)\S*)", printed)
    return found[1] if found and int(found[2]) >= _OLDEST else ""


def _logged(bench: Bench, outcome: Outcome) -> Outcome:
    bench.workspace.log(f"$ {outcome.command}\n{outcome.stderr}{outcome.stdout}")
    return outcome
