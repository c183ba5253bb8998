"""The `[workload]` table of a pgbench experiment."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, WrapSerializer, WrapValidator, model_validator

from benchreport.api import Count, FilePath, HostPath, Many, suggest
from benchreport_plugins.latency import RateOptions, Seconds
from benchreport_plugins.runners.naming import require_distinct
from benchreport_plugins.runners.sql_text import SqlSource
from benchreport_plugins.sysbench.options import ThreadCounts

# Each with its group.
BUILT_IN = {"select-only": "point", "simple-update": "write", "tpcb-like": "write"}


def _existing(path: str) -> str:
    if not Path(path).is_file():
        name = Path(path).name
        raise ValueError(f'"{name}" is no built-in script, and there is no {path}. {suggest(name, BUILT_IN)}')
    return path


def _unless_built_in(value: Any, as_path: Any) -> Any:
    return value if isinstance(value, str) and value in BUILT_IN else as_path(value)


Script = Annotated[
    FilePath, AfterValidator(_existing), WrapValidator(_unless_built_in), WrapSerializer(_unless_built_in)
]


def name_of(script: str) -> str:
    return Path(script).stem


class PgbenchOptions(RateOptions):
    throughputs = ("tps",)

    tests: Annotated[Many[Script], Field(min_length=1)] = ["tpcb-like"]
    """`select-only`, `simple-update`, `tpcb-like`, or paths of your own scripts. They run in this order."""
    load: SqlSource | None = None
    """Makes your own tables: SQL, or a file of it. pgbench's are then made only for its built-in scripts."""
    scale: Count = 1
    """The tables' size, in hundreds of thousands of accounts. Default for `tpcb-like`: the most clients."""
    clients: ThreadCounts = [1]
    """Connection counts, which a post calls threads. Each test runs at every count before the next starts."""
    prepared: bool = False
    """Whether to use prepared statements."""
    max_tries: Count = 1
    """How often a transaction is tried after a deadlock or a serialization failure."""
    warmup: Seconds | None = None
    """Unmeasured seconds before each test. Default: a tenth of its time, from 1 to 30."""
    grace: Count = 30
    """Seconds that a test may overrun before it counts as hung."""
    pgbench: HostPath | None = None
    """The pgbench to use, 15 or later. Default: the one on PATH, or else PostgreSQL 18's from conda-forge."""

    @model_validator(mode="before")
    @classmethod
    def _threads_are_clients(cls, table: Any) -> Any:
        """As the other runners call them."""
        if isinstance(table, dict) and "clients" not in table:
            return {"clients" if key == "threads" else key: value for key, value in table.items()}
        return table

    @model_validator(mode="wrap")
    @classmethod
    def _a_branch_for_each_client(cls, table: Any, validate: Callable[[Any], Self]) -> Self:
        """With fewer, tpcb-like measures how clients queue for a row."""
        options = validate(table)
        if "scale" in options.model_fields_set or "tpcb-like" not in options.tests:
            return options
        return validate(table | {"scale": max(options.clients)})

    @property
    def uses_stock_tables(self) -> bool:
        return not self.load or any(script in BUILT_IN for script in self.tests)

    @model_validator(mode="after")
    def _distinct_tests(self) -> Self:
        require_distinct(map(name_of, self.tests), "Rename a file, or remove one.")
        return self
