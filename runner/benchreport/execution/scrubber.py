"""Keeps passwords, user names, host names and local paths out of what is stored, since it is published."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

# The same on every machine, so they say nothing of this one.
_SYSTEM_FOLDERS = "usr/(?:s?bin|lib|lib64|share|include)|s?bin|lib|lib64|proc|sys|dev|etc"
_OTHER_PATH = re.compile(rf"(?<![\w>./*~)\]}}%])/(?!(?:{_SYSTEM_FOLDERS})\b)(?:[\w.@+~-]+/+)+(?=[\w.])")
_HOME = re.compile(r"(?<![\w>./])/(?:home|Users)/[\w.@-]+")
_ADDRESS = re.compile(r"(?<![\w.-])(?!127\.0\.0\.1\b|0\.0\.0\.0)(?:\d{1,3}\.){3}\d{1,3}(?![\w-]|\.\d)")
_ACCOUNT = re.compile(r"'[^'\s]*'@'[^'\s]*'")
_SECRET_VALUE = re.compile(r"""(?i)((?:password|passwd|pwd|secret|token)\w*=)(?:'[^']*'|"[^"]*"|[^\s'"]+)""")
_SECRET_KEY = re.compile(r"(?i)(password|passwd|passphrase|pwd|secret|token|conninfo|sst.auth|_command)$")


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
        text = self._without_paths(_SECRET_VALUE.sub(r"\1<password>", self.without_secrets(text)))
        text = _ADDRESS.sub("<address>", _ACCOUNT.sub("<account>", text))
        for name in sorted(self._names, key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_])(?<!<){re.escape(name)}(?![^\W_])", self._names[name], text)
        return text

    def clean_table(self, value: Any, key: str = "") -> Any:
        """For an experiment. The names in it are the user's own words and stay; paths and secrets go."""
        if isinstance(value, dict):
            return {name: self.clean_table(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.clean_table(item, key) for item in value]
        if not isinstance(value, str) or key in ("title", "series", "caveat", "name", "base"):
            return value
        if _SECRET_KEY.search(key):
            return "<private>"
        return self._without_paths(_SECRET_VALUE.sub(r"\1<password>", value))

    def _without_paths(self, text: str) -> str:
        for path in sorted(self._paths, key=len, reverse=True):
            stand_in = self._paths[path].replace("\\", r"\\")
            text = re.sub(rf"(?<![\w>]){re.escape(path)}(?![\w-])", stand_in, text)
        return _OTHER_PATH.sub("<path>/", _HOME.sub("<home>", text))


def secret_values(value: Any, key: str = "") -> list[str]:
    """The text under keys that name a secret, anywhere in a table."""
    if isinstance(value, dict):
        return [found for name, item in value.items() for found in secret_values(item, name)]
    if isinstance(value, list):
        return [found for item in value for found in secret_values(item, key)]
    return [value] if isinstance(value, str) and len(value) > 3 and _SECRET_KEY.search(key) else []
