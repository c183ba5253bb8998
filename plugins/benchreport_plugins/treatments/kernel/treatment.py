"""Asks for a kernel and boot arguments. The variant's host does the booting."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, Self

from pydantic import field_validator, model_validator

from benchreport.api import (
    Boot,
    Factor,
    FilePath,
    Inspection,
    Many,
    Options,
    Setup,
    SystemTreatment,
    Text,
    Workspace,
    split_command_line,
)
from benchreport_plugins.treatments.kernel.proof import inspect_kernel


class KernelOptions(Options):
    version: Text | None = None
    """A release or its beginning, such as "6.12". The newest that matches is booted. Default: the host's."""
    image: FilePath | None = None
    """A kernel of your own: on this machine for a qemu host, and else on the host."""
    initrd: FilePath | None = None
    """The image's initrd, on a host that reboots. Default: the one in /boot for its release."""
    modules: FilePath | None = None
    """The folder with the image's modules.dep, for a qemu host. Default: lib/modules/RELEASE near it."""
    entry: Text | None = None
    """A GRUB menu entry, by title or id. With it, `version` and `arguments` are only checked."""
    arguments: Many[Text] = []
    """Added to the host's command line, such as "pti=off"."""

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, table: Any) -> Any:
        """`kernel = "x"` arrives as a version, but may be a path or arguments."""
        text = table.get("version") if isinstance(table, dict) else None
        if not isinstance(text, str) or re.match(r"\d[^\s/=]*$", text):
            return table
        rest = {key: value for key, value in table.items() if key != "version"}
        if text in ("", "default"):
            return rest
        if re.match(r"[^=]*/", text):
            return rest | {"image": text}
        shared = rest.get("arguments", [])
        return rest | {"arguments": [*(shared if isinstance(shared, list) else [shared]), text]}

    @field_validator("version", "entry")
    @classmethod
    def _one_line(cls, text: str | None) -> str | None:
        if text is not None and not (text.strip() and text.isprintable()):
            raise ValueError("this takes one line of text that isn't empty.")
        return text

    @field_validator("arguments")
    @classmethod
    def _words(cls, arguments: list[str]) -> list[str]:
        for text in arguments:
            if text.count('"') % 2:
                raise ValueError(f"a quote is left open in {text}. Close it.")
            if not re.fullmatch(r"[ -~\s]*", text) or "--" in text.split():
                raise ValueError(f'a kernel\'s arguments are plain ASCII without "--". Correct {text!r}.')
        return split_command_line(" ".join(" ".join(arguments).splitlines()), keep_quotes=True)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.image and self.entry:
            raise ValueError("an `entry` has its own kernel. Remove it, or `image`.")
        if (self.initrd or self.modules) and not self.image:
            raise ValueError("`initrd` and `modules` belong to an `image`. Give that too, or remove them.")
        return self


class KernelTreatment(SystemTreatment[KernelOptions]):
    """A kernel and boot arguments, proved after every boot."""

    shorthand = "version"
    changes = frozenset({"boot"})
    declared_factors = {"kernel": Factor(subject="kernel"), "pti": Factor("PTI", subject="kernel")}

    def factors(self) -> Mapping[str, str]:
        options = self.options
        kernel = options.entry or PurePosixPath(options.image or "").name or options.version
        return {"kernel": " ".join(filter(None, [kernel, *options.arguments])) or "default"}

    def boot(self) -> Boot:
        return Boot(**self.options.model_dump(exclude={"arguments"}), arguments=tuple(self.options.arguments))

    @contextmanager
    def apply(self, workspace: Workspace) -> Iterator[Setup]:
        yield replace(workspace.setup, boot=tuple(self.options.arguments))

    def inspect(self, workspace: Workspace) -> Inspection:
        return inspect_kernel(workspace.shell, self.boot())
