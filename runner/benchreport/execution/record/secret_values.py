"""Finds what must not be published: in an experiment, in what its commands inherit, and in other text."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from benchreport.passwords import SECRET_WORD

# An experiment must stay repeatable, so it keeps a bypass, and an encoder's --pass=2.
_SECRET = rf"(?!(?<=by)pass\b|pass=\d\b){SECRET_WORD}"
_ENCODER_PASS = re.compile(r"--pass \d")
_SECRET_KEY = re.compile(rf"(?i)({_SECRET}|conninfo|sst.auth|_command)$")
_SECRET_FLAG = re.compile(rf"(?i)--[\w-]*{_SECRET}")
_SECRET_VARIABLE = re.compile(rf"(?i)(?!(old)?pwd$).*({_SECRET}(?!s)|(?<![^_])(auth|pin|key)(?![^_]))")
_WORD = r"""(?:'([^']*)'|"([^"]*)"|([^\s'"]+)(?:\S*[^\s'"])?)"""
# In each, the first group leads up to the secret, and the others are the ways to quote it.
NAMED = re.compile(rf"(?i)({_SECRET}\w*=|--[\w-]*password[ ](?!-)){_WORD}")
IN_HEADER = re.compile(
    rf"(?i)(\b(?:(?:authorization|cookie|x-[\w-]{{0,40}}(?:key|auth|{_SECRET})): *"
    r"""(?:(?:basic|bearer|token) +)?|bearer +))([^\s'"]+)"""
)
LOGIN = re.compile(r"(?<=://)[^\s/@:]*(?::([^\s/]*))?@")
# These read as something else too often to be looked for in a program's output.
_NO_PASSWORD = r"(?:ipe|thread|edantic|rint|reset|rofile|rogress|ix_fmt|ass|arallel|rune|ath|erm|ort|ie|g)"
_IN_COMMAND = [
    re.compile(
        rf"""((?<![^\s'"])-p)(?!{_NO_PASSWORD}(?:s|f|0|log\w*|[-=]\S*)?(?!\S)|\d{{1,5}}(?!\S)){_WORD}"""
    ),
    re.compile(r"""((?<!\S)(?:-[uUa]|--(?:proxy-)?user|--auth)[ =]?['"]?[^\s:'"]*:)([^\s'"]+)"""),
    re.compile(rf"(\b(?:sshpass +-p|redis-\w+ .*?-a) +){_WORD}"),
]
_SHORTEST = 4
# What nobody told us of: by its issuer's prefix, by the word before it, or by looking random.
_ISSUED = (
    r"(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k[-_](?:live|test|proj|ant)[-_]|sk-|npm_|pypi-|hf_|AIza)"
    r"(?=[\w-]{0,200}[\dA-Z])[\w-]{16,}|A[KS]IA[\dA-Z]{16}|eyJ[\w-]{10,300}+\.[\w.-]{10,}"
)
_RANDOM = r"(?=\w{0,200}[a-z])(?=\w{0,200}[A-Z])(?=(?:[A-Za-z]{0,20}\d{1,20}[A-Za-z]){4})[A-Za-z\d]{24,}"
_TOKEN = re.compile(rf"(?<![A-Za-z\d])(?:{_ISSUED})|(?<!\w)(?:{_RANDOM})")
_ANNOUNCED = re.compile(
    rf"""(?i)((?:{SECRET_WORD}|\bkey)(?: is| to)?:? ['"`]?)(?=[\w+/-]{{0,200}}[a-z]\d)[\w+/=-]{{12,}}"""
)

_PLACEHOLDER = re.compile(r"\{[\w-]+\}")
_PLAIN_VALUE = re.compile(r"(?i)[-+]?[\d.]{0,12}([kmgt]i?b?|[mu]?s|%)?|on|off|true|false|yes|no")
_TUNING = re.compile(r"(_RJEM_|JE_|TC|MI)?MALLOC_\w+|GLIBC_TUNABLES|LC_\w+|LANG|TZ")
# What a login sets says nothing that the rules for names and paths leave standing.
_OF_A_LOGIN = re.compile(r"(COLOR)?TERM|USER|LOGNAME|HOSTNAME|EDITOR|PAGER|DEBIAN_FRONTEND|XDG_\w+")


def without_tokens(text: str) -> str:
    return _ANNOUNCED.sub(r"\1<password>", _TOKEN.sub("<password>", text))


def is_secret_key(key: str, value: str) -> bool:
    return bool(_SECRET_KEY.search(key)) and not _ENCODER_PASS.fullmatch(f"{key} {value}")


def keys_of(items: list[Any], key: str) -> list[str]:
    """What names each item of a list: in a command line, a --password before it does."""
    flags = [each if isinstance(each, str) and _SECRET_FLAG.fullmatch(each) else key for each in items]
    return [key, *flags][: len(items)]


def secret_values(value: Any, key: str = "") -> list[str]:
    """The secrets anywhere in a table, since a program that was given one may print it bare."""
    if isinstance(value, dict):
        return [found for name, item in value.items() for found in secret_values(item, name)]
    if isinstance(value, list):
        found = [
            each for pair in zip(value, keys_of(value, key), strict=True) for each in secret_values(*pair)
        ]
        # A flag and its value are two items.
        line = " ".join(item for item in value if isinstance(item, str))
        return list(dict.fromkeys([*found, *_inside(line, _IN_COMMAND[1:])]))
    if not isinstance(value, str):
        return []
    whole = [value] if _SECRET_KEY.search(key) and len(value) >= _SHORTEST else []
    return [*whole, *_inside(value, [NAMED, IN_HEADER, *_IN_COMMAND]), *_real(LOGIN.findall(value))]


def _inside(text: str, patterns: list[re.Pattern[str]]) -> list[str]:
    # Not the 5000 of max_tokens=5000, which would take figures out of the logs.
    return _real(
        [
            secret
            for pattern in patterns
            for _, *parts in pattern.findall(text)
            if not (secret := "".join(parts)).isdigit() or (pattern is not NAMED and len(secret) > 5)
        ]
    )


def _real(texts: list[str]) -> list[str]:
    """Not a reference to a secret."""
    return [text for text in texts if len(text) >= _SHORTEST and not text.startswith(("$", "{", "<"))]


def withheld_variables(table: Any, public: Collection[str], key: str = "") -> Iterator[str]:
    """The values in an experiment's `env` tables, but for those that are known to be harmless or `public`."""
    if isinstance(table, list):
        for item in table:
            yield from withheld_variables(item, public)
    elif isinstance(table, dict):
        for name, value in table.items():
            if key != "env" or not isinstance(value, str):
                yield from withheld_variables(value, public, name)
            elif value not in public and not _is_harmless(name, value):
                yield value
                # The program sees it filled in.
                yield from _real(_PLACEHOLDER.split(value))


def _is_harmless(name: str, value: str) -> bool:
    rest = _PLACEHOLDER.sub("", value)
    if not rest.strip():
        return True
    return not _SECRET_VARIABLE.match(name) and bool(_PLAIN_VALUE.fullmatch(rest) or _TUNING.fullmatch(name))


def inherited_secrets(environment: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """Values whose names show them to be secret, and the others that may be."""
    certain, possible = [], []
    for name, value in environment.items():
        certain += secret_values(value)
        if _SECRET_VARIABLE.match(name) and len(value) > _SHORTEST and not value.startswith("/"):
            certain.append(value)
        elif len(value) > 5 and not (
            _is_harmless(name, value) or _OF_A_LOGIN.fullmatch(name) or _is_path(value)
        ):
            possible.append(value)
    return certain, possible


def _is_path(value: str) -> bool:
    """A key in base64 may start with a slash too, but is seldom in lower case."""
    return bool(re.match(r"/[a-z]+(/|:|$)", value))
