"""The options that the SQL servers share."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, field_validator, model_validator

from benchreport.api import FilePath, HostPath, InputError, Options, Private, Text

_ADDRESS = re.compile(r"(?:\[(?P<v6>[\w:.%]+)\]|(?P<name>\w[\w.-]*))(?::(?P<port>\d{1,5}))?")


def _release(text: str) -> str:
    if not re.fullmatch(r"\d+(\.\d+){0,2}", text):
        raise ValueError(f'"{text}" is not a release number. Write it like "17" or "8.4.2".')
    return text


def _address(text: str) -> str:
    if not _ADDRESS.fullmatch(text):
        raise ValueError("write the address as HOST or HOST:PORT, with no user or password in it.")
    return text


def _flatten(table: Any) -> Any:
    """TOML reads `auto_explain.log_analyze` as two tables, but it is one setting's name."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, dict):
            flat |= {f"{name}.{inner}": item for inner, item in _flatten(value).items()}
        else:
            flat[name] = value
    return flat


class ServerOptions(Options):
    # Settings that would take the server out of its private folder.
    reserved: ClassVar[frozenset[str]] = frozenset()

    version: Annotated[Text, AfterValidator(_release)] | None = None
    """A release to fetch from conda-forge, such as "17" or "8.4.2"."""
    prefix: HostPath | None = None
    """Your own build: the folder that holds bin/. With neither this nor `version`, the installed server."""
    settings: Annotated[dict[str, Text], BeforeValidator(_flatten)] = {}
    """Server settings, each checked against its live value. On a server you run, they are only checked."""
    socket: HostPath | None = None
    """The Unix socket of a server that you already run."""
    address: Annotated[Private, AfterValidator(_address)] | None = None
    """HOST or HOST:PORT of a server that you already run."""
    user: Private | None = None
    """The account on a server that you run. It must be able to create a database."""
    password_env: Text | None = None
    """The environment variable that holds that account's password."""
    password_file: FilePath | None = None
    """A file whose first line is that account's password."""

    @model_validator(mode="before")
    @classmethod
    def _no_password(cls, table: Any) -> Any:
        if isinstance(table, dict) and "password" in table:
            raise ValueError(
                "an experiment is published, so give password_env or password_file, not password."
            )
        return table

    @field_validator("settings")
    @classmethod
    def _setting_names(cls, settings: dict[str, str]) -> dict[str, str]:
        named = {name.lstrip("-").replace("-", "_").lower(): value for name, value in settings.items()}
        for name in named:
            if not re.fullmatch(r"[a-z_][a-z0-9_.]*", name):
                raise ValueError(f'"{name}" is not a setting\'s name. Write name = value.')
            if name.removeprefix("loose_") in cls.reserved:
                raise ValueError(f'benchreport sets "{name}" itself, to keep the server private. Remove it.')
        return named

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = [key for key in ("version", "prefix", "socket", "address") if getattr(self, key)]
        if len(sources) > 1:
            raise ValueError(f"{' and '.join(sources)} each say which server to use. Keep one.")
        if self.password_env and self.password_file:
            raise ValueError("give password_env or password_file, not both.")
        if self.is_users and not self.user:
            raise ValueError("a server that you run needs `user`, the account to connect as. Add it.")
        if not self.is_users and (self.user or self.password_env or self.password_file):
            raise ValueError(
                "a user and a password are for a server that you run. Add its socket or address."
            )
        return self

    @property
    def is_users(self) -> bool:
        """Whether the user runs the server, and benchreport only visits."""
        return bool(self.socket or self.address)

    def host_and_port(self) -> tuple[str | None, int | None]:
        found = _ADDRESS.fullmatch(self.address or "")
        if not found:
            return None, None
        return found["v6"] or found["name"], int(found["port"]) if found["port"] else None

    def password(self) -> str:
        if self.password_env:
            if self.password_env not in os.environ:
                # The name stays out of the message: a common slip is to put the password there.
                raise InputError("server.password_env names a variable that is not set. Export it first.")
            return os.environ[self.password_env]
        if self.password_file:
            try:
                text = Path(self.password_file).read_bytes().decode("utf-8-sig")
            except (OSError, UnicodeDecodeError) as error:
                reason = getattr(error, "strerror", "It is not UTF-8 text")
                raise InputError(
                    f"server.password_file: {self.password_file} can't be read. {reason}."
                ) from None
            return text.partition("\n")[0].removesuffix("\r")
        return ""
