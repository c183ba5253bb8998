"""Reads what pgbench prints, from PostgreSQL 8.4 on."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from benchreport.api import Caution
from benchreport_plugins.command_lines import CommandLine, find_command, without_passwords

FAILED = Caution("failed-transactions", "Some transactions failed, and TPS leaves them out.")
_NUMBER = r"(\d{1,30}(?:\.\d{1,30})?)"
_FIELD = (
    r"(transaction type|scaling factor|partition method|partitions|query mode|maximum number of tries"
    r"|duration|(?:total )?number of [a-z ]{1,40}|latency average|rate limit schedule lag"
    r"|average connection time|number of transactions above the [\d.]{1,20} ms latency limit)"
    r" ?[:=] *(\S.*)"
)
_TPS = rf"tps = {_NUMBER} \((including conn|including reconn|excluding conn|without initial)"
_PROGRESS = rf"progress: {_NUMBER} s, {_NUMBER} tps"
_FAILURE = r"(?i)pgbench: (error|fatal):|client \d+ aborted|run was aborted|connection to database .* failed"
_SHORT = {
    "b": "builtin=",
    "c": "client=",
    "D": "define=",
    "f": "file=",
    "F": "fillfactor=",
    "h": "host=",
    "j": "jobs=",
    "L": "latency-limit=",
    "M": "protocol=",
    "p": "port=",
    "P": "progress=",
    "R": "rate=",
    "s": "scale=",
    "t": "transactions=",
    "T": "time=",
    "U": "username=",
    "I": "init-steps=",
    "C": "connect",
    "i": "initialize",
    "l": "log",
    "n": "no-vacuum",
    "N": "skip-some-updates",
    "r": "report-per-command",
    "S": "select-only",
    "v": "vacuum-all",
}
_SCRIPTS = {
    "tpc-b (sort of)": ("tpcb-like", "write"),
    "select only": ("select-only", "point"),
    "simple update": ("simple-update", "write"),
    "update only pgbench_accounts": ("simple-update", "write"),
    "custom query": ("custom", ""),
    "multiple scripts": ("multiple-scripts", ""),
}


@dataclass
class Report:
    line: int = 0
    last_line: int = 0
    command: CommandLine | None = None
    server: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    rates: dict[str, float] = field(default_factory=dict)
    progress: list[tuple[float, float]] = field(default_factory=list)
    scripts: list[str] = field(default_factory=list)
    failure: tuple[int, str] | None = None
    excerpt: list[str] = field(default_factory=list)

    def number(self, label: str) -> float | None:
        found = re.match(rf"{_NUMBER}(?![.,]?\d)", self.fields.get(label, ""))
        return float(found[1]) if found else None

    @property
    def tps(self) -> float | None:
        # With -C, old versions take the time to connect off twice.
        twice = self.command and "connect" in self.command.options and "excluding conn" in self.rates
        order = [
            *(["including conn"] if twice else []),
            "without initial",
            "including reconn",
            "excluding conn",
        ]
        return next((self.rates[kind] for kind in order if kind in self.rates), None)

    @property
    def fault(self) -> tuple[int, str] | None:
        """Why it has no result, and the line that shows it."""
        if self.failure:
            return self.failure[0], f"pgbench failed: {without_passwords(self.failure[1])[:200].rstrip('.')}."
        if self.tps is None:
            return self.last_line, "The run is truncated: it ends without its final tps."
        counts = re.match(
            r"(\d{1,30})/(\d{1,30})", self.fields.get("number of transactions actually processed", "")
        )
        excused = sum(
            self.number(f"number of {kind}") or 0 for kind in ("failed transactions", "transactions skipped")
        )
        if counts and int(counts[1]) + excused < int(counts[2]):
            return self.line, f"The run was aborted after {counts[1]} of its {counts[2]} transactions."
        return None if self.tps else (self.line, "The run finished no transaction.")


def split_reports(lines: Iterable[tuple[int, str]]) -> list[Report]:
    """From numbered lines."""
    return [each for each in _split(lines) if each.fields or each.rates or each.progress or each.failure]


def _split(lines: Iterable[tuple[int, str]]) -> Iterator[Report]:
    field_, tps, progress, failure = map(re.compile, (_FIELD, _TPS, _PROGRESS, _FAILURE))
    run = Report()
    for number, line in lines:
        if "(ignoring this error" in line and run.failure and run.failure[0] >= number - 3:
            # Its vacuum of the stock tables, which a user's script may do without.
            run.failure = None
            continue
        if failure.search(line):
            # Only one error is printed after the summary that it spoils.
            if run.rates and "was aborted" not in line:
                yield run
                run = Report(command=run.command)
            run.failure = run.failure or (number, line)
            continue
        step, labelled, rate = progress.match(line), field_.match(line), tps.match(line)
        command = None if "counter stats" in line else find_command(line, "pgbench", _SHORT)
        command = command if command and command.options else None
        reported = bool(run.fields or run.rates)
        if (
            command
            or (
                line.startswith(("pgbench (", "starting vacuum"))
                and (reported or run.progress or run.failure)
            )
            or (step and (reported or (run.progress and float(step[1]) <= run.progress[-1][0])))
            or (labelled and (run.rates or labelled[1] in run.fields))
            or (rate and rate[2] in run.rates)
        ):
            yield run
            run = Report(command=command or run.command)
        if step:
            run.progress.append((float(step[1]), float(step[2])))
        elif labelled:
            run.fields[labelled[1]] = labelled[2]
        elif rate:
            run.rates[rate[2]] = float(rate[1])
        elif found := re.match(r"(?:SQL script \d+: |- weight: )(<.*>|\S+)", line):
            run.scripts.append(script_name(found[1])[0])
        elif line.startswith("pgbench ("):
            # The server's version is given only where it is not pgbench's own.
            run.server = "".join(re.findall(r"(?:^pgbench \(|, server )(\d[\w.]{0,20})", line)[-1:])
        if step or labelled or rate:
            run.line, run.last_line = run.line or number, number
            run.excerpt += [] if step else [line[:200]]
    yield run


def contention(script: str, clients: int | None, scale: float | None) -> list[Caution]:
    """Each tpcb-like transaction updates one of as many branches as the scale."""
    if not (script == "tpcb-like" and clients and scale and clients > scale):
        return []
    text = (
        f"At a scale of {scale:.0f}, {clients} clients queue to update the same few rows, so the test "
        f"measures lock contention. Use a scale of at least {clients}."
    )
    return [
        Caution("contention", text, "early", "More clients than pgbench’s scale mostly wait for one another")
    ]


def script_name(text: str) -> tuple[str, str]:
    plain = text.casefold().removeprefix("<builtin: ").removesuffix(">")
    return _SCRIPTS.get(plain, (re.split(r"[/\\]", text)[-1].removesuffix(".sql")[:60], ""))
