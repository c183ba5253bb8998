"""Keeps passwords, user names, host names and local paths out of what is stored, since it is published."""

import ipaddress
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from benchreport.passwords import SECRET_WORD

# The same on every machine, so they say nothing of this one.
_SYSTEM_FOLDERS = "usr/(?:s?bin|lib|lib64|share|include)|s?bin|lib|lib64|proc|sys|dev|etc"
_OTHER_PATH = re.compile(rf"(?<![\w>./*~)\]}}%])/(?!(?:{_SYSTEM_FOLDERS})\b)(?:[\w.@+~-]+/+)+(?=[\w.])")
_HOME = re.compile(r"(?<![\w>./])/(?:home|Users)/[\w.@-]+")
_ADDRESS = re.compile(r"(?<![\w.-])(?!127\.0\.0\.1\b|0\.0\.0\.0)(?:\d{1,3}\.){3}\d{1,3}(?![\w-]|\.\d)")
_IPV6 = re.compile(r"(?i)(?<![\w:.])(?:[\da-f]{0,4}:){2,7}[\da-f]{0,4}(?:%\w+)?(?![\w.]\w|\w)")
_LOGIN = re.compile(r"(?<=://)[^\s/@:]*(?::([^\s/]*))?@")
_ACCOUNT = re.compile(r"'[^'\s]*'@'[^'\s]*'")
# An experiment must stay repeatable, so it keeps a bypass, and an encoder's --pass=2.
_SECRET = rf"(?!(?<=by)pass\b|pass=\d\b){SECRET_WORD}"
_ENCODER_PASS = re.compile(r"--pass \d")
_SECRET_VALUE = re.compile(
    rf"""(?i)({_SECRET}\w*=|--[\w-]*password[ ](?!-))(?:'([^']*)'|"([^"]*)"|([^\s'"]+)(?:\S*[^\s'"])?)"""
)
_SECRET_KEY = re.compile(rf"(?i)({_SECRET}|conninfo|sst.auth|_command)$")
_SECRET_FLAG = re.compile(rf"(?i)--[\w-]*{_SECRET}")
# The author's own words, and those that choose something from a list of ours.
_LABELS = {"title", "series", "caveat", "name", "base", "host", "within", "factors", "group"}
_CHOICES = {"runner", "engine", "kind", "schedule", "suite", "skip", "version"}
# As names these tell nothing, and an experiment that lost the words could not be repeated.
_COMMON_NAMES = {"root", "postgres", "mysql", "mariadb", "test", "bench", "build", "runner", "linux"}


class Scrubber:
    def __init__(self) -> None:
        self._secrets: list[str] = []
        self._paths: dict[str, str] = {}
        self._names: dict[str, str] = {}

    def add_secrets(self, secrets: Iterable[str]) -> None:
        self._secrets = sorted({*self._secrets, *filter(None, secrets)}, key=len, reverse=True)

    def add(self, stand_ins: Mapping[str, str]) -> None:
        """Paths and names, each with what to put in its place."""
        for private, stand_in in stand_ins.items():
            if private.strip("/") and private != "localhost":
                (self._paths if private.startswith("/") else self._names).setdefault(private, stand_in)

    def without_secrets(self, text: str) -> str:
        """For the user's own terminal, where real paths help."""
        for secret in self._secrets:
            text = text.replace(secret, "<password>")
        return text

    def clean(self, text: str) -> str:
        return self._without(self._names, text)

    def clean_table(self, value: Any, key: str = "") -> Any:
        """For an experiment, whose titles and declared names stay as they were typed."""
        if isinstance(value, dict):
            # A setting or a variable may be called anything, so its name earns it nothing.
            free = key in ("settings", "env", "vars")
            return {
                name: item
                if not free and (name in _CHOICES or name in _LABELS)
                else self.clean_table(item, name)
                for name, item in value.items()
            }
        if isinstance(value, list):
            return [self.clean_table(item, own) for item, own in zip(value, _keys(value, key), strict=True)]
        if not isinstance(value, str):
            return value
        if _SECRET_KEY.search(key) and not _ENCODER_PASS.fullmatch(f"{key} {value}"):
            return "<private>"
        return self._without(self._names.keys() - _COMMON_NAMES, value)

    def _without(self, names: Iterable[str], text: str) -> str:
        text = _LOGIN.sub("<account>@", _SECRET_VALUE.sub(r"\1<password>", self.without_secrets(text)))
        text = _ACCOUNT.sub("<account>", self._without_paths(text))
        text = _IPV6.sub(_without_ipv6, _ADDRESS.sub("<address>", text))
        for name in sorted(names, key=lambda name: (-len(name), name)):
            text = re.sub(rf"(?<![^\W_])(?<!<){re.escape(name)}(?![^\W_])", self._names[name], text)
        return text

    def _without_paths(self, text: str) -> str:
        for path in sorted(self._paths, key=len, reverse=True):
            stand_in = self._paths[path].replace("\\", r"\\")
            text = re.sub(rf"(?<![\w>]){re.escape(path)}(?![\w-])", stand_in, text)
        return _OTHER_PATH.sub("<path>/", _HOME.sub("<home>", text))


def secret_values(value: Any, key: str = "") -> list[str]:
    """The secrets anywhere in a table, since a program that was given one may print it bare."""
    if isinstance(value, dict):
        return [found for name, item in value.items() for found in secret_values(item, name)]
    if isinstance(value, list):
        return [
            found for pair in zip(value, _keys(value, key), strict=True) for found in secret_values(*pair)
        ]
    if not isinstance(value, str):
        return []
    inside = [*("".join(parts) for _, *parts in _SECRET_VALUE.findall(value)), *_LOGIN.findall(value)]
    whole = [value] if _SECRET_KEY.search(key) else []
    # Not a reference to one, nor the 5000 of max_tokens=5000, which would take figures out of the logs.
    inside = [text for text in inside if not text.isdigit() and not text.startswith(("$", "{", "<"))]
    return [text for text in [*whole, *inside] if len(text) > 3]


def _keys(items: list[Any], key: str) -> list[str]:
    """What names each item of a list: in a command line, a --password before it does."""
    flags = [each if isinstance(each, str) and _SECRET_FLAG.fullmatch(each) else key for each in items]
    return [key, *flags][: len(items)]


def _without_ipv6(found: re.Match[str]) -> str:
    """Times and C++ names look like addresses, so each candidate is parsed."""
    for text in (found[0], found[0].removesuffix(":")):
        with suppress(ValueError):
            address = ipaddress.IPv6Address(text)
            if re.search(r"\d", text) and not (address.is_loopback or address.is_unspecified):
                return found[0].replace(text, "<address>")
    return found[0]
