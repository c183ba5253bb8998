"""Keeps passwords, user names, host names and local paths out of what is stored, since it is published."""

import ipaddress
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from benchreport.execution.record.secret_values import (
    IN_HEADER,
    LOGIN,
    NAMED,
    inherited_secrets,
    is_secret_key,
    keys_of,
    without_tokens,
)

# The same on every machine, so they say nothing of this one.
_SYSTEM_FOLDERS = "usr/(?:s?bin|lib|lib64|share|include)|s?bin|lib|lib64|proc|sys|dev|etc"
# A folder's name may have spaces. That can take a few words of a sentence too, which is the safer mistake.
_FOLDER = r"[\w.@+~-]+(?:\\? [\w.@+~(&][\w.@+~()'&,-]*){0,4}"
# A path may be glued to a flag, as in -I/srv, or to a redirection. What follows a stand-in is relative.
_AFTER = r"(?P<lead><\w+>|(?<![\w-])-[A-Za-z]+|file://|(?<![{}]))"
_OTHER_PATH = re.compile(
    _AFTER.format(r"\w./*~)\]}%") + rf"/(?!(?:{_SYSTEM_FOLDERS})\b)(?:{_FOLDER}/+)+(?=[\w.])"
)
_HOME = re.compile(_AFTER.format(r"\w./") + rf"/(?:home|Users)/(?:{_FOLDER}(?=/)|[\w.@-]+)")
_EMAIL = re.compile(r"(?<![\w.+-])(?!git@)[\w.+-]{1,64}@(?:[A-Za-z][\w-]*\.)+[A-Za-z]{2,}(?!\w)")
_ADDRESS = re.compile(r"(?<![\w.-])(?!127\.0\.0\.1\b|0\.0\.0\.0)(?:\d{1,3}\.){3}\d{1,3}(?![\w-]|\.\d)")
_IPV6 = re.compile(r"(?i)(?<![\w:.])(?:[\da-f]{0,4}:){2,7}[\da-f]{0,4}(?:%\w+)?(?![\w.]\w|\w)")
_ACCOUNT = re.compile(r"'[^'\s]*'@'[^'\s]*'")
_WELL_KNOWN = (
    r"(?:[\w-]+\.)*(?:localhost|(?:github|gitlab|mysql|mariadb)\.com"
    r"|(?:kernel|postgresql|mariadb|debian|gnu|llvm|example)\.org)(?![\w.-])"
)
URL_HOST = re.compile(rf"(?:(?<=://)|(?<=://<account>@))(?!{_WELL_KNOWN}|[\d.]+(?![\w-]))\w(?:[\w.-]*\w)?")
_QUERY = re.compile(r"""(://(?:<account>@)?<(?:host|address)>[^\s'"?]*\?)[^\s'"]+""")
# Any shorter text is withheld only as a whole word, or it would take letters out of others.
_WITHIN_WORDS = 6
# A shorter line of a private file, such as `end` or a number, tells little and is in many a log.
_TELLING_LINE = 12
# How PostgreSQL, MySQL and sysbench quote a statement that failed, whole or in part.
_QUOTED_STATEMENT = re.compile(r"(\bLINE \d+: |STATEMENT: +|failed query was: |for query '|to use near ').*")
# The author's own words, and those that choose something from a list of ours.
_LABELS = {"title", "series", "caveat", "name", "base", "host", "within", "factors", "group"}
_CHOICES = {"runner", "engine", "kind", "schedule", "suite", "skip", "version"}
# As names these tell nothing, and an experiment that lost the words could not be repeated.
_COMMON_NAMES = {"root", "postgres", "mysql", "mariadb", "test", "bench", "build", "runner", "linux"}


class Scrubber:
    def __init__(self) -> None:
        self._secrets: dict[str, str] = {}
        # Withheld only from what programs print. A compiler's name, or a commit, may be inherited too.
        self._inherited: dict[str, str] = {}
        # The lines of the workload's private files. None if it has no such file.
        self._lines: dict[str, str] | None = None
        self._paths: dict[str, str] = {}
        self._names: dict[str, str] = {}

    def add_secrets(self, secrets: Iterable[str], stand_in: str = "<password>") -> None:
        self._secrets = _longest_first(dict.fromkeys(_spellings(secrets), stand_in) | self._secrets)

    def add_inherited(self, environment: Mapping[str, str], public: Collection[str]) -> None:
        certain, possible = inherited_secrets(environment)
        self.add_secrets(value for value in certain if value not in {*public, *_COMMON_NAMES})
        private = _spellings(value for value in possible if value not in {*public, *_COMMON_NAMES})
        self._inherited = _longest_first(dict.fromkeys(private, "<private>") | self._inherited)

    def add_private_text(self, text: str) -> None:
        """Of a file, which a program may echo, and a server may quote in an error."""
        lines = [line.strip().removesuffix(";") for line in text.splitlines()]
        telling = [line for line in lines if len(line) >= _TELLING_LINE]
        self._lines = dict.fromkeys(telling, "<private>") | (self._lines or {})

    def line_with_secret(self, text: str) -> int | None:
        """The number of the first."""
        pairs = zip(text.split("\n"), _replaced(text, self._secrets).split("\n"), strict=False)
        return next((number for number, (line, clean) in enumerate(pairs, 1) if line != clean), None)

    def add(self, stand_ins: Mapping[str, str]) -> None:
        """Paths and names, each with what to put in its place."""
        for private, stand_in in stand_ins.items():
            if private.strip("/") and private != "localhost":
                (self._paths if private.startswith("/") else self._names).setdefault(private, stand_in)

    def without_secrets(self, text: str) -> str:
        """For the user's own terminal, where real paths help."""
        return _replaced(text, {key: value for key, value in self._secrets.items() if value == "<password>"})

    def clean_output(self, text: str) -> str:
        """For what a program printed, which may be anything that it inherited or read."""
        text = _replaced(text, _longest_first((self._lines or {}) | self._inherited | self._secrets))
        if self._lines is not None:
            text = _QUOTED_STATEMENT.sub(r"\1<private>", text)
        return without_tokens(self.clean(text))

    def clean(self, text: str) -> str:
        return self._without(self._names, text)

    def clean_symbol(self, name: str) -> str:
        """A function's or a thread's. The word in `do_user_addr_fault` tells nothing of an account."""
        return self._without_paths(_replaced(name, self._secrets))

    def clean_file_name(self, name: str) -> str:
        """In a repository. A folder may well be called as an account is."""
        return without_tokens(_EMAIL.sub("<email>", self.clean_symbol(_replaced(name, self._inherited))))

    def clean_table(self, value: Any, key: str = "", kept: Collection[str] = ()) -> Any:
        """For an experiment, whose titles and declared names stay as they were typed, like what is `kept`."""
        if isinstance(value, dict):
            # A setting or a variable may be called anything, so its name earns it nothing.
            free = key in ("settings", "env", "vars")
            return {
                name: item
                if not free and (name in _CHOICES or name in _LABELS)
                else self.clean_table(item, name, kept)
                for name, item in value.items()
            }
        if isinstance(value, list):
            return [
                self.clean_table(item, own, kept)
                for item, own in zip(value, keys_of(value, key), strict=True)
            ]
        if not isinstance(value, str) or (value in kept and _replaced(value, self._secrets) == value):
            return value
        if is_secret_key(key, value):
            return "<private>"
        return self._without(self._names.keys() - _COMMON_NAMES, value)

    def _without(self, names: Iterable[str], text: str) -> str:
        # Paths before the patterns, which would cut one at a space and leave the rest.
        text = self._without_paths(_replaced(text, self._secrets))
        text = IN_HEADER.sub(r"\1<password>", NAMED.sub(r"\1<password>", text))
        text = URL_HOST.sub("<host>", LOGIN.sub("<account>@", text))
        text = _EMAIL.sub("<email>", _ACCOUNT.sub("<account>", text))
        text = _QUERY.sub(r"\1<private>", _IPV6.sub(_without_ipv6, _ADDRESS.sub("<address>", text)))
        for name in sorted(names, key=lambda name: (-len(name), name)):
            text = re.sub(rf"(?<![^\W_])(?<!<){re.escape(name)}(?![^\W_])", self._names[name], text)
        return text

    def _without_paths(self, text: str) -> str:
        for path in sorted((each for each in self._paths if each in text), key=len, reverse=True):
            pattern = _AFTER.format(r"\w") + rf"{re.escape(path)}(?![\w-])"
            text = _without_path(re.compile(pattern), self._paths[path], text)
        return _without_path(_OTHER_PATH, "<path>/", _without_path(_HOME, "<home>", text))


def _without_path(pattern: re.Pattern[str], stand_in: str, text: str) -> str:
    return pattern.sub(lambda found: found[0] if found["lead"][:1] == "<" else found["lead"] + stand_in, text)


def _spellings(secrets: Iterable[str]) -> Iterator[str]:
    """As it is, line by line, and as a shell, JSON or a URL quotes it."""
    for secret in filter(str.strip, secrets):
        yield from (secret, secret.replace("'", "'\"'\"'"), json.dumps(secret)[1:-1])
        yield quote(secret, safe="", errors="replace")
        yield from (line for line in map(str.strip, secret.splitlines()) if len(line) >= _WITHIN_WORDS)


def _longest_first(stand_ins: Mapping[str, str]) -> dict[str, str]:
    return {key: stand_ins[key] for key in sorted(stand_ins, key=len, reverse=True)}


def _replaced(text: str, stand_ins: Mapping[str, str]) -> str:
    for private, stand_in in stand_ins.items():
        if private in text:
            whole = len(private) < _WITHIN_WORDS and stand_in != "<password>"
            pattern = rf"(?<![^\W_]){re.escape(private)}(?![^\W_])" if whole else re.escape(private)
            # Not inside a stand-in, which a secret such as "password" would be.
            text = re.sub(rf"(?<!<){pattern}|{pattern}(?!>)", stand_in, text)
    return text


def _without_ipv6(found: re.Match[str]) -> str:
    """Times and C++ names look like addresses, so each candidate is parsed."""
    for text in (found[0], found[0].removesuffix(":")):
        with suppress(ValueError):
            address = ipaddress.IPv6Address(text)
            if re.search(r"\d", text) and not (address.is_loopback or address.is_unspecified):
                return found[0].replace(text, "<address>")
    return found[0]
