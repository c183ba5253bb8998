"""Command lines pasted into logs. Only their options are kept, and of those no password."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from benchreport.api import SECRET_WORD, Caution, Trial, percentile_of

_RATE_LIMITED = Caution(
    "rate-limited", "The rate was limited, so throughput shows the limit and not capacity."
)

_SECRET_NAME = re.compile(SECRET_WORD, re.IGNORECASE)
_SECRET_VALUE = re.compile(
    rf"""({SECRET_WORD}\w{{0,20}}=|--[\w-]{{0,20}}password +)(?:'[^']*'|"[^"]*"|\S+)"""
    r"|(://[^\s:/@]{0,100}:)[^\s]{1,200}(?=@)",
    re.IGNORECASE,
)
# Where a run was aimed. It sets runs apart, but is nobody else's business.
_PRIVATE_NAME = re.compile(
    r"(^|-)(host|port|user(name)?|socket|db|dbname|dsn|url|uri|dir|directory|filename)$"
)
_PRIVATE_VALUE = re.compile(r"[/\\@]|\d\.\d+\.\d+\.\d")


def at_a_limited_rate(trial: Trial) -> None:
    """Its result is then its latency."""
    trial.cautions.append(_RATE_LIMITED)
    latencies = (name for name in trial.values if percentile_of(name))
    trial.metric = "latency_avg_ms" if "latency_avg_ms" in trial.values else next(latencies, trial.metric)


def without_passwords(text: str) -> str:
    return _SECRET_VALUE.sub(lambda found: f"{found[1] or found[2]}<password>", text)


@dataclass
class CommandLine:
    program: str
    # With hyphens for underscores, and "on" for a bare flag.
    options: dict[str, str] = field(default_factory=dict)
    arguments: list[str] = field(default_factory=list)
    # As the prompt shows it.
    machine: str = ""

    def settings(self, ignored: Iterable[str]) -> dict[str, str | float]:
        skip = set(ignored)
        return {
            name: without_passwords(value)[:60]
            for name, value in self.options.items()
            if name not in skip and not _SECRET_NAME.search(name) and not _is_private(name, value)
        }

    def varies(self, ignored: Iterable[str]) -> bool:
        """Whether a shell variable hides a setting."""
        words = [*self.arguments, *self.settings(ignored).values()]
        return any("$" in str(word) for word in words)

    @property
    def target(self) -> str:
        private = sorted(pair for pair in self.options.items() if _is_private(*pair) and pair[0] != "test")
        return repr([self.machine, private])

    def hide_passwords(self, text: str) -> str:
        for name, value in self.options.items():
            if _SECRET_NAME.search(name) and len(value) > 2:
                text = text.replace(value, "<password>")
        return text

    def shown(self, *arguments: str) -> str:
        def word(name: str, value: str) -> str:
            if _SECRET_NAME.search(name):
                return f"--{name}=<password>"
            return f"--{name}={'<private>' if _is_private(name, value) else without_passwords(value)}"

        return " ".join([self.program, *(word(*pair) for pair in self.options.items()), *arguments])


def _is_private(name: str, value: str) -> bool:
    return bool(_PRIVATE_NAME.search(name) or _PRIVATE_VALUE.search(value)) and not _SECRET_NAME.search(name)


def joined(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """The lines that hold anything, with a command's continuation lines made one."""
    held = ""
    for number, line in lines:
        if line.endswith("\\") and (held or "bench" in line) and len(held) < 8192:
            held += line[:-1] + " "
        elif line:
            yield number, held + line
            held = ""


def find_command(line: str, program: str, short: Mapping[str, str] | None = None) -> CommandLine | None:
    """`short` gives the long names of one-letter options, ending in "=" for those that take a value."""
    if program not in line:
        return None
    # A prompt or a folder may have the program's name too.
    starts = [
        found.end()
        for found in re.finditer(rf"(?<![\w.=-]){program}(?:[-\d.]*|\.exe) +(?=[^\s#$%>(\]])", line)
    ]
    if not starts:
        return None
    prompt = re.search(r"\w@([\w.-]+)", line[: min(starts[0], 200)])
    command = CommandLine(program, machine=prompt[1] if prompt else "")
    first_option = line.find(" -", starts[0] - 1)
    start = max((each for each in starts if each <= first_option + 1), default=starts[-1])
    words = iter(_words(line[start:]))
    valued = {name.rstrip("=") for name in (short or {}).values() if name.endswith("=")}
    for word in words:
        if found := re.fullmatch(r"--([A-Za-z][\w.-]{0,60})(?:=(.*))?", word, re.DOTALL):
            name = found[1].replace("_", "-")
            takes_next = name in valued or _SECRET_NAME.search(name)
            _set(command, name, found[2] if found[2] is not None else next(words, "") if takes_next else "on")
        elif word.startswith("-") and short is not None:
            for at, letter in enumerate(word[1:], 2):
                name = short.get(letter, "")
                if name.endswith("="):
                    _set(command, name[:-1], word[at:] or next(words, ""))
                    break
                if name:
                    _set(command, name, "on")
        elif found := re.fullmatch(r"-(\w{2,60})=(.*)", word):
            _set(command, found[1].replace("_", "-"), found[2])
        else:
            command.arguments.append(word)
    return command


def _set(command: CommandLine, name: str, value: str) -> None:
    # pgbench adds these up; any other option's last value wins.
    above = command.options.get(name) if name in ("file", "builtin", "define") else None
    command.options[name] = f"{above},{value}" if above else value


def _words(text: str) -> Iterator[str]:
    """Up to where the shell would start another command."""
    lexer = shlex.shlex(text.strip("`"), posix=True, punctuation_chars=";&|<>")
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        words = text.split()
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if not word.strip(";&|<>") or word == "#" or (word == "2" and following.startswith(">")):
            return
        yield word
