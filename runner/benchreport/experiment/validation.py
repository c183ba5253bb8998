"""Checks tables against options models, and words each mistake with its place and its fix."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from benchreport.errors import InputError, suggest
from benchreport.experiment.document import Document
from benchreport.experiment.marks import KeyPath
from benchreport.experiment.schema import TopLevel, VariantKeys

Model = TypeVar("Model", bound=BaseModel)
Locate = Callable[[KeyPath], KeyPath]

_MOST_SHOWN = 10


class Mistakes:
    """Collects mistakes, so that one attempt shows them all."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._messages: dict[str, None] = {}

    def add(self, path: KeyPath, text: str) -> None:
        self._messages[f"{self.document.place(path)}: {text}"] = None

    def is_known(self, path: KeyPath, what: str, word: Any, choices: Iterable[str]) -> bool:
        choices = list(choices)
        if word not in choices:
            self.add(path, f'unknown {what} "{word}". {suggest(str(word), choices)}')
        return word in choices

    def validate(
        self,
        model: type[Model],
        table: Any,
        locate: Locate,
        other_keys: Sequence[str] = (),
        folder: Path | None = None,
    ) -> Model | None:
        try:
            return model.model_validate(table, context={"folder": folder or self.document.folder})
        except ValidationError as error:
            details = error.errors()
        # A misspelt key is also a missing one; saying so twice would hide the cause.
        misspelt = any(detail["type"] == "extra_forbidden" for detail in details)
        for detail in details:
            if not (misspelt and detail["type"] == "missing"):
                self.add(locate(detail["loc"]), _describe(detail, model, other_keys))
        return None

    def raise_any(self) -> None:
        if messages := list(self._messages):
            rest = len(messages) - _MOST_SHOWN
            raise InputError("\nerror: ".join(messages[:_MOST_SHOWN] + [f"and {rest} more."] * (rest > 0)))


def _describe(detail: ErrorDetails, model: type[BaseModel], other_keys: Sequence[str]) -> str:
    given = detail["input"]
    match detail["type"]:
        case "extra_forbidden":
            key = str(detail["loc"][-1])
            if model is VariantKeys or model is TopLevel or key not in TopLevel.model_fields:
                keys = [*_model_at(model, detail["loc"][:-1]).model_fields, *other_keys]
                return f"unknown key. {suggest(key, keys)}"
            return "this key belongs at the top of the file, above the first [table]."
        case "missing":
            return "this key is required. Add it."
        case "value_error":
            return str(detail["ctx"]["error"])
        case "literal_error":
            choices = re.findall(r"'([^']*)'", detail["ctx"]["expected"])
            return f'unknown value "{given}". {suggest(str(given), choices)}'
        case "list_type" if detail["loc"] == ("variant",):
            return "start each variant with [[variant]], in double brackets."
        case "dict_type" | "model_type":
            return "this takes a table of keys, not a single value."
    wanted = detail["msg"].replace("Input should", "this should").partition(", unable")[0]
    shown = "" if isinstance(given, dict | list) else f" It is {given!r}."
    return f"{wanted[0].lower()}{wanted[1:]}.{shown}"


def _model_at(model: type[BaseModel], path: KeyPath) -> type[BaseModel]:
    for part in path:
        if isinstance(part, str) and part in model.model_fields:
            model = _model_in(model.model_fields[part].annotation) or model
    return model


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
