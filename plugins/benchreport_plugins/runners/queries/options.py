"""The `[workload]` table of a queries experiment."""

import re
from functools import cached_property
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictFloat,
    StrictInt,
    StrictStr,
    model_validator,
)

from benchreport.api import Count, Many, Options, Text, suggest
from benchreport_plugins.latency import Length
from benchreport_plugins.runners.naming import require_distinct
from benchreport_plugins.runners.queries.statements import Statement, split
from benchreport_plugins.runners.sql_text import Dialect, Sql
from benchreport_plugins.sysbench.options import DatabaseOptions

# Lua counts exactly up to here.
Whole = Annotated[StrictInt, Field(gt=-(2**53), lt=2**53)]
_MOST_CHARACTERS = 1_000_000
_SLEEPS = re.compile(r"sleep\w* ?\(")


def _ascending(ends: list[int]) -> list[int]:
    if ends[0] > ends[-1]:
        raise ValueError(f"the lowest comes first. Write [{ends[-1]}, {ends[0]}].")
    return ends


def _range(ends: list[int]) -> list[int]:
    if len(ends) != 2:
        raise ValueError("this takes the lowest and the highest, as in [1, 100000].")
    return ends


def _alike(values: object) -> object:
    def are_all(*kinds: type) -> bool:
        return isinstance(values, list) and all(
            isinstance(v, kinds) and not isinstance(v, bool) for v in values
        )

    if not (are_all(str) or are_all(int, float)):
        raise ValueError("this takes a list of numbers, or a list of texts.")
    return values


Range = Annotated[list[Whole], AfterValidator(_range), AfterValidator(_ascending)]


class Parameter(Options):
    uniform: Range | None = None
    """A whole number from the first to the second, each as likely as any other."""
    zipfian: Range | None = None
    """The same, with the nth drawn in proportion to 1 ÷ n to the power of `exponent`."""
    exponent: Annotated[float, Field(gt=0, le=5)] | None = None
    """For `zipfian`. Default: 0.8."""
    sequence: Annotated[Many[Whole], Field(min_length=1, max_length=2), AfterValidator(_ascending)] | None = (
        None
    )
    """Counts up from this number, and no two threads get the same one. With a second, it wraps after that."""
    choice: (
        Annotated[list[Whole | StrictFloat | StrictStr], Field(min_length=1), BeforeValidator(_alike)] | None
    ) = None
    """One of these numbers or texts."""
    count: Annotated[Count, Field(le=50_000)] | None = None
    """Stands for this many values with commas between them, as in `IN (:ids)`."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.uniform, self.zipfian, self.sequence, self.choice))) != 1:
            raise ValueError("give one of uniform, zipfian, sequence and choice.")
        if self.exponent and not self.zipfian:
            raise ValueError("only zipfian has an exponent. Remove it.")
        return self


class Query(Options):
    name: Annotated[Text, Field(min_length=1)]
    """The test's name."""
    sql: Sql
    """One event: SQL, the path of a file of it, or a table with one of those for `postgres` and `mysql`."""
    params: dict[str, Parameter] = {}
    """What each `:name` in it is drawn from, once for each event."""
    group: Text | None = None
    """Its group in the post. Default: `write` if a statement may write, and else `read`."""
    description: Text = ""
    """One line on what it does, for the post."""
    seconds: Length | None = None
    """In place of the workload's."""

    @model_validator(mode="after")
    def _sound(self) -> Self:
        readings = [*self.readings.values()]
        faults = [each for each in readings if isinstance(each, str)]
        # One text for both dialects need suit only the servers that it meets.
        if faults and (faults == readings or self.sql.postgres is not self.sql.mysql):
            raise ValueError(faults[0])
        if unused := self.params.keys() - {name for each in self._statements for name in each.names}:
            raise ValueError(f"no statement has :{min(unused)}. Use it, or remove it from params.")
        return self

    @cached_property
    def readings(self) -> dict[Dialect, list[Statement] | str]:
        """Its statements, or what is wrong with them."""
        readings: dict[Dialect, list[Statement] | str] = {}
        for dialect, source in self.sql.sources().items():
            try:
                readings[dialect] = self._read(source.text, dialect)
            except ValueError as error:
                readings[dialect] = f"in {source.label if source.path else 'sql'}, {error}"
        return readings

    def _read(self, text: str, dialect: Dialect) -> list[Statement]:
        if len(text) > _MOST_CHARACTERS:
            raise ValueError(f"there are more than {_MOST_CHARACTERS:,} characters. Put data in `load`.")
        statements = split(text, dialect)
        for name in (name for each in statements for name in each.names if name not in self.params):
            cure = (
                suggest(name, self.params)
                if self.params
                else f"Add params.{name} = {{ uniform = [1, 100] }}."
            )
            raise ValueError(f":{name} is not in params. {cure}")
        return statements

    @property
    def _statements(self) -> list[Statement]:
        return [each for own in self.readings.values() if isinstance(own, list) for each in own]

    @property
    def writes(self) -> bool:
        return self.group == "write" or any(each.may_write for each in self._statements)

    @property
    def sleeps(self) -> bool:
        return any(_SLEEPS.search(each.code) for each in self._statements)


class QueriesOptions(DatabaseOptions):
    load: Sql | None = None
    """Makes the tables and their data: SQL, a file of it, or a table with keys `postgres` and `mysql`."""
    tests: Annotated[Many[Query], Field(min_length=1)]
    """Tables of test options. They run in this order."""
    open_snapshot: bool = False
    """Whether another connection holds a snapshot open during each test."""

    @model_validator(mode="after")
    def _distinct_tests(self) -> Self:
        require_distinct((test.name for test in self.tests), "Rename one.")
        return self

    def lengths(self) -> list[float]:
        return [test.seconds or self.seconds for test in self.tests]
