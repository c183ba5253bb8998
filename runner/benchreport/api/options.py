"""A plugin's options: one model gives validation, error messages and what is safe to publish."""

import os
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    SerializationInfo,
    ValidationInfo,
)

Item = TypeVar("Item")


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class TypedFloat(float):
    """A TOML float that remembers its spelling, because release 8.10 is not release 8.1."""

    typed: str

    def __new__(cls, typed: str) -> "TypedFloat":
        number = super().__new__(cls, typed)
        number.typed = str(typed)
        return number


def as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, int | float):
        return getattr(value, "typed", str(value))
    return value


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("text can't hold a NUL character. Remove it.")
    return text


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("this takes a whole number, not true or false.")
    return value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _resolve(path: str, info: ValidationInfo) -> str:
    folder = (info.context or {}).get("folder", Path.cwd())
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))


def _resolve_on_host(path: str, info: ValidationInfo) -> str:
    return os.path.normpath(path) if path.startswith("~") else _resolve(path, info)


def _withheld(value: str, stand_in: str, info: SerializationInfo) -> str:
    """Dumping with a `private` dict in the context gives the public form, and collects what it hid."""
    if info.context is None:
        return value
    info.context["private"][value] = stand_in
    return stand_in


def _public_path(path: str, info: SerializationInfo) -> str:
    if name := _shown_as(path, info):
        return name
    stand_in = f"<path>/{os.path.basename(path)}"
    _withheld(os.path.expanduser(path), stand_in, info)
    return _withheld(path, stand_in, info)


def _public_nothing(text: str, info: SerializationInfo) -> str:
    return _withheld(text, "<private>", info)


def _public_origin(url: str, info: SerializationInfo) -> str:
    return _shown_as(url, info) or _public_nothing(url, info)


def _public_device(name: str, info: SerializationInfo) -> str:
    return name if (info.context or {}).get("is_guest") else _public_nothing(name, info)


def _shown_as(value: str, info: SerializationInfo) -> str | None:
    """A `shown` dict in the context has what a reader gets in place of a stand-in."""
    shown: dict[str, str] = (info.context or {}).get("shown", {})
    return shown.get(value)


Text = Annotated[str, BeforeValidator(as_text), AfterValidator(_without_nul)]
"""Text, which a user may type as a bare number."""

Count = Annotated[int, Field(gt=0, lt=2**31), BeforeValidator(_not_boolean)]

Many = Annotated[list[Item], BeforeValidator(_as_list)]
"""A list, whose brackets may be left off around one item."""

FilePath = Annotated[
    str,
    Field(min_length=1),
    AfterValidator(_without_nul),
    AfterValidator(_resolve),
    PlainSerializer(_public_path),
]
"""A path on this machine, relative to the experiment file. Only its last part is published."""

HostPath = Annotated[
    str,
    Field(min_length=1),
    AfterValidator(_without_nul),
    AfterValidator(_resolve_on_host),
    PlainSerializer(_public_path),
]
"""Likewise, but on the host. It keeps its `~` for `Shell.expand`, since only the host knows that home."""

Private = Annotated[Text, PlainSerializer(_public_nothing)]
"""Text that is never published, such as an address or a user name."""

Origin = Annotated[Text, PlainSerializer(_public_origin)]
"""A URL to fetch from, which is published only if the experiment marks it as public."""

Device = Annotated[Text, PlainSerializer(_public_device)]
"""A device of a variant's host. Its name is published only if that host `is_guest`."""
