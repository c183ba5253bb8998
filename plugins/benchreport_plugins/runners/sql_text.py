"""An option that holds SQL: the text itself, the path of a file of it, or one of those for each dialect."""

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationInfo, model_serializer, model_validator

from benchreport.api import FilePath, Input, InputError, MeasurementError, Options, Text, read_text

Dialect = Literal["mysql", "postgres"]
DIALECTS: tuple[Dialect, ...] = ("postgres", "mysql")
# One word with a dot or a slash in it, or one line that ends as such a file's name does.
_PATH = re.compile(r"[^\s;]*[./][^\s;]*|[^\n;]*\.sql(\.\w+)?", re.IGNORECASE)
# So that a private schema leaves the tests their query plans.
_NO_TEST = "(load)"


class SqlSource(Options):
    """Written as plain text in an experiment."""

    inline: Text | None = None
    path: FilePath | None = None

    @model_validator(mode="before")
    @classmethod
    def _text_or_path(cls, given: Any) -> Any:
        if not isinstance(given, str) or not given.strip():
            raise ValueError("this takes SQL, or the path of a file of it, in quotes.")
        return {"path" if _PATH.fullmatch(given) else "inline": given}

    @model_validator(mode="after")
    def _readable(self) -> Self:
        if self.path and not Path(self.path).is_file():
            raise ValueError(f"there is no file {self.path}. Give its path from the experiment's folder.")
        if "\0" in self.text or not self.text.strip():
            raise ValueError(f"{self.label} holds no SQL. Save it as plain text.")
        return self

    @model_serializer(mode="wrap")
    def _as_written(self, dump: Callable[[Self], dict[str, str]]) -> str:
        return dump(self)["path" if self.path else "inline"]

    @cached_property
    def text(self) -> str:
        try:
            return read_text(Path(self.path)) if self.path else self.inline or ""
        except OSError as error:
            raise ValueError(f"{self.path} can't be read: {error.strerror}.") from None
        except InputError as error:
            raise ValueError(str(error)) from None

    @property
    def label(self) -> str:
        return Path(self.path).name if self.path else "The SQL"

    def inputs(self, test: str = _NO_TEST) -> list[Input]:
        return [Input(Path(self.path), test=test)] if self.path else []


class Sql(Options):
    postgres: SqlSource | None = None
    mysql: SqlSource | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _one_for_both(cls, given: Any, validate: Callable[[Any], "Sql"], info: ValidationInfo) -> "Sql":
        if isinstance(given, dict) and given:
            return validate(given)
        source = SqlSource.model_validate(given, context=info.context)
        return cls.model_construct(postgres=source, mysql=source)

    @model_serializer(mode="wrap")
    def _as_written(self, dump: Callable[[Self], dict[str, str]]) -> Any:
        return dump(self)["postgres"] if self.postgres is self.mysql else dump(self)

    def sources(self) -> dict[Dialect, SqlSource]:
        return {dialect: source for dialect in DIALECTS if (source := getattr(self, dialect))}

    def source(self, dialect: Dialect, key: str) -> SqlSource:
        if not (source := self.sources().get(dialect)):
            raise MeasurementError(f"{key} has no SQL for this server. Add the key {dialect} to it.")
        return source

    def inputs(self, test: str = _NO_TEST) -> list[Input]:
        return list(dict.fromkeys(each for source in self.sources().values() for each in source.inputs(test)))
