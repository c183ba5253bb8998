"""A test as the Lua table that queries.lua reads."""

import re
from collections.abc import Sequence

from benchreport_plugins.runners.queries.options import Parameter, Query
from benchreport_plugins.runners.queries.statements import Statement
from benchreport_plugins.runners.sql_text import Dialect

_USUAL_EXPONENT = 0.8
_LARGEST_INT = 2**31 - 1


def describe(query: Query, statements: Sequence[Statement], dialect: Dialect) -> str:
    test = {
        "writes": query.writes,
        "params": [_parameter(name, each, dialect) for name, each in query.params.items()],
        "statements": [
            {"parts": each.parts, "names": each.names, "can_be_prepared": each.can_be_prepared}
            for each in statements
        ],
    }
    return f"return {_lua(test)}\n"


def _parameter(name: str, parameter: Parameter, dialect: Dialect) -> dict[str, object]:
    described = {"name": name, "count": 1, "exponent": _USUAL_EXPONENT, "type": _type(parameter)}
    described |= parameter.model_dump(exclude_none=True)
    if described["type"] == "unknown":
        texts = map(str, parameter.choice or ())
        described["literals"] = {text: _quoted(text, dialect) for text in texts}
    return described


def _type(parameter: Parameter) -> str:
    """As PostgreSQL would take a literal."""
    values = parameter.choice or parameter.uniform or parameter.zipfian or parameter.sequence or ()
    numbers = [value for value in values if not isinstance(value, str)]
    if not numbers:
        return "unknown"
    if any(isinstance(number, float) for number in numbers):
        return "numeric"
    has_no_end = len(parameter.sequence or ()) == 1
    return "bigint" if has_no_end or max(map(abs, numbers)) > _LARGEST_INT else "int"


def _quoted(text: str, dialect: Dialect) -> str:
    escaped = text.replace("\\", "\\\\").replace("'", "''")
    return f"E'{escaped}'" if dialect == "postgres" and "\\" in text else f"'{escaped}'"


def _lua(value: object) -> str:
    if isinstance(value, str):
        return '"' + re.sub(rb"[^\w ]", lambda found: b"\\%03d" % found[0][0], value.encode()).decode() + '"'
    if isinstance(value, dict):
        return "{" + ", ".join(f"[{_lua(key)}] = {_lua(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "{" + ", ".join(map(_lua, value)) + "}"
    return repr(value).lower()
